"""What would change a decision: every leaf of the wanted class is tried."""

from collections.abc import Iterator
from functools import cache
from math import isnan
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.frozen import Frozen
from cartserve.basics.labels import Label, name_key
from cartserve.datasets.checks import check_ordered
from cartserve.errors import BadInput, OverLimit, quoted
from cartserve.explain.leaf_conditions import conditions_of
from cartserve.explain.questions import direction_for
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition_met_by, plain_value
from cartserve.model.date_parts import part_values
from cartserve.model.schema import Schema
from cartserve.model.tree_view import TreeView

_MOST_SEARCHED_LEAVES = 50_000_000
_BLOCK_CELLS = 100_000

TextsByColumn = dict[str, list[str | None]]


class Change(TypedDict):
    feature: str
    current: Annotated[Label | None, Field(description="Null if missing, or a category never met.")]
    value: Annotated[Label | None, Field(description="A value that does it. Null means missing.")]
    condition: str


class _Leaf(TypedDict):
    leaf: int
    samples: int
    counts: Annotated[list[int] | None, Field(description="The real training rows, by class.")]
    estimated: Annotated[bool, Field(description="`probability` is shrunk or weighted.")]
    probability: float


class Suggestion(_Leaf):
    """In `distance`, a number counts by its share of the range, and any other change as 1."""

    distance: float
    changes: list[Change]


class RowSuggestions(TypedDict):
    """Fewest changes first, then nearest. Empty if the allowed moves rule out every leaf."""

    prediction: Label
    suggestions: list[Suggestion]


class Moves(Frozen):
    """What a suggestion may change, and how."""

    fixed: list[str] = Field([], description="Columns that must not change.")
    only_up: list[str] = Field([], description="Columns that may only rise.")
    only_down: list[str] = Field([], description="Columns that may only fall.")
    allow_missing: bool = Field(False, description="Also suggest leaving a column blank.")


class Goal(NamedTuple):
    """The class to reach, and what may be done to each of the schema's features on the way."""

    label: Label
    class_index: int
    is_fixed: Flags
    directions: Ints
    """1 where a feature may only rise, and -1 where it may only fall."""
    allow_missing: bool

    @classmethod
    def of(cls, view: TreeView, wanted: Label, moves: Moves) -> "Goal":
        schema = view.schema
        if schema.classes is None or view.model.rule is None:
            raise BadInput("Counterfactuals need a classification model.", field="wanted")
        if (index := schema.class_index(wanted)) is None:
            raise BadInput(f"`wanted` must be one of the classes {schema.classes}.", field="wanted")
        is_fixed, up, down = (
            _named(schema, moves, name) for name in ("fixed", "only_up", "only_down")
        )
        for feature, rises, falls in zip(schema.features, up, down, strict=True):
            if rises or falls:
                check_ordered(feature, "only_up" if rises else "only_down")
            if rises and falls:
                raise BadInput(
                    f"{quoted(feature.name)} is in both `only_up` and `only_down`.",
                    field="only_down",
                )
        # By default, a constrained column moves only the way that favours the wanted class.
        favouring = [direction_for(view.model, feature.name, index) for feature in schema.features]
        directions = np.select([up, down], [1, -1], np.array(favouring))
        return cls(schema.classes[index], index, is_fixed, directions, moves.allow_missing)


def _named(schema: Schema, moves: Moves, field: str) -> Flags:
    keys = set(map(name_key, getattr(moves, field)))
    if unknown := keys - set(map(name_key, schema.input_columns)):
        raise BadInput(f"`{field}` names {quoted(min(unknown))}, which is no column.", field=field)
    return np.array([name_key(feature.name) in keys for feature in schema.features])


