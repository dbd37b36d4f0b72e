"""Cut smooth tables into steps. Each becomes a small tree, grown on its cells as on rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.params.additive import AdditiveParams
from cartserve.params.tree import TreeParams
from cartserve.training.additive.terms import Axis, Term
from cartserve.training.cart.growing.grower import grow_tree
from cartserve.training.cart.kernels.arguments import leaves_of
from cartserve.training.cart.kernels.routing import sum_subtrees
from cartserve.training.cart.pruning.cost_complexity import (
    prune_by_cost,
    prune_to_size,
)
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_SHARE_OF_MARGINS, _SHARE_OF_ALL = 0.05, 1e-6
"""New rows can fall in a cell that has none yet. So each cell gets some of the weight that it would
have if a pair's features were independent, and a trace of an even share."""


@dataclass(frozen=True, eq=False)
class Steps:
    """A term with its tree, whose features are the term's axes and whose values are their cells."""

    term: Term
    tree: Tree
    """Each gain is twice the loss that the split saves."""
    values: Floats
    weights: Floats
    grown_by: Floats
    """These three are by cell. The last are the weights that the grower is given."""
    limits: TreeParams

    @classmethod
    def of(
        cls,
        term: Term,
        values: Floats,
        hessians: Floats,
        row_weights: Floats,
        params: AdditiveParams,
    ) -> Self:
        """Give as many steps as the `params` allow. A row of weight 0 does not count."""
        table = hessians.reshape(-1, term.axes[-1].n_cells) / hessians.sum()
        table = table + _SHARE_OF_MARGINS * np.outer(table.sum(axis=1), table.sum(axis=0))
        weights = (table.ravel() + _SHARE_OF_ALL / table.size) * hessians.sum()
        values = _with_unmet_cells_neutral(term, values, term.sums(row_weights))
        limits = TreeParams(criterion="squared_error", max_depth=params.max_depth)
        grown_by = weights
        if params.min_samples_leaf > 1:  # The grower can count rows only as the cells' weights.
            grown_by = term.sums(np.sign(row_weights)) + _SHARE_OF_ALL
            share = (params.min_samples_leaf - 0.5) / grown_by.sum()
            limits = limits.changed(min_weight_fraction_leaf=share)
        steps = cls(term, Tree.leaf(), values, weights, grown_by, limits)._grown_on(values)
        return steps.of_size(params.max_leaf_nodes) if params.max_leaf_nodes else steps

    @property
    def n_lines(self) -> int:
        """On the card, where a term of one step is part of the base."""
        return self.tree.leaf_count if len(self.tree) > 1 else 0

    @cached_property
    def leaves(self) -> Ints:
        """Of each cell."""
        return leaves_of(self.tree, _grid_of(self.term), np.arange(self.term.n_cells))

    def worth(self, price: float) -> Self:
        """Keep the steps that gain more than this."""
        return replace(self, tree=prune_by_cost(self.tree, price))

    def of_size(self, n_steps: int) -> Self:
        return replace(self, tree=prune_to_size(self.tree, n_steps))

    def merged(self, groups: Ints) -> Self:
        """Give a step for each group of cells."""
        means = np.bincount(groups, self.weights * self.values) / np.bincount(groups, self.weights)
        return self._grown_on(means[groups]).of_size(len(means))

    def numbered(self) -> tuple[Ints, int]:
        """Number each cell's step from 0, and count the steps but for a number's own for gaps."""
        _, firsts, cells = np.unique(self.leaves, return_index=True, return_inverse=True)
        cells = firsts.argsort().argsort()[cells]
        return cells, int(cells[:-1].max() if self._is_ordered else cells.max()) + 1

    def by_node(self, by_cell: Floats) -> Floats:
        """Add up an amount that each cell has."""
        sums = np.bincount(self.leaves, by_cell, len(self.tree)).astype(np.float64)
        sum_subtrees(self.tree.right, sums)
        return sums

    def as_term(self) -> tuple[Term, Floats]:
        """Give a term with a cell for each step, and its values."""
        (cells, n_steps), weights = self.numbered(), self.weights.copy()
        if self.term.direction and cells[-1] < n_steps:
            weights[-1] = 0  # Gaps could pull the step that they join out of its order.
        totals = np.bincount(cells, weights, n_steps + 1)
        values = np.bincount(cells, weights * self.values, n_steps + 1) / (totals + (totals == 0))
        new_axis = Axis(self.term.features[0], np.zeros(n_steps), not self._is_ordered)
        return replace(self.term.regrouped(new_axis, cells), block=None), values

    def with_step_values(self, values: Floats) -> Self:
        """They go by the cells of `as_term`."""
        return replace(self, values=values[self.numbered()[0]])

    @property
    def _is_ordered(self) -> bool:
        return len(self.term.axes) == 1 and not self.term.axes[0].is_category

    def _grown_on(self, values: Floats) -> Self:
        is_category = np.array([axis.is_category for axis in self.term.axes])
        columns = SortedColumns(_grid_of(self.term), is_category, threads=1)
        tree = grow_tree(columns, Targets(values, 0), self.grown_by, self.limits)
        return replace(self, tree=replace(tree, gain=replace(self, tree=tree)._gains()))

    def _gains(self) -> Floats:
        tree, weights = self.tree, self.by_node(self.weights)
        means = self.by_node(self.weights * self.values) / weights
        left, right, gains = tree.splits + 1, tree.right[tree.splits], np.zeros(len(tree))
        sizes = weights[left] * weights[right] / weights[tree.splits]
        gains[tree.splits] = sizes * np.square(means[left] - means[right])
        return gains


def _with_unmet_cells_neutral(term: Term, values: Floats, by_cell: Floats) -> Floats:
    """Where training met no gap or no other level, those get the mean of the rows that it met."""
    shape = [axis.n_cells for axis in term.axes]
    table = values.reshape(shape).copy()
    for place, axis in enumerate(term.axes):
        along = table.swapaxes(0, place)
        weights = by_cell.reshape(shape).swapaxes(0, place).reshape(axis.n_cells, -1).sum(axis=1)
        unmet = [cell for cell in [-1, *[OTHER_LEVELS] * axis.is_category] if not weights[cell]]
        along[unmet] = np.average(along, axis=0, weights=weights)
    return table.ravel()


def _grid_of(term: Term) -> Floats:
    """Shape (n_cells, n_axes): each cell's place on each axis, with NaN for the gaps."""
    sizes = [axis.n_cells for axis in term.axes]
    places = np.indices(sizes).reshape(len(sizes), -1).T.astype(np.float64, order="C")
    places[places + 1 == sizes] = np.nan
    return places
