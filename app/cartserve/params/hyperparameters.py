"""Parameters as JSON has them: one object for every algorithm, in which `null` sets nothing."""

from typing import Any, Self, get_type_hints

from pydantic import Field, create_model

from cartserve.basics.frozen import is_unset
from cartserve.errors import BadInput
from cartserve.params.additive import AdditiveParams
from cartserve.params.base import Algorithm, Objective, Params
from cartserve.params.boosting import BoostingParams
from cartserve.params.forest import ForestParams
from cartserve.params.tree import TreeParams

PARAMS_OF: dict[Algorithm, type[Params]] = {
    kind.algorithm: kind for kind in (TreeParams, ForestParams, BoostingParams, AdditiveParams)
}

_SHOWN_WHEN_NULL = (
    "criterion max_depth min_samples_split min_samples_leaf max_leaf_nodes min_impurity_decrease "
    "ccp_alpha class_weight shrinkage category_penalty pruning"
).split()
"""Callers rely on finding these keys in every model."""
_FIRST_NAMES = (
    "criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf "
    "max_leaf_nodes min_impurity_decrease ccp_alpha class_weight shrinkage category_penalty "
    "pruning monotonic date_parts n_estimators max_features"
).split()
"""The keys' order is part of the fingerprints that are stored with idempotency keys."""


def _algorithms_with(name: str) -> list[Algorithm]:
    return [algorithm for algorithm, kind in PARAMS_OF.items() if name in kind.model_fields]


def _as_optional_field(name: str) -> tuple[Any, Any]:
    """A parameter's type or null, with what each algorithm says of it."""
    algorithms = _algorithms_with(name)
    sayers: dict[str | None, list[str]] = {}
    for algorithm in algorithms:
        sayers.setdefault(PARAMS_OF[algorithm].model_fields[name].description, []).append(algorithm)
    description = " ".join(f"[{', '.join(who)}] {text}" for text, who in sayers.items())
    kind = get_type_hints(PARAMS_OF[algorithms[0]], include_extras=True)[name]
    exclude_if = None if name in _SHOWN_WHEN_NULL else is_unset
    return kind | None, Field(None, description=description, exclude_if=exclude_if)


_NAMES = [*_FIRST_NAMES, *(name for kind in PARAMS_OF.values() for name in kind.model_fields)]
_FIELDS: dict[str, Any] = {name: _as_optional_field(name) for name in dict.fromkeys(_NAMES)}
_AllOptional = create_model("_AllOptional", __config__=Params.model_config, **_FIELDS)


class Hyperparameters(_AllOptional):
    """The parameters of any algorithm. `null` is the same as leaving a key out."""

    @classmethod
    def of(cls, params: Params) -> Self:
        """The values that were given or chosen."""
        return cls(**{name: getattr(params, name) for name in params.model_fields_set})

    def get(self, name: str) -> Any:
        """The value of one parameter, or None if it is not set."""
        return getattr(self, name)

    @property
    def objective(self) -> Objective:
        return Objective.of(self.get("criterion"), self.get("tweedie_power"))

    def for_algorithm(self, algorithm: Algorithm) -> Params:
        """These values and the algorithm's defaults. A value that it does not take is refused."""
        given = {name: value for name, value in self if value is not None}
        for name in given:
            if algorithm not in (takers := _algorithms_with(name)):
                raise BadInput(
                    f"`{name}` is for the algorithm `{'` or `'.join(takers)}`, not `{algorithm}`.",
                    field=f"hyperparameters.{name}",
                )
        params = PARAMS_OF[algorithm](**given)
        params.check()
        return params
