"""One CART tree: grown, pruned and shrunk as the parameters say."""

from functools import cached_property

import numpy as np

from cartserve.datasets.class_weights import training_weights
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.params.tree import TreeParams
from cartserve.training.cart.category_guard import with_category_guard
from cartserve.training.cart.fitted_tree import FittedTree, fit_tree
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.tree_fit import TreeFit
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.learner import Fit, Learner
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector


class CartLearner(Learner[TreeParams, FittedTree]):
    """It predicts held-out rows by fitting another tree for each fold."""

    most_scored_training_rows = None

    def fit(self) -> None:
        self.final = fit_tree(
            self.fold_maker, self._settled_params, None, self._validation, self._on_progress
        )

    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        params, folds = self._settled_params, self.scoring_folds
        validation = self._validation
        if fold_maker is not self.fold_maker:
            params, folds, validation = self.final.params, fold_maker.scoring_folds(), None
            if params.pruning != "reduced_error":
                params = params.changed(pruning="none")
            if params.leaf_budget is not None:
                params = params.changed(leaf_budget=self.final.tree.leaf_count)
        trees = [
            fit_tree(fold_maker, params, fold.train, validation, self._on_progress)
            for fold in folds
        ]
        return HeldOutPredictions.by_folds(trees, folds, fold_maker, self.examples)

    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        return TreeFit.of(self.final, self.data, self.examples)

    def _on_progress(self, share_of_one_tree: float) -> None:
        self.resources.on_progress(share_of_one_tree / (1 + len(self.scoring_folds)))

    @cached_property
    def _settled_params(self) -> TreeParams:
        """`auto` stays only where a size is to be chosen, and what it will choose stays open."""
        params, pruning = self.params, self.params.pruning
        if self.dataset.validation is not None:
            pruning = "reduced_error"
        elif pruning == "auto" and not (
            params.is_automatic and len(self.data) >= FEWEST_ROWS_TO_TUNE
        ):
            pruning = "none"
        params = params.changed(pruning=pruning).with_defaults(
            "max_depth",
            "min_samples_split",
            "min_impurity_decrease",
            "ccp_alpha",
        )
        if pruning == "auto":
            return params
        params = with_category_guard(params, self.dataset.schema, self.fold_maker)
        return params.with_defaults("criterion", "shrinkage", "min_samples_leaf")

    @cached_property
    def _validation(self) -> HeldOut | None:
        if (table := self.dataset.validation) is None:
            return None
        schema, weights = self.dataset.schema, table.weights
        if self.params.class_weight is not None:
            known = np.minimum(table.targets, schema.n_outputs - 1)  # The rest are wrong anyway.
            weights = training_weights(self.params, schema, known, weights)
        rows = np.arange(len(table))
        return HeldOut(
            as_matrix(table.features), rows, as_vector(table.targets), as_vector(weights)
        )
