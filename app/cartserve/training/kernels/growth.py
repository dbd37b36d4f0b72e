"""Split nodes. A split has three steps, of which threads can share the middle one."""

import numpy as np

from cartserve.model.arrays import Flags, Ints
from cartserve.training.kernels.compiling import helper, inlined, kernel
from cartserve.training.kernels.frontier import pop, push
from cartserve.training.kernels.impurity import (
    clear_tally,
    measure_node,
    tally_classes,
    unsplit_score,
)
from cartserve.training.kernels.layout import (
    FREE_LEVELS,
    LARGEST_FIRST,
    MISSING_RANK,
    NO_SPLIT,
    RANK_SHIFT,
    ROUNDING,
    ROW_MASK,
    Record,
    Records,
    Scratch,
    Work,
)
from cartserve.training.kernels.subsets import best_subset
from cartserve.training.kernels.thresholds import best_threshold, count_present

ROOT = -1
"""Stands for the parent of the root, which is node 0."""


@helper
def _partition(entries: Ints, goes_left: Flags, spare: Ints) -> int:
    """Stable, and without a branch to mispredict. Returns the size of the left side."""
    left = right = np.uint64(0)
    for i in range(len(entries)):
        entry = entries[i]
        side = np.uint64(goes_left[entry & ROW_MASK])
        entries[left] = spare[right] = entry
        left += side
        right += np.uint64(1) - side
    rest = entries[left:]
    for i in range(len(rest)):
        rest[i] = spare[i]
    return len(entries) - len(rest)


@helper
def _tally_node(node: Record, work: Work, scratch: Scratch) -> int:
    if work.rules[0].by_mean:
        return 0
    rows = work.lists[-1][node.start : node.stop]
    return tally_classes(rows, work.units, work.rules[0].weighted, scratch.tally)


@helper
def _is_better(merit: float, margin: float, place: int, best: Record) -> bool:
    """Equal gains go to the wider gap between the sides, then to the earlier column."""
    if merit != best.merit:
        return merit > best.merit
    return margin > best.margin or (margin == best.margin and place < best.place)


@inlined
def _search(
    node: Record, first: int, step: int, work: Work, scratch: Scratch, best: Record
) -> None:
    best.merit, best.margin, best.feature = -np.inf, np.inf, NO_SPLIT
    if not node.open:
        return
    classes = _tally_node(node, work, scratch)
    price = work.rules[0].penalty * node.noise
    for column in range(first, len(work.distinct), step):
        entries = work.lists[column][node.start : node.stop]
        if not (entries[0] ^ entries[-1]) >> RANK_SHIFT:
            continue
        if work.is_category[column]:
            score, count = best_subset(entries, node, work, scratch)
            cut, missing_left, margin = 0, False, 1 / count
            merit = score - price * max(0, count - FREE_LEVELS)
        else:
            score, cut, missing_left = best_threshold(
                entries, node, work, scratch.tally, best.merit
            )
            gap = (entries[cut] >> RANK_SHIFT) - (entries[cut - 1] >> RANK_SHIFT)
            merit, margin = score, min(1.0, gap / work.distinct[column])
        if score > -np.inf and _is_better(merit, margin, work.places[column], best):
            best.merit, best.margin, best.score = merit, margin, score
            best.place = work.places[column]
            best.feature, best.cut, best.missing_left = column, cut, missing_left
    clear_tally(scratch.tally, classes)


@inlined
def _mark_subset(entries: Ints, node: Record, work: Work, scratch: Scratch) -> None:
    # Finding the subset again is cheaper than keeping one for every column that led for a time.
    classes = _tally_node(node, work, scratch)
    count = best_subset(entries, node, work, scratch)[1]
    clear_tally(scratch.tally, classes)
    on_left, has_gaps = scratch.levels.best_left, entries[-1] >> RANK_SHIFT == MISSING_RANK
    units = chosen = 0
    for level in range(count):
        units += scratch.levels.units[level] * on_left[level]
        chosen += on_left[level] and level < count - has_gaps
    # The smaller side goes left; of equal sides, the one with the first level.
    flip = 2 * units + (not on_left[0]) > node.units
    by_presence = chosen == 0 or chosen == count - has_gaps
    if by_presence:
        flip = chosen == 0
    node.cut = 0 if by_presence else (count - has_gaps - chosen if flip else chosen)
    node.missing_left = has_gaps and on_left[count - 1] != flip
    level = 0
    for i in range(len(entries)):
        level += i > 0 and (entries[i] ^ entries[i - 1]) >> RANK_SHIFT != 0
        work.goes_left[entries[i] & ROW_MASK] = on_left[level] != flip


