"""Which leaves a row can step between, when one constrained feature passes a threshold."""

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Flags, Ints
from cartserve.errors import OverLimit
from cartserve.model.tree import BY_CATEGORIES, LEAF, Tree

_MOST_CELLS = 30_000_000
_TOO_LARGE = "This tree is too large for `monotonic`. Set `max_leaf_nodes` or `min_samples_leaf`."


class _Extents:
    """The values of one feature that can reach each node."""

    def __init__(self, tree: Tree, feature: int) -> None:
        splits = np.flatnonzero(tree.feature == feature)
        lefts, rights = splits + 1, tree.right[splits]
        self.low, self.high = np.full(len(tree), -np.inf), np.full(len(tree), np.inf)
        self.high[lefts] = self.low[rights] = tree.threshold[splits]  # NaN for categories.
        self.takes_missing = np.ones(len(tree), dtype=np.bool_)
        self.takes_missing[lefts] = tree.missing_left[splits]
        self.takes_missing[rights] = ~tree.missing_left[splits]
        self.levels = self._own_levels(tree, splits)

        # So far each node has only its own branch. Pointer doubling adds those above it.
        ancestor = tree.parent
        while True:
            self.low, self.high = (
                np.fmax(self.low, self.low[ancestor]),
                np.fmin(self.high, self.high[ancestor]),
            )
            self.takes_missing &= self.takes_missing[ancestor]
            self.levels &= self.levels[ancestor]
            if not ancestor.any():
                break
            ancestor = ancestor[ancestor]

    @staticmethod
    def _own_levels(tree: Tree, splits: Ints) -> NDArray[np.uint8]:
        """A bit for each category. The last stands for all that no split lists."""
        listed = {
            node: tree.left_categories(node)
            for node in splits[tree.split_kind[splits] == BY_CATEGORIES].tolist()
        }
        codes = np.array([*sorted({code for each in listed.values() for code in each}), -1])
        if len(tree) * len(codes) > 64 * _MOST_CELLS:
            raise OverLimit(_TOO_LARGE)
        levels = np.tile(np.packbits(np.ones(len(codes), dtype=np.bool_)), (len(tree), 1))
        for node, left_codes in listed.items():
            is_left = np.isin(codes, left_codes)
            levels[node + 1], levels[tree.right[node]] = np.packbits(is_left), np.packbits(~is_left)
        return levels

    def overlap(self, ones: Ints, others: Ints) -> Flags:
        low, high = (
            np.maximum(self.low[ones], self.low[others]),
            np.minimum(self.high[ones], self.high[others]),
        )
        share_a_value = (low < high) & (self.levels[ones] & self.levels[others]).any(axis=1)
        found: Flags = share_a_value | (self.takes_missing[ones] & self.takes_missing[others])
        return found

    def touch(self, belows: Ints, aboves: Ints) -> Flags:
        have_values = (self.low[belows] < self.high[belows]) & (
            self.low[aboves] < self.high[aboves]
        )
        found: Flags = have_values & (self.high[belows] == self.low[aboves])
        return found


def neighbouring_leaves(tree: Tree, splits: Ints) -> tuple[Ints, Ints, Ints]:
    """Pairs of leaves that meet at the threshold of one of these splits: left, right and split.

    Both sides are walked down together, and a pair of nodes is dropped once no row fits both.
    """
    if len(tree) * len(tree.used_features) > _MOST_CELLS:
        raise OverLimit(_TOO_LARGE)
    extents = {feature: _Extents(tree, feature) for feature in tree.used_features}
    pairs = np.column_stack([splits + 1, tree.right[splits], splits]).astype(np.int32)
    found, n_found = [pairs[:0]], 0
    while len(pairs):
        are_leaves = (tree.right[pairs[:, :2]] == LEAF).all(axis=1)
        found.append(pairs[are_leaves])
        pairs, n_found = pairs[~are_leaves], n_found + len(found[-1])
        if n_found + len(pairs) > _MOST_CELLS:
            raise OverLimit(_TOO_LARGE)
        # Each pair gives way to two, with the children of its node that has more rows.
        sizes = np.where(tree.right[pairs[:, :2]] == LEAF, -1, tree.samples[pairs[:, :2]])
        sides, rows = sizes.argmax(axis=1).repeat(2), np.arange(2 * len(pairs))
        pairs = pairs.repeat(2, axis=0)
        parents = pairs[rows, sides]
        pairs[rows, sides] = np.where(rows % 2, tree.right[parents], parents + 1)
        pairs = pairs[_still_meet(tree, extents, pairs, tree.feature[parents])]
    lefts, rights, at_splits = np.concatenate(found).T
    return lefts, rights, at_splits


def _still_meet(tree: Tree, extents: dict[int, _Extents], pairs: Ints, features: Ints) -> Flags:
    """Only in `features` can each pair have come apart."""
    meet, order = np.empty(len(pairs), dtype=np.bool_), features.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(features[order])) + 1) if len(order) else []:
        feature, (lefts, rights, splits) = features[rows[0]], pairs[rows].T
        own = extents[feature]
        is_constrained = tree.feature[splits] == feature
        meet[rows] = np.where(is_constrained, own.touch(lefts, rights), own.overlap(lefts, rights))
    return meet
