"""Grown nodes, which speak of bins, to `Trees`, which speak of the table's own values."""

import numpy as np

from cartserve.basics.arrays import Ints, offsets, run_of_each_item
from cartserve.model.tree import LEAF, Nodes, split_kinds
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.training.boosting.binning import BinnedTable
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
    threshold = np.where(last_left == n_bins - 1, np.inf, table.meanings[columns, last_left])
    threshold[by_levels | ~is_split] = np.nan

    listing = np.flatnonzero(by_levels)
    bits = np.unpackbits(grown["left_levels"][listing], axis=1, bitorder="little")
    owners, bins = np.nonzero(bits)
    right = np.where(is_split, grown["right"], LEAF).astype(np.int32)
    outputs = n_outputs - n_scores + run_of_each_item(roots) % n_scores
    nodes = Nodes(
        right=right,
        split_kind=split_kinds(right, threshold),
        feature=np.where(is_split, table.bins.columns["feature"][columns], LEAF).astype(np.int32),
        threshold=threshold,
        missing_left=grown["missing_left"].copy(),
        category_starts=offsets(np.bincount(listing[owners], minlength=len(grown))),
        categories=table.meanings[columns[listing[owners]], bins].astype(np.int32),
        samples=grown["samples"].copy(),
        weight=grown["weight"].copy(),
        impurity=np.zeros(len(grown)),
        gain=grown["gain"].copy(),
        values=ValueTable(
            np.arange(len(grown) + 1), outputs.astype(np.int32), grown["value"].copy(), n_outputs
        ),
    )
    return Trees(nodes, roots)


def count_listed_levels(grown: Records) -> int:
    """Count the categories that these nodes' splits will list."""
    by_levels = (grown["right"] != NO_NODE) & (grown["last_left_bin"] == BY_LEVELS)
    return int(np.bitwise_count(grown["left_levels"][by_levels]).sum())
