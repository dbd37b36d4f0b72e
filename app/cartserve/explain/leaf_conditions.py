"""What the leaves of one class ask of a row, as arrays, so that many rows are tried at once."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from functools import cache, cached_property
from weakref import WeakKeyDictionary

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints, offsets, pair_keys, positions_in
from cartserve.explain.nearest_values import nearest_value, span_of
from cartserve.explain.regions import Region, leaf_regions
from cartserve.explain.typical_values import median_of
from cartserve.explain.wanted_words import WantedWords
from cartserve.model.date_parts import DAY, HOUR, all_values_of, part_values
from cartserve.model.model import Model
from cartserve.model.schema import DatePart, Feature, Schema
from cartserve.model.tree import BY_THRESHOLD
from cartserve.model.tree_view import TreeView

_SIDES = (-math.inf, math.inf)
"""A value comes to a region from below or from above; a category from below."""
_MOST_TIMES = 100_000
"""Of a longer training period, only the end is searched."""


class Calendar:
    def __init__(self, date: Feature, region: Region, parts: Mapping[DatePart, Region]) -> None:
        self._date, self._region = date, region
        self._takes_missing = region.missing and all(each.missing for each in parts.values())
        self._levels = {
            part: [level for level in all_values_of(part) if level in each]
            for part, each in parts.items()
        }

    def met_by(self, times: Floats) -> Flags:
        is_met = (self._region.low < times) & (times <= self._region.high) & self._region.present
        for part, levels in self._levels.items():
            is_met &= np.isin(part_values(part, times), levels)
        return np.where(np.isnan(times), self._takes_missing, is_met)

    def nearest(self, times: Floats, direction: int) -> Floats:
        """With a `direction`, only later or only earlier ones. Infinite where there is none."""
        if not len(options := self._options):
            return np.full(len(times), math.nan if self._takes_missing else math.inf)
        is_missing, padded = np.isnan(times), np.concatenate([[math.inf], options, [math.inf]])
        places = options.searchsorted(times)
        earlier, later = padded[places], padded[places + 1]
        takes_later = abs(later - times) < abs(earlier - times) if not direction else direction > 0
        return np.where(is_missing, options[-1], np.where(takes_later, later, earlier))

    @cached_property
    def _options(self) -> Floats:
        """Whole days or hours within the training range, rising."""
        date, step = self._date, DAY if self._date.whole else HOUR
        first = max(date.low or 0.0, self._region.low, self._region.shown_low + 1e-3) / step
        last = min(date.high or 0.0, self._region.high, self._region.shown_high) / step
        times = (
            np.arange(max(math.ceil(first), int(last) - _MOST_TIMES), math.floor(last) + 1.0) * step
        )
        return times[self.met_by(times)]


class LeafConditions:
    """A condition is one column's region on the way to one leaf.

    Leaves with more training rows come first. Leaf `i` owns the conditions
    `starts[i]:starts[i + 1]`, and the other arrays have the shape (n_conditions,).
    """

    def __init__(self, view: TreeView, class_index: int) -> None:
        tree, schema = view.tree, view.schema
        wanted = [
            (leaf, _by_column(schema, regions))
            for leaf, regions in leaf_regions(view)
            if view.node_classes[leaf] == class_index
        ]
        wanted.sort(key=lambda each: -tree.samples[each[0]])
        on_paths = [condition for _, by_column in wanted for condition in by_column.items()]
        conditions = [(index, regions.get(index, Region())) for index, regions in on_paths]
        self.leaves = [leaf for leaf, _ in wanted]
        self.starts = offsets(np.array([len(by_column) for _, by_column in wanted], np.int64))
        self.regions_by_feature = [regions for _, regions in on_paths]
        """Each condition's regions, by feature. Only a column with parts has several."""
        self.regions = [region for _, region in conditions]
        self.features = np.array([index for index, _ in conditions], np.int64)
        self.columns = np.searchsorted(view.model.used_columns, self.features)
        self._calendars = {
            place: Calendar(schema.features[index], self.regions[place], parts)
            for place, (index, regions) in enumerate(on_paths)
            if (parts := _date_parts(schema, regions))
        }
        self.wanted_words = {
            place: WantedWords(schema.features[index], self.regions[place], words)
            for place, (index, regions) in enumerate(on_paths)
            if (words := _words(schema, regions)) or schema.features[index].type == "text"
        }
        self._word_tests = _word_tests(view, self.regions_by_feature)
        self._spans = np.array([span_of(each) for each in schema.features])[self.features]
        is_category = np.array([each.is_nominal or each.type == "text" for each in schema.features])
        self._is_category = is_category[self.features]
        self._lows = np.array([region.low for region in self.regions])
        self._highs = np.array([region.high for region in self.regions])
        self._takes_present = np.array([region.present for region in self.regions], np.bool_)
        self._takes_missing = np.array([region.missing for region in self.regions], np.bool_)
        self._takes_listed = np.array([region.only is not None for region in self.regions])
        self._listed = _listed_categories(self.regions)

        favours_rising = _favours_rising(view, class_index)
        self._gap_starts = np.array(
            [
                (each.low or 0.0) if rises else each.high or len(each.categories)
                for each, rises in zip(schema.features, favours_rising, strict=True)
            ]
        )[self.features]
        """A gap counts as lying at the end of its column that speaks against the class."""

        @cache
        def suggested(index: int, region: Region) -> list[float]:
            feature = schema.features[index]
            if feature.type == "text":
                return [0.0] * 3
            sentinels = schema.sentinels_of(feature)
            below, above = (nearest_value(feature, region, side, sentinels) for side in _SIDES)
            for_gap = (
                [below, above] if favours_rising[index] or feature.is_nominal else [above, below]
            )
            if feature.type != "category":  # Where any value will do, it is a usual one.
                for_gap.append(
                    nearest_value(feature, region, median_of(view.model, index), sentinels)
                )
            present = (each for each in for_gap if each is not None and not math.isnan(each))
            found = below, above, next(present, None)
            return [math.inf if value is None else value for value in found]

        self._values = np.array([suggested(*condition) for condition in conditions]).reshape(-1, 3)
        """Shape (n_conditions, 3): what to suggest from below, from above, and for a gap.

        It is infinite where nothing does.
        """
        for place, asked in self.wanted_words.items():
            self._values[place] = asked.value

    def __len__(self) -> int:
        return len(self.regions)

    def met_by(self, cells: Floats, split_cells: Floats) -> Flags:
        """`cells` and the result have the shape (n_rows, n_conditions), as in the next two.

        `split_cells` are the same rows as the tree takes them.
        """
        is_missing = np.isnan(cells)
        is_met = (self._lows < cells) & (cells <= self._highs) & self._takes_present
        if len(self._listed):
            places = np.flatnonzero(self._is_category)
            codes = np.nan_to_num(cells[:, places]).astype(np.int64)
            is_listed = positions_in(self._listed, pair_keys(places, codes))[1]
            is_met[:, places] &= is_listed == self._takes_listed[places]
        is_met = np.where(is_missing, self._takes_missing, is_met)
        for place, calendar in self._calendars.items():
            is_met[:, place] = calendar.met_by(cells[:, place])
        places, features, flags = self._word_tests
        rows, failed = np.nonzero(split_cells[:, features] != flags)
        is_met[rows, places[failed]] = False
        return is_met

    def values_for(self, cells: Floats, directions: Ints) -> Floats:
        """`directions` has 1 for a condition whose column may only rise, and -1 only fall."""
        below, above, missing = self._values.T
        values = np.where(np.isnan(cells), missing, np.where(cells > self._highs, above, below))
        for place, calendar in self._calendars.items():
            values[:, place] = calendar.nearest(cells[:, place], directions[place])
        is_forbidden = np.where(directions > 0, values < cells, values > cells) & (directions != 0)
        return np.where(is_forbidden, np.inf, values)

    def distances(self, cells: Floats, values: Floats) -> Floats:
        """A number counts by its share of the training range. Any other change counts 1."""
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.minimum(abs(values - cells) / self._spans, 1e300)
        return np.where(self._is_category | np.isnan(shares), 1.0, shares)

    def demands(self, cells: Floats, values: Floats) -> Floats:
        """How much the values that fill gaps ask for, each as a share of its training range."""
        is_filled = np.isnan(cells) & np.isfinite(values) & ~self._is_category
        with np.errstate(over="ignore"):
            shares = np.minimum(abs(values - self._gap_starts) / self._spans, 1e300)
        return np.where(is_filled, shares, 0.0)

    def sum_by_leaf(self, amounts: Floats) -> Floats:
        """From the shape (n_rows, n_conditions) to (n_rows, n_leaves)."""
        if not len(self):  # The root is the only leaf, or no leaf is of this class.
            return np.zeros((len(amounts), len(self.leaves)))
        return np.add.reduceat(amounts, self.starts[:-1], axis=1)


