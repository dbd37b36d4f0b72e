"""A binary heap of the nodes that wait to be split. `heap` holds indexes into `nodes`."""

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.cart.kernels.layout import BEST_FIRST, LARGEST_FIRST
from cartserve.training.sorting.kernels.layout import Record, Records


@helper
def _comes_first(one: Record, other: Record, order: int) -> bool:
    """Failing the order asked for, left to right, which keeps a subtree's rows in the cache."""
    if order == BEST_FIRST and one.gain != other.gain:
        return one.gain > other.gain
    if order == LARGEST_FIRST:
        return one.stop - one.start > other.stop - other.start
    return one.start < other.start


@helper
def push(node: int, nodes: Records, heap: Ints, frontier: Record) -> None:
    hole = frontier.n_waiting
    frontier.n_waiting += 1
    while hole:
        above = (hole - 1) // 2
        if not _comes_first(nodes[node], nodes[heap[above]], frontier.order):
            break
        heap[hole] = heap[above]
        hole = above
    heap[hole] = node


@helper
def pop(nodes: Records, heap: Ints, frontier: Record) -> int:
    frontier.n_waiting -= 1
    first, last = heap[0], heap[frontier.n_waiting]
    hole = 0
    while 2 * hole + 1 < frontier.n_waiting:
        below = 2 * hole + 1
        if below + 1 < frontier.n_waiting:
            below += _comes_first(nodes[heap[below + 1]], nodes[heap[below]], frontier.order)
        if not _comes_first(nodes[heap[below]], nodes[last], frontier.order):
            break
        heap[hole] = heap[below]
        hole = below
    heap[hole] = last
    return first
