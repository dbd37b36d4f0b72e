"""The best subset of one category column at one node. Missing is one more level."""

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.training.kernels.compiling import helper, inlined
from cartserve.training.kernels.impurity import class_of, class_score, class_term, mean_score
from cartserve.training.kernels.layout import (
    ENTROPY,
    EXHAUSTIVE_LEVELS,
    MISSING_RANK,
    RANK_SHIFT,
    ROW_MASK,
    SQUARED_ERROR,
    Levels,
    Record,
    Scratch,
    Tally,
    Work,
)
from cartserve.training.kernels.sorting import sort_pairs

_STARTING_CLASSES = 8
_REFINEMENTS = 4


@helper
def _gather_levels(entries: Ints, node: Record, work: Work, levels: Levels, tally: Tally) -> int:
    """Sum up each level: a cell per class in it or, where a mean is enough, a single cell."""
    rules = work.rules[0]
    count = cells = 0
    for i in range(node.classes):
        tally.left[tally.present[i]] = -1  # Here: the class's latest cell.
    for i in range(len(entries)):
        entry = entries[i]
        if i == 0 or (entry ^ entries[i - 1]) >> RANK_SHIFT:
            levels.rows[count], levels.units[count], levels.starts[count] = 0, 0, cells
            count += 1
            if rules.by_mean:
                levels.cell_class[cells], levels.cell_amount[cells] = 0, 0
                cells += 1
        units = work.units[entry & ROW_MASK] if rules.weighted else 1
        levels.rows[count - 1] += 1
        levels.units[count - 1] += units
        label = class_of(entry)
        if rules.criterion == SQUARED_ERROR:
            levels.cell_amount[cells - 1] += work.sums[entry & ROW_MASK]
        elif rules.by_mean:
            levels.cell_amount[cells - 1] += units * label
        elif tally.left[label] < levels.starts[count - 1]:
            tally.left[label], levels.cell_class[cells] = cells, label
            levels.cell_amount[cells] = units
            cells += 1
        else:
            levels.cell_amount[tally.left[label]] += units
    levels.starts[count] = cells
    return count


@helper
def _follow_plan(
    steps: int, count: int, best: float, node: Record, work: Work, levels: Levels, tally: Tally
) -> tuple[float, bool]:
    """Move the planned levels across, one by one, and keep any subset that beats `best`.

    Also tells whether `min_samples_leaf` ruled out a better one.
    """
    rules, table, units = work.rules[0], work.entropy_terms, node.units
    entropy, weighted = rules.criterion == ENTROPY, rules.weighted
    for i in range(node.classes):
        tally.left[tally.present[i]] = 0
    for level in range(count):
        levels.on_left[level] = False
    best_step, ruled_out = -1, -np.inf
    rows, left_units, left_terms, right_terms = 0, 0, 0, node.sums
    for step in range(steps):
        level = levels.plan[step]
        sign = -1 if levels.on_left[level] else 1
        levels.on_left[level] = sign > 0
        rows += sign * levels.rows[level]
        left_units += sign * levels.units[level]
        if rules.by_mean:
            left_terms += sign * levels.cell_amount[level]
            score = mean_score(left_terms, left_units, node.sums, units)
        else:
            for cell in range(levels.starts[level], levels.starts[level + 1]):
                label = levels.cell_class[cell]
                was, total = tally.left[label], tally.total[label]
                now = tally.left[label] = was + sign * levels.cell_amount[cell]
                left_terms += class_term(now, units, entropy, weighted, table)
                left_terms -= class_term(was, units, entropy, weighted, table)
                right_terms += class_term(total - now, units, entropy, weighted, table)
                right_terms -= class_term(total - was, units, entropy, weighted, table)
            score = class_score(
                left_terms, right_terms, left_units, units, entropy, weighted, table
            )
        if min(rows, node.stop - node.start - rows) < rules.min_leaf:
            ruled_out = max(ruled_out, score)
        elif score > best:
            best, best_step = score, step
    if best_step >= 0:
        for level in range(count):
            levels.best_left[level] = False
        for step in range(best_step + 1):
            levels.best_left[levels.plan[step]] = not levels.best_left[levels.plan[step]]
    return best, ruled_out > best


