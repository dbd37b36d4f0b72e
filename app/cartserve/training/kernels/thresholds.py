"""The best threshold in one number column at one node."""

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.training.kernels.compiling import helper, inlined
from cartserve.training.kernels.impurity import class_of, class_score, class_term, mean_score
from cartserve.training.kernels.layout import (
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

_BLOCK = 32
_TERMS_PER_ROW = 4
"""What `_scan_classes` works out at each row."""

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
    ahead: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    to_beat: float,
    row_units: Ints,
    row_sums: Ints,
) -> tuple[float, int]:
    """Without weights `row_units` is empty, and with two classes `row_sums` is."""
    best, best_cut, left_sums, left_units = -np.inf, 0, 0, 0
    sums, units = node.sums, node.units
    for i in range(len(ahead)):
        moved = row_units[ahead[i] & ROW_MASK] if len(row_units) else 1
        left_units += moved
        left_sums += row_sums[ahead[i] & ROW_MASK] if len(row_sums) else moved * class_of(ahead[i])
    for i in range(last):
        entry = entries[i]
        moved = row_units[entry & ROW_MASK] if len(row_units) else 1
        left_units += moved
        left_sums += row_sums[entry & ROW_MASK] if len(row_sums) else moved * class_of(entry)
        score = mean_score(left_sums, left_units, sums, units)
        # The rare condition comes first, so that the branch is easy to predict.
        if score >= to_beat and score > best:  # noqa: SIM102
            if i + 1 >= first and (entry ^ entries[i + 1]) >> RANK_SHIFT:
                best, best_cut = score, i + 1
    return best, best_cut


@helper
def _scan_classes(
    ahead: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    entropy: bool,
    row_units: Ints,
    table: Ints,
    tally: Tally,
) -> tuple[float, int]:
    """Keeps the impurity up to date at each row, which costs the same for any number of classes."""
    weighted, units = len(row_units) > 0, node.units
    best, best_cut, left_units, left_terms, right_terms = -np.inf, 0, 0, 0, node.sums
    for i in range(-len(ahead), last):
        entry = ahead[i] if i < 0 else entries[i]
        label = class_of(entry)
        moved = row_units[entry & ROW_MASK] if weighted else 1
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
def _scan_runs(
    ahead: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    entropy: bool,
    row_units: Ints,
    table: Ints,
    tally: Tally,
) -> tuple[float, int]:
    """For few distinct values: only counts within a run, and works out impurity at its end."""
    weighted, units, counts = len(row_units) > 0, node.units, tally.left
    best, best_cut = -np.inf, 0
    for i in range(len(ahead)):
        counts[class_of(ahead[i])] += row_units[ahead[i] & ROW_MASK] if weighted else 1
    # The run at the far end is never counted, so start away from a long first run (often of 0).
    backwards = not len(ahead) and not (entries[0] ^ entries[len(entries) // 3]) >> RANK_SHIFT
    at, step, end = (len(entries) - 1, -1, first - 1) if backwards else (0, 1, last)
    while first <= last and (entries[at] ^ entries[end]) >> RANK_SHIFT:
        opening = entry = entries[at]
        while not (entry ^ opening) >> RANK_SHIFT:
            counts[class_of(entry)] += row_units[entry & ROW_MASK] if weighted else 1
            at += step
            entry = entries[np.uint64(at)]
        cut = at + backwards
        left_units = left_terms = right_terms = 0
        for i in range(node.classes):
            label = np.uint64(tally.present[i])
            left, right = counts[label], tally.total[label] - counts[label]
            left_units += left
            left_terms += class_term(left, units, entropy, weighted, table)
            right_terms += class_term(right, units, entropy, weighted, table)
        score = class_score(left_terms, right_terms, left_units, units, entropy, weighted, table)
        if (score > best or (backwards and score == best)) and first <= cut <= last:
            best, best_cut = score, cut
    return best, best_cut


@helper
def count_present(entries: Ints) -> int:
    present = len(entries)
    while present and entries[present - 1] >> RANK_SHIFT == MISSING_RANK:
        present -= 1
    return present


@inlined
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
            for i in range(node.classes):
                tally.left[tally.present[i]] = 0
            entropy, units, table = rules.criterion == ENTROPY, work.units, work.entropy_terms
            runs = (entries[present - 1] >> RANK_SHIFT) - (entries[0] >> RANK_SHIFT)
            if runs * node.classes < _TERMS_PER_ROW * size:
                score, cut = _scan_runs(
                    ahead, entries, first, last, node, entropy, units, table, tally
                )
            else:
                score, cut = _scan_classes(
                    ahead, entries, first, last, node, entropy, units, table, tally
                )
        elif rules.weighted or rules.criterion == SQUARED_ERROR:
            score, cut = _scan_means(
                ahead, entries, first, last, node, to_beat, work.units, work.sums
            )
        else:
            score, cut = _scan_two_classes(ahead, entries, first, last, node, to_beat)
        if score > best:
            best, best_cut, missing_left = score, cut, gaps_left == 1
    return best, best_cut, missing_left
