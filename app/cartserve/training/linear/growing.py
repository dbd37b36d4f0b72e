"""Grow a tree of linear leaves on some rows, and measure each of its sizes on others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.schema import Schema
from cartserve.params.tree import TreeParams
from cartserve.training.binned.branches import Branch
from cartserve.training.binned.kernels.layout import BIN_VALUES, NO_COLUMN, NO_NODE
from cartserve.training.binned.kernels.linear_growth import grow_linear_tree, sum_node_errors
from cartserve.training.binned.kernels.linear_layout import (
    CANDIDATE,
    LINEAR_NODE,
    N_FACTORS,
    N_GROUPS,
    N_PRODUCTS,
    SHORTLIST,
    LinearGrowth,
    Numbers,
    Screening,
    Selection,
)
from cartserve.training.binned.workspace import binned_rows, new_histograms, new_scan, weighted_rows
from cartserve.training.sorting.kernels.arguments import new_sort_space
from cartserve.training.sorting.kernels.layout import Record
from cartserve.training.sorting.training_rows import TrainingRows

_LARGEST_INPUT, _SMALLEST_SPAN = 1e100, 1e-100
"""Beyond these, a slope times its column need not be finite."""
_MUCH_ALIKE = 0.7
"""Of two columns that are less correlated, one shows enough of their joint effect to be chosen."""
_ROWS_TO_FIND_PARTNERS, _COLUMNS_AT_ONCE = 500, 1_000


@dataclass(frozen=True, eq=False)
class Standardised:
    """The columns that can be terms, and the target, each from about -1 to 1 and without gaps."""

    features: Ints
    medians: Floats
    scales: Floats
    values: Floats
    partners: Ints
    """For each of those columns, the one most like it, if any is much like it."""
    targets: Floats
    target_scale: float

    @classmethod
    def of(cls, data: TrainingRows, schema: Schema) -> Self:
        """Only the table's own numbers can be terms. Categories and dates are only split on."""
        in_order, info = data.coarse.columns["feature"], data.columns.info
        is_number = np.array(
            [each.type == "number" and not each.is_part for each in schema.split_features]
        )
        with np.errstate(over="ignore"):
            is_tame = np.maximum(-info["low"], info["high"]) < _LARGEST_INPUT
            is_term = is_number & is_tame & (info["high"] - info["low"] > _SMALLEST_SPAN)
        features = in_order[is_term[in_order]]
        values = np.array(data.columns.features[:, features], order="C")
        medians = np.array([lower_median(column) for column in values.T])
        scales = np.maximum(info["high"][features] - medians, medians - info["low"][features])
        values -= medians
        values /= scales
        targets = data.targets.values - lower_median(data.targets.values)
        target_scale = float(np.abs(targets).max()) or 1.0
        return cls(
            features,
            medians,
            scales,
            np.nan_to_num(values, copy=False),
            _partners_of(values[data.row_hashes.argsort()[:_ROWS_TO_FIND_PARTNERS]]),
            targets / target_scale,
            target_scale,
        )


def _partners_of(sample: Floats) -> Ints:
    """By the correlation of ranks, which an outlier or a few filled gaps hardly move."""
    ranks, n_columns = np.empty(sample.shape), len(sample.T)
    for own, cells in zip(ranks.T, sample.T, strict=True):
        ordered = np.sort(cells)
        own[:] = ordered.searchsorted(cells) + ordered.searchsorted(cells, "right") - len(cells)
    partners, norms = np.empty(n_columns, dtype=np.int64), np.linalg.norm(ranks, axis=0).clip(1)
    for first in range(0, n_columns, _COLUMNS_AT_ONCE):
        block = slice(first, first + _COLUMNS_AT_ONCE)
        # Sums of whole numbers are exact, on any number of threads.
        likeness = abs(ranks[:, block].T @ ranks) / norms / norms[block, None]
        np.fill_diagonal(likeness[:, block], 0)
        is_close = likeness.max(axis=1) > _MUCH_ALIKE
        partners[block] = np.where(is_close, likeness.argmax(axis=1), NO_COLUMN)
    return partners


def lower_median(values: Floats) -> float:
    """One of the present values themselves, so that it is as short to write as they are."""
    present = values[~np.isnan(values)]
    middle = (len(present) - 1) // 2
    return float(np.partition(present, middle)[middle])


