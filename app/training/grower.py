"""Grow one exact tree: threads share the columns of large nodes, then take subtrees."""

from collections import deque
from contextlib import suppress
from functools import partial

import numpy as np

from app.training.dataset import Dataset, sort_space
from app.training.kernels import layout
from app.training.kernels.flattening import order_nodes, read_splits, read_values
from app.training.kernels.growth import (
    ROOT,
    close_split,
    grow_alone,
    next_split,
    open_split,
    search_children,
)
from app.training.kernels.layout import Levels, Records, Scratch, Tally, Work
from app.training.threads import on_threads
from app.tree.arrays import Ints
from app.tree.hyperparameters import MOST_ROWS, Hyperparameters
from app.tree.nodes import Tree
from app.tree.values import NodeValues

_CRITERIA = {"gini": layout.GINI, "entropy": layout.ENTROPY, "squared_error": layout.SQUARED_ERROR}
_SHARED_CELLS = 60_000
"""Below this many cells in a node, waking a thread costs more than it saves."""
_NO_INTS = np.empty(0, dtype=np.int64)


class Grower:
    """Grows trees on rows of one dataset, one after another, reusing its scratch space."""

    def __init__(self, data: Dataset, threads: int | None = None) -> None:
        self._data = data
        self._threads = threads or data.threads
        self._scratch = [_scratch(data) for _ in range(self._threads)]
        self._found = np.empty((self._threads, 2), dtype=layout.CANDIDATE)
        self._units = np.empty(len(data.weights), dtype=np.int64)
        self._sums = _NO_INTS if data.class_count else np.empty(len(data), dtype=np.int64)
        self._goes_left = np.empty(len(data), dtype=np.bool_)

    def grow(self, settings: Hyperparameters, rows: Ints | None = None) -> Tree:
        """The unpruned tree of these rows, or of all."""
        data = self._data
        lists = data.lists(rows, self._threads)
        size = lists.shape[1]
        rules = _rules(data, settings)
        most_leaves = min(settings.max_leaf_nodes or size, _most_leaves(size, 0, rules))
        work = Work(
            rules=rules,
            nodes=np.empty(2 * most_leaves, dtype=layout.NODE),
            lists=lists,
            targets=data.targets,
            weights=data.weights,
            units=self._units,
            sums=self._sums,
            goes_left=self._goes_left,
            is_category=data.is_category,
            distinct=data.distinct,
            places=data.places,
            entropy_terms=data.entropy_terms[0] if settings.criterion == "entropy" else _NO_INTS,
        )
        heap = np.empty(most_leaves, dtype=np.int32)
        frontier = np.array([(0, 0, most_leaves - 1)], dtype=layout.FRONTIER)
        if self._threads == 1:
            grow_alone(size, work, self._scratch[0], self._found, heap, frontier)
            node_count = int(frontier["next_node"][0])
        else:
            node_count = self._grow_together(work, heap, frontier)
        # Only the list of rows is read from here on, so the others can give up their memory.
        work = work._replace(lists=lists[-1:].copy())
        del lists
        return self._read_tree(work, node_count)

    def _grow_together(self, work: Work, heap: Ints, frontier: Records) -> int:
        state, size = frontier[0], work.lists.shape[1]
        best_first = bool(work.rules["best_first"][0])
        small = _SHARED_CELLS // len(work.lists)
        state["next_node"] = 1
        self._split_together(ROOT, 0, work, heap, frontier)
        subtrees = []
        while state["waiting"] and state["splits_left"]:
            node = work.nodes[heap[0]]
            rows = node["stop"] - node["start"]
            if best_first and rows <= small:
                grow_alone(small, work, self._scratch[0], self._found[:1], heap, frontier)
            elif best_first or rows > max(small, size // (2 * self._threads)):
                self._split_together(*next_split(work, heap, frontier), work, heap, frontier)
            else:
                subtrees.append(next_split(work, heap, frontier)[0])
                state["next_node"] -= 2
        top = int(state["next_node"])
        return top + self._grow_subtrees(subtrees, top, work)

    def _split_together(
        self, parent: int, child: int, work: Work, heap: Ints, frontier: Records
    ) -> None:
        def search(thread: int) -> None:
            scratch = self._scratch[thread]
            search_children(parent, child, thread, self._threads, work, scratch, self._found)

        open_split(parent, child, work, self._scratch[0])
        on_threads(search, self._threads)
        close_split(parent, child, work, self._found, heap, frontier)

    def _grow_subtrees(self, roots: list[int], first_free: int, work: Work) -> int:
        """Each subtree gets its own range of node records. Returns how many were filled."""
        nodes = work.nodes[roots]
        sizes = (nodes["stop"] - nodes["start"]).tolist()
        pending: deque[tuple[int, int, int]] = deque()
        for size, depth, root in sorted(zip(sizes, nodes["depth"].tolist(), roots, strict=True)):
            leaves = _most_leaves(size, depth, work.rules)
            pending.append((root, first_free, leaves))
            first_free += 2 * leaves - 2
        filled: list[int] = []
        on_threads(partial(self._take_subtrees, pending, filled, work), self._threads)
        return sum(filled)

    def _take_subtrees(
        self, pending: deque[tuple[int, int, int]], filled: list[int], work: Work, thread: int
    ) -> None:
        found = np.empty((1, 2), dtype=layout.CANDIDATE)
        with suppress(IndexError):
            while True:
                root, first_free, leaves = pending.pop()
                heap = np.empty(leaves, dtype=np.int32)
                heap[0] = root
                frontier = np.array([(1, first_free, leaves)], dtype=layout.FRONTIER)
                grow_alone(MOST_ROWS, work, self._scratch[thread], found, heap, frontier)
                filled.append(int(frontier["next_node"][0]) - first_free)

    def _read_tree(self, work: Work, count: int) -> Tree:
        data, scratch = self._data, self._scratch[0]
        order, right = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32)
        value_count, category_count = order_nodes(
            work, order, right, np.empty((count + 1, 2), dtype=np.int32)
        )
        whole, real = np.empty((2, count), dtype=np.int32), np.empty((4, count))
        missing_left = np.empty(count, dtype=np.bool_)
        starts = np.empty((2, count + 1), dtype=np.int64)
        categories = np.empty(category_count, dtype=np.int32)
        last_seen = np.zeros(data.code_count, dtype=np.int32)
        read_splits(
            work, scratch, data.matrix, order, whole, real, missing_left, starts[0], categories,
            last_seen,
        )  # fmt: skip
        columns, numbers = np.empty(value_count, dtype=np.int32), np.empty(value_count)
        read_values(work, scratch, order, starts[1], columns, numbers)
        return Tree(
            right=right,
            feature=whole[0],
            threshold=real[0],
            missing_left=missing_left,
            category_starts=starts[0],
            categories=categories,
            samples=whole[1],
            weight=real[1],
            impurity=real[2],
            gain=real[3],
            values=NodeValues(starts[1], columns, numbers, max(1, data.class_count)),
        )