def _favours_rising(view: TreeView, class_index: int) -> Flags:
    """For each of the schema's features, whether higher values lead to the class on the whole."""
    tree, n_features = view.tree, len(view.schema.features)
    splits = np.flatnonzero((tree.split_kind == BY_THRESHOLD) & (tree.feature < n_features))
    lefts, rights = splits + 1, tree.right[splits]
    rises = tree.values.at(rights, class_index) - tree.values.at(lefts, class_index)
    weights = np.minimum(tree.weight[lefts], tree.weight[rights])
    return np.bincount(tree.feature[splits], rises * weights, n_features) >= 0


def _by_column(schema: Schema, regions: dict[int, Region]) -> dict[int, dict[int, Region]]:
    by_column: dict[int, dict[int, Region]] = {}
    for index, region in regions.items():
        by_column.setdefault(schema.column_of_feature[index], {})[index] = region
    return by_column


def _date_parts(schema: Schema, regions: dict[int, Region]) -> dict[DatePart, Region]:
    parts = ((schema.split_features[index].part, region) for index, region in regions.items())
    return {part: region for part, region in parts if part is not None}


def _words(schema: Schema, regions: dict[int, Region]) -> dict[str, bool]:
    words = ((schema.split_features[index].word, region) for index, region in regions.items())
    return {word: 1 in region for word, region in words if word is not None}


