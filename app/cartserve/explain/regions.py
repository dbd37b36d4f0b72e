"""The values of one feature that a branch, or a whole path, lets through."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isnan

from cartserve.model.tree import BY_CATEGORIES, BY_PRESENCE, LEAF
from cartserve.model.tree_view import TreeView


@dataclass(frozen=True)
class Region:
    """Numbers in `(low, high]`; categories in `only`, if set, and not in `never`."""

    low: float = -inf
    high: float = inf
    shown_low: float = -inf
    shown_high: float = inf
    only: frozenset[int] | None = None
    never: frozenset[int] = frozenset()
    present: bool = True
    missing: bool = True

    def __and__(self, other: "Region") -> "Region":
        only, never = self.only if other.only is None else other.only, self.never | other.never
        if self.only is not None and other.only is not None:
            only = self.only & other.only
        return Region(
            max(self.low, other.low),
            min(self.high, other.high),
            max(self.shown_low, other.shown_low),
            min(self.shown_high, other.shown_high),
            None if only is None else only - never,
            never if only is None else frozenset(),
            self.present and other.present,
            self.missing and other.missing,
        )

    def __contains__(self, value: float) -> bool:
        if isnan(value):
            return self.missing
        allowed = value not in self.never and (self.only is None or value in self.only)
        return self.present and allowed and self.low < value <= self.high


def branch_into(view: TreeView, child: int) -> tuple[int, Region]:
    """The feature that the child's parent splits on, and the values that go this way."""
    tree = view.tree
    node = int(tree.parent[child])
    left, feature = child == node + 1, int(tree.feature[node])
    exact, shown = float(tree.threshold[node]), float(view.shown_threshold[node])
    missing = bool(tree.missing_left[node]) == left
    if tree.split_kind[node] == BY_PRESENCE:
        return feature, Region(present=left, missing=missing)
    if tree.split_kind[node] == BY_CATEGORIES:
        codes = frozenset(tree.left_categories(node))
        if left:
            return feature, Region(only=codes, missing=missing)
        return feature, Region(never=codes, missing=missing)
    if left:
        return feature, Region(high=exact, shown_high=shown, missing=missing)
    return feature, Region(low=exact, shown_low=shown, missing=missing)


def leaf_regions(
    view: TreeView, left_only: bool = False
) -> Iterator[tuple[int, dict[int, Region]]]:
    """Each leaf, from left to right, with its path's conditions merged by feature.

    With `left_only`, right branches are left out: they hold once every earlier leaf has failed.
    """
    pending: list[tuple[int, dict[int, Region]]] = [(0, {})]
    while pending:
        node, regions = pending.pop()
        if view.tree.right[node] == LEAF:
            yield node, regions
            continue
        for child in (int(view.tree.right[node]), node + 1):
            if left_only and child != node + 1:
                pending.append((child, regions))
                continue
            feature, region = branch_into(view, child)
            merged = regions[feature] & region if feature in regions else region
            pending.append((child, regions | {feature: merged}))
