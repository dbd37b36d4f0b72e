"""cartserve: train CART decision trees, explain them, and serve them over HTTP."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cartserve.client import Client
    from cartserve.estimators.additive import AdditiveClassifier, AdditiveRegressor
    from cartserve.estimators.boosting import BoostingClassifier, BoostingRegressor
    from cartserve.estimators.forests import ForestClassifier, ForestRegressor
    from cartserve.estimators.loading import load
    from cartserve.estimators.trees import TreeClassifier, TreeRegressor

__version__ = "0.4.0"
__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "BoostingClassifier",
    "BoostingRegressor",
    "Client",
    "ForestClassifier",
    "ForestRegressor",
    "TreeClassifier",
    "TreeRegressor",
    "load",
]

# Each is imported on first use: the service and the client have no need of Numba.
_MODULES = {
    "AdditiveClassifier": "cartserve.estimators.additive",
    "AdditiveRegressor": "cartserve.estimators.additive",
    "BoostingClassifier": "cartserve.estimators.boosting",
    "BoostingRegressor": "cartserve.estimators.boosting",
    "Client": "cartserve.client",
    "ForestClassifier": "cartserve.estimators.forests",
    "ForestRegressor": "cartserve.estimators.forests",
    "TreeClassifier": "cartserve.estimators.trees",
    "TreeRegressor": "cartserve.estimators.trees",
    "load": "cartserve.estimators.loading",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'cartserve' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
