"""A tree as parallel arrays, and the way of a row through it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import (
    Flags,
    Floats,
    Ints,
    depths_below,
    pair_keys,
    positions_in,
    run_of_each_item,
    take_runs,
)
from cartserve.basics.sparse import Matrix, dense
from cartserve.model.predictions import Predictions
from cartserve.model.values import ValueTable

LEAF = -1
"""A leaf's `right` and `feature`."""
NO_SPLIT, BY_THRESHOLD, BY_CATEGORIES, BY_PRESENCE = range(4)
BY_NODE = (
    *("right", "split_kind", "feature", "threshold", "missing_left"),
    *("samples", "weight", "impurity", "gain"),
)
"""The fields of `Nodes` that hold one item for each node."""

_MOST_ROWS_ONE_BY_ONE = 16


class _PlainSplits(NamedTuple):
    """Memory views index as fast as lists, and copy nothing."""

    right: Sequence[int]
    feature: Sequence[int]
    threshold: Sequence[float]
    missing_left: Sequence[int]
    left_categories: dict[int, frozenset[int]]


@dataclass(frozen=True, eq=False)
class Nodes:
    """Nodes in preorder: the root is 0, and a split's left child comes right after it.

    Arrays have the shape (n_nodes,). A node's `split_kind` says which present values go left:

    - `BY_THRESHOLD`: those `<= threshold`.
    - `BY_CATEGORIES`: the node's `categories`. The left child is never the larger one, so a
      category that the split did not see follows the larger child. The threshold is NaN.
    - `BY_PRESENCE`: all of them. The threshold is infinite.
    """

    right: Ints
    split_kind: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    """Shape (n_nodes + 1,): where each node's sorted run of `categories` starts."""
    categories: Ints
    samples: Ints
    weight: Floats
    impurity: Floats
    gain: Floats
    """The split's fall in impurity, times the node's share of the total weight."""
    values: ValueTable

    def __len__(self) -> int:
        return len(self.right)


