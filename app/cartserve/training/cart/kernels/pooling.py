"""Isotonic regression on a partial order, by generalised pooling of adjacent violators.

Burdakov, Sysoev, Grimvall and Hussian (2006). The result keeps the order exactly. It is the
closest in least squares for a chain, and near to the closest otherwise.
"""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.tree import LEAF

END = -1


class Order(NamedTuple):
    """For each item, a linked list of the items that must not lie above it, which come earlier."""

    first_link: Ints  # (n_items,)
    last_link: Ints
    lower_item: Ints  # (n_links,)
    next_link: Ints


@helper
def _pool_of(item: int, pools: Ints) -> int:
    while pools[item] != item:
        pools[item] = pools[pools[item]]
        item = pools[item]
    return item


@helper
def _highest_below(
    item: int, order: Order, values: Floats, pools: Ints, seen: Ints, turn: int
) -> int:
    """Of the pools that must not lie above this one. It drops links that say nothing new."""
    highest, link, kept = item, order.first_link[item], END
    seen[item], order.first_link[item] = turn, END
    while link != END:
        pool, following = _pool_of(order.lower_item[link], pools), order.next_link[link]
        if seen[pool] != turn:
            seen[pool], order.next_link[link] = turn, END
            if kept == END:
                order.first_link[item] = link
            else:
                order.next_link[kept] = link
            kept = link
            highest = pool if values[pool] > values[highest] else highest
        link = following
    order.last_link[item] = kept
    return highest


@kernel
def pool_violators(order: Order, values: Floats, weights: Floats, pools: Ints, seen: Ints) -> None:
    """Change `values` to keep the order. `pools` comes as 0, 1, 2..., and `seen` as zeros."""
    turn = 0
    for item in range(len(values)):
        while True:
            turn += 1
            other = _highest_below(item, order, values, pools, seen, turn)
            if other == item:
                break
            weights[item] += weights[other]
            mean = values[item] + (values[other] - values[item]) * (weights[other] / weights[item])
            values[item], pools[other] = min(mean, values[other]), item
            order.next_link[order.last_link[item]] = order.first_link[other]
    for item in range(len(values)):
        values[item] = values[_pool_of(item, pools)]


@kernel
def order_splits(
    right: Ints, directions: Ints, values: Floats, lows: Floats, highs: Floats
) -> None:
    """Move splits' values, until a constrained split's lies between those of its children.

    The leaves stay as they are. `lows` and `highs` are space for the values that a node can take.
    """
    for node in range(len(right) - 1, -1, -1):
        lows[node], highs[node] = -np.inf, np.inf
        if right[node] == LEAF:
            lows[node] = highs[node] = values[node]
        elif directions[node]:
            lower, higher = node + 1, np.int64(right[node])
            if directions[node] < 0:
                lower, higher = higher, lower
            if lows[lower] <= highs[higher]:  # A leaf of nothing but gaps need not be in order.
                lows[node], highs[node] = lows[lower], highs[higher]
    for node in range(len(right)):
        if right[node] == LEAF:
            continue
        values[node] = min(max(values[node], lows[node]), highs[node])
        for child, way in (
            (node + 1, -directions[node]),
            (np.int64(right[node]), directions[node]),
        ):
            if right[child] != LEAF and way * (values[child] - values[node]) < 0:
                values[child] = values[node]
