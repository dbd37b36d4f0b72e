"""How the mean prediction moves with one column."""

import math
from itertools import compress
from typing import get_args

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Flags, Floats, run_of_each_item
from cartserve.basics.labels import Label
from cartserve.basics.rounding import round_numbers
from cartserve.errors import BadInput, listed, quoted
from cartserve.explain.questions import label_of, output_for
from cartserve.explain.typical_values import bins_of, frequent_apart, quantiles_of, typical_rows
from cartserve.explain.wording import plain_value
from cartserve.model.date_parts import DAY, all_values_of, part_feature
from cartserve.model.model import Model
from cartserve.model.parts import Splitter, encoded_column
from cartserve.model.schema import DatePart, Feature
from cartserve.reports.profile import Bins

_MOST_NUMBERS, _MOST_CUTS, _MOST_CATEGORIES = 41, 10, 1_000
_MADE_UP_ROWS, _FEWEST_MADE_UP, _MOST_MADE_UP = 40_000, 50, 2_000
"""For all values together, and then for each."""

PartialDependence = TypedDict(
    "PartialDependence",
    {
        "column": str,
        "part": DatePart | None,
        "class": Label | None,
        "parts": list[DatePart],
        "values": list[Label],
        "predictions": list[float],
        "if_missing": float | None,
    },
)
"""`predictions` has a number, or a probability of `class`, for each of `values`.

A text's `values` are its strongest words, each taken as a text of its own.
`parts` are those of a date that the model uses. `if_missing` is null if training met no gap.
"""


def partial_dependence(
    model: Model, column: str, for_class: Label | None = None, part: DatePart | None = None
) -> PartialDependence:
    """With a `part`, only that part of a date moves."""
    index, output = _index_of_column(model, column), _output_of(model, for_class)
    feature, used = (
        model.schema.features[index],
        [model.schema.split_features[each] for each in model.used_split_features],
    )
    is_own = np.array([each.name == column for each in used], dtype=np.bool_)
    if part is None and feature.type == "text":
        # The words stand for the levels of a category, each as a text of only that word.
        words = _strongest_words(model, column)
        shown = Feature(name=column, type="category", categories=words, words=feature.words)
        values = np.arange(len(words), dtype=np.float64)
    elif part is None:
        shown, values = feature, _values_of(model, index)
    elif feature.type == "datetime" and not feature.time_only and part in get_args(DatePart):
        shown = part_feature(column, part)
        values = np.array(all_values_of(part), dtype=np.float64)
    else:
        raise BadInput(
            f"`part` is one of {listed(get_args(DatePart))}, and needs a column of dates.",
            field="part",
        )
    cells = np.append(values, np.nan)
    if part is None:
        matrix, is_known = np.zeros((len(cells), len(used))), is_own
        splitter = Splitter([shown], list(compress(used, is_own)))
        matrix[:, is_own] = splitter.split_densely(encoded_column(shown, cells))
    else:
        matrix = np.tile(cells[:, None], len(used))
        is_known = is_own & np.array([each.part == part for each in used], dtype=np.bool_)
    *predictions, if_missing = _mean_predictions(model, matrix, is_known)[:, output].tolist()
    return {
        "column": column,
        "part": part,
        "class": label_of(model, output),
        "parts": [each.part for each in used if each.name == column and each.part],
        "values": [
            label for each in values.tolist() if (label := plain_value(shown, each)) is not None
        ],
        "predictions": predictions,
        "if_missing": if_missing if feature.had_missing and part is None else None,
    }


def _index_of_column(model: Model, column: str) -> int:
    names = [feature.name for feature in model.schema.features]
    if column not in names:
        raise BadInput(
            f"The model has no column {quoted(column)}. Its columns are {listed(names)}.",
            field="column",
        )
    return names.index(column)


def _output_of(model: Model, for_class: Label | None) -> int:
    output = output_for(model, for_class)
    if output is None and model.rule is not None:
        # Without a positive class, the commonest one stands for them.
        return int(model.report.guess) if model.rule.positive is None else model.rule.positive
    return output or 0


def _strongest_words(model: Model, column: str) -> list[str]:
    features = model.schema.split_features
    own = [index for index, each in enumerate(features) if each.word and each.name == column]
    strongest = model.ensemble.strongest_features(own, _MOST_NUMBERS)
    return [features[index].word or "" for index in strongest]


