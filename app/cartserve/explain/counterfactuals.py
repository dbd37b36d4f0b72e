"""What would change a decision: every leaf of the wanted class is tried."""

import heapq
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from cartserve.errors import BadInput, OverLimit
from cartserve.explain.regions import Region, leaf_regions
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition_met_by, plain_value
from cartserve.model.arrays import Floats
from cartserve.model.model import Model
from cartserve.model.schema import Feature, Label, Schema, category_key, name_key

_EXACT = Context(prec=1000)
_FINER_STEPS = 20
_MOST_SEARCHED_LEAVES = 2_000_000


class Change(BaseModel):
    feature: str
    current: Label | None = Field(description="Null if missing, or a category never met.")
    value: Label | None = Field(description="A value that does it. Null means missing.")
    condition: str


class Suggestion(BaseModel):
    leaf: int
    samples: int
    counts: list[int] | None = Field(None, description="The real training rows, by class.")
    estimated: bool = Field(description="`probability` is shrunk or weighted.")
    probability: float
    distance: float = Field(description="A number counts by its share of the range; others as 1.")
    changes: list[Change]


class RowSuggestions(BaseModel):
    """Fewest changes first, then nearest. Empty if the fixed columns rule out every leaf."""

    prediction: Label
    suggestions: list[Suggestion]


class Goal(NamedTuple):
    """The class to reach, and the indexes of the features that must not change on the way."""

    label: Label
    class_index: int
    fixed: Collection[int]

    @classmethod
    def of(cls, schema: Schema, wanted: Label, fixed: Collection[str]) -> "Goal":
        if schema.classes is None:
            raise BadInput("Counterfactuals need a classification model.", field="wanted")
        index = schema.target.code_by_key.get(category_key(wanted, schema.target.case_sensitive))
        if index is None:
            raise BadInput(f"`wanted` must be one of the classes {schema.classes}.", field="wanted")
        keys = set(map(name_key, fixed))
        if unknown := keys - set(map(name_key, schema.input_columns)):
            raise BadInput(f"`fixed` names {min(unknown)!r}, which is no column.", field="fixed")
        held = {i for i, feature in enumerate(schema.features) if name_key(feature.name) in keys}
        return cls(schema.classes[index], index, held)


def find_counterfactuals(
    model: Model, matrix: Floats, goal: Goal, limit: int
) -> list[RowSuggestions]:
    """`matrix` has the shape (n_rows, len(model.used_features))."""
    tree, features = model.tree, model.schema.features
    sentinels = [model.schema.sentinels_of(feature) for feature in features]
    support: Callable[[int], Any] = cache(lambda leaf: support_of(model, leaf))
    wanted, fixed = goal.class_index, goal.fixed
    if len(matrix) * tree.leaf_count > _MOST_SEARCHED_LEAVES:
        raise OverLimit(f"Rows times leaves is over {_MOST_SEARCHED_LEAVES:,}, the limit.")
    wanted_leaves = [
        (leaf, regions)
        for leaf, regions in leaf_regions(model)
        if tree.values.likeliest[leaf] == wanted
    ]

    def suggest(row: dict[int, float], leaf: int, regions: dict[int, Region]) -> Suggestion | None:
        changes, distance = [], 0.0
        for index, region in regions.items():
            feature, current = features[index], row[index]
            if current in region:
                continue
            if index in fixed:
                return None
            if (value := _value_in(feature, region, current, sentinels[index])) is None:
                return None
            distance += _distance(feature, current, value)
            changes.append(
                Change(
                    feature=feature.name,
                    current=plain_value(feature, current),
                    value=plain_value(feature, value),
                    condition=condition_met_by(feature, region, value),
                )
            )
        return Suggestion(
            leaf=leaf,
            **support(leaf),
            probability=tree.values.row(leaf)[wanted],
            distance=distance,
            changes=changes,
        )

    results = []
    predictions = model.predictions(model.answer(matrix))
    for cells, prediction in zip(matrix.tolist(), predictions, strict=True):
        row = dict(zip(tree.used_features, cells, strict=True))
        possible = filter(None, (suggest(row, leaf, regions) for leaf, regions in wanted_leaves))
        best = heapq.nsmallest(
            limit, possible, key=lambda one: (len(one.changes), one.distance, -one.samples)
        )
        results.append(RowSuggestions(prediction=prediction, suggestions=best))
    return results


def _span(feature: Feature) -> float:
    return min((feature.high or 0.0) - (feature.low or 0.0), 1e308) or 1.0


def _distance(feature: Feature, current: float, value: float) -> float:
    if feature.type == "category" or math.isnan(current) or math.isnan(value):
        return 1.0
    return min(abs(value - current) / _span(feature), 1e300)


def _value_in(
    feature: Feature, region: Region, current: float, sentinels: Collection[float]
) -> float | None:
    if feature.type == "category":
        codes = range(len(feature.categories)) if region.only is None else sorted(region.only)
        options: Iterator[float] = map(float, codes)
    else:
        # Inside the shown bounds too, so that the value meets the condition beside it.
        low, high = max(region.low, region.shown_low), min(region.high, region.shown_high)
        region = replace(region, low=low, high=high) if low < high else region
        options = (x for x in _round_values(feature, region, current) if x not in sentinels)
    found = next((value for value in options if value in region), None)
    return math.nan if found is None and region.missing else found


def _round_values(feature: Feature, region: Region, current: float) -> Iterator[float]:
    """Values just inside the nearer bound, from round ones to exact ones."""
    if math.isnan(current):
        current = (feature.low or 0.0) / 2 + (feature.high or 0.0) / 2
    rising = current <= region.low
    edge = region.low if rising else min(current, region.high)
    if feature.type == "datetime":
        steps = [Decimal(step) for step in ("86400", "60", "1", "0.001", "0.000001")]
        steps = steps[0 if feature.whole else 1 :]
    else:
        first = 0 if feature.whole else math.floor(math.log10(_span(feature))) - 3
        steps = [Decimal(10) ** (first - finer) for finer in range(_FINER_STEPS)]
    for step in steps:
        count = _EXACT.divide(Decimal(repr(edge)), step).to_integral_value(ROUND_FLOOR)
        value = float(_EXACT.multiply(_EXACT.add(count, rising), step))
        if math.isfinite(value) and not (feature.time_only and not 0 <= value < 86_400):
            yield value
    if feature.type == "number":
        yield float(np.nextafter(edge, np.inf)) if rising else edge
