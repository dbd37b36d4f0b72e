"""The values that a column of an additive model is worth changing to: one in each of its steps."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.basics.words import words_of
from cartserve.explain.goals import Goal
from cartserve.explain.nearest_values import nearest_value, span_of
from cartserve.explain.regions import Region
from cartserve.explain.typical_values import median_of
from cartserve.explain.wanted_words import WantedWords
from cartserve.explain.wording import condition_met_by, plain_value, words_text
from cartserve.model.date_parts import DAY, HOUR
from cartserve.model.model import Model
from cartserve.model.parts import encoded_column
from cartserve.model.schema import Feature
from cartserve.model.tree import BY_THRESHOLD

_MOST_WORDS = 40
_NEARBY_DAYS = np.array([*range(1, 7), *range(7, 365, 7)]) * DAY

Value = float | str
"""A cell as the model takes it, or a text. NaN is a gap in both."""


class Options(NamedTuple):
    values: list[Value]
    cells: Floats
    """The column's part of an encoded row, for each value."""
    distances: Floats
    """From the row's own value."""


class ColumnOptions(ABC):
    """Of one of the schema's features, as far as the `goal` allows it to move."""

    def __init__(self, model: Model, column: int, goal: Goal) -> None:
        self.feature: Feature = model.schema.features[column]
        self._direction, self._gaps = int(goal.directions[column]), [math.nan] * goal.allow_missing

    @abstractmethod
    def for_row(self, own: Value, now: Value) -> Options:
        """The row came with its `own` value, which the search has changed to `now`."""

    @abstractmethod
    def condition(self, own: Value, value: Value) -> str:
        """What a value must meet to do as well as this one."""

    def plain(self, value: Value) -> Label | None:
        return value if isinstance(value, str) else plain_value(self.feature, value)

    def _of_cells(self, own: Value, values: Floats) -> Options:
        """A number counts by its share of the training range, and any other change as 1."""
        with np.errstate(over="ignore", invalid="ignore"):
            moves = values - float(own)
            is_allowed = ~(moves * self._direction < 0) & (moves != 0)
            is_allowed &= ~(np.isnan(values) & math.isnan(float(own)))
            shares = np.minimum(np.abs(moves) / span_of(self.feature), 1e300)
        distances = np.where(np.isnan(shares) | self.feature.is_nominal, 1.0, shares)
        values = values[is_allowed]
        return Options(values.tolist(), encoded_column(self.feature, values), distances[is_allowed])


class _Levels(ColumnOptions):
    def for_row(self, own: Value, now: Value) -> Options:
        codes = np.append(np.arange(len(self.feature.categories), dtype=np.float64), self._gaps)
        return self._of_cells(own, codes)

    def condition(self, own: Value, value: Value) -> str:
        region = Region(only=frozenset([] if value != value else [int(value)]))
        return condition_met_by(self.feature, region, float(value))


