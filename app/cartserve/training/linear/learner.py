"""One tree of linear leaves, whose size is chosen by cross-validation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.params.tree import USUAL_LINEAR_LEAVES, TreeParams
from cartserve.reports.training import CurvePoint
from cartserve.training.cart.category_guard import with_category_guard
from cartserve.training.cart.fitted_tree import FittedTree
from cartserve.training.cart.kernels.layout import SQUARED_LOSS_OF_NUMBERS
from cartserve.training.cart.pruning.levels import Levels
from cartserve.training.cart.tolerance import choose_level
from cartserve.training.cart.tree_fit import TreeFit
from cartserve.training.evaluation.drift_bins import TypicalPredictions
from cartserve.training.evaluation.folds import FEWEST_ROWS_TO_HOLD_OUT, Fold, FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.learner import Fit, Learner
from cartserve.training.linear.fitted_tree import FittedLinearTree, finish_tree
from cartserve.training.linear.growing import GrownTree, Standardised

_ROWS_IN_A_LEAF = 20
_TOLERANCE = 0.005
_MOST_CELLS_FOR_PARALLEL_TREES = 8_000_000
_NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFit(Fit):
    fitted: FittedLinearTree
    without_formulas: TreeFit

    def node_details(self, schema: Schema, has_intervals: bool) -> NodeDetails:
        return replace(
            self.without_formulas.node_details(schema, has_intervals=False),
            residual_scales=self.fitted.scales if has_intervals else None,
        )


class LinearLearner(Learner[TreeParams, FittedLinearTree]):
    """It predicts held-out rows by fitting another tree for each fold."""

    _curve: list[CurvePoint] | None = None

    def fit(self) -> None:
        self.final, self._curve = self._choose_and_fit(self.fold_maker.all_rows, thorough=True)

    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        if fold_maker is self.fold_maker:
            folds = self.scoring_folds
            trees = [self._choose_and_fit(fold.train, thorough=False)[0] for fold in folds]
        else:
            folds = fold_maker.scoring_folds()
            trees = [self._fit(fold.train, self.final.tree.leaf_count) for fold in folds]
        return HeldOutPredictions.by_folds(trees, folds, fold_maker, self.examples)

    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        final, params = self.final, self._settled_params
        plain = TreeFit.of(
            FittedTree(final.tree, params, None, final.means), self.data, self.examples
        )
        return LinearFit(
            params=params,
            ensemble=replace(plain.ensemble, leaves=final.formulas),
            typical=TypicalPredictions(self.on_training_rows.predictions),
            pruning_curve=self._curve,
            fitted=final,
            without_formulas=plain,
        )

    def _choose_and_fit(
        self, rows: Ints, thorough: bool
    ) -> tuple[FittedLinearTree, list[CurvePoint] | None]:
        """The smallest tree whose loss is within the tolerance of the best."""
        share = 1 / (1 + len(self.scoring_folds))
        if len(rows) < FEWEST_ROWS_TO_HOLD_OUT:
            self.resources.on_progress(share)
            return self._fit(rows, 1), None
        folds = self.fold_maker.choosing_folds(rows, thorough)
        sizes = Levels.by_size(self.params.leaf_budget or USUAL_LINEAR_LEAVES).n_leaves

        def try_on_fold(fold: Fold) -> Floats:
            grown = self._grow(fold.train, int(sizes[0]), fold.test)
            self.resources.on_progress(share / len(folds))
            return grown.errors(self.data.weights_at(fold.test), sizes)

        is_large = self.data.columns.n_entries > _MOST_CELLS_FOR_PARALLEL_TREES
        errors = map_on_threads(
            try_on_fold, folds, 1 if is_large else self.data.columns.most_threads
        )
        losses = np.sum(errors, axis=0) / (
            sum(self.data.weight_of(each.test) for each in folds) or 1.0
        )
        tolerance = None if self.params.leaf_budget else _TOLERANCE
        level = choose_level(
            losses, tolerance, SQUARED_LOSS_OF_NUMBERS, self.fold_maker, rows, folds
        )
        baseline = self._loss_of_means(folds) or 1.0
        curve = [
            CurvePoint(
                leaves=size,
                ccp_alpha=0.0,
                loss=loss,
                score=1 - loss / baseline,
                chosen=size == sizes[level].item(),
            )
            for size, loss in zip(sizes[::-1].tolist(), losses[::-1].tolist(), strict=True)
        ]
        return self._fit(rows, int(sizes[level])), curve

    def _loss_of_means(self, folds: list[Fold]) -> float:
        """That of giving each fold's held-out rows the mean of its other rows."""
        targets, weights_at, total = self.data.targets.values, self.data.weights_at, 0.0
        for fold in folds:
            weights = weights_at(fold.train)
            mean = np.average(targets[fold.train], weights=weights if weights.any() else None)
            total += float(weights_at(fold.test) @ np.square(targets[fold.test] - mean))
        return total / (sum(self.data.weight_of(fold.test) for fold in folds) or 1.0)

    def _fit(self, rows: Ints, n_leaves: int) -> FittedLinearTree:
        return finish_tree(self._grow(rows, n_leaves), n_leaves, self.data, self._scaled)

    def _grow(self, rows: Ints, n_leaves: int, held: Ints = _NO_ROWS) -> GrownTree:
        return GrownTree(self.data, self._scaled, self._settled_params, n_leaves, rows, held)

    @cached_property
    def _scaled(self) -> Standardised:
        return Standardised.of(self.data, self.dataset.schema)

    @cached_property
    def _settled_params(self) -> TreeParams:
        """Rows that belong together count as one in a leaf's size."""
        rows = self.fold_maker.all_rows
        group_size = len(rows) / self.fold_maker.count_independent(rows)
        params = with_category_guard(self.params, self.dataset.schema, self.fold_maker)
        return params.with_defaults(
            "pruning", "max_depth", min_samples_leaf=round(_ROWS_IN_A_LEAF * group_size)
        )
