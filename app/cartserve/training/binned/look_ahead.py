"""A tree of few leaves, each of whose splits is chosen for what can be built below it."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.branches import Branch, tree_of
from cartserve.training.binned.crosses import crossed_cuts
from cartserve.training.binned.kernels import layout
from cartserve.training.binned.kernels.layout import BIN_VALUES, NO_COLUMN, NO_NODE, Sample, Search
from cartserve.training.binned.kernels.look_ahead import (
    MOST_GIVEN,
    MOST_TRIED,
    OVERGROWTH,
    choose_cut,
)
from cartserve.training.binned.workspace import (
    new_histograms,
    new_scan,
    new_scoring,
    rows_with_targets,
    weighted_rows,
    with_columns,
)
from cartserve.training.sorting.training_rows import TrainingRows

_MOST_COLUMNS = 64
"""Past these, the search leaves out the weakest columns."""
_LEAVES_OF_A_CROSS, _DEEPEST_CROSS = 4, 1
ERROR_WEIGHT = 2.0
"""A small tree is read for its decisions. So a wrong class counts so much, beside the impurity."""


def look_ahead(data: TrainingRows, params: TreeParams, rows: Ints) -> Tree:
    """Find the splits of a tree of at most `leaf_budget` leaves. Its nodes have no statistics."""
    assert params.leaf_budget is not None
    rows, weights = weighted_rows(data, rows)
    searcher = _Searcher(data, params, rows, weights)
    return tree_of(searcher.best_branch(np.arange(len(rows)), params.leaf_budget, 0), data)[0]


class _Searcher:
    """It numbers the given rows from 0."""

    def __init__(self, data: TrainingRows, params: TreeParams, rows: Ints, weights: Floats) -> None:
        self._rows, self._params = rows, params
        self._is_regression = data.targets.is_regression
        self._table, self._n_outputs = rows_with_targets(data, params, rows, weights)
        self._scan = new_scan(self._n_outputs)
        if len(self._table.columns) > _MOST_COLUMNS:
            self._search = self._new_search(self._table, n_leaves=2)
            self._choose(np.arange(len(rows)), 2, 0)
            strongest = (-self._search.column_gains).argsort(kind="stable")[:_MOST_COLUMNS]
            self._table = with_columns(self._table, np.sort(strongest))
        self._search = self._new_search(self._table, params.leaf_budget or 1)

    def best_branch(self, places: Ints, n_leaves: int, depth: int) -> Branch:
        trial, on_left = self._choose(places, n_leaves, depth) if n_leaves > 1 else (NO_NODE, 0)
        if trial == NO_NODE:
            return Branch(self._rows[places])
        column = self._search.tried_columns[trial]
        goes_left = self._search.tried_cuts[trial][self._table.bins[places, column]]
        sides = (
            self.best_branch(places[goes_left], on_left, depth + 1),
            self.best_branch(places[~goes_left], n_leaves - on_left, depth + 1),
        )
        return Branch(self._rows[places], self._table.columns["feature"][column], sides)

    def _choose(self, places: Ints, n_leaves: int, depth: int) -> tuple[int, int]:
        search = self._search
        search.given_columns[:] = NO_COLUMN
        # In an XOR no one column gains anything, so no greedy search would come upon its cuts.
        if n_leaves >= _LEAVES_OF_A_CROSS and depth <= _DEEPEST_CROSS:
            for given, (column, goes_left) in enumerate(crossed_cuts(self._table, places)):
                search.given_columns[given], search.given_cuts[given] = column, goes_left
        return choose_cut(places, n_leaves, depth, self._table, search, self._scan)

    def _new_search(self, table: Sample, n_leaves: int) -> Search:
        n_rows, n_grown = len(self._rows), int(OVERGROWTH * n_leaves)
        error_weight = 0.0 if self._is_regression else ERROR_WEIGHT
        return Search(
            scoring=new_scoring(self._params, error_weight),
            histograms=new_histograms(table, n_grown + 2, self._n_outputs),
            rows=np.empty(n_rows, dtype=np.int64),
            spare_rows=np.empty(n_rows + 1, dtype=np.int64),
            nodes=np.empty(2 * n_grown, dtype=layout.NODE),
            goes_left=np.zeros((2 * n_grown, BIN_VALUES), dtype=np.bool_),
            best_gains=np.empty((2 * n_grown, n_leaves + 1)),
            column_gains=np.zeros(len(table.columns)),
            tried_columns=np.empty(MOST_TRIED, dtype=np.int64),
            tried_cuts=np.zeros((MOST_TRIED, BIN_VALUES), dtype=np.bool_),
            given_columns=np.empty(MOST_GIVEN, dtype=np.int64),
            given_cuts=np.zeros((MOST_GIVEN, BIN_VALUES), dtype=np.bool_),
        )
