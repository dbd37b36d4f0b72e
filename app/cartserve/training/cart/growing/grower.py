"""Grow one exact tree: threads share the columns of large nodes, then take whole subtrees."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import MOST_ROWS
from cartserve.compiled.cache import parts_to_compile
from cartserve.compiled.threads import on_threads
from cartserve.model.tree import Tree
from cartserve.params.tree import ExactTreeParams
from cartserve.training.cart.growing.flattening import flatten
from cartserve.training.cart.growing.workspace import (
    extras_needed,
    most_leaves,
    new_extras,
    new_growth,
    new_scratch,
)
from cartserve.training.cart.kernels import layout
from cartserve.training.cart.kernels.growth import split_nodes
from cartserve.training.cart.kernels.layout import (
    ALONE,
    Extras,
    Growth,
    Scratch,
)
from cartserve.training.sorting.kernels.layout import Records
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from cartserve.training.sorting.training_rows import TrainingRows

_FEWEST_SHARED_CELLS = 45_000
"""Below this many cells in a node, waking a thread costs more than it saves."""
_SUBTREES_PER_THREAD = 2
_NODES_PER_READER = 10_000

Space = tuple[Scratch, Extras]
"""One thread's own."""


class _Subtree(NamedTuple):
    """A node that waits to be split, and the range of records that is kept for its descendants."""

    root: int
    first_free_node: int
    most_leaves: int


def grow_on_rows(
    data: TrainingRows, params: ExactTreeParams, rows: Ints | None, threads: int | None = None
) -> Tree:
    """Grow the unpruned tree of those of these rows, or of all, that have a weight."""
    weights = data.weights
    if weights is not None and not weights.all():
        rows = np.arange(len(data)) if rows is None else rows
        # A fold can be left with none. Its rows then count alike.
        rows, weights = (rows[weights[rows] > 0], weights) if weights[rows].any() else (rows, None)
    # A rare class is also tried with entropy, and a first job should have to compile only once.
    foreseen = frozenset(["classes"] if data.has_rare_class else [])
    return grow_tree(data.columns, data.targets, weights, params, rows, threads, foreseen)


def grow_tree(
    columns: SortedColumns,
    targets: Targets,
    weights: Floats | None,
    params: ExactTreeParams,
    rows: Ints | None = None,
    threads: int | None = None,
    foreseen: frozenset[str] = frozenset(),
) -> Tree:
    """The unpruned tree of these rows, or of all. Their weights must be above 0.

    `foreseen` names `Extras` that the job's next trees may need.
    """
    draws_features = params.count_drawn_features(columns.n_features) < columns.n_features
    threads = 1 if draws_features else threads or columns.threads
    entries = columns.entries_for_tree(targets.classes, rows, threads)
    growth = new_growth(entries, columns, targets, weights, params, rows)
    needed = extras_needed(growth, columns) | foreseen
    parts = parts_to_compile(split_nodes, needed, frozenset(Extras._fields))
    spaces = [
        (new_scratch(columns, targets), new_extras(growth, columns, targets, parts))
        for _ in range(threads)
    ]
    best_first, width = params.max_leaf_nodes is not None, -(-columns.n_entries // columns.n_rows)
    n_nodes = split_all(growth, spaces, best_first, width)
    readers = min(threads, 1 + n_nodes // _NODES_PER_READER)
    return flatten(growth, n_nodes, max(1, targets.n_classes), columns, readers)


def split_all(growth: Growth, spaces: list[Space], best_first: bool, width: int) -> int:
    """Fill the node records, with a thread for each space. Returns how many there are.

    `width` is the number of entries that a usual row has.
    """
    threads, n_samples, n_leaves = len(spaces), len(growth.samples), len(growth.nodes) // 2
    order = layout.BEST_FIRST if best_first else layout.LEFT_FIRST
    most_rows_alone = n_samples if threads == 1 else _FEWEST_SHARED_CELLS // width
    if threads > 1 and not best_first:
        order = layout.LARGEST_FIRST
        most_rows_alone = max(most_rows_alone, n_samples // (_SUBTREES_PER_THREAD * threads))
    heap, best_splits = np.empty(n_leaves, dtype=np.int32), _no_splits(threads)
    frontiers = _new_frontier(order, n_waiting=0, first_free_node=0, n_leaves=n_leaves)
    frontier = frontiers[0]

    def search(thread: int) -> None:
        split_nodes(0, thread, best_splits, heap, frontiers, growth, *spaces[thread])

    while split_nodes(most_rows_alone, ALONE, best_splits, heap, frontiers, growth, *spaces[0]):
        on_threads(search, threads)
    n_nodes = int(frontier["next_free_node"])
    if order == layout.LARGEST_FIRST:
        subtrees = _reserve_records(heap[: frontier["n_waiting"]], n_nodes, growth)
        n_nodes += _grow_subtrees(subtrees, growth, spaces)
    return n_nodes


def _reserve_records(roots: Ints, first_free_node: int, growth: Growth) -> list[_Subtree]:
    """Largest first, so that no thread is left with a large one at the end."""
    nodes = growth.nodes[roots]
    sizes, depths = (nodes["stop"] - nodes["start"]).tolist(), nodes["depth"].tolist()
    subtrees = []
    for size, depth, root in sorted(zip(sizes, depths, roots.tolist(), strict=True), reverse=True):
        n_leaves = most_leaves(size, depth, growth.settings)
        subtrees.append(_Subtree(root, first_free_node, n_leaves))
        first_free_node += 2 * (n_leaves - 1)
    return subtrees


def _grow_subtrees(subtrees: list[_Subtree], growth: Growth, spaces: list[Space]) -> int:
    """Returns how many records were filled."""
    waiting = iter(subtrees)  # All threads draw from this one iterator.
    n_filled = [0] * len(spaces)

    def take_subtrees(thread: int) -> None:
        # Subtrees' rows are intermixed, so threads would fight over these cache lines.
        own_growth = growth._replace(goes_left=np.empty_like(growth.goes_left))
        best_splits = _no_splits(threads=1)
        for root, first_free_node, n_leaves in waiting:
            heap = np.empty(n_leaves, dtype=np.int32)
            heap[0] = root
            frontiers = _new_frontier(layout.LEFT_FIRST, 1, first_free_node, n_leaves)
            split_nodes(MOST_ROWS, ALONE, best_splits, heap, frontiers, own_growth, *spaces[thread])
            n_filled[thread] += int(frontiers["next_free_node"][0]) - first_free_node

    on_threads(take_subtrees, len(spaces))
    return sum(n_filled)


def _new_frontier(order: int, n_waiting: int, first_free_node: int, n_leaves: int) -> Records:
    frontiers = np.empty(1, dtype=layout.FRONTIER)
    frontier = frontiers[0]
    frontier["order"], frontier["n_waiting"] = order, n_waiting
    frontier["next_free_node"], frontier["splits_left"] = first_free_node, n_leaves - 1
    frontier["parent"] = frontier["left_child"] = layout.NO_NODE
    return frontiers


def _no_splits(threads: int) -> Records:
    """Room for each thread's best split of each of two children."""
    best_splits = np.empty((threads, 2), dtype=layout.SPLIT_INFO)
    best_splits["penalized_proxy"] = -np.inf
    return best_splits
