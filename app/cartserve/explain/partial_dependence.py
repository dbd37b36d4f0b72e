"""How the mean prediction moves with one column."""

import math
from typing import get_args

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Flags, Floats, run_of_each_item
from cartserve.basics.labels import Label
from cartserve.errors import BadInput, listed, quoted
from cartserve.explain.questions import label_of, output_for
from cartserve.explain.typical_values import bins_of, quantiles_of, typical_rows
from cartserve.explain.wording import plain_value
from cartserve.model.date_parts import DAY, part_feature, split_matrix
from cartserve.model.model import Model
from cartserve.model.schema import DatePart, Feature

_MOST_NUMBERS, _MOST_CATEGORIES = 41, 1_000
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
    if part is None:
        shown, values = feature, _values_of(model, index)
    elif feature.type == "datetime" and not feature.time_only and part in get_args(DatePart):
        shown = part_feature(column, part)
        values = np.arange(len(shown.categories) or (shown.high or 0) + 1, dtype=np.float64)
    else:
        raise BadInput(
            f"`part` is one of {listed(get_args(DatePart))}, and needs a column of dates.",
            field="part",
        )
    cells = np.append(values, np.nan)[:, None]
    if part is None:
        matrix, is_known = split_matrix(cells, used, [0] * len(used)), is_own
    else:
        matrix = np.tile(cells, len(used))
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


def _values_of(model: Model, index: int) -> Floats:
    feature = model.schema.features[index]
    if feature.type == "category":
        nodes = model.trees.nodes
        is_own = nodes.feature[run_of_each_item(nodes.category_starts)] == index
        mentions = np.bincount(nodes.categories[is_own], minlength=len(feature.categories))
        return np.sort((-mentions).argsort(kind="stable")[:_MOST_CATEGORIES]).astype(np.float64)
    if feature.low is None or feature.high is None:
        return np.empty(0)
    unit = _unit_of(feature, feature.high - feature.low)
    if feature.whole and feature.high - feature.low < _MOST_NUMBERS * unit:
        return np.arange(feature.low, feature.high + unit / 2, unit)
    values = quantiles_of(feature, bins_of(model, index), np.linspace(0, 1, _MOST_NUMBERS))
    short = [
        round(value / unit) * unit if unit >= 1 else round(value, round(-math.log10(unit)))
        for value in values.tolist()
    ]
    return np.unique(np.clip(short, feature.low, feature.high))


def _unit_of(feature: Feature, span: float) -> float:
    """What the values are rounded to."""
    if feature.type == "datetime":
        return DAY if feature.whole and not feature.time_only else 1.0
    if feature.whole or not span > 0:
        return 1.0
    return min(1.0, 10.0 ** max(math.floor(math.log10(span)) - 4, -300))


def _mean_predictions(model: Model, matrix: Floats, is_known: Flags) -> Floats:
    """The trees give each mean score exactly. Through a link, the scores' spread counts as well.

    That spread is taken from made-up rows, whose columns each follow their training bins.
    """
    means = model.walker.attribution.expectations(matrix, is_known)
    if model.ensemble.link == "identity":
        return means + model.ensemble.base_scores
    compiled = model.walker.compiled
    count = min(max(_MADE_UP_ROWS // len(matrix), _FEWEST_MADE_UP), _MOST_MADE_UP)
    rows = model.split_matrix(typical_rows(model, count, np.arange(len(model.used_features))))
    for place, cells in enumerate(matrix):
        rows[:, is_known] = cells[is_known]
        sums = compiled.sums(rows)
        means[place] = compiled.linked(sums - sums.mean(axis=0) + means[place]).mean(axis=0)
    return means
