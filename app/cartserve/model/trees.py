"""Many trees in one set of arrays, so that thousands cost no more to load than their nodes do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints, depths_below, offsets, run_of_each_item
from cartserve.model.tree import BY_NODE, LEAF, Nodes, Tree
from cartserve.model.values import ValueTable


@dataclass(frozen=True, eq=False)
class Trees:
    """The trees' nodes lie end to end. Each one's `right` counts from its own root."""

    nodes: Nodes
    roots: Ints
    """Shape (n_trees + 1,), ending in the number of nodes."""

    @classmethod
    def only(cls, tree: Tree) -> Self:
        """Hold one tree, without copying it."""
        return cls(tree, np.array([0, len(tree)]))

    @classmethod
    def joined(cls, trees: Sequence[Tree]) -> Self:
        nodes = Nodes(
            **{name: np.concatenate([getattr(tree, name) for tree in trees]) for name in BY_NODE},
            category_starts=offsets(np.concatenate([np.diff(t.category_starts) for t in trees])),
            categories=np.concatenate([tree.categories for tree in trees]),
            values=ValueTable.stacked([tree.values for tree in trees]),
        )
        return cls(nodes, offsets(np.array(list(map(len, trees)))))

    def __len__(self) -> int:
        return len(self.roots) - 1

    def __iter__(self) -> Iterator[Tree]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Tree:
        nodes, start, stop = self.nodes, self.roots[index], self.roots[index + 1]
        codes, items = (
            nodes.category_starts[start : stop + 1],
            nodes.values.starts[start : stop + 1],
        )
        return Tree(
            **{name: getattr(nodes, name)[start:stop] for name in BY_NODE},
            category_starts=codes - codes[0],
            categories=nodes.categories[codes[0] : codes[-1]],
            values=ValueTable(
                starts=items - items[0],
                columns=nodes.values.columns[items[0] : items[-1]],
                numbers=nodes.values.numbers[items[0] : items[-1]],
                n_outputs=nodes.values.n_outputs,
            ),
        )

    def splits(self) -> Ints:
        return np.flatnonzero(self.nodes.right != LEAF)

    def right_children(self, splits: Ints) -> Ints:
        """Counted among all nodes."""
        children: Ints = self.roots[run_of_each_item(self.roots)[splits]] + self.nodes.right[splits]
        return children

    def greatest_depth(self) -> int:
        splits, parent = self.splits(), np.arange(len(self.nodes))
        parent[splits + 1] = parent[self.right_children(splits)] = splits
        return int(depths_below(parent).max())

    def gain_shares(self) -> Floats:
        """For each node, its part of all that its own tree gains."""
        totals = np.add.reduceat(self.nodes.gain, self.roots[:-1]).repeat(np.diff(self.roots))
        shares: Floats = self.nodes.gain / np.where(totals > 0, totals, 1)
        return shares