class GrownTree:
    """Its first k - 1 splits make its tree of k leaves."""

    def __init__(
        self,
        data: TrainingRows,
        scaled: Standardised,
        params: TreeParams,
        n_leaves: int,
        rows: Ints,
        held: Ints,
    ) -> None:
        """It learns from `rows`. `held` are those that `errors` will be asked about."""
        rows, weights = weighted_rows(data, rows)
        self._all_rows, self._n_learned, self._scaled = np.append(rows, held), len(rows), scaled
        outputs, amounts = np.zeros(len(rows), dtype=np.int64), np.empty(len(rows))
        self._table = binned_rows(data, self._all_rows, params, weights, amounts, outputs)
        number_of_feature = np.full(data.columns.n_features, NO_COLUMN)
        number_of_feature[scaled.features] = np.arange(len(scaled.features))
        self._numbers = Numbers(
            values=scaled.values[self._all_rows],
            targets=scaled.targets[self._all_rows],
            number_of_column=number_of_feature[self._table.columns["feature"]],
            partners=scaled.partners,
            matrix=data.columns.matrix,
            table_rows=self._all_rows,
        )
        self._growth = _new_growth(len(rows), n_leaves, params.category_penalty)
        spaces = self._new_screening(), _new_selection(len(scaled.features)), new_scan(1)
        grow_linear_tree(n_leaves, self._table, self._numbers, self._growth, *spaces)

    def errors(self, weights: Floats, n_leaves: Ints) -> Floats:
        """The held rows' squared error under these weights, at each of these sizes."""
        nodes, by_node = self._growth.nodes, np.zeros(len(self._growth.nodes))
        held = np.arange(self._n_learned, len(self._all_rows))
        sum_node_errors(held, self._table, self._numbers, self._growth, weights, by_node)
        splits = np.flatnonzero(nodes["step"] != NO_NODE)
        splits = splits[nodes["step"][splits].argsort()]
        lefts = nodes["left_child"][splits]
        by_size = np.cumsum([by_node[0], *(by_node[lefts] + by_node[lefts + 1] - by_node[splits])])
        errors: Floats = np.maximum(by_size[np.minimum(n_leaves, len(by_size)) - 1], 0)
        return errors * self._scaled.target_scale**2

    def branches(self, n_leaves: int) -> tuple[Branch, dict[Branch, Record]]:
        """The tree of at most so many leaves, and each leaf's record."""
        nodes, leaves = self._growth.nodes, {}
        made: dict[int, Branch] = {}
        is_split = (nodes["step"] != NO_NODE) & (nodes["step"] < n_leaves - 1)
        lefts = nodes["left_child"][is_split]
        for index in sorted([0, *lefts.tolist(), *(lefts + 1).tolist()], reverse=True):
            node = nodes[index]
            rows = self._all_rows[self._growth.rows[node["start"] : node["stop"]]]
            if is_split[index]:
                sides = made[node["left_child"]], made[node["left_child"] + 1]
                made[index] = Branch(rows, self._table.columns["feature"][node["column"]], sides)
            else:
                made[index] = Branch(rows)
                leaves[made[index]] = node
        return made[0], leaves

    def _new_screening(self) -> Screening:
        n_columns = len(self._table.columns)
        return Screening(
            histogram=new_histograms(self._table, 1, 1)[0],
            group_of_bin=np.zeros((n_columns, BIN_VALUES), dtype=np.uint8),
            group_ends=np.zeros((n_columns, N_GROUPS), dtype=np.int64),
            counts=np.empty((n_columns, N_GROUPS + 1)),
            grams=np.empty((n_columns, N_GROUPS + 1, N_PRODUCTS)),
            factors=np.empty(N_FACTORS),
            sides=np.empty((3, N_PRODUCTS)),
            candidates=np.zeros(n_columns, dtype=CANDIDATE),
        )


def _new_growth(n_rows: int, n_leaves: int, category_penalty: float) -> LinearGrowth:
    nodes = np.zeros(4 * n_leaves, dtype=LINEAR_NODE)
    nodes["step"] = NO_NODE
    return LinearGrowth(
        nodes=nodes,
        goes_left=np.zeros((len(nodes), BIN_VALUES), dtype=np.bool_),
        rows=np.arange(n_rows),
        trial_rows=np.empty(n_rows, dtype=np.int64),
        spare_rows=np.empty(n_rows + 1, dtype=np.int64),
        sort=new_sort_space(n_rows),
        chance_gain=float(category_penalty),
    )


def _new_selection(n_numbers: int) -> Selection:
    width = max(n_numbers, N_FACTORS)
    means, variances, unexplained, covariances, shared = np.empty((5, width))
    partners = np.empty(width, dtype=np.int64)
    pivots, effects = np.empty((2, SHORTLIST))
    factor = np.empty((SHORTLIST, width))
    return Selection(
        means, variances, unexplained, covariances, partners, shared, factor, pivots, effects
    )