def _word_tests(view: TreeView, regions_by_feature: list[dict[int, Region]]) -> Ints:
    """Shape (3, n): a condition, a word's place among the used features, and the flag it needs."""
    features, used = view.schema.split_features, view.model.used_split_features
    tests = [
        (place, bisect_left(used, index), 1 in region)
        for place, regions in enumerate(regions_by_feature)
        for index, region in regions.items()
        if features[index].word is not None
    ]
    return np.array(tests, dtype=np.int64).reshape(-1, 3).T


def _listed_categories(regions: list[Region]) -> Ints:
    """Sorted keys of (condition, category), for the categories in `only` or in `never`."""
    runs = [sorted(region.never if region.only is None else region.only) for region in regions]
    owners = np.arange(len(runs)).repeat(np.array(list(map(len, runs)), np.int64))
    return pair_keys(owners, np.array([code for run in runs for code in run], np.int64))


_known: WeakKeyDictionary[Model, dict[int, LeafConditions]] = WeakKeyDictionary()


def conditions_of(view: TreeView, class_index: int) -> LeafConditions:
    """They are kept for as long as the model is, since they cost as much as a thousand rows."""
    by_class = _known.setdefault(view.model, {})
    if class_index not in by_class:
        by_class[class_index] = LeafConditions(view, class_index)
    return by_class[class_index]