class _Numbers(ColumnOptions):
    """Also for dates, and for categories that have an order."""

    def __init__(self, model: Model, column: int, goal: Goal) -> None:
        super().__init__(model, column, goal)
        self._thresholds = model.ensemble.strongest_thresholds(column, model.size.nodes)
        edges = [-math.inf, *self._thresholds.tolist(), math.inf]
        self._regions = [Region(*ends, *ends, missing=False) for ends in pairwise(edges)]
        sentinels, middle = model.schema.sentinels_of(self.feature), median_of(model, column)
        found = [
            [nearest_value(self.feature, region, side, sentinels) for region in self._regions]
            for side in (-math.inf, math.inf, middle)
        ]
        self._from_below, self._from_above, usual = np.array(found, dtype=np.float64)
        # A gap is filled with the value of each step that asks least.
        first, second = self._from_below, self._from_above
        if not _favours_rising(model, column, goal.class_index):
            first, second = second, first
        self._for_gap = np.select([first == first, second == second], [first, second], usual)
        used = (model.schema.split_features[index] for index in model.used_split_features)
        parts = {each.part for each in used if each.name == self.feature.name} - {None}
        shifts = [*_NEARBY_DAYS] * bool(parts - {"hour"})
        shifts += [hours * HOUR for hours in range(1, 24)] * ("hour" in parts)
        self._shifts = np.array([*shifts, *(-each for each in shifts)], dtype=np.float64)

    def for_row(self, own: Value, now: Value) -> Options:
        if own != own:
            values = self._for_gap
        else:
            place = int(self._thresholds.searchsorted(float(own)))
            values = np.append(self._from_above[:place], self._from_below[place + 1 :])
        if len(self._shifts):  # A date's parts change as it moves by hours, days or weeks.
            start = float(now) if now == now else float(np.fmax.reduce(self._for_gap))
            nearby = np.append(start, start + self._shifts)
            is_inside = (nearby >= (self.feature.low or 0)) & (nearby <= (self.feature.high or 0))
            values = np.append(values, nearby[is_inside])
        return self._of_cells(own, np.append(values[~np.isnan(values)], self._gaps))

    def condition(self, own: Value, value: Value) -> str:
        if len(self._shifts) and value == value:
            return f"{self.feature.name} is {self.plain(value)}"
        place = min(int(self._thresholds.searchsorted(float(value))), len(self._regions) - 1)
        return condition_met_by(self.feature, self._regions[place], float(value))


def _favours_rising(model: Model, column: int, class_index: int) -> bool:
    """Whether higher values speak for the class on the whole."""
    trees, nodes = model.trees, model.trees.nodes
    splits = np.flatnonzero((nodes.feature == column) & (nodes.split_kind == BY_THRESHOLD))
    lefts, rights = splits + 1, trees.right_children(splits)
    rises = nodes.values.numbers[rights] - nodes.values.numbers[lefts]
    signs = np.where(nodes.values.columns[splits] == class_index, 1, -1)
    return bool(signs * rises @ np.minimum(nodes.weight[lefts], nodes.weight[rights]) >= 0)


class _Words(ColumnOptions):
    """Each option puts one of the strongest words in, or takes one of the text's own out."""

    def __init__(self, model: Model, column: int, goal: Goal) -> None:
        super().__init__(model, column, goal)
        features, name = model.schema.split_features, self.feature.name
        own = [index for index, each in enumerate(features) if each.word and each.name == name]
        strongest = model.ensemble.strongest_features(own, _MOST_WORDS)
        self._strongest = [features[index].word or "" for index in strongest]

    def for_row(self, own: Value, now: Value) -> Options:
        text = now if isinstance(now, str) else ""
        has = self._known_words(text)
        flips = [
            {word: word not in has} for word in dict.fromkeys([*self._strongest, *sorted(has)])
        ]
        texts = [WantedWords(self.feature, Region(), each).reworded(text) for each in flips or [{}]]
        values: list[Value] = [*texts, *self._gaps * isinstance(own, str)]
        presence = np.array([0.0 if isinstance(each, str) else math.nan for each in values])
        cells = encoded_column(self.feature, presence, [*texts, ""][: len(values)])
        before = self._known_words(own)
        changes = [len(before ^ self._known_words(each)) for each in values]
        return Options(values, cells, np.maximum(changes, 1.0))

    def condition(self, own: Value, value: Value) -> str:
        if not isinstance(value, str):
            return f"{self.feature.name} is missing"
        before, after = self._known_words(own), self._known_words(value)
        words = words_text(sorted(after - before), sorted(before - after))
        return f"{self.feature.name} {words or 'is present'}"

    def _known_words(self, text: Value) -> set[str]:
        return (
            words_of(text) & self.feature.place_of_word.keys() if isinstance(text, str) else set()
        )


def options_of(model: Model, column: int, goal: Goal) -> ColumnOptions:
    feature = model.schema.features[column]
    kind = _Words if feature.type == "text" else _Levels if feature.is_nominal else _Numbers
    return kind(model, column, goal)
