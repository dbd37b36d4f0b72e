"""Fit one tree to some rows: grow it, prune it, shrink it and keep its constraints."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.compiled_ensemble import CompiledEnsemble, Swapped
from cartserve.model.ensemble import Ensemble
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.kernels.arguments import as_held_out, leaves_of
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.pruning.cost_complexity import prune_by_cost, prune_to_size
from cartserve.training.cart.pruning.monotonic import is_monotonic, made_monotonic
from cartserve.training.cart.pruning.reduced_error import prune_by_errors
from cartserve.training.cart.pruning.refitting import refit
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.cart.residual_scales import node_residual_scales
from cartserve.training.cart.selection import select_tree
from cartserve.training.cart.size_curve import SizeTrials
from cartserve.training.cart.unpruned import (
    MOST_MONOTONIC_LEAVES,
    can_grow_monotonic,
    grow_unpruned,
    grow_within_constraints,
)
from cartserve.training.evaluation.folds import FoldMaker

_PARTS_FOR_REDUCED_ERROR = 4
"""Without a validation table, one part in so many is held out to prune on."""


@dataclass(frozen=True, eq=False)
class FittedTree:
    tree: Tree
    params: TreeParams
    """The values that were used, with those that were chosen."""
    trials: SizeTrials | None
    unshrunk_values: ValueTable

    @cached_property
    def compiled(self) -> CompiledEnsemble:
        features = range(int(self.tree.feature.max()) + 1)
        return CompiledEnsemble(Ensemble.mean_of(Trees.only(self.tree)), features, threads=1)

    @property
    def n_trees(self) -> int:
        return 1

    def predict_swapped(self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints) -> Swapped:
        return self.compiled.predict_swapped(matrix, rows, others, columns)

    def predict(self, matrix: Matrix, rows: Ints) -> Predictions:
        return Predictions(self.tree.values, leaves_of(self.tree, matrix, rows))

    def residual_scales(self, matrix: Matrix, rows: Ints, predictions: Predictions) -> Floats:
        return self.scales_by_node()[predictions.chosen]

    def scales_by_node(self) -> Floats:
        return node_residual_scales(self.tree, self.unshrunk_values.numbers, self.params.criterion)


def fit_tree(
    fold_maker: FoldMaker,
    params: TreeParams,
    rows: Ints | None,
    validation: HeldOut | None,
    on_progress: Callable[[float], None],
) -> FittedTree:
    """Fit all rows, or a fold's, for which the search for a size is quicker.

    `on_progress` hears shares that add up to 1.
    """
    data, trials = fold_maker.data, None
    can_hold_out = (len(data) if rows is None else len(rows)) > 1
    if params.pruning in ("auto", "cross_validation") and can_hold_out:
        shuffled = fold_maker.all_rows if rows is None else rows
        params, tree, trials = select_tree(fold_maker, shuffled, params, rows is None, on_progress)
    else:
        if params.pruning == "reduced_error" and validation is None and can_hold_out:
            tree = _pruned_on_holdout(fold_maker, params, rows)
        elif params.leaf_budget is not None:
            grown = grow_unpruned(data, params, fold_maker.all_rows if rows is None else rows)
            tree = prune_to_size(grown, params.leaf_budget)
        else:
            tree = grow_on_rows(data, params, rows)
        on_progress(1)
    tree = prune_by_cost(tree, params.ccp_alpha)
    if validation is not None:
        tree = prune_by_errors(tree, validation, params.criterion, data.rule)
    may_regrow = can_grow_monotonic(data, params) and tree.leaf_count <= MOST_MONOTONIC_LEAVES
    if may_regrow and not is_monotonic(tree, data.directions):
        own_rows = fold_maker.all_rows if rows is None else rows
        tree = grow_within_constraints(data, params, own_rows, tree.leaf_count)
    finished = made_monotonic(shrink(tree, params.shrinkage), data.directions)
    return FittedTree(finished, params, trials, tree.values)


def _pruned_on_holdout(fold_maker: FoldMaker, params: TreeParams, rows: Ints | None) -> Tree:
    """Grow on most rows and prune on the rest. Then all of them set the nodes' values."""
    data, rows = fold_maker.data, fold_maker.all_rows if rows is None else rows
    fold = fold_maker.holdout(rows, _PARTS_FOR_REDUCED_ERROR)
    grown = grow_on_rows(data, params, fold.train)
    pruned = prune_by_errors(grown, as_held_out(data, fold.test), params.criterion, data.rule)
    return refit(pruned, data, rows, params.criterion)
