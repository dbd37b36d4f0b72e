"""A heap of the nodes that wait to be split."""

from cartserve.model.arrays import Ints
from cartserve.training.kernels.compiling import helper
from cartserve.training.kernels.layout import BEST_FIRST, LARGEST_FIRST, Record, Records


@helper
def _comes_first(one: Record, other: Record, order: int) -> bool:
    """Failing the order asked for, left to right, which keeps a subtree's rows in the cache."""
    if order == BEST_FIRST and one.gain != other.gain:
        return one.gain > other.gain
    if order == LARGEST_FIRST:
        return one.stop - one.start > other.stop - other.start
    return one.start < other.start


@helper
def push(node: int, nodes: Records, heap: Ints, state: Record) -> None:
    at = state.waiting
    state.waiting += 1
    while at and _comes_first(nodes[node], nodes[heap[(at - 1) // 2]], state.order):
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = node


@helper
def pop(nodes: Records, heap: Ints, state: Record) -> int:
    state.waiting -= 1
    taken, last, at = heap[0], heap[state.waiting], 0
    while 2 * at + 1 < state.waiting:
        below = 2 * at + 1
        if below + 1 < state.waiting:
            below += _comes_first(nodes[heap[below + 1]], nodes[heap[below]], state.order)
        if not _comes_first(nodes[heap[below]], nodes[last], state.order):
            break
        heap[at] = heap[below]
        at = below
    heap[at] = last
    return taken
