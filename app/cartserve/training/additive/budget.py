"""Share a budget of lines out among the terms, and give each the best steps for its share."""

from collections.abc import Sequence

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.additive.steps import Steps
from cartserve.training.cart.pruning.cost_complexity import collapse_sizes

_MOST_MERGED = 300
"""Merging takes the cube of a term's steps. With more, its tree is pruned."""


def within_budget(all_steps: Sequence[Steps], budget: int) -> list[Steps | None]:
    """Give each term with its share of the lines, or None. It is a knapsack problem."""
    options = [
        _Merging(steps, budget) if _can_merge(steps) else _Pruning(steps) for steps in all_steps
    ]
    best, taken = np.zeros(budget + 1), np.zeros((len(options), budget + 1), dtype=np.int16)
    for option, sizes in zip(options, taken, strict=True):
        without = best.copy()
        for size, gain in enumerate(option.gains[: budget - 1].tolist(), 2):
            totals = without[:-size] + gain
            is_better = totals > best[size:]
            best[size:][is_better], sizes[size:][is_better] = totals[is_better], size
    shortened = []
    for option, sizes in zip(options[::-1], taken[::-1], strict=True):
        size = int(sizes[budget])
        shortened.append(option.of_size(size) if size else None)
        budget -= size
    return shortened[::-1]


def _can_merge(steps: Steps) -> bool:
    return len(steps.term.axes) == 1 and 2 < steps.n_lines <= _MOST_MERGED


class _Pruning:
    """`gains` are those of two steps, of three, and so on."""

    def __init__(self, steps: Steps) -> None:
        tree, self.of_size = steps.tree, steps.of_size
        self.gains: Floats = tree.gain[collapse_sizes(tree).argsort()[: steps.n_lines - 1]].cumsum()


class _Merging:
    """Like `_Pruning`, but it joins neighbours in the best way, by Fisher's dynamic programme.

    A pruned tree would part an even slope into a half and two quarters, and not into thirds.
    """

    def __init__(self, steps: Steps, most: int) -> None:
        self._steps, (self._cells, n_in_line) = steps, steps.numbered()
        weights = np.bincount(self._cells, steps.weights).astype(np.float64)
        deviations = steps.values - np.average(steps.values, weights=steps.weights)
        sums = np.bincount(self._cells, steps.weights * deviations).astype(np.float64)
        order = np.arange(n_in_line)
        if steps.term.axes[0].is_category:  # A level's neighbours are those of like value.
            order = (sums / weights).argsort(kind="stable")
        ways = [runs[order.argsort()] for runs in _best_runs(sums[order], weights[order], most)]
        if n_in_line < len(weights):  # The gaps keep their own step, or join any other.
            ways = [np.append(way, own) for way in ways for own in range(way.max() + 2)]
        best: dict[int, tuple[float, Ints]] = {}
        for way in ways:
            gain = float((np.square(np.bincount(way, sums)) / np.bincount(way, weights)).sum())
            if gain > best.get(size := int(way.max()) + 1, (-1.0,))[0]:
                best[size] = gain, way
        self._ways = {size: way for size, (_, way) in best.items()}
        self.gains = np.array([best[size][0] for size in range(2, len(best) + 1)])

    def of_size(self, size: int) -> Steps:
        return self._steps.merged(self._ways[size][self._cells])


def _best_runs(sums: Floats, weights: Floats, most: int) -> list[Ints]:
    """For one run, two, and so on: the run of each item, so that the means differ the most."""
    passed, passed_weights = (np.append(0, each.cumsum()) for each in (sums, weights))
    spans = passed_weights - passed_weights[:, None]
    gains = np.full(spans.shape, -np.inf)  # Of the run from one place up to another.
    np.divide(np.square(passed - passed[:, None]), spans, out=gains, where=spans > 0)
    best, starts, ways = gains[0], [], [np.zeros(len(sums), dtype=np.int64)]
    for _ in range(1, min(most, len(sums))):
        totals = best[:, None] + gains
        best, is_start, stop = totals.max(axis=0), np.zeros(len(sums), dtype=np.int64), len(sums)
        starts.append(totals.argmax(axis=0))
        for own in reversed(starts):
            is_start[stop := own[stop]] = 1
        ways.append(is_start.cumsum())
    return ways
