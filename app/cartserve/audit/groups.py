"""Part a table's rows by the values of one column."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, label_text
from cartserve.data.encoding import Encoder
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, quoted
from cartserve.explain.wording import plain_value
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions

_MOST_GROUPS = 1_000


class Group(NamedTuple):
    value: Label | None
    rows: Ints


def groups_by(
    encoder: Encoder, table: Table, by: str, options: ReadOptions, rows: Ints | None = None
) -> list[Group]:
    """Of these rows, or of all, and counted among them. The largest group comes first."""
    name = table.find(by, "named in `by`", "by")
    feature, values = encoder.learn_other(table, name, options)
    distinct, group_of_row, sizes = np.unique(
        values if rows is None else values[rows], return_inverse=True, return_counts=True
    )
    if len(distinct) > _MOST_GROUPS:
        raise BadInput(
            f"`by` takes up to {_MOST_GROUPS:,} different values, and {quoted(name)} has "
            f"{len(distinct):,}. Add a column of bands, and name that.",
            field="by",
            column=name,
        )
    members = np.split(group_of_row.argsort(kind="stable"), sizes.cumsum()[:-1])
    return [
        Group(plain_value(feature, float(distinct[index])), members[index])
        for index in (-sizes).argsort(kind="stable")
    ]


def shares_of(indexes: Ints, classes: list[Label], weights: Floats | None) -> dict[str, float]:
    totals = np.bincount(indexes, weights, len(classes))
    return dict(zip(map(label_text, classes), (totals / totals.sum()).tolist(), strict=True))


def predicted_shares(
    model: Model, predictions: Predictions, weights: Floats | None = None
) -> dict[str, float] | None:
    """None in regression."""
    classes = model.schema.classes
    return None if classes is None else shares_of(predictions.class_indexes(), classes, weights)