def _values_of(model: Model, index: int) -> Floats:
    feature = model.schema.features[index]
    if feature.type == "category":
        nodes = model.trees.nodes
        is_own = nodes.feature[run_of_each_item(nodes.category_starts)] == index
        mentions = np.bincount(nodes.categories[is_own], minlength=len(feature.categories))
        return np.sort((-mentions).argsort(kind="stable")[:_MOST_CATEGORIES]).astype(np.float64)
    if feature.low is None or feature.high is None:
        return np.empty(0)
    cuts = model.ensemble.strongest_thresholds(index, _MOST_CUTS)
    return _numbers_to_show(feature, bins_of(model, index), cuts)


def _numbers_to_show(feature: Feature, bins: Bins | None, cuts: Floats) -> Floats:
    """Values where the training rows lay, and on each side of the model's strongest `cuts`."""
    assert feature.low is not None
    assert feature.high is not None
    cuts = cuts[(feature.low <= cuts) & (cuts < feature.high)]
    low, high = _range_to_show(feature.low, feature.high, [*cuts, *(bins.edges if bins else [])])
    unit = _unit_of(feature)
    if feature.whole and unit and high - low < _MOST_NUMBERS * unit:
        return np.arange(math.ceil(low / unit), math.floor(high / unit) + 1.0) * unit
    frequent, others = frequent_apart(bins)
    n_spread = _MOST_NUMBERS - len(frequent) - len(cuts)
    values = np.union1d(frequent, quantiles_of(low, high, others, np.linspace(0, 1, n_spread)))
    starts, stops = np.append(low, cuts), np.append(cuts, high)
    is_empty = ~np.isin(np.arange(len(starts)), cuts.searchsorted(values))
    values = np.union1d(values, (starts / 2 + stops / 2)[is_empty])
    if unit:
        return np.unique((np.round(values / unit) * unit).clip(feature.low, feature.high))
    is_exact = np.isin(values, [*frequent, feature.low, feature.high, *cuts])
    return np.where(is_exact, values, _shortened(values, cuts))


def _range_to_show(low: float, high: float, marks: list[float]) -> tuple[float, float]:
    """Past the outermost marks the curve is flat, so a far outlier would only squeeze the rest."""
    if not marks or (margin := max(marks) / 2 - min(marks) / 2) <= abs(marks[0]) * 1e-9 + 1e-300:
        return low, high
    return max(low, min(marks) - 2 * margin), min(high, max(marks) + 2 * margin)


def _unit_of(feature: Feature) -> float | None:
    """What the values are rounded to, if anything."""
    if feature.type == "datetime":
        return DAY if feature.whole and not feature.time_only else 1.0
    return 1.0 if feature.whole else None


def _shortened(values: Floats, cuts: Floats) -> Floats:
    """Each has as few digits as leave it well apart from its neighbours, and from the cuts."""
    marks = np.union1d(values, cuts)
    gaps = np.diff(marks / 2, prepend=-np.inf, append=np.inf)
    slack = np.minimum(gaps[:-1], gaps[1:])[marks.searchsorted(values)] / 2
    slack = np.where(np.isinf(slack), 1.0, slack)
    return round_numbers(values, values - slack, values + slack)


def _mean_predictions(model: Model, matrix: Floats, is_known: Flags) -> Floats:
    """The trees give each mean score exactly. Through a link, the scores' spread counts as well.

    That spread is taken from made-up rows, whose columns each follow their training bins.
    """
    means = model.walker.attribution.expectations(matrix, is_known)
    if model.ensemble.link == "identity":
        return means + model.ensemble.base_scores
    compiled = model.walker.compiled
    count = min(max(_MADE_UP_ROWS // len(matrix), _FEWEST_MADE_UP), _MOST_MADE_UP)
    rows = model.split_array(typical_rows(model, count, np.arange(len(model.used_features))))
    for place, cells in enumerate(matrix):
        rows[:, is_known] = cells[is_known]
        sums = compiled.sums(rows)
        means[place] = compiled.linked(sums - sums.mean(axis=0) + means[place]).mean(axis=0)
    return means
