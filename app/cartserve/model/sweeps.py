"""Turn the crowns of trees into the steps that a sweep takes. `Sweeps` explains them."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets, take_runs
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
_COST_OF_A_WALKED_SPLIT, _COST_OF_A_LINE, _COST_OF_HALVING_EDGES = 40, 10, 10
"""For one row, where a step of a sweep costs 1."""


def sweeps_if_quicker(trees: PackedTrees, samples: Ints) -> Sweeps | None:
    """None if walking all the way is quicker. `samples` has each node's training rows."""
    sizes = np.diff(trees.roots)
    shares = samples / np.maximum(samples[trees.roots[:-1]], 1).repeat(sizes)
    splits = np.flatnonzero(trees.nodes["right"] != np.arange(len(shares)))
    if sizes.max() >= 2 * MOST_SWEPT_LEAVES:
        splits = _crowns(trees, splits[shares[splits] * _COST_OF_A_WALKED_SPLIT > 1], shares)
    sweeps = sweeps_of(trees, splits)
    cost = len(sweeps.steps) + _COST_OF_A_LINE * sweeps.line_starts[-1]
    cost += _COST_OF_HALVING_EDGES * np.log2(np.diff(sweeps.edge_starts)).sum()
    return sweeps if cost <= _COST_OF_A_WALKED_SPLIT * shares[splits].sum() else None


def _crowns(trees: PackedTrees, splits: Ints, shares: Floats) -> Ints:
    """Keep as many of each tree's busiest splits as a byte has room for, each with its parent."""
    owners = trees.roots.searchsorted(splits, "right")
    places = np.arange(len(splits)) - owners.searchsorted(owners)
    splits = np.sort(splits[np.lexsort((-shares[splits], owners))][places < MOST_SWEPT_LEAVES - 1])
    while not (is_reached := np.isin(splits, _nodes_below(trees, splits))).all():
        splits = splits[is_reached]  # An imported model may claim any numbers of rows.
    return splits


def _nodes_below(trees: PackedTrees, splits: Ints) -> Ints:
    """The roots, and the children of these splits."""
    return np.sort(np.concatenate([trees.roots[:-1], splits + 1, trees.nodes["right"][splits]]))


def sweeps_of(trees: PackedTrees, crowns: Ints) -> Sweeps:
    """`crowns` are the splits to sweep, in order."""
    splits, edges = _edges_of_splits(trees, crowns)
    kinds = trees.nodes["kind"][splits].astype(np.int64)
    scale_kinds, scales = np.unique(kinds & ~MISSING_LEFT, return_inverse=True)
    values, value_indexes = np.unique(edges, return_inverse=True)
    pairs, pair_indexes = np.unique(scales * len(values) + value_indexes, return_inverse=True)
    edge_starts = pairs.searchsorted(np.arange(len(scale_kinds) + 1) * len(values))
    per_line = np.where(scale_kinds & IS_CATEGORY, LEVELS_PER_LINE, EDGES_PER_LINE)
    line_starts = offsets(-(-np.diff(edge_starts) // per_line))
    lines, numbers = np.divmod(pair_indexes - edge_starts[scales], per_line[scales])
    splits, steps = _tests_of(splits, kinds, line_starts[scales] + lines, numbers)

    nodes = _nodes_below(trees, crowns)
    right, at_splits = np.arange(len(nodes)), nodes.searchsorted(splits)
    right[nodes.searchsorted(crowns)] = nodes.searchsorted(trees.nodes["right"][crowns])
    is_leaf, roots = right == np.arange(len(nodes)), nodes.searchsorted(trees.roots)
    leaves_before, are_whole = offsets(is_leaf), len(nodes) == len(trees.nodes)
    places = leaves_before[_last_leaves(right)] - leaves_before[roots[:-1]].repeat(np.diff(roots))
    steps["place"], steps["left_place"] = places[at_splits], places[at_splits + 1]
    return Sweeps(
        scale_kinds=scale_kinds,
        edge_starts=edge_starts,
        edges=values[pairs % max(1, len(values))],
        line_starts=line_starts,
        step_starts=splits.searchsorted(trees.roots),
        steps=steps,
        leaf_starts=leaves_before[roots],
        leaf_nodes=nodes[is_leaf],
        leaf_numbers=_lone_numbers(trees, nodes[is_leaf]) if are_whole else np.empty(0),
        are_whole=are_whole,
    )


def _edges_of_splits(trees: PackedTrees, splits: Ints) -> tuple[Ints, Floats]:
    """Give each threshold, and each level that goes left, with the split that it belongs to."""
    kinds = trees.nodes["kind"][splits]
    of_numbers = splits[kinds & IS_CATEGORY == 0]
    with_gaps = splits[kinds & (IS_CATEGORY | MISSING_LEFT) == IS_CATEGORY | MISSING_LEFT]
    level_starts, levels = take_runs(trees.category_starts, splits)
    owners = [of_numbers, splits.repeat(np.diff(level_starts)), with_gaps]
    gaps = np.full(len(with_gaps), np.inf)
    edges = [trees.nodes["threshold"][of_numbers], trees.categories[levels], gaps]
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


def _last_leaves(right: Ints) -> Ints:
    """The leaf that each node leads to by always going right. A leaf is its own `right`."""
    last = right
    while ((further := last[last]) != last).any():
        last = further
    return last


def _lone_numbers(trees: PackedTrees, leaves: Ints) -> Floats:
    """The leaves' values, if each tree adds to one output only. Otherwise none."""
    if len(trees.value_numbers) != len(trees.nodes):
        return np.empty(0)
    outputs = trees.value_columns[trees.roots[:-1]].repeat(np.diff(trees.roots))
    return trees.value_numbers[leaves] if (outputs == trees.value_columns).all() else np.empty(0)
