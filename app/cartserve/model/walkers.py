"""Take rows through an ensemble: through one tree in NumPy, or through many in compiled loops.

A walker's `cells` have a column for each feature that the ensemble uses.
"""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.leaves import Leaves, LinearLeaves
from cartserve.model.linear_attribution import LinearAttribution
from cartserve.model.node_details import NodeDetails
from cartserve.model.predictions import Predictions
from cartserve.model.raw_rows import RawRows
from cartserve.model.tree import LEAF, Tree
from cartserve.model.walked_nodes import walked_nodes
from cartserve.reports.training import TreeSize

if TYPE_CHECKING:
    from cartserve.model.attribution import Attribution
    from cartserve.model.compiled_ensemble import CompiledEnsemble

_FEWEST_ROWS = 50
"""In NumPy, stepping fewer rows through a split takes as long as stepping this many."""
_COMPILED_STEPS_PER_STEP = 10
_FEWEST_RAW_ROWS = 200


class TreeLayout(NamedTuple):
    """All that predicting needs and that takes a pass over every node to find."""

    used_split_features: list[int]
    size: TreeSize
    walked_nodes: Any
    """None for a single tree, which needs them only for a large batch."""

    @classmethod
    def of(cls, ensemble: Ensemble, is_single_tree: bool) -> Self:
        trees, used = ensemble.trees, ensemble.used_features()
        n_nodes = len(trees.nodes)
        size = TreeSize(
            depth=trees.greatest_depth(), leaves=(n_nodes + len(trees)) // 2, nodes=n_nodes
        )
        return cls(used, size, None if is_single_tree else walked_nodes(trees, used))


@dataclass(frozen=True, eq=False)
class Walker(ABC):
    ensemble: Ensemble
    layout: TreeLayout
    rule: DecisionRule | None
    columns: Ints
    """For each feature, the table's column that it is, or is a part of."""

    @abstractmethod
    def predict(self, cells: Matrix) -> Predictions:
        """Each row's number, or its probabilities and the class that they lead to."""

    def takes_raw(self, n_rows: int) -> bool:
        """Whether `predict_raw` can give so many rows their predictions, and is worth it."""
        return n_rows >= _FEWEST_RAW_ROWS

    @abstractmethod
    def predict_raw(self, raw: RawRows) -> tuple[Predictions, bool]:
        """Also tell whether any cell is unusual."""

    @abstractmethod
    def residual_scales(self, cells: Matrix, predictions: Predictions) -> Floats:
        """The usual size of each prediction's error, as the trees tell it."""

    @abstractmethod
    def reads(self, cells: Matrix, features: Flags) -> Flags:
        """For each row, whether its prediction may rest on any of these features."""

    @abstractmethod
    def cost_of(self, n_rows: int) -> int:
        """The most that predicting costs, in units of one row's step through a split in NumPy."""

    @cached_property
    def compiled(self) -> "CompiledEnsemble":
        from cartserve.model.compiled_ensemble import CompiledEnsemble  # It imports Numba.

        layout = self.layout
        return CompiledEnsemble(
            self.ensemble, layout.used_split_features, nodes=layout.walked_nodes
        )

    @cached_property
    def attribution(self) -> "Attribution | LinearAttribution":
        return self._new_attribution()

    @cached_property
    def attribution_by_feature(self) -> "Attribution":
        """It takes each feature as a column of its own, and knows nothing of formulas."""
        return self._of_splits(np.arange(len(self.columns)))

    def _new_attribution(self) -> "Attribution | LinearAttribution":
        return self._of_splits(self.columns)

    def _of_splits(self, columns: Ints) -> "Attribution":
        from cartserve.model.attribution import Attribution  # It imports Numba.

        return Attribution(self.compiled, columns, self.layout.size.depth)


class ManyTrees(Walker):
    def predict(self, cells: Matrix) -> Predictions:
        return Predictions.from_dense(self.compiled.predict(cells)).decided_by(self.rule)

    def predict_raw(self, raw: RawRows) -> tuple[Predictions, bool]:
        values, is_unusual = self.compiled.predict_raw(raw)
        return Predictions.from_dense(values).decided_by(self.rule), is_unusual

    def residual_scales(self, cells: Matrix, predictions: Predictions) -> Floats:
        return self.compiled.disagreement(cells, predictions.numbers())

    def reads(self, cells: Matrix, features: Flags) -> Flags:
        return np.full(len(cells), features.any())

    def cost_of(self, n_rows: int) -> int:
        n_steps = n_rows * (1 + self.layout.size.depth) * len(self.ensemble.trees)
        return n_steps // _COMPILED_STEPS_PER_STEP


@dataclass(frozen=True, eq=False)
class SingleTree(Walker):
    """It never loads Numba to predict, so that serving a tree needs none."""

    details: NodeDetails

    def predict(self, cells: Matrix) -> Predictions:
        return self._leaves.predict(self.node_predictions[self.leaves_of(cells)], cells)

    def takes_raw(self, n_rows: int) -> bool:
        return self._walks_compiled(n_rows) and self._leaves.are_constant

    def predict_raw(self, raw: RawRows) -> tuple[Predictions, bool]:
        leaves, is_unusual = self.compiled.leaves(raw)
        return self.node_predictions[leaves], is_unusual

    def residual_scales(self, cells: Matrix, predictions: Predictions) -> Floats:
        assert self.details.residual_scales is not None
        return self.details.residual_scales[self.leaves_of(cells)]

    def reads(self, cells: Matrix, features: Flags) -> Flags:
        tree = self._tree
        is_asked = (tree.right != LEAF) & features[tree.feature]
        return (tree.lies_below(is_asked) | self._leaves.read(features))[self.leaves_of(cells)]

    def cost_of(self, n_rows: int) -> int:
        return self.layout.size.depth * max(n_rows, _FEWEST_ROWS)

    def leaves_of(self, cells: Matrix) -> Ints:
        if self._walks_compiled(len(cells)):
            return self.compiled.leaves(RawRows(cells)).values
        return self._tree.leaves_of(cells)

    @cached_property
    def node_predictions(self) -> Predictions:
        """Each node's own value, and the class that it leads to."""
        return Predictions(self._tree.values, np.arange(len(self._tree))).decided_by(self.rule)

    def _walks_compiled(self, n_rows: int) -> bool:
        return n_rows >= _FEWEST_RAW_ROWS and "numba" in sys.modules

    def _new_attribution(self) -> "Attribution | LinearAttribution":
        if isinstance(self._leaves, LinearLeaves):
            return LinearAttribution(
                self._tree, self._leaves, self.columns, self.ensemble.left_shares()
            )
        return super()._new_attribution()

    @cached_property
    def _tree(self) -> Tree:
        """Its features are numbered as in `cells`, and so are those of `_leaves`."""
        tree = self.ensemble.trees[0]
        features = np.searchsorted(self.layout.used_split_features, tree.feature)
        return replace(tree, feature=features.astype(np.int32))

    @cached_property
    def _leaves(self) -> Leaves:
        return self.ensemble.leaves.for_columns(self.layout.used_split_features)
