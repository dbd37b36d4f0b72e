"""A tree whose leaves keep their monotonic constraints with their own rows' means.

A greedy tree keeps them only at each split. Its leaves further down can be far out of order with
a neighbour, and pooling those would give them answers that their rows contradict.
"""

from dataclasses import dataclass, fields
from math import inf, nan

import numpy as np

from cartserve.basics.arrays import Flags, Ints
from cartserve.model.tree import LEAF, Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.branches import Split, tree_of_splits
from cartserve.training.binned.kernels import monotonic_growth as kernels
from cartserve.training.binned.kernels.layout import BIN_VALUES, NO_COLUMN, Sample
from cartserve.training.binned.workspace import (
    new_histograms,
    new_scan,
    new_scoring,
    rows_with_targets,
    weighted_rows,
)
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS, Record
from cartserve.training.sorting.training_rows import TrainingRows

_HISTOGRAM_BYTES = 32 << 20
"""Leaves beyond those whose histograms fit are counted anew for each search."""


@dataclass(frozen=True, eq=False)
class SteppedTree(Tree):
    """It keeps its constraints after each step of its growth, so it is pruned from the last."""

    steps: Ints
    """The splits, in the order in which they were made."""


def grow_monotonic(
    data: TrainingRows, params: TreeParams, rows: Ints, n_leaves: int
) -> SteppedTree:
    """Find the splits of a tree of at most so many leaves. Its nodes have no statistics."""
    rows, weights = weighted_rows(data, rows)
    table, n_outputs = rows_with_targets(data, params, rows, weights)
    growth = _new_growth(table, params, min(n_leaves, len(rows)), n_outputs)
    made = growth.splits[: kernels.grow_monotonic_tree(table, growth, new_scan(n_outputs))]

    bits = made["left_bins"].astype("<i8").view(np.uint8)
    goes_left = np.unpackbits(bits, axis=1, bitorder="little") > 0
    step_of_node = {node: step for step, node in enumerate(made["node"].tolist())}
    steps, waiting = np.empty(len(made), dtype=np.int64), [(0, LEAF)]
    right, features, splits = list[int](), list[int](), list[Split]()
    while waiting:
        node, parent = waiting.pop()
        if parent != LEAF:
            right[parent] = len(right)
        feature, split = LEAF, Split(nan, False, [], False)
        if (step := step_of_node.get(node)) is not None:
            column = table.columns[made["column"][step]]
            feature, split = column["feature"], _split_of(column, goes_left[step], data)
            first, second = (
                (2 * step + 2, 2 * step + 1) if split.swaps_sides else (2 * step + 1, 2 * step + 2)
            )
            waiting += [(second, len(right)), (first, LEAF)]
            steps[step] = len(right)
        right.append(LEAF)
        features.append(feature)
        splits.append(split)
    tree = tree_of_splits(right, features, splits, data)
    return SteppedTree(
        **{each.name: getattr(tree, each.name) for each in fields(tree)}, steps=steps
    )


def _split_of(column: Record, goes_left: Flags, data: TrainingRows) -> Split:
    """At the bins' own edges, since a threshold that moved could make new neighbours."""
    meanings = data.coarse.meanings_of(column["feature"])
    is_left, missing_left = goes_left[: len(meanings)], bool(goes_left[len(meanings)])
    if not column["is_category"]:
        threshold = float(meanings[np.count_nonzero(is_left) - 1]) + 0.0
        return Split(threshold, missing_left, [], swaps_sides=False)
    if is_left.all() or not is_left.any():
        return Split(inf, False, [], swaps_sides=not is_left.any())
    swaps = bool(is_left[OTHER_LEVELS])  # New levels go right, so their side cannot be listed.
    codes = meanings[is_left != swaps].astype(np.int64).tolist()
    return Split(nan, missing_left != swaps, codes, swaps)


def _new_growth(table: Sample, params: TreeParams, n_leaves: int, n_outputs: int) -> kernels.Growth:
    n_rows, n_columns = table.bins.shape
    n_used = min(n_columns, n_leaves)
    n_kept = min(n_leaves, _HISTOGRAM_BYTES // new_histograms(table, 1, n_outputs).nbytes)
    return kernels.Growth(
        scoring=new_scoring(params, error_weight=0.0).repeat(n_leaves),
        histograms=new_histograms(table, 1 + n_kept, n_outputs),
        rows=np.arange(n_rows),
        spare_rows=np.empty(n_rows + 1, dtype=np.int64),
        leaves=np.zeros(n_leaves, dtype=kernels.LEAF),
        splits=np.zeros(n_leaves, dtype=kernels.SPLIT),
        neighbours=np.empty(n_leaves, dtype=kernels.NEIGHBOUR),
        used_columns=np.full(n_used, NO_COLUMN),
        place_of_column=np.full(n_columns, NO_COLUMN),
        regions=np.empty((n_leaves, n_used, kernels.WORDS), dtype=np.int64),
        sets=np.empty((kernels.N_SETS, kernels.WORDS), dtype=np.int64),
        goes_left=np.empty(BIN_VALUES, dtype=np.bool_),
    )
