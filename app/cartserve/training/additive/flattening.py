"""A card, which speaks of cells, to an `Ensemble`, which speaks of the table's own values."""

from dataclasses import dataclass, replace
from math import inf, nan
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble import Ensemble
from cartserve.model.links import Link
from cartserve.model.tree import BY_CATEGORIES, BY_THRESHOLD, LEAF, Tree
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.training.additive.cards import Card
from cartserve.training.additive.steps import Steps
from cartserve.training.binned.branches import Split, tree_of_splits
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS
from cartserve.training.sorting.training_rows import TrainingRows


class Scale(NamedTuple):
    """A fitted score times the `unit`, plus the `offset`, is the model's."""

    offset: float
    unit: float
    link: Link

    @property
    def lowest(self) -> float:
        """The fitted score at which predictions stop."""
        return -self.offset / self.unit if self.link == "non_negative" else -inf


@dataclass(frozen=True, eq=False)
class FlatCard:
    """Each round has a tree for each score. One with fewer terms fills in with single leaves."""

    steps: list[Steps | None]
    """For each tree."""
    nodes: list[Ints]
    """For each node of each tree, its place in the tree of its `steps`."""
    splits: list[Tree]
    card: Card

    @classmethod
    def of(cls, card: Card, data: TrainingRows) -> "FlatCard":
        steps = [
            own[place] if place < len(own) else None
            for place in range(max(1, *map(len, card.steps)))
            for own in card.steps
        ]
        splits, nodes = zip(*(_splits_of(each, data) for each in steps), strict=True)
        return cls(steps, list(nodes), list(splits), card)

    def sums(self, amounts: Floats) -> Floats:
        """For each node, of an amount that each row has."""
        return np.concatenate([self.sums_in(tree, amounts) for tree in range(len(self.steps))])

    def sums_in(self, tree: int, amounts: Floats) -> Floats:
        if (steps := self.steps[tree]) is None:
            return np.array([amounts.sum()])
        return steps.by_node(steps.term.sums(amounts))[self.nodes[tree]]

    def ensemble(self, weights: Floats, counts: Floats, scale: Scale, n_outputs: int) -> Ensemble:
        """Each term's mean joins the base, so that its value is what it contributes.

        `weights` and `counts` say what each row weighs, and how many real rows it stands for.
        """
        bases, trees = self.card.base_scores.copy(), []
        for place, (steps, tree) in enumerate(zip(self.steps, self.splits, strict=True)):
            score, values, covers = place % len(bases), np.zeros(1), weights.sum(keepdims=True)
            if steps is not None:
                by_cell, nodes = steps.term.sums(weights), self.nodes[place]
                values, covers = _node_values(steps, by_cell)[nodes], steps.by_node(by_cell)[nodes]
                tree = replace(tree, gain=steps.tree.gain[nodes] * scale.unit**2)
            bases[score] += values[0]
            outputs = np.full(len(tree), n_outputs - len(bases) + score, dtype=np.int32)
            numbers = (values - values[0]) * scale.unit
            table = ValueTable(np.arange(len(tree) + 1), outputs, numbers, n_outputs)
            samples = self.sums_in(place, counts).round().astype(np.int32)
            trees.append(replace(tree, samples=samples, weight=covers, values=table))
        joined = Trees.joined(trees)
        base_scores = np.pad(bases * scale.unit + scale.offset, (n_outputs - len(bases), 0))
        return Ensemble(joined, False, base_scores, scale.link, row_weights=joined.nodes.weight)


def _node_values(steps: Steps, weights: Floats) -> Floats:
    """A split has the mean of its leaves. `weights` are by cell, and may all be 0 below a node."""
    weights = weights + 1e-12 * weights.sum() / len(weights)
    values = steps.by_node(weights * steps.values) / steps.by_node(weights)
    values[steps.leaves] = steps.values
    return values


def _splits_of(steps: Steps | None, data: TrainingRows) -> tuple[Tree, Ints]:
    """A split lists the side without the other levels, so that a new level goes where those do."""
    tree, axes = (Tree.leaf(), ()) if steps is None else (steps.tree, steps.term.axes)
    nodes: list[int] = []
    right: list[int] = []
    features, splits = [], []
    waiting = [
        (0, LEAF, [frozenset(range(len(axis.meanings) * axis.is_category)) for axis in axes])
    ]
    while waiting:
        node, parent, levels = waiting.pop()
        if parent != LEAF:
            right[parent] = len(nodes)
        feature, split = LEAF, Split(nan, False, [], False)
        if (place := int(tree.feature[node])) != LEAF:
            axis, missing_left = axes[place], bool(tree.missing_left[node])
            children, sides = [node + 1, int(tree.right[node])], [levels.copy(), levels.copy()]
            feature, split = axis.feature, Split(inf, missing_left, [], False)
            if tree.split_kind[node] == BY_THRESHOLD:
                split = split._replace(threshold=axis.meanings[int(tree.threshold[node])])
            elif tree.split_kind[node] == BY_CATEGORIES:
                listed = frozenset(tree.left_categories(node))
                sides[0][place], sides[1][place] = listed, levels[place] - listed
                if swaps := OTHER_LEVELS in listed:
                    children, sides = children[::-1], sides[::-1]
                codes = sorted(axis.meanings[list(sides[0][place])].astype(int).tolist())
                split = Split(nan, missing_left != swaps, codes, swaps)
            waiting += [(children[1], len(nodes), sides[1]), (children[0], LEAF, sides[0])]
        nodes.append(node)
        right.append(LEAF)
        features.append(feature)
        splits.append(split)
    return tree_of_splits(right, features, splits, data), np.array(nodes)
