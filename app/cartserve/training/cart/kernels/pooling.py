"""Isotonic regression on a partial order, by generalised pooling of adjacent violators.

Burdakov, Sysoev, Grimvall and Hussian (2006). The result keeps the order exactly. It is the
closest in least squares for a chain, and near to the closest otherwise.
"""

from typing import NamedTuple

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel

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
