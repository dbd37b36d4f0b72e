"""A tree as parallel arrays, and the way of a row through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.model.arrays import Flags, Floats, Ints, positions_in, run_of_each_item, take_runs
from cartserve.model.values import NodeValues

LEAF = -1
UNSEEN = -1.0
"""The code of a category that training never met."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in preorder: the root is 0, and a split's left child comes right after it.

    A split's `threshold` tells its kind:

    - finite: values `<= threshold` go left;
    - infinite: every present value goes left, and missing ones go right;
    - NaN: the node's `categories` go left. The left child is never the larger one, so
      a category that the split did not see follows the larger child.
    """

    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    categories: Ints
    samples: Ints
    weight: Floats
    impurity: Floats
    gain: Floats
    """The split's fall in impurity, times the node's share of the total weight."""
    values: NodeValues

    def __len__(self) -> int:
        return len(self.right)

    @property
    def leaf_count(self) -> int:
        return (len(self) + 1) // 2

    @cached_property
    def splits(self) -> Ints:
        return np.flatnonzero(self.right != LEAF)

    @cached_property
    def parent(self) -> Ints:
        """The root is its own parent."""
        parent = np.zeros(len(self), dtype=np.int32)
        parent[self.splits + 1] = parent[self.right[self.splits]] = self.splits
        return parent

    @cached_property
    def depths(self) -> Ints:
        # Pointer doubling: a chain of any length takes a logarithmic number of steps.
        depths, ancestor = np.minimum(np.arange(len(self)), 1), self.parent
        while ancestor.any():
            depths, ancestor = depths + depths[ancestor], ancestor[ancestor]
        return depths

    @cached_property
    def used_features(self) -> list[int]:
        return sorted(set(self.feature[self.splits].tolist()))

    def importances(self, feature_count: int) -> Floats:
        """Each feature's share of the total fall in impurity."""
        gains = np.zeros(feature_count)
        np.add.at(gains, self.feature[self.splits], self.gain[self.splits])
        total = self.gain.sum()
        return gains / total if total > 0 else gains

    def left_categories(self, node: int) -> list[int]:
        start, stop = self.category_starts[node : node + 2]
        codes: list[int] = self.categories[start:stop].tolist()
        return codes

    def path_to(self, node: int) -> list[int]:
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def leaves_of(
        self, matrix: Floats, column_of: Ints | None = None, rows: Ints | None = None
    ) -> Ints:
        """The leaf of each row of `matrix`, or of those in `rows`. Its shape is (rows, columns).

        `column_of` gives each feature's column, where the matrix holds only some features.
        """
        columns = self.feature if column_of is None else column_of[self.feature]
        rows = np.arange(len(matrix)) if rows is None else rows
        leaves = nodes = np.zeros(len(rows), dtype=np.int64)
        places = np.arange(len(rows) if len(self) > 1 else 0)
        while len(places):
            left = self._go_left(nodes, matrix[rows, columns.take(nodes)])
            nodes = self._children.take(2 * nodes + left)
            going = self.right.take(nodes) != LEAF
            # Rows at a leaf stay there, so they are set aside only once there are many.
            if 2 * np.count_nonzero(going) <= len(going):
                leaves[places] = nodes
                places, rows, nodes = places[going], rows[going], nodes[going]
        return leaves

    def leaf_of(self, row: Sequence[float] | Mapping[int, float]) -> int:
        """`leaves_of` for one row, without NumPy's cost per call."""
        right, feature, threshold, missing_left, category_sets = self._plain
        node = 0
        while right[node] != LEAF:
            value = row[feature[node]]
            if value != value:
                left = missing_left[node]
            elif node in category_sets:
                left = value in category_sets[node]
            else:
                left = value <= threshold[node]
            node = node + 1 if left else right[node]
        return node

    def pruned(self, stays_split: Flags) -> "Tree":
        """The subtree with only these splits. A split's ancestors must stay as well."""
        kept = stays_split[self.parent]
        kept[0] = True
        nodes = np.flatnonzero(kept)
        split = stays_split[nodes]
        # Leaves take an empty run of categories, appended here.
        runs = np.append(self.category_starts, self.category_starts[-1])
        category_starts, items = take_runs(runs, np.where(split, nodes, len(self)))
        return Tree(
            right=np.where(split, kept.cumsum(dtype=np.int32)[self.right[nodes]] - 1, LEAF),
            feature=np.where(split, self.feature[nodes], LEAF),
            threshold=np.where(split, self.threshold[nodes], np.nan),
            missing_left=split & self.missing_left[nodes],
            category_starts=category_starts,
            categories=self.categories[items],
            samples=self.samples[nodes],
            weight=self.weight[nodes],
            impurity=self.impurity[nodes],
            gain=np.where(split, self.gain[nodes], 0.0),
            values=self.values.take(nodes),
        )

    def _go_left(self, nodes: Ints, values: Floats) -> Flags:
        thresholds = self.threshold.take(nodes)
        left = values <= thresholds
        missing = np.isnan(values)
        if len(self.categories):
            asked = np.flatnonzero(np.isnan(thresholds) & ~missing & (self.right[nodes] != LEAF))
            wanted = (nodes[asked].astype(np.int64) << 32) + values[asked].astype(np.int64)
            left[asked] = positions_in(self._category_keys, wanted)[1]
        if missing.any():
            left[missing] = self.missing_left[nodes[missing]]
        return left

    @cached_property
    def _children(self) -> Ints:
        """Right, then left, for each node. A leaf is both of its own children."""
        children = np.arange(len(self)).repeat(2)
        children[2 * self.splits] = self.right[self.splits]
        children[2 * self.splits + 1] = self.splits + 1
        return children

    @cached_property
    def _category_keys(self) -> Ints:
        return (run_of_each_item(self.category_starts) << 32) + self.categories

    @cached_property
    def _plain(
        self,
    ) -> tuple[
        Sequence[int], Sequence[int], Sequence[float], Sequence[int], dict[int, frozenset[int]]
    ]:
        by_category = np.flatnonzero(np.diff(self.category_starts)).tolist()
        # Memory views index as fast as lists, and copy nothing.
        return (
            self.right.data,
            self.feature.data,
            self.threshold.data,
            self.missing_left.data,
            {node: frozenset(self.left_categories(node)) for node in by_category},
        )
