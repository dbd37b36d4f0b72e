"""`TreeClassifier` and `TreeRegressor`."""

from contextlib import suppress
from typing import Any

from cartserve.basics.arrays import Ints
from cartserve.errors import BadInput
from cartserve.estimators.base import ReadableClassifier, Regressor, TableEstimator
from cartserve.estimators.keywords import documented, with_keywords
from cartserve.exports.notebook import as_notebook_html
from cartserve.model.tree_view import TreeView
from cartserve.params.tree import LeafModel, Pruning


@with_keywords
class ExactTreeEstimator(TableEstimator):
    """The keywords that a single tree shares with a forest's trees."""

    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    category_penalty: float | None = None


@with_keywords
class _Tree(ExactTreeEstimator):
    _algorithm = "tree"

    pruning: Pruning = "none"
    shrinkage: float | None = None
    leaf_budget: int | None = None
    leaf_model: LeafModel | None = None
    look_ahead: bool | None = None
    intervals: bool | None = None

    def apply(self, X: Any) -> Ints:
        """The id of each row's leaf, as in its explanation."""
        return self.model_.leaves_of(self._predict(X).cells)

    def get_depth(self) -> int:
        return self.model_.size.depth

    def get_n_leaves(self) -> int:
        return self.model_.size.leaves

    def _repr_html_(self) -> str | None:
        return as_notebook_html(self._view, repr(self)) if self.__sklearn_is_fitted__() else None

    def _repr_svg_(self) -> str | bytes | None:
        if self.__sklearn_is_fitted__():
            with suppress(BadInput):  # Too large to draw.
                return self.export("svg")
        return None

    @property
    def _view(self) -> TreeView:
        return TreeView.of(self.model_)


@documented
class TreeClassifier(_Tree, ReadableClassifier):
    """An exact CART tree for classes.

    By default it grows in full. With `pruning="auto"` it is the service's default tree.
    """


@documented
class TreeRegressor(_Tree, Regressor):
    """An exact CART tree for a number.

    By default it grows in full. With `pruning="auto"` it is the service's default tree.
    """
