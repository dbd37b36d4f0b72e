"""Levels of pruning, from the largest tree to a single leaf: by `ccp_alpha`, or by leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import rounded
from cartserve.model.tree import Tree
from cartserve.training.cart.pruning.cost_complexity import collapse_alphas, collapse_sizes

MOST_LEAVES = 256
"""Of a tree whose size is chosen by default."""
_MOST_LEVELS = 48
"""So many are tried. They are spread evenly over the logarithm of the leaves."""


@dataclass(frozen=True, eq=False)
class Levels:
    n_leaves: Ints
    """Shape (n_levels,), falling."""
    alphas: Floats | None = None
    """Where there are any, a fold's tree is pruned by these, and not to so many leaves."""

    def __len__(self) -> int:
        return len(self.n_leaves)

    @classmethod
    def by_alpha(cls, tree: Tree) -> Self:
        """Span this tree's pruning path."""
        collapses = np.sort(collapse_alphas(tree)[tree.splits])
        roots = np.sqrt(np.unique(collapses))
        # Between two collapses, and at the end so high that every fold's tree is a single leaf.
        alphas = np.concatenate(
            [[0.0], roots[1:] * roots[:-1], [2 * collapses.max(initial=tree.impurity[0])]]
        )

        def leaves_at(alphas: Floats) -> Ints:
            return 1 + len(collapses) - collapses.searchsorted(alphas, side="right")

        if len(alphas) > _MOST_LEVELS:
            sizes = np.append(np.geomspace(1, tree.leaf_count, _MOST_LEVELS), MOST_LEAVES)
            alphas = alphas[(-leaves_at(alphas)).searchsorted(-sizes).clip(max=len(alphas) - 1)]
        alphas = np.array(sorted({rounded(alpha) for alpha in alphas.tolist()}))
        return cls(leaves_at(alphas), alphas)

    @classmethod
    def by_size(cls, budget: int, beyond: tuple[int, ...] = ()) -> Self:
        """Up to the budget, and then these sizes `beyond` it."""
        sizes = np.arange(1, budget + 1)
        if budget > _MOST_LEVELS:
            sizes = np.geomspace(1, budget, _MOST_LEVELS).round().astype(np.int64)
        return cls(np.unique([*sizes, *beyond])[::-1])

    def leaf_from(self, tree: Tree) -> Ints:
        """For each node, the first level at which it is not a split."""
        if self.alphas is None:
            return (-self.n_leaves).searchsorted(-collapse_sizes(tree))
        return self.alphas.searchsorted(collapse_alphas(tree))
