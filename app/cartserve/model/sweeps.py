"""Turn small trees into the steps that a sweep takes. `Sweeps` explains them."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets, run_of_each_item
from cartserve.model.kernels.layout import (
    EDGES_PER_LINE,
    IS_CATEGORY,
    LEVELS_PER_LINE,
    MISSING_LEFT,
    MOST_SWEPT_LEAVES,
    STEP,
    PackedTrees,
    Sweeps,
)

_ALL_BITS = 0xFF


def can_sweep(trees: PackedTrees) -> bool:
    """Whether a byte can tell the leaves of each tree apart."""
    return bool(np.diff(trees.roots).max() < 2 * MOST_SWEPT_LEAVES)


def sweeps_of(trees: PackedTrees) -> Sweeps:
    nodes = trees.nodes
    is_leaf = nodes["right"] == np.arange(len(nodes))
    splits, edges = _edges_of_splits(trees, np.flatnonzero(~is_leaf))
    kinds = nodes["kind"][splits].astype(np.int64)
    scale_kinds, scales = np.unique(kinds & ~MISSING_LEFT, return_inverse=True)
    values, value_indexes = np.unique(edges, return_inverse=True)
    pairs, pair_indexes = np.unique(scales * len(values) + value_indexes, return_inverse=True)
    edge_starts = pairs.searchsorted(np.arange(len(scale_kinds) + 1) * len(values))
    per_line = np.where(scale_kinds & IS_CATEGORY, LEVELS_PER_LINE, EDGES_PER_LINE)
    line_starts = offsets(-(-np.diff(edge_starts) // per_line))
    lines, numbers = np.divmod(pair_indexes - edge_starts[scales], per_line[scales])
    splits, steps = _tests_of(splits, kinds, line_starts[scales] + lines, numbers)

    leaves_before, places = offsets(is_leaf), _last_leaves(nodes)
    leaf_starts, leaf_nodes = leaves_before[trees.roots], np.flatnonzero(is_leaf)
    places = leaves_before[places] - leaf_starts[run_of_each_item(trees.roots)]
    steps["place"], steps["left_place"] = places[splits], places[splits + 1]
    return Sweeps(
        scale_kinds=scale_kinds,
        edge_starts=edge_starts,
        edges=values[pairs % max(1, len(values))],
        line_starts=line_starts,
        step_starts=splits.searchsorted(trees.roots),
        steps=steps,
        leaf_starts=leaf_starts,
        leaf_nodes=leaf_nodes,
        leaf_numbers=_lone_numbers(trees, leaf_nodes),
    )


def _edges_of_splits(trees: PackedTrees, splits: Ints) -> tuple[Ints, Floats]:
    """Give each threshold, and each level that goes left, with the split that it belongs to."""
    kinds = trees.nodes["kind"][splits]
    of_numbers = splits[kinds & IS_CATEGORY == 0]
    with_gaps = splits[kinds & (IS_CATEGORY | MISSING_LEFT) == IS_CATEGORY | MISSING_LEFT]
    owners = [of_numbers, run_of_each_item(trees.category_starts), with_gaps]
    edges = [
        trees.nodes["threshold"][of_numbers],
        trees.categories,
        np.full(len(with_gaps), np.inf),
    ]
    return np.concatenate(owners), np.concatenate(edges)


def _tests_of(splits: Ints, kinds: Ints, lines: Ints, numbers: Ints) -> tuple[Ints, Any]:
    """Give a step for each line that a split reads, in the splits' order, and each one's split.

    The arguments go by edge. `numbers` tell which of its line's edges each one is.
    """
    _, firsts, step_of_edge = np.unique(
        splits * (lines.max(initial=0) + 1) + lines, return_index=True, return_inverse=True
    )
    bits = np.bincount(step_of_edge, 1 << numbers % LEVELS_PER_LINE, len(firsts))
    is_category, missing_left = kinds[firsts] & IS_CATEGORY, kinds[firsts] & MISSING_LEFT
    steps = np.zeros(len(firsts), dtype=STEP)
    steps["line"], steps["mask"] = lines[firsts], np.where(is_category, bits, _ALL_BITS)
    # Adding 1 wraps a gap round to below all numbers. Adding 255 leaves only 0 above 254.
    steps["shift"] = np.where(is_category, _ALL_BITS, missing_left)
    steps["limit"] = np.where(is_category, _ALL_BITS - 1, numbers[firsts] + missing_left)
    return splits[firsts], steps


def _last_leaves(nodes: Any) -> Ints:
    """The leaf that each node leads to by always going right."""
    last: Ints = nodes["right"].astype(np.int64)
    while ((further := last[last]) != last).any():
        last = further
    return last


def _lone_numbers(trees: PackedTrees, leaves: Ints) -> Floats:
    """The leaves' values, if each tree adds to one output only. Otherwise none."""
    if len(trees.value_numbers) != len(trees.nodes):
        return np.empty(0)
    outputs = trees.value_columns[trees.roots[:-1]].repeat(np.diff(trees.roots))
    return trees.value_numbers[leaves] if (outputs == trees.value_columns).all() else np.empty(0)
