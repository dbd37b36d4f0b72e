"""Grow one exact tree: threads share the columns of large nodes, then take subtrees."""

from collections import deque
from contextlib import suppress
from functools import partial

import numpy as np

from app.training.dataset import Dataset, sort_space
from app.training.kernels import layout
from app.training.kernels.flattening import order_nodes, read_splits, read_values
from app.training.kernels.growth import advance, search_children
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
        node_count = self._grow(work, most_leaves, best_first=settings.max_leaf_nodes is not None)
        # Only the list of rows is read from here on, so the others can give up their memory.
        work = work._replace(lists=lists[-1:].copy())
        del lists
        return self._read_tree(work, node_count)

    def _grow(self, work: Work, most_leaves: int, best_first: bool) -> int:
        """Returns the number of nodes."""
        threads, size = self._threads, work.lists.shape[1]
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
            leaves = _most_leaves(size, depth, work.rules)
            pending.append((root, first_free, leaves))
            first_free += 2 * leaves - 2
        filled: list[int] = []
        on_threads(partial(self._take_subtrees, pending, filled, work), self._threads)
        return sum(filled)

    def _take_subtrees(
        self, pending: deque[tuple[int, int, int]], filled: list[int], work: Work, thread: int
    ) -> None:
        found = _no_candidates(1)
        with suppress(IndexError):
            while True:
                root, first_free, leaves = pending.pop()
                heap = np.empty(leaves, dtype=np.int32)
                heap[0] = root
                frontier = _frontier(layout.LEFT_FIRST, 1, first_free, leaves)
                advance(MOST_ROWS, work, self._scratch[thread], found, heap, frontier)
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


def _frontier(order: int, waiting: int, next_node: int, most_leaves: int) -> Records:
    state = (order, waiting, next_node, most_leaves - 1, layout.NO_SPLIT, layout.NO_SPLIT)
    return np.array([state], dtype=layout.FRONTIER)


def _no_candidates(threads: int) -> Records:
    found = np.empty((threads, 2), dtype=layout.CANDIDATE)
    found["merit"] = -np.inf
    return found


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
