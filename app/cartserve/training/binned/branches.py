"""Make a tree of a search's result, which only says how the rows were parted."""

from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.basics.rounding import midpoint
from cartserve.model.tree import LEAF, Tree, split_kinds
from cartserve.model.values import ValueTable
from cartserve.training.sorting.training_rows import TrainingRows


@dataclass(frozen=True, eq=False)
class Branch:
    """Some rows and, unless they stay together, the two branches that a feature parts them into."""

    rows: Ints
    feature: int = LEAF
    sides: "tuple[Branch, Branch] | None" = None


class Split(NamedTuple):
    threshold: float
    missing_left: bool
    categories: list[int]
    swaps_sides: bool


def tree_of(root: Branch, data: TrainingRows) -> tuple[Tree, list[Branch]]:
    """Give the splits, without any statistics, and the branch of each node."""
    branches: list[Branch] = []
    right: list[int] = []
    splits, waiting = [], [(root, LEAF)]
    while waiting:
        branch, parent = waiting.pop()
        if parent != LEAF:
            right[parent] = len(branches)
        split = Split(nan, False, [], False)
        if branch.sides is not None:
            column = data.columns.features[:, branch.feature]
            is_category = data.columns.info["is_category"][branch.feature]
            split = _split_between(
                column[branch.sides[0].rows], column[branch.sides[1].rows], is_category
            )
            first, second = branch.sides[::-1] if split.swaps_sides else branch.sides
            waiting += [(second, len(branches)), (first, LEAF)]
        branches.append(branch)
        splits.append(split)
        right.append(LEAF)
    return tree_of_splits(right, [each.feature for each in branches], splits, data), branches


def tree_of_splits(
    right: list[int], features: list[int], splits: list[Split], data: TrainingRows
) -> Tree:
    """The lists have an item for each node, in preorder."""
    thresholds, nothing = np.array([each.threshold for each in splits]), np.zeros(len(splits))
    return Tree(
        right=np.array(right, dtype=np.int32),
        split_kind=split_kinds(np.array(right), thresholds),
        feature=np.array(features, dtype=np.int32),
        threshold=thresholds,
        missing_left=np.array([each.missing_left for each in splits]),
        category_starts=offsets(np.array([len(each.categories) for each in splits])),
        categories=np.array([code for each in splits for code in each.categories], dtype=np.int32),
        samples=nothing.astype(np.int32),
        weight=nothing,
        impurity=nothing,
        gain=nothing,
        values=ValueTable.from_dense(np.zeros((len(splits), max(1, data.targets.n_classes)))),
    )


def _split_between(left: Floats, right: Floats, is_category: bool) -> Split:
    """From the values on each side. Of a number, those on the left are the lower ones."""
    present_left, present_right = left[left == left], right[right == right]
    if not (len(present_left) and len(present_right)):
        return Split(inf, False, [], swaps_sides=not len(present_left))
    gaps_left, gaps_right = len(present_left) < len(left), len(present_right) < len(right)
    is_larger = len(left) > len(right)
    if is_category:  # The smaller side is the one that lists its categories.
        listed = np.unique(present_right if is_larger else present_left).astype(np.int64).tolist()
        return Split(nan, gaps_right if is_larger else gaps_left, listed, swaps_sides=is_larger)
    below, above = float(present_left.max()), float(present_right.min())
    threshold = midpoint(below, above)
    return Split(threshold, gaps_left or (is_larger and not gaps_right), [], swaps_sides=False)
