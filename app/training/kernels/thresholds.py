"""The best threshold in one number column at one node."""

import numpy as np

from app.training.kernels.compiling import helper
from app.training.kernels.impurity import class_of, class_score, class_term, mean_score
from app.training.kernels.layout import (
    CLASS_SHIFT,
    ENTROPY,
    MISSING_RANK,
    RANK_SHIFT,
    ROW_MASK,
    SQUARED_ERROR,
    Record,
    Tally,
    Work,
)
from app.tree.arrays import Ints

_BLOCK = 32

# Each scan moves `ahead` to the left side, then `entries` one by one, and tries every cut in
# `first..last` that lies between two ranks. It returns the best score and its cut.


@helper
def _scan_two_classes(
    ahead: Ints, entries: Ints, first: int, last: int, node: Record, to_beat: float
) -> tuple[float, int]:
    """Gini without weights. Skips each block of cuts whose bound is below a known score."""
    units, sums = node.units, node.sums
    best, best_cut, ones = -np.inf, 0, 0
    for i in range(len(ahead)):
        ones += (ahead[i] >> CLASS_SHIFT) & 1
    for start in range(0, last, _BLOCK):
        size = min(_BLOCK, last - start)
        block, before = entries[start : start + size + 1], len(ahead) + start
        block_ones = 0
        for i in range(size):
            block_ones += (block[i] >> CLASS_SHIFT) & 1
        # The contrast is highest if the block's ones come first, and lowest if they come last.
        contrast = ones * units - sums * before
        reach = np.float64(
            max(contrast + block_ones * (units - sums), (size - block_ones) * sums - contrast)
        )
        after = before + size
        narrowest = min((before + 1) * (units - before - 1), after * (units - after))
        if reach * reach / narrowest >= max(best, to_beat):
            left = ones
            for i in range(size):
                left += (block[i] >> CLASS_SHIFT) & 1
                score = mean_score(left, before + i + 1, sums, units)
                score = score if (block[i] ^ block[i + 1]) >> RANK_SHIFT else -np.inf
                if score > best and start + i + 1 >= first:
                    best, best_cut = score, start + i + 1
        ones += block_ones
    return best, best_cut


@helper
def _scan_means(
    ahead: Ints, entries: Ints, first: int, last: int, node: Record, work: Work
) -> tuple[float, int]:
    weighted, regression = work.rules[0].weighted, work.rules[0].criterion == SQUARED_ERROR
    best, best_cut, left_sums, left_units = -np.inf, 0, 0, 0
    sums, units = node.sums, node.units
    for i in range(-len(ahead), last):
        entry = ahead[i] if i < 0 else entries[i]
        moved = work.units[entry & ROW_MASK] if weighted else 1
        left_units += moved
        left_sums += work.sums[entry & ROW_MASK] if regression else moved * class_of(entry)
        if i + 1 >= first and (entry ^ entries[np.uint64(i + 1)]) >> RANK_SHIFT:
            score = mean_score(left_sums, left_units, sums, units)
            if score > best:
                best, best_cut = score, i + 1
    return best, best_cut


@helper
def _scan_classes(
    ahead: Ints, entries: Ints, first: int, last: int, node: Record, work: Work, tally: Tally
) -> tuple[float, int]:
    weighted, entropy = work.rules[0].weighted, work.rules[0].criterion == ENTROPY
    table, units = work.entropy_terms, node.units
    for i in range(node.classes):
        tally.left[tally.present[i]] = 0
    best, best_cut, left_units, left_terms, right_terms = -np.inf, 0, 0, 0, node.sums
    for i in range(-len(ahead), last):
        entry = ahead[i] if i < 0 else entries[i]
        label = class_of(entry)
        moved = work.units[entry & ROW_MASK] if weighted else 1
        left, right = tally.left[label], tally.total[label] - tally.left[label]
        tally.left[label] = left + moved
        left_units += moved
        left_terms += class_term(left + moved, units, entropy, weighted, table)
        left_terms -= class_term(left, units, entropy, weighted, table)
        right_terms += class_term(right - moved, units, entropy, weighted, table)
        right_terms -= class_term(right, units, entropy, weighted, table)
        if i + 1 >= first and (entry ^ entries[np.uint64(i + 1)]) >> RANK_SHIFT:
            score = class_score(
                left_terms, right_terms, left_units, units, entropy, weighted, table
            )
            if score > best:
                best, best_cut = score, i + 1
    return best, best_cut


@helper
def count_present(entries: Ints) -> int:
    present = len(entries)
    while present and entries[present - 1] >> RANK_SHIFT == MISSING_RANK:
        present -= 1
    return present


@helper
def best_threshold(
    entries: Ints, node: Record, work: Work, tally: Tally, to_beat: float
) -> tuple[float, int, bool]:
    """The best score, its cut, and whether missing values go left.

    A score below `to_beat` may not be the column's best.
    """
    rules, size, present = work.rules[0], len(entries), count_present(entries)
    best, best_cut, missing_left = -np.inf, 0, False
    # With the gaps on the right, the last cut is present against missing.
    for gaps_left in range(1 if present == size else 2):
        ahead = entries[present if gaps_left else size :]
        first = max(1, rules.min_leaf - len(ahead))
        last = min(present - gaps_left, size - rules.min_leaf - len(ahead))
        if not rules.by_mean:
            score, cut = _scan_classes(ahead, entries, first, last, node, work, tally)
        elif rules.weighted or rules.criterion == SQUARED_ERROR:
            score, cut = _scan_means(ahead, entries, first, last, node, work)
        else:
            score, cut = _scan_two_classes(ahead, entries, first, last, node, to_beat)
        if score > best:
            best, best_cut, missing_left = score, cut, gaps_left == 1
    return best, best_cut, missing_left
