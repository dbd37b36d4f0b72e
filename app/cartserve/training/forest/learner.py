"""A random forest."""

from functools import cached_property

from cartserve.basics.arrays import Ints
from cartserve.model.tree import Tree
from cartserve.params.forest import ForestParams
from cartserve.training.cart.category_guard import with_category_guard
from cartserve.training.evaluation.drift_bins import TypicalPredictions
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows
from cartserve.training.forest.defaults import (
    chooses_leaf_size,
    forest_defaults,
    most_discarded_trees,
    with_best_leaf_size,
)
from cartserve.training.forest.fitted_forest import FittedForest, Grown, as_forest, grow_trees
from cartserve.training.forest.learning_curve import learning_curve
from cartserve.training.learner import SAMPLE_ROWS, Fit, Learner
from cartserve.training.resources import Stage, bytes_of

_MOST_SCORED_ROWS = 200_000
_WORK_AFTER_GROWING, _STEPS_AFTER_GROWING = 0.3, 3
"""Predicting out of bag, measuring and finishing take about this much of one forest's growing."""


class ForestLearner(Learner[ForestParams, FittedForest]):
    """It predicts independent rows out of bag. For other rows it fits a forest for each fold."""

    _out_of_bag: PredictedRows

    def fit(self) -> None:
        rows = self.fold_maker.all_rows
        columns, params = self.data.columns, forest_defaults(self._guarded_params, self.data)
        columns.prepare_for_forest(params.count_drawn_features(columns.n_features))
        self.final = self._fit_rows(rows)
        unseen, unseen_rows = self.final.out_of_bag(rows)
        self._out_of_bag = PredictedRows(unseen, self.examples, unseen_rows[:_MOST_SCORED_ROWS])
        if len(unseen_rows) and self.fold_maker.kind == "random":
            _ = self._out_of_bag.predictions  # The score needs them, and here they are progress.
        self._step_after_growing()

    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        if fold_maker.kind == "random" and len(self._out_of_bag.rows):
            return HeldOutPredictions("out_of_bag", [self._out_of_bag])
        folds = fold_maker.scoring_folds()
        params = None if fold_maker is self.fold_maker else self.final.params
        forests = [self._fit_rows(fold.train, params) for fold in folds]
        return HeldOutPredictions.by_folds(forests, folds, fold_maker, self.examples)

    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        self._step_after_growing()
        own = self.on_training_rows
        typical = self._out_of_bag.first(SAMPLE_ROWS) if len(self._out_of_bag.rows) else own
        curve = learning_curve(own, held_out.parts[0] if held_out else None)
        self._step_after_growing()
        return Fit(
            params=self.final.params,
            ensemble=self.final.compiled.ensemble,
            typical=TypicalPredictions(typical.predictions, others=own.predictions),
            learning_curve=curve,
        )

    def _step_after_growing(self) -> None:
        share = self._share_of_a_forest * _WORK_AFTER_GROWING / _STEPS_AFTER_GROWING
        self.resources.on_progress(share)

    @cached_property
    def _guarded_params(self) -> ForestParams:
        return with_category_guard(self.params, self.dataset.schema, self.fold_maker)

    @property
    def _may_drop_guard(self) -> bool:
        """Where rows belong together, those out of bag would flatter a column that names them."""
        is_default_guard = self._guarded_params.category_penalty != self.params.category_penalty
        return is_default_guard and self.fold_maker.kind == "random"

    def _fit_rows(self, rows: Ints, chosen: ForestParams | None = None) -> FittedForest:
        """Draws go by the fold maker's order, which follows from what the rows hold."""
        data, resources = self.data, self.resources
        params = chosen or forest_defaults(self._guarded_params, data)
        first_trees: list[Grown] = []
        stage = Stage(resources, self._share_of_a_forest)
        if chosen is None and chooses_leaf_size(self.params):
            n_discarded = most_discarded_trees(params, len(rows), self._may_drop_guard)
            stage.expect(params.n_estimators + n_discarded)
            params, first_trees = with_best_leaf_size(
                data, rows, params, lambda _: stage.step(), self._may_drop_guard
            )

        def check_size(tree: Tree) -> None:
            # Trees are much alike in size.
            n_bytes = bytes_of(len(tree), len(tree.values.numbers), len(tree.categories))
            resources.check_size(params.n_estimators * n_bytes)

        def on_tree(tree: Tree) -> None:
            check_size(tree)
            stage.step()

        first_trees = first_trees[: params.n_estimators]
        for tree, _ in first_trees:
            check_size(tree)
        stage.expect(params.n_estimators - len(first_trees))
        others = grow_trees(
            data, rows, params, range(len(first_trees), params.n_estimators), on_tree
        )
        return as_forest(data, params, first_trees + others)

    @cached_property
    def _share_of_a_forest(self) -> float:
        """Of all the work. Random rows are predicted out of bag, and so need no more forests."""
        n_own = 0 if self.fold_maker.kind == "random" else len(self.scoring_folds)
        others = (each for each in self.other_fold_makers if each.kind != "random")
        n_forests = 1 + n_own + sum(len(each.scoring_folds()) for each in others)
        return 1 / (n_forests + _WORK_AFTER_GROWING)
