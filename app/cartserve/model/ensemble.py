"""All that turns a row into a prediction: trees, their leaves, and a link for their sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.leaves import CONSTANT_LEAVES, Leaves
from cartserve.model.links import Link
from cartserve.model.tree import BY_THRESHOLD, LEAF
from cartserve.model.trees import Trees

Scale = Literal["value", "probability", "log_odds", "score"]
Method = Literal["shapley", "path"]
"""Of sharing a prediction out among the columns."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A prediction is `link(base_scores + sum of the trees' values)`, or their mean if `average`.

    A forest averages, and so does a single tree. Each of their leaves holds a whole prediction.
    Boosted trees add to one output each, and those of a round take turns at the last `n_scores`.
    So do the terms of an additive model.
    """

    trees: Trees
    average: bool
    base_scores: Floats
    """Shape (n_outputs,)."""
    link: Link
    leaves: Leaves = CONSTANT_LEAVES
    """Only a single tree can have other leaves than constant ones."""
    row_weights: Floats | None = None
    """By node, of weighted rows under boosting whose nodes' `weight` is a sum of hessians."""

    @classmethod
    def mean_of(cls, trees: Trees, leaves: Leaves = CONSTANT_LEAVES) -> Self:
        """The ensemble that predicts the mean of these trees."""
        return cls(trees, True, np.zeros(trees.nodes.values.n_outputs), "identity", leaves)

    @property
    def n_scores(self) -> int:
        """How many trees a round of boosting adds. Two classes need only the second one's."""
        return 1 if len(self.base_scores) == 2 else len(self.base_scores)

    def output_of(self, tree: int) -> int:
        """The output that this boosted tree adds to."""
        return len(self.base_scores) - self.n_scores + tree % self.n_scores

    @property
    def covers(self) -> Floats:
        """By node, the weight of its training rows. An unknown column is averaged over by these."""
        if self.row_weights is not None:
            return self.row_weights
        has_hessians = self.link in ("log", "softmax")
        return (
            self.trees.nodes.samples.astype(np.float64) if has_hessians else self.trees.nodes.weight
        )

    def left_shares(self) -> Floats:
        """By node: the share of a split's cover that went left."""
        splits, covers = self.trees.splits(), self.covers
        left, right = covers[splits + 1], covers[self.trees.right_children(splits)]
        shares = np.full(len(covers), 0.5)  # An imported model may claim that no rows came by.
        shares[splits] = np.divide(left, left + right, out=shares[splits], where=left + right > 0)
        return shares

    def used_features(self) -> list[int]:
        """Those in some split or term, rising."""
        of_splits = self.trees.nodes.feature[self.trees.splits()]
        counts = np.bincount(np.append(of_splits, self.leaves.terms()[0]))
        used: list[int] = np.flatnonzero(counts).tolist()
        return used

    def renumbered(self, numbers: Ints) -> Self:
        """The same ensemble, in which each feature has its number among these."""
        nodes = self.trees.nodes
        features = np.where(nodes.right == LEAF, nodes.feature, numbers[nodes.feature])
        trees = replace(self.trees, nodes=replace(nodes, feature=features.astype(np.int32)))
        return replace(self, trees=trees, leaves=self.leaves.renumbered(numbers))

    def strongest_features(self, features: Sequence[int], count: int) -> list[int]:
        """Those of these features that gain most in all trees together, strongest first."""
        nodes, splits = self.trees.nodes, self.trees.splits()
        gains = np.bincount(nodes.feature[splits], nodes.gain[splits], max(features, default=0) + 1)
        return sorted((each for each in features if gains[each] > 0), key=lambda i: -gains[i])[
            :count
        ]

    def strongest_thresholds(self, feature: int, count: int) -> Floats:
        """Those of this feature that gain most in all trees together, rising."""
        nodes = self.trees.nodes
        is_own = (nodes.feature == feature) & (nodes.split_kind == BY_THRESHOLD)
        thresholds, place_of_split = np.unique(nodes.threshold[is_own], return_inverse=True)
        gains = np.bincount(place_of_split, nodes.gain[is_own], len(thresholds))
        return np.sort(thresholds[(-gains).argsort(kind="stable")[:count]])

    def importances(self, columns: list[int], n_columns: int) -> Floats:
        """Each column's share of what all splits and terms gain. `columns` has each feature's."""
        nodes, splits = self.trees.nodes, self.trees.splits()
        # Averaged trees count the same, while late boosted ones gain and count little.
        by_node = self.trees.gain_shares() if self.average and len(self.trees) > 1 else nodes.gain
        features, gains = self.leaves.terms()
        owners = np.take(columns, np.append(nodes.feature[splits], features))
        by_column = np.bincount(owners, np.append(by_node[splits], gains), n_columns)
        shares: Floats = by_column / (by_column.sum() or 1.0)
        return shares