def find_counterfactuals(
    view: TreeView, matrix: Floats, texts: TextsByColumn, goal: Goal, limit: int
) -> Iterator[RowSuggestions]:
    """`matrix` has the shape (n_rows, model.width). `texts` are what its texts were read from."""
    if len(matrix) * view.tree.leaf_count > _MOST_SEARCHED_LEAVES:
        raise OverLimit(f"Rows times leaves is over {_MOST_SEARCHED_LEAVES:,}, the limit.")
    search = _Search(view, goal, limit)
    step = max(1, _BLOCK_CELLS // max(1, len(search.conditions)))
    for start in range(0, len(matrix), step):
        block = slice(start, start + step)
        yield from search.for_rows(matrix[block], {name: own[block] for name, own in texts.items()})


class _Search:
    def __init__(self, view: TreeView, goal: Goal, limit: int) -> None:
        self._view, self._goal, self._limit = view, goal, limit
        self.conditions = conditions_of(view, goal.class_index)
        self._is_fixed = goal.is_fixed[self.conditions.features]
        self._directions = goal.directions[self.conditions.features]
        self._starts: list[int] = self.conditions.starts.tolist()
        self._leaf, self._condition = cache(self._describe_leaf), cache(self._describe_condition)

    def for_rows(self, matrix: Floats, texts: TextsByColumn) -> Iterator[RowSuggestions]:
        conditions, view = self.conditions, self._view
        cells = matrix[:, conditions.columns]
        is_unmet = ~conditions.met_by(cells, view.model.split_array(matrix))
        values = conditions.values_for(cells, self._directions)
        has_no_value = np.isinf(values) if self._goal.allow_missing else ~np.isfinite(values)
        # A condition that cannot be met counts as endlessly many changes.
        changes = np.where(self._is_fixed | has_no_value, np.inf, 1.0)
        n_changes = conditions.sum_by_leaf(np.where(is_unmet, changes, 0.0))
        distances = conditions.sum_by_leaf(is_unmet * conditions.distances(cells, values))
        demands = conditions.sum_by_leaf(is_unmet * conditions.demands(cells, values))
        best = np.lexsort((demands, distances, n_changes))[:, : self._limit]
        for row, prediction in enumerate(view.model.labels_of(view.model.predict(matrix))):
            own = {name: each[row] for name, each in texts.items()}
            suggestions: list[Suggestion] = [
                {
                    **self._leaf(place),
                    "distance": float(distances[row, place]),
                    "changes": [
                        self._change(
                            index, float(cells[row, index]), float(values[row, index]), own
                        )
                        for index in range(self._starts[place], self._starts[place + 1])
                        if is_unmet[row, index]
                    ],
                }
                for place in best[row].tolist()
                if n_changes[row, place] < np.inf
            ]
            yield {"prediction": prediction, "suggestions": suggestions}

    def _change(
        self, condition: int, current: float, value: float, texts: dict[str, str | None]
    ) -> Change:
        feature = self._view.schema.features[self.conditions.features[condition]]
        before, after = plain_value(feature, current), plain_value(feature, value)
        if feature.type == "text":
            before = None if isnan(current) else texts[feature.name]
            words = self.conditions.wanted_words[condition]
            after = None if isnan(value) else words.reworded(before or "")
        return {
            "feature": feature.name,
            "current": before,
            "value": after,
            "condition": self._condition(condition, value),
        }

    def _describe_condition(self, condition: int, value: float) -> str:
        texts = []
        for index, region in self.conditions.regions_by_feature[condition].items():
            feature = self._view.schema.split_features[index]
            own = value if feature.part is None else part_values(feature.part, value)
            texts.append(condition_met_by(feature, region, own))
        return " and ".join(dict.fromkeys(texts))

    def _describe_leaf(self, place: int) -> _Leaf:
        leaf = self.conditions.leaves[place]
        support = support_of(self._view, leaf)
        return {
            "leaf": leaf,
            "samples": support["samples"],
            "counts": support.get("counts"),
            "estimated": support["estimated"],
            "probability": self._view.tree.values.row(leaf)[self._goal.class_index],
        }
