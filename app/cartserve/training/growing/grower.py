"""Grow one exact tree: threads share the columns of large nodes, then take subtrees."""

from collections import deque
from contextlib import suppress
from functools import partial

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.model.hyperparameters import MOST_ROWS, Hyperparameters
from cartserve.model.tree import Tree
from cartserve.training.growing.flattening import read_tree
from cartserve.training.growing.sorted_columns import Dataset
from cartserve.training.growing.workspace import leaf_bound, new_scratch, new_work
from cartserve.training.kernels import layout
from cartserve.training.kernels.growth import advance, search_children
from cartserve.training.kernels.layout import Records, Work
from cartserve.training.threads import on_threads

_SHARED_CELLS = 45_000
"""Below this many cells in a node, waking a thread costs more than it saves."""


class Grower:
    """Grows trees on rows of one dataset, one after another, reusing its scratch space."""

    def __init__(self, data: Dataset, threads: int | None = None) -> None:
        self._data = data
        self._threads = threads or data.threads
        self._scratch = [new_scratch(data) for _ in range(self._threads)]

    def grow(self, settings: Hyperparameters, rows: Ints | None = None) -> Tree:
        """The unpruned tree of these rows, or of all."""
        work = new_work(self._data, settings, self._data.lists(rows, self._threads))
        node_count = self.grow_in(work, best_first=settings.max_leaf_nodes is not None)
        # Only the list of rows is read from here on, so the others can give up their memory.
        work = work._replace(lists=work.lists[-1:].copy())
        return read_tree(self._data, work, self._scratch[0], node_count)

    def grow_in(self, work: Work, best_first: bool = False) -> int:
        """Fill the node records, and return how many there are."""
        threads, size, most_leaves = self._threads, work.lists.shape[1], len(work.nodes) // 2
        order = layout.BEST_FIRST if best_first else layout.LEFT_FIRST
        most_alone = size if threads == 1 else _SHARED_CELLS // len(work.lists)
        if threads > 1 and not best_first:
            order, most_alone = layout.LARGEST_FIRST, max(most_alone, size // (2 * threads))
        heap, frontier = np.empty(most_leaves, dtype=np.int32), _frontier(order, 0, 0, most_leaves)
        state, found = frontier[0], _no_candidates(threads)

        def search(thread: int) -> None:
            parent, child = int(state["parent"]), int(state["child"])
            search_children(parent, child, thread, threads, work, self._scratch[thread], found)

        while advance(most_alone, work, self._scratch[0], found, heap, frontier):
            on_threads(search, threads)
        top = int(state["next_node"])
        if order != layout.LARGEST_FIRST:
            return top
        return top + self._grow_subtrees(heap[: state["waiting"]].tolist(), top, work)

    def _grow_subtrees(self, roots: list[int], first_free: int, work: Work) -> int:
        """Each subtree gets its own range of node records. Returns how many were filled."""
        nodes = work.nodes[roots]
        sizes = (nodes["stop"] - nodes["start"]).tolist()
        pending: deque[tuple[int, int, int]] = deque()
        for size, depth, root in sorted(zip(sizes, nodes["depth"].tolist(), roots, strict=True)):
            leaves = leaf_bound(size, depth, work.rules)
            pending.append((root, first_free, leaves))
            first_free += 2 * leaves - 2
        filled: list[int] = []
        on_threads(partial(self._take_subtrees, pending, filled, work), self._threads)
        return sum(filled)

    def _take_subtrees(
        self, pending: deque[tuple[int, int, int]], filled: list[int], work: Work, thread: int
    ) -> None:
        found = _no_candidates(1)
        # Subtrees' rows are intermixed, so threads would fight over these cache lines.
        work = work._replace(goes_left=np.empty_like(work.goes_left))
        with suppress(IndexError):
            while True:
                root, first_free, leaves = pending.pop()
                heap = np.empty(leaves, dtype=np.int32)
                heap[0] = root
                frontier = _frontier(layout.LEFT_FIRST, 1, first_free, leaves)
                advance(MOST_ROWS, work, self._scratch[thread], found, heap, frontier)
                filled.append(int(frontier["next_node"][0]) - first_free)


def _frontier(order: int, waiting: int, next_node: int, most_leaves: int) -> Records:
    state = (order, waiting, next_node, most_leaves - 1, layout.NO_SPLIT, layout.NO_SPLIT)
    return np.array([state], dtype=layout.FRONTIER)


def _no_candidates(threads: int) -> Records:
    found = np.empty((threads, 2), dtype=layout.CANDIDATE)
    found["merit"] = -np.inf
    return found