def _most_leaves(rows: int, depth: int, rules: Records) -> int:
    by_depth = 1 << min(int(rules["max_depth"][0]) - depth, 31)
    return max(1, min(rows // int(rules["min_leaf"][0]), by_depth))


def _rules(data: Dataset, settings: Hyperparameters) -> Records:
    criterion = settings.criterion or ("gini" if data.class_count else "squared_error")
    depth = settings.max_depth or -1
    values = {
        "criterion": _CRITERIA[criterion],
        "by_mean": criterion != "entropy" and data.class_count <= 2,
        "weighted": len(data.weights) > 0,
        "best_first": settings.max_leaf_nodes is not None,
        "max_depth": depth if depth > 0 else MOST_ROWS,
        "min_split": settings.min_samples_split or 2,
        "min_leaf": settings.min_samples_leaf or 1,
        "min_gain": settings.min_impurity_decrease or 0.0,
        "penalty": min(settings.category_penalty or 0.0, 1e100),
        "entropy_scale": data.entropy_terms[1] if criterion == "entropy" else 0.0,
    }
    return np.array([tuple(values[name] for name in layout.RULES.names or ())], layout.RULES)


def _scratch(data: Dataset) -> Scratch:
    classes, levels = max(2, data.class_count), data.code_count + 2
    cells = min(len(data), levels * classes)

    def ints(size: int) -> Ints:
        return np.zeros(size, dtype=np.int64)

    return Scratch(
        spare=np.empty(len(data) + 1, dtype=np.int64),
        # Padded, so that two threads' tallies never share a cache line.
        tally=Tally(*(ints(classes + 16)[:classes] for _ in Tally._fields)),
        levels=Levels(
            rows=ints(levels),
            units=ints(levels),
            starts=ints(levels),
            cell_class=ints(cells),
            cell_amount=ints(cells),
            plan=ints(max(levels, 1 << layout.EXHAUSTIVE_LEVELS)),
            on_left=np.zeros(levels, dtype=np.bool_),
            best_left=np.zeros(levels, dtype=np.bool_),
            direction=np.zeros(classes),
        ),
        sort=sort_space(levels),
    )