class Tree(Nodes):
    """The nodes of one tree."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached look-ups, of which memory views cannot be copied."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def leaf(cls) -> "Tree":
        """Make a tree of one leaf, which predicts 0."""
        nothing, zero = np.full(1, LEAF, dtype=np.int32), np.zeros(1)
        return cls(
            right=nothing,
            split_kind=np.full(1, NO_SPLIT, dtype=np.int8),
            feature=nothing,
            threshold=zero + np.nan,
            missing_left=zero > 0,
            category_starts=np.zeros(2, dtype=np.int64),
            categories=nothing[:0],
            samples=np.zeros(1, dtype=np.int32),
            weight=zero,
            impurity=zero,
            gain=zero,
            values=ValueTable.from_dense(np.zeros((1, 1))),
        )

    @property
    def leaf_count(self) -> int:
        return (len(self) + 1) // 2

    @cached_property
    def splits(self) -> Ints:
        return np.flatnonzero(self.right != LEAF)

    @cached_property
    def leaves(self) -> Ints:
        return np.flatnonzero(self.right == LEAF)

    @cached_property
    def parent(self) -> Ints:
        """The root is its own parent."""
        parent = np.zeros(len(self), dtype=np.int32)
        parent[self.splits + 1] = parent[self.right[self.splits]] = self.splits
        return parent

    @cached_property
    def depths(self) -> Ints:
        return depths_below(self.parent)

    @cached_property
    def used_features(self) -> list[int]:
        return sorted(set(self.feature[self.splits].tolist()))

    def left_categories(self, node: int) -> list[int]:
        start, stop = self.category_starts[node : node + 2]
        codes: list[int] = self.categories[start:stop].tolist()
        return codes

    def path_to(self, node: int) -> list[int]:
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def lies_below(self, is_marked: Flags) -> Flags:
        """For each node, whether a node above it is marked."""
        below, ancestor = is_marked[self.parent], self.parent
        below[0] = False
        while ancestor.any():
            below, ancestor = below | below[ancestor], ancestor[ancestor]
        return below

    def predict(self, matrix: Matrix, rows: Ints | None = None) -> Predictions:
        return Predictions(self.values, self.leaves_of(matrix, rows))

    def leaves_of(
        self, matrix: Matrix, rows: Ints | None = None, starts: Ints | None = None
    ) -> Ints:
        """The leaf of each row of `matrix`, of shape (n_rows, n_features), or of some rows.

        Each of the `rows` sets out from the root, or from its node among the `starts`.
        """
        if rows is None and len(matrix) <= _MOST_ROWS_ONE_BY_ONE:
            # NumPy's cost per call would outweigh the work.
            return np.array([self._leaf_of(row) for row in dense(matrix).tolist()], dtype=np.int64)
        rows = np.arange(len(matrix)) if rows is None else rows
        leaves = nodes = np.zeros(len(rows), dtype=np.int64) if starts is None else starts.copy()
        under_way = np.arange(len(rows) if len(self) > 1 else 0)
        while len(under_way):
            goes_left = self.goes_left(nodes, matrix[rows, self.feature.take(nodes)])
            nodes = self._children.take(2 * nodes + goes_left)
            at_split = self.right.take(nodes) != LEAF
            # Rows at a leaf stay there, so they are set aside only once there are many.
            if 2 * np.count_nonzero(at_split) <= len(at_split):
                leaves[under_way] = nodes
                under_way, rows, nodes = under_way[at_split], rows[at_split], nodes[at_split]
        return leaves

    def pruned(self, stays_split: Flags) -> "Tree":
        """The subtree with only these splits. A split's ancestors must stay as well."""
        kept = stays_split[self.parent]
        kept[0] = True
        nodes, new_index = np.flatnonzero(kept), kept.cumsum(dtype=np.int32) - 1
        is_split = stays_split[nodes]
        # Leaves take an empty run of categories, appended here.
        runs = np.append(self.category_starts, self.category_starts[-1])
        category_starts, items = take_runs(runs, np.where(is_split, nodes, len(self)))
        return Tree(
            right=np.where(is_split, new_index[self.right[nodes]], LEAF),
            split_kind=np.where(is_split, self.split_kind[nodes], NO_SPLIT),
            feature=np.where(is_split, self.feature[nodes], LEAF),
            threshold=np.where(is_split, self.threshold[nodes], np.nan),
            missing_left=is_split & self.missing_left[nodes],
            category_starts=category_starts,
            categories=self.categories[items],
            samples=self.samples[nodes],
            weight=self.weight[nodes],
            impurity=self.impurity[nodes],
            gain=np.where(is_split, self.gain[nodes], 0.0),
            values=self.values.take(nodes),
        )

    def _leaf_of(self, row: list[float]) -> int:
        right, feature, threshold, missing_left, left_categories = self._plain_splits
        node = 0
        while right[node] != LEAF:
            value = row[feature[node]]
            if value != value:
                goes_left = missing_left[node]
            elif node in left_categories:
                goes_left = value in left_categories[node]
            else:
                goes_left = value <= threshold[node]
            node = node + 1 if goes_left else right[node]
        return node

    def goes_left(self, nodes: Ints, values: Floats) -> Flags:
        """For each value, whether the split beside it sends it left."""
        goes_left = values <= self.threshold.take(nodes)
        missing = np.isnan(values)
        if len(self.categories):
            at_category = np.flatnonzero((self.split_kind.take(nodes) == BY_CATEGORIES) & ~missing)
            wanted = pair_keys(nodes[at_category], values[at_category].astype(np.int64))
            goes_left[at_category] = positions_in(self._category_keys, wanted)[1]
        if missing.any():
            goes_left[missing] = self.missing_left[nodes[missing]]
        return goes_left

    @cached_property
    def _children(self) -> Ints:
        """Right, then left, for each node. A leaf is both of its own children."""
        children = np.arange(len(self)).repeat(2)
        children[2 * self.splits] = self.right[self.splits]
        children[2 * self.splits + 1] = self.splits + 1
        return children

    @cached_property
    def _category_keys(self) -> Ints:
        return pair_keys(run_of_each_item(self.category_starts), self.categories)

    @cached_property
    def _plain_splits(self) -> _PlainSplits:
        by_categories = np.flatnonzero(self.split_kind == BY_CATEGORIES).tolist()
        return _PlainSplits(
            self.right.data,
            self.feature.data,
            self.threshold.data,
            self.missing_left.data,
            {node: frozenset(self.left_categories(node)) for node in by_categories},
        )


def split_kinds(right: Ints, threshold: Floats) -> Ints:
    """For the stored formats, in which a split's threshold tells its kind."""
    signs = [right == LEAF, np.isnan(threshold), np.isinf(threshold)]
    return np.select(signs, [NO_SPLIT, BY_CATEGORIES, BY_PRESENCE], BY_THRESHOLD).astype(np.int8)
