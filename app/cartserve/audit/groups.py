"""Part a table's rows by the values of one column, or by bands of a number."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import Field

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, category_key, label_text
from cartserve.basics.rounding import round_numbers
from cartserve.data.encoding import Encoder
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed, quoted
from cartserve.explain.wording import bound_text, plain_value
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Feature
from cartserve.reports.warnings import ReportedWarning, WarningCode

_MOST_GROUPS = 1_000
_MOST_UNBANDED_NUMBERS = 31
"""Ratings, hours and the days of a month each keep a group of their own."""
_SHARES_BELOW_EDGES = np.array([0.2, 0.4, 0.6, 0.8])
_LEEWAY = 0.05
"""The share of the rows by which an edge may move, to become a round number."""


class Grouping(ReadOptions):
    """How a table is read, and split into groups."""

    by: str | None = Field(None, description="Any column, to score each of its values apart.")
    by_edges: list[float] | None = Field(
        None,
        max_length=_MOST_GROUPS - 1,
        description="Where the bands of a number start. An empty list makes no bands.",
    )
    reference: Label | None = Field(
        None, description="The group that ratios are to. By default, the largest."
    )

    def check(self) -> None:
        for name in ("by_edges", "reference"):
            if self.by is None and getattr(self, name) is not None:
                raise BadInput(f"`{name}` needs a column in `by`.", field="by")
        if any(low >= high for low, high in pairwise(self.by_edges or [])):
            raise BadInput("`by_edges` must rise, as in [25, 40, 60].", field="by_edges")


class Group(NamedTuple):
    value: Label | None
    rows: Ints


class Groups(NamedTuple):
    """Bands come from low to high. Otherwise the largest group comes first."""

    items: list[Group]
    reference: Group
    warnings: list[ReportedWarning]


def groups_by(
    encoder: Encoder, table: Table, grouping: Grouping, rows: Ints | None = None
) -> Groups:
    """Of these rows, or of all, and counted among them."""
    assert grouping.by is not None
    feature, values = encoder.learn_other(
        table, table.find(grouping.by, "named in `by`", "by"), grouping
    )
    edges, warnings = grouping.by_edges, []
    if edges and feature.type != "number":
        raise BadInput(
            f"`by_edges` is for numbers, and {quoted(feature.name)} is read as a {feature.type}.",
            field="by_edges",
            column=feature.name,
        )
    if edges is None and feature.type == "number" and (edges := _own_edges(values)):
        warnings = [_banded(feature)]
    values = values if rows is None else values[rows]
    groups = _bands(feature, values, edges) if edges else _each_value(feature, values)
    if grouping.reference is None:
        reference = max(groups, key=lambda group: (group.value is not None, len(group.rows)))
    else:
        reference = _named_group(groups, grouping.reference, feature, edges)
    return Groups(groups, reference, warnings)


def _split(values: Floats) -> list[tuple[float, Ints]]:
    """Each different value with its rows, from low to high. NaN is last."""
    distinct, group_of_row, sizes = np.unique(values, return_inverse=True, return_counts=True)
    members = np.split(group_of_row.argsort(kind="stable"), sizes.cumsum()[:-1])
    return list(zip(distinct.tolist(), members, strict=True))


def _each_value(feature: Feature, values: Floats) -> list[Group]:
    if (n_values := len(np.unique(values))) > _MOST_GROUPS:
        remedy = (
            "Send `by_edges`." if feature.type == "number" else "Name a column of wider groups."
        )
        raise BadInput(
            f"`by` takes up to {_MOST_GROUPS:,} different values, and {quoted(feature.name)} has "
            f"{n_values:,}. {remedy}",
            field="by",
            column=feature.name,
        )
    groups = [Group(plain_value(feature, value), rows) for value, rows in _split(values)]
    return sorted(groups, key=lambda group: -len(group.rows))


def _bands(feature: Feature, values: Floats, edges: list[float]) -> list[Group]:
    bands = np.where(np.isnan(values), np.nan, np.digitize(values, edges))
    return [
        Group(None if np.isnan(band) else _band_text(feature, edges, int(band)), rows)
        for band, rows in _split(bands)
    ]


def _band_text(feature: Feature, edges: list[float], band: int) -> str:
    ends = [bound_text(feature, edge) for edge in edges[max(0, band - 1) : band + 1]]
    if len(ends) == 2:
        return f"{ends[0]} <= {feature.name} < {ends[1]}"
    return f"{feature.name} {'>=' if band else '<'} {ends[0]}"


def _own_edges(values: Floats) -> list[float]:
    """Round numbers near the fifths, if there are too many values for a group each."""
    present = values[~np.isnan(values)]
    if len(np.unique(present)) <= _MOST_UNBANDED_NUMBERS:
        return []
    above_lowest = present[present > present.min()]  # That one may be most rows, as 0 often is.
    lows, edges, highs = (
        np.quantile(above_lowest, _SHARES_BELOW_EDGES + shift, method="lower")
        for shift in (-_LEEWAY, 0, _LEEWAY)
    )
    can_move = lows < highs
    edges[can_move] = round_numbers(edges[can_move], lows[can_move], highs[can_move])
    return list(np.unique(edges).tolist())


def _banded(feature: Feature) -> ReportedWarning:
    message = (
        f"{quoted(feature.name)} has over {_MOST_UNBANDED_NUMBERS} different numbers, so it is cut "
        "into bands of about as many rows. Choose your own with `by_edges`, or send an empty list "
        "there for a group of each number."
    )
    return ReportedWarning(code=WarningCode.BANDED, message=message, column=feature.name)


def _named_group(
    groups: list[Group], name: Label, feature: Feature, edges: list[float] | None
) -> Group:
    """A band is named by its text, or by any number in it."""
    wanted = name
    if feature.type == "number":
        with suppress(ValueError, OverflowError):
            number = float(name)
            wanted = (
                _band_text(feature, edges, int(np.digitize(number, edges))) if edges else number
            )
    key = category_key(wanted, feature.case_sensitive)
    for group in groups:
        if group.value is not None and category_key(group.value, feature.case_sensitive) == key:
            return group
    raise BadInput(
        f"`reference` names {quoted(name)}, but the groups are "
        f"{listed(group.value for group in groups if group.value is not None)}.",
        field="reference",
    )


def shares_of(indexes: Ints, classes: list[Label], weights: Floats | None) -> dict[str, float]:
    totals = np.bincount(indexes, weights, len(classes))
    return dict(zip(map(label_text, classes), (totals / totals.sum()).tolist(), strict=True))


def predicted_shares(
    model: Model, predictions: Predictions, weights: Floats | None = None
) -> dict[str, float] | None:
    """None in regression."""
    classes = model.schema.classes
    return None if classes is None else shares_of(predictions.class_indexes(), classes, weights)
