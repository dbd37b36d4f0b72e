"""Grown nodes, which speak of bins, to `Trees`, which speak of the table's own values."""

from collections.abc import Iterator

import numpy as np

from cartserve.basics.arrays import Flags, Ints, offsets, run_of_each_item, take_runs
from cartserve.basics.sparse import true_cells
from cartserve.model.tree import LEAF, Nodes, split_kinds
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.training.boosting.binning import BinnedTable, Levels
from cartserve.training.boosting.kernels.layout import BY_LEVELS, NO_NODE, Records


def as_trees(
    grown: Records, roots: Ints, table: BinnedTable, n_scores: int, n_outputs: int
) -> Trees:
    """The trees of a round take turns at the last `n_scores` outputs."""
    is_split, columns, last_left = (
        grown["right"] != NO_NODE,
        grown["column"],
        grown["last_left_bin"],
    )
    by_levels = is_split & (last_left == BY_LEVELS)
    n_bins = table.bins.columns["n_bins"][columns]
    threshold = np.where(last_left == n_bins - 1, np.inf, table.thresholds[columns, last_left])
    threshold[by_levels | ~is_split] = np.nan

    category_starts, categories = _listed_levels(grown, table)
    right = np.where(is_split, grown["right"], LEAF).astype(np.int32)
    outputs = n_outputs - n_scores + run_of_each_item(roots) % n_scores
    nodes = Nodes(
        right=right,
        split_kind=split_kinds(right, threshold),
        feature=np.where(is_split, table.bins.columns["feature"][columns], LEAF).astype(np.int32),
        threshold=threshold,
        missing_left=grown["missing_left"].copy(),
        category_starts=category_starts,
        categories=categories,
        samples=grown["samples"].copy(),
        weight=grown["weight"].copy(),
        impurity=np.zeros(len(grown)),
        gain=grown["gain"].copy(),
        values=ValueTable(
            np.arange(len(grown) + 1), outputs.astype(np.int32), grown["value"].copy(), n_outputs
        ),
    )
    return Trees(nodes, roots)


def count_listed_levels(grown: Records, table: BinnedTable) -> Ints:
    """For each node, count the categories that its split will list."""
    counts = np.zeros(len(grown), dtype=np.int64)
    for nodes, goes_left, levels in _splits_by_column(grown, table):
        counts[nodes] = goes_left @ np.bincount(levels.bins, minlength=goes_left.shape[1])
    return counts


def _listed_levels(grown: Records, table: BinnedTable) -> tuple[Ints, Ints]:
    """Give where each node's list starts, and all lists end to end."""
    starts = offsets(count_listed_levels(grown, table))
    categories = np.empty(starts[-1], dtype=np.int32)
    for nodes, goes_left, levels in _splits_by_column(grown, table):
        places = true_cells(goes_left.take(levels.bins, axis=1))[1]
        categories[take_runs(starts, nodes)[1]] = levels.codes[places]
    return starts, categories


def _splits_by_column(grown: Records, table: BinnedTable) -> Iterator[tuple[Ints, Flags, Levels]]:
    """Give the nodes that list the levels of one column, and for each the bins that go left."""
    nodes = np.flatnonzero((grown["right"] != NO_NODE) & (grown["last_left_bin"] == BY_LEVELS))
    columns = grown["column"][nodes]
    for column in np.unique(columns).tolist():
        own = nodes[columns == column]
        bits = np.unpackbits(grown["left_levels"][own], axis=1, bitorder="little")
        yield own, bits.view(np.bool_), table.levels[column]
