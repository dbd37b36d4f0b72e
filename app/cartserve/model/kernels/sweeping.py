"""Sweep the crowns of trees: ask each split of all rows in a block at once. `Sweeps` has the terms.

A row's cells and its place in a tree are single bytes, so one instruction serves dozens of rows.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.model.kernels.blocks import PADDING, add_leaves, is_skipped, load_block
from cartserve.model.kernels.layout import (
    COLUMN_SHIFT,
    EDGES_PER_LINE,
    IS_CATEGORY,
    LEVELS_PER_LINE,
    MISSING_BYTE,
    PackedTrees,
    Sweeps,
)
from cartserve.model.kernels.walking import AT, LEAF, MOST_WALKS, NUMBER, PLACE, walk

ROWS_AT_ONCE = 128
"""The compiled loop over bytes is quick only for a multiple of this, so blocks are padded to it."""
_MOST_COUNTED_EDGES = 16


@helper
def _count_edges_below(edges: Floats, values: Floats, counts: Ints) -> None:
    """A few edges are each tried. Of more, all the binary searches take each step together."""
    for i in range(len(values)):
        counts[i] = 0
    if len(edges) <= _MOST_COUNTED_EDGES:
        for edge in edges:
            for i in range(len(values)):
                counts[i] += edge < values[i]
        return
    n_candidates = len(edges) + 1
    while n_candidates > 1:
        half = n_candidates // 2
        n_candidates -= half
        middles = edges[half - 1 :]
        for i in range(len(values)):
            counts[i] += half & -np.int64(middles[np.uint64(counts[i])] < values[i])


@inlined
def _write_number_lines(values: Floats, counts: Ints, lines: Bytes, first_row: int) -> None:
    for line in range(len(lines)):
        own, n_before = lines[line][first_row:], line * EDGES_PER_LINE
        for i in range(len(values)):
            count = min(max(counts[i] - n_before, 0), EDGES_PER_LINE)
            own[i] = count if values[i] == values[i] else MISSING_BYTE


@inlined
def _write_level_lines(
    levels: Floats, values: Floats, counts: Ints, lines: Bytes, first_row: int
) -> None:
    for line in range(len(lines)):
        own = lines[line][first_row:]
        for i in range(len(values)):
            own[i] = 0
    for i in range(len(values)):
        is_missing = values[i] != values[i]
        level = len(levels) - 1 if is_missing else min(counts[i], len(levels) - 1)
        is_listed = levels[level] == (np.inf if is_missing else values[i])
        lines[level // LEVELS_PER_LINE, first_row + i] = is_listed << level % LEVELS_PER_LINE


@helper
def _write_lines(sweeps: Sweeps, cells: Floats, counts: Ints, lines: Bytes, first_row: int) -> None:
    """Turn the first `len(counts)` rows of `cells` into bytes."""
    for scale in range(len(sweeps.scale_kinds)):
        kind = sweeps.scale_kinds[scale]
        values = cells[kind >> COLUMN_SHIFT][: len(counts)]
        edges = sweeps.edges[sweeps.edge_starts[scale] : sweeps.edge_starts[scale + 1]]
        own = lines[sweeps.line_starts[scale] : sweeps.line_starts[scale + 1]]
        _count_edges_below(edges, values, counts)
        if kind & IS_CATEGORY:
            _write_level_lines(edges, values, counts, own, first_row)
        else:
            _write_number_lines(values, counts, own, first_row)


@helper
def _sweep(steps: Any, last_leaf: int, lines: Bytes, places: Bytes) -> None:
    """Bring each row to the place of its leaf. Every sum is cut to a byte, to keep it one."""
    for i in range(len(places)):
        places[i] = last_leaf
    for step in steps:
        own, mask, shift, limit = lines[step.line], step.mask, step.shift, step.limit
        place, left_place = step.place, step.left_place
        for i in range(len(places)):
            goes_left = (places[i] == place) & (np.uint8((own[i] & mask) + shift) <= limit)
            places[i] = left_place if goes_left else places[i]


@inlined
def _walk_on(
    trees: PackedTrees,
    tree: int,
    rows: Ints,
    skips: Any,
    cells: Floats,
    has_missing: bool,
    lists: Ints,
    nodes: Ints,
) -> None:
    """Move each row's node from a leaf of the tree's crown to one of the tree."""
    for start in range(0, len(rows), MOST_WALKS):
        n_rows, count = min(MOST_WALKS, len(rows) - start), np.uint64(0)
        for number in range(n_rows):
            node = lists[LEAF, number] = nodes[start + number]
            lists[AT, count], lists[PLACE, count], lists[NUMBER, count] = (
                node,
                start + number,
                number,
            )
            count += np.uint64(not is_skipped(skips, tree, rows[start + number]))
        walk(trees, cells, not (len(trees.categories) or has_missing), lists, np.int64(count))
        for number in range(n_rows):
            nodes[start + number] = lists[LEAF, number]


@kernel
def sum_swept_leaves(
    packed: Any,
    packed_sweeps: Any,
    source: Any,
    sparse: Any,
    rows: Ints,
    skips: Any,
    usual: Floats,
    sums: Floats,
    cells: Floats,
    lines: Bytes,
    leaves: Ints,
    lists: Ints,
) -> bool:
    """Do as `sum_walked_leaves` does, for blocks of `len(leaves)` rows.

    The last of `lines` is room for the places. If the crowns are whole trees, `cells` may hold
    fewer rows than a block.
    """
    trees, sweeps, is_unusual = PackedTrees(*packed), Sweeps(*packed_sweeps), False
    tile_size, has_missing = cells.shape[1] - PADDING, False
    for first_row in range(0, len(rows), len(leaves)):
        block, own_sums = rows[first_row : first_row + len(leaves)], sums[first_row:]
        for start in range(0, len(block), tile_size):
            tile = block[start : start + tile_size]
            has_missing, has_unusual = load_block(source, sparse, tile, usual, cells)
            is_unusual |= has_unusual
            _write_lines(sweeps, cells, leaves[: len(tile)], lines, start)
        places = lines[-1][: len(block) + -len(block) % ROWS_AT_ONCE]
        for tree in range(len(trees.roots) - 1):
            first, stop = sweeps.leaf_starts[tree], sweeps.leaf_starts[tree + 1]
            steps = sweeps.steps[sweeps.step_starts[tree] : sweeps.step_starts[tree + 1]]
            _sweep(steps, stop - first - 1, lines, places)
            nodes, numbers = sweeps.leaf_nodes[first:], sweeps.leaf_numbers[first:]
            if len(numbers) and not len(skips):
                output = np.uint32(trees.value_columns[nodes[0]])
                for i in range(len(block)):
                    own_sums[i, output] += numbers[places[i]]
            else:
                for i in range(len(block)):
                    leaves[i] = nodes[places[i]]
                if not sweeps.are_whole:
                    _walk_on(trees, tree, block, skips, cells, has_missing, lists, leaves)
                add_leaves(trees, leaves, block, skips, tree, own_sums)
    return is_unusual
