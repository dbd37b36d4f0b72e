"""The scan for squared error, and for weighted two-class Gini. `thresholds.py` has its terms.

Without weights `int_weights` is empty, and with two classes `int_targets` is.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.cart.kernels.impurity import mean_proxy
from cartserve.training.sorting.kernels.entries import class_of, ranks_differ, row_of
from cartserve.training.sorting.kernels.layout import Record

_BLOCK_SIZE, _FEWEST_BLOCKS = 24, 2
_SLACK = 2.0**-48
"""Against the rounding in a contrast, as a share of the products that it is made from."""
NO_PROXY = -1
"""Proxies are compared by their bits, which needs no branch. None is negative."""


@helper
def terms_of(entry: int, int_weights: Ints, int_targets: Ints) -> tuple[int, int]:
    """What one row adds to a side's sum of targets, and to its weight."""
    weight = int_weights[row_of(entry)] if len(int_weights) else 1
    return int_targets[row_of(entry)] if len(int_targets) else weight * class_of(entry), weight


@helper
def _bound_blocks(
    entries: Ints,
    first: int,
    last: int,
    sums: tuple[int, int],
    node: Record,
    reached: float,
    int_weights: Ints,
    int_targets: Ints,
    blocks: Ints,
) -> float:
    """For each block of positions: the sums before it, and what no proxy in it can pass.

    Returns `reached`, raised to the best proxy at the end of any block.
    """
    target_sum, node_weight = node.int_target_sum, node.int_weight
    left_sum, left_weight = sums
    for block in range(last // _BLOCK_SIZE):
        own = entries[block * _BLOCK_SIZE :]
        blocks[3 * block], blocks[3 * block + 1] = left_sum, left_weight
        lowest = highest = left_sum
        lightest = left_weight + terms_of(own[0], int_weights, int_targets)[1]
        for i in range(_BLOCK_SIZE):
            target, weight = terms_of(own[i], int_weights, int_targets)
            left_sum, left_weight = left_sum + target, left_weight + weight
            lowest, highest = min(lowest, left_sum), max(highest, left_sum)

        # A contrast is the left sum times the node's weight, less the node's sum times the left's.
        early, late = np.float64(lightest) * target_sum, np.float64(left_weight) * target_sum
        low, high = np.float64(lowest) * node_weight, np.float64(highest) * node_weight
        widest = max(high - min(early, late), max(early, late) - low)
        widest += _SLACK * (abs(low) + abs(high) + abs(np.float64(target_sum) * node_weight))
        smallest_divisor = min(
            np.float64(lightest) * (node_weight - lightest),
            np.float64(left_weight) * (node_weight - left_weight),
        )
        bound = widest * widest / smallest_divisor
        blocks[3 * block + 2] = np.float64(bound).view(np.int64)
        is_allowed = (block + 1) * _BLOCK_SIZE >= first
        if bound > reached and is_allowed and ranks_differ(own[_BLOCK_SIZE - 1], own[_BLOCK_SIZE]):
            reached = max(reached, mean_proxy(left_sum, left_weight, target_sum, node_weight))
    n_blocks = last // _BLOCK_SIZE
    blocks[3 * n_blocks], blocks[3 * n_blocks + 1] = left_sum, left_weight
    return reached


@inlined
def try_positions(
    entries: Ints,
    start: int,
    stop: int,
    first: int,
    sums: tuple[int, int],
    node: Record,
    int_weights: Ints,
    int_targets: Ints,
    best: tuple[int, int],
) -> tuple[int, int]:
    """Those after `start`, up to `stop`. `best` is the bits of a proxy, and its position."""
    target_sum, node_weight = node.int_target_sum, node.int_weight
    (left_sum, left_weight), (best_bits, best_position) = sums, best
    for i in range(start, stop):
        entry = entries[np.uint64(i)]
        target, weight = terms_of(entry, int_weights, int_targets)
        left_sum, left_weight = left_sum + target, left_weight + weight
        bits = np.float64(mean_proxy(left_sum, left_weight, target_sum, node_weight)).view(np.int64)
        is_allowed = (i + 1 >= first) & ranks_differ(entry, entries[np.uint64(i + 1)])
        bits |= np.int64(is_allowed) - 1
        best_position += (i + 1 - best_position) & (best_bits - bits) >> 63
        best_bits = max(best_bits, bits)
    return best_bits, best_position


@helper
def scan_means(
    missing: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    to_beat: float,
    int_weights: Ints,
    int_targets: Ints,
    blocks: Ints,
) -> tuple[float, int]:
    """In a large node, only the blocks that could hold the best position are tried."""
    left_sum = left_weight = np.int64(0)  # A literal would make Numba compile the callees again.
    for entry in missing:
        target, weight = terms_of(entry, int_weights, int_targets)
        left_sum, left_weight = left_sum + target, left_weight + weight
    sums, best, start = (left_sum, left_weight), (np.int64(NO_PROXY), np.int64(0)), np.int64(0)
    n_blocks = last // _BLOCK_SIZE
    if n_blocks >= _FEWEST_BLOCKS:
        reached = _bound_blocks(
            entries, first, last, sums, node, max(to_beat, 0.0), int_weights, int_targets, blocks
        )
        bar = np.float64(reached).view(np.int64)
        for block in range(n_blocks):
            if blocks[3 * block + 2] >= bar:
                start, sums = block * _BLOCK_SIZE, (blocks[3 * block], blocks[3 * block + 1])
                stop = start + _BLOCK_SIZE
                best = try_positions(
                    entries, start, stop, first, sums, node, int_weights, int_targets, best
                )
        start, sums = n_blocks * _BLOCK_SIZE, (blocks[3 * n_blocks], blocks[3 * n_blocks + 1])
    bits, position = try_positions(
        entries, start, last, first, sums, node, int_weights, int_targets, best
    )
    return np.int64(bits).view(np.float64) if bits >= 0 else -np.inf, position