@inlined
def _open_split(parent: int, child: int, work: Work, scratch: Scratch) -> None:
    """Send the parent's rows to its sides, and measure the two children."""
    rows = work.lists[-1]
    start, middle, stop, depth, sides, learned = 0, len(rows), len(rows), 0, 1, True
    if parent != ROOT:
        node = work.nodes[parent]
        start, stop, depth, sides = node.start, node.stop, node.depth + 1, 2
        entries = work.lists[node.feature][start:stop]
        if work.is_category[node.feature]:
            _mark_subset(entries, node, work, scratch)
        else:
            present = count_present(entries)
            for i in range(len(entries)):
                left = i < node.cut or (i >= present and node.missing_left)
                work.goes_left[entries[i] & ROW_MASK] = left
            node.low_row = entries[node.cut - 1] & ROW_MASK
            node.high_row = entries[node.cut] & ROW_MASK
            learned = present < len(entries)
        node.child = child
        middle = start + _partition(rows[start:stop], work.goes_left, scratch.spare)
    for side in range(sides):
        node = work.nodes[child + side]
        node.start, node.stop = (middle, stop) if side else (start, middle)
        node.depth, node.child, node.feature = depth, NO_SPLIT, NO_SPLIT
        measure_node(node, work, scratch.tally)
    if not learned:
        work.nodes[parent].missing_left = work.nodes[child].weight > work.nodes[child + 1].weight


@kernel
def search_children(
    parent: int, child: int, first: int, step: int, work: Work, scratch: Scratch, found: Records
) -> None:
    """Partition every `step`-th column, and put each child's best split in `found[first]`."""
    if parent != ROOT and (work.nodes[child].open or work.nodes[child + 1].open):
        node = work.nodes[parent]
        for column in range(first, len(work.distinct), step):
            entries = work.lists[column][node.start : node.stop]
            # A constant column stays constant, so its rows are never read again.
            if (entries[0] ^ entries[-1]) >> RANK_SHIFT:
                _partition(entries, work.goes_left, scratch.spare)
    for side in range(1 if parent == ROOT else 2):
        _search(work.nodes[child + side], first, step, work, scratch, found[first, side])


@inlined
def _close_split(work: Work, found: Records, heap: Ints, state: Record) -> None:
    """Give each child the best of the threads' splits, and queue it if that is good enough."""
    rules, nodes = work.rules[0], work.nodes
    for side in range(1 if state.parent == ROOT else 2):
        node, best = nodes[state.child + side], found[0, side]
        for thread in range(1, len(found)):
            other = found[thread, side]
            if other.merit > -np.inf and _is_better(other.merit, other.margin, other.place, best):
                best = other
        for thread in range(1, len(found)):
            found[thread, side].merit = -np.inf  # The next split may not be shared.
        if best.feature == NO_SPLIT:
            continue
        score = best.score - unsplit_score(rules, node, work.entropy_terms)
        node.gain *= max(0.0, score) / nodes[0].weight
        if node.gain * (1 + ROUNDING) >= rules.min_gain:
            node.feature, node.cut, node.missing_left = best.feature, best.cut, best.missing_left
            push(state.child + side, nodes, heap, state)


@kernel
def advance(
    most_rows: int, work: Work, scratch: Scratch, found: Records, heap: Ints, frontier: Records
) -> bool:
    """Split nodes on this thread until one has over `most_rows` rows, or none is left.

    True means that a large node is open: run `search_children` on all threads, and call again.
    Going largest first, it stops at the first small node, and leaves the rest on the heap.
    """
    state = frontier[0]
    while True:
        if state.child != NO_SPLIT:
            _close_split(work, found, heap, state)
        state.parent, state.child, rows = ROOT, state.next_node, work.lists.shape[1]
        if state.next_node:
            if not (state.waiting and state.splits_left):
                return False
            rows = work.nodes[heap[0]].stop - work.nodes[heap[0]].start
            if state.order == LARGEST_FIRST and rows <= most_rows:
                return False
            state.parent = pop(work.nodes, heap, state)
            state.splits_left -= 1
        state.next_node += 1 if state.parent == ROOT else 2
        _open_split(state.parent, state.child, work, scratch)
        if rows > most_rows:
            return True
        search_children(state.parent, state.child, np.int64(0), np.int64(1), work, scratch, found)
