"""A document's nodes as arrays, with every check that a stranger's nodes need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import inf, nan
from typing import Any, Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints, offsets, run_of_each_item
from cartserve.errors import BadInput
from cartserve.exports.document import DocumentNode
from cartserve.exports.formula_fields import DocumentFormula, formulas_from
from cartserve.model.leaves import CONSTANT_LEAVES, Leaves
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.model.tree import LEAF, Tree, split_kinds
from cartserve.model.values import ValueTable

_SINGLE = {"gain": 0.0, "missing_left": False} | dict.fromkeys(
    "left right feature threshold shown_threshold samples weight impurity mean spread "
    "mean_error row_weight".split()
)
_LISTS: dict[str, list[int]] = {"classes": [0]} | {
    name: [] for name in ("categories", "values", "counted_classes", "counts")
}
"""Both give what a field is where a node lacks it."""


@dataclass(frozen=True)
class NodeColumns:
    """Every field as doubles, with NaN for null. A list's items lie end to end."""

    fields: dict[str, Floats]
    lengths: dict[str, Ints]
    formulas: dict[int, DocumentFormula]

    @classmethod
    def of(cls, runs: Iterable[list[DocumentNode]]) -> Self:
        """The nodes come in runs, since one takes ten times the room as an object."""
        fields: dict[str, list[Floats]] = {name: [] for name in _SINGLE | _LISTS}
        lengths: dict[str, list[Ints]] = {name: [] for name in _LISTS}
        formulas: dict[int, DocumentFormula] = {}
        n_nodes = 0
        for nodes in runs:
            numbered = enumerate(nodes, n_nodes)
            formulas |= {index: node["formula"] for index, node in numbered if "formula" in node}
            n_nodes += len(nodes)
            for name, absent in (_SINGLE | _LISTS).items():
                cells: list[Any] = [node.get(name, absent) for node in nodes]
                if name in _LISTS:
                    lengths[name].append(np.fromiter(map(len, cells), np.int64))
                    cells = list(chain.from_iterable(cells))
                fields[name].append(np.array(cells, dtype=np.float64))
        return cls(
            {name: np.concatenate(parts) for name, parts in fields.items()},
            {name: np.concatenate(parts) for name, parts in lengths.items()},
            formulas,
        )

    def tree(self, schema: Schema, is_boosted: bool) -> Tree:
        _check_shape(self._indexes("left").tolist(), self._indexes("right").tolist())
        found = [
            (int(is_wrong.argmax()), rank, problem)
            for rank, (is_wrong, problem) in enumerate(self._problems(schema, is_boosted))
            if is_wrong.any()
        ]
        if found:
            raise _bad_node(min(found)[0], min(found)[2])
        right, threshold = self._indexes("right"), self.fields["threshold"]
        threshold[(right != LEAF) & np.isnan(threshold) & (self.lengths["categories"] == 0)] = inf
        return Tree(
            right=right,
            split_kind=split_kinds(right, threshold),
            feature=self._indexes("feature"),
            threshold=threshold,
            missing_left=(self.fields["missing_left"] > 0) & (right != LEAF),
            category_starts=offsets(self.lengths["categories"]),
            categories=self._indexes("categories"),
            samples=self._indexes("samples"),
            weight=self.fields["weight"],
            impurity=self.fields["impurity"],
            gain=self.fields["gain"],
            values=self._value_table("classes", "values", schema.n_outputs),
        )

    def leaves(self, tree: Tree, schema: Schema) -> Leaves:
        return formulas_from(self.formulas, tree, schema) if self.formulas else CONSTANT_LEAVES

    def details(self, tree: Tree, has_intervals: bool) -> NodeDetails:
        observed = None
        if self.lengths["counts"][0]:
            observed = self._value_table("counted_classes", "counts", tree.values.n_outputs)
        elif self._has("mean")[0]:
            observed = ValueTable.from_dense(self.fields["mean"][:, None])
        if has_intervals and not self._has("spread").all():
            raise _bad_node(
                int(self._has("spread").argmin()), "needs a `spread`, to go with the `errors`"
            )
        shown = np.where(
            self._has("shown_threshold"), self.fields["shown_threshold"], tree.threshold
        )
        return NodeDetails(
            shown,
            observed,
            self.fields["spread"] if has_intervals else None,
            self.fields["mean_error"] if self._has("mean_error").all() else None,
        )

    def _problems(self, schema: Schema, is_boosted: bool) -> Iterator[tuple[Flags, str]]:
        """Give each fault that a node can have, with the nodes that have it."""
        yield from self._value_problems(schema, is_boosted)
        yield from self._split_problems(schema)
        yield from self._count_problems(schema)

    def _value_problems(self, schema: Schema, is_boosted: bool) -> Iterator[tuple[Flags, str]]:
        n_values, values = self.lengths["values"], self.fields["values"]
        yield (
            (n_values == 0) | (n_values != self.lengths["classes"]),
            "needs one value for each of its classes",
        )
        yield (
            self._is_disordered("classes", schema.n_outputs),
            "has class indexes out of order or out of range",
        )
        if is_boosted:
            yield n_values > 1, "is boosted, so it has one value"
        elif schema.classes:
            is_off = abs(self._sums("values", values) - 1) > 1e-6
            yield (
                is_off | (self._sums("values", values < 0) > 0),
                "has probabilities that do not add up to 1",
            )

    def _split_problems(self, schema: Schema) -> Iterator[tuple[Flags, str]]:
        is_split, has_threshold = self._has("left"), self._has("threshold")
        has_categories, features = self.lengths["categories"] > 0, schema.split_features
        has_split = (
            self._has("feature") | has_threshold | has_categories | (self.fields["gain"] > 0)
        )
        yield ~is_split & has_split, "is a leaf, yet has a split"
        yield (
            is_split & ~(self.fields["feature"] < len(features)),
            "has a feature index out of range",
        )
        feature = self._indexes("feature").clip(0, len(features) - 1)
        is_nominal = np.array([each.is_nominal for each in features])[feature]
        yield has_threshold & is_nominal, "has a threshold on a category that has no order"
        is_word = np.array([each.word is not None for each in features])[feature]
        parts_flags = (self.fields["threshold"] >= 0) & (self.fields["threshold"] < 1)
        yield is_split & is_word & ~parts_flags, "needs the threshold 0.5, since it asks for a word"
        is_text = np.array([each.type == "text" for each in features])[feature]
        yield has_threshold & is_text, "has a threshold on a text"
        n_levels = np.array([len(each.categories) * each.is_nominal for each in features])[feature]
        yield (
            self._is_disordered("categories", n_levels),
            "has category indexes out of order or out of range",
        )
        yield (
            is_split & ~has_threshold & self._has("shown_threshold"),
            "shows a threshold that it does not have",
        )
        by_presence = is_split & ~has_threshold & ~has_categories
        yield (
            by_presence & (self.fields["missing_left"] > 0),
            "sends both present and missing values left",
        )

    def _count_problems(self, schema: Schema) -> Iterator[tuple[Flags, str]]:
        has_counts, has_mean = self.lengths["counts"] > 0, self._has("mean")
        differs = (has_counts != has_counts[0]) | (has_mean != has_mean[0])
        yield differs, "must have `counts` or a `mean` just as the root has"
        yield (
            has_mean if schema.classes else has_counts,
            "has the `counts` or the `mean` of the other task",
        )
        yield (
            self.lengths["counts"] != self.lengths["counted_classes"],
            "needs one count for each of its counted classes",
        )
        yield (
            self._is_disordered("counted_classes", schema.n_outputs),
            "has counted classes out of order or out of range",
        )

    def _has(self, name: str) -> Flags:
        return ~np.isnan(self.fields[name])

    def _indexes(self, name: str) -> Ints:
        return np.nan_to_num(self.fields[name], nan=LEAF).astype(np.int32)

    def _sums(self, name: str, by_item: Floats | Flags) -> Floats:
        owners = run_of_each_item(offsets(self.lengths[name]))
        return np.bincount(owners, by_item, len(self.lengths[name])).astype(np.float64)

    def _is_disordered(self, name: str, count: int | Ints) -> Flags:
        """Whether a node's list fails to rise, or to stay below the node's `count`."""
        items, owners = self.fields[name], run_of_each_item(offsets(self.lengths[name]))
        falls = (np.diff(items, prepend=nan) <= 0) & (np.diff(owners, prepend=-1) == 0)
        return (
            self._sums(
                name, falls | (items >= np.broadcast_to(count, len(self.lengths[name]))[owners])
            )
            > 0
        )

    def _value_table(self, columns: str, numbers: str, n_outputs: int) -> ValueTable:
        starts = offsets(self.lengths[columns])
        return ValueTable(starts, self._indexes(columns), self.fields[numbers], n_outputs)


def _bad_node(index: int, problem: str) -> BadInput:
    return BadInput(f"Node {index} {problem}.", field=f"nodes.{index}")


def _check_shape(lefts: list[int], rights: list[int]) -> None:
    """A walk from the root must meet every node once, in order. That rules out cycles."""
    pending, met = [0], 0
    while pending:
        index = pending.pop()
        if index != met:
            raise _bad_node(index, f"is reached where node {met} belongs in preorder")
        met += 1
        if (lefts[index] == LEAF) != (rights[index] == LEAF):
            raise _bad_node(index, "has only one child")
        for child in () if lefts[index] == LEAF else (rights[index], lefts[index]):
            if child <= index:
                raise _bad_node(index, f"points back to node {child}, which makes a cycle")
            if child >= len(lefts):
                raise _bad_node(index, f"has the child index {child}, past the last node")
            pending.append(child)
    if met < len(lefts):
        raise _bad_node(met, "cannot be reached from the root")