@helper
def _plan_every_subset(count: int, levels: Levels) -> int:
    """A Gray code: each subset is one move from the last. The last level stays on the right."""
    steps = (1 << (count - 1)) - 1
    for step in range(1, steps + 1):
        level = 0
        while not step >> level & 1:
            level += 1
        levels.plan[step - 1] = level
    return steps


@inlined
def _plan_in_order(count: int, by_mean: bool, scratch: Scratch) -> int:
    """Order levels by their mean, or by their class shares along `levels.direction`."""
    levels, space = scratch.levels, scratch.sort
    for level in range(count):
        position = 0  # An integer, so that the order of cells cannot show.
        for cell in range(levels.starts[level], levels.starts[level + 1]):
            share = levels.cell_amount[cell] / levels.units[level]
            position += int(share * levels.direction[levels.cell_class[cell]] * 2.0**60)
        mean = levels.cell_amount[level] / levels.units[level]
        space.values[level], space.items[level] = mean if by_mean else position, level
    sort_pairs(space, count)
    for step in range(count - 1):
        levels.plan[step] = space.items[step]
    return count - 1


@helper
def _aim_at_class(place: int, node: Record, levels: Levels, tally: Tally) -> None:
    """Point `direction` at the `place`-th heaviest class. Earlier places must come first."""
    for i in range(place + 1, node.classes):
        held, other = tally.present[place], tally.present[i]
        if tally.total[other] + (other < held) > tally.total[held]:
            tally.present[place], tally.present[i] = other, held
    for i in range(node.classes):
        levels.direction[tally.present[i]] = i == place


@helper
def _aim_across_best(count: int, node: Record, levels: Levels, tally: Tally) -> None:
    """Point `direction` from the class shares on one side of the best subset to the other's."""
    left_units = 0
    for i in range(node.classes):
        tally.left[tally.present[i]] = 0
    for level in range(count):
        if levels.best_left[level]:
            left_units += levels.units[level]
            for cell in range(levels.starts[level], levels.starts[level + 1]):
                tally.left[levels.cell_class[cell]] += levels.cell_amount[cell]
    for i in range(node.classes):
        label = tally.present[i]
        right_share = (tally.total[label] - tally.left[label]) / (node.units - left_units)
        levels.direction[label] = tally.left[label] / left_units - right_share


@helper
def best_subset(entries: Ints, node: Record, work: Work, scratch: Scratch) -> tuple[float, int]:
    """The best score and the number of levels. The subset is left in `levels.best_left`."""
    levels, tally, by_mean = scratch.levels, scratch.tally, work.rules[0].by_mean
    count = _gather_levels(entries, node, work, levels, tally)
    few = count <= EXHAUSTIVE_LEVELS + (entries[-1] >> RANK_SHIFT == MISSING_RANK)
    # With a mean or two classes, one order holds the optimum, unless the leaf size rules it out.
    one_order = node.classes <= 2
    starts = 1 if one_order else min(node.classes, _STARTING_CLASSES)
    best, exhaustive = -np.inf, few and not one_order
    for attempt in range(starts + _REFINEMENTS):
        if exhaustive:
            steps = _plan_every_subset(count, levels)
        else:
            if attempt >= starts:
                _aim_across_best(count, node, levels, tally)
            elif not by_mean:
                _aim_at_class(attempt, node, levels, tally)
            steps = _plan_in_order(count, by_mean, scratch)
        before = best
        best, ruled_out = _follow_plan(steps, count, best, node, work, levels, tally)
        if exhaustive or (one_order and not (few and ruled_out)):
            break
        exhaustive = few
        stalled = best == (before if attempt >= starts else -np.inf)
        if stalled and not few and attempt + 1 >= starts:
            break
    return best, count
