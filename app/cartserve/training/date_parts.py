"""Offer a tree the parts of each date that come round often enough to be learned."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE, Examples
from cartserve.model.date_parts import DAY, part_feature, part_values, split_matrix
from cartserve.model.schema import DatePart, Schema
from cartserve.params.hyperparameters import Hyperparameters

_SHORTEST_SPAN: dict[DatePart, int] = {"weekday": 13 * DAY, "month": 540 * DAY, "hour": 2 * DAY}
"""Over less than that, a part would only stand in for the date itself."""


def offer_date_parts(schema: Schema, examples: Examples, asked: Hyperparameters) -> Schema:
    """A date with a monotonic limit gets none, since they would undo the limit."""
    if asked.date_parts is False or len(examples) < FEWEST_ROWS_TO_TUNE:
        return schema
    limits = asked.monotonic or {}
    parts = [
        part_feature(feature.name, part)
        for feature, values in zip(schema.features, examples.features.T, strict=True)
        if feature.type == "datetime" and not feature.time_only and not limits.get(feature.name)
        for part in _SHORTEST_SPAN
        if _comes_round(part, values[~np.isnan(values)])
    ]
    return schema.changed(date_parts=parts or None)


def _comes_round(part: DatePart, times: Floats) -> bool:
    spans_enough = len(times) and np.ptp(times) >= _SHORTEST_SPAN[part]
    return bool(spans_enough and np.ptp(part_values(part, times)))


def with_date_parts(examples: Examples, schema: Schema) -> Examples:
    """With a column for each of the schema's `split_features`."""
    if not schema.date_parts:
        return examples
    features = split_matrix(examples.features, schema.split_features, schema.column_of_feature)
    return replace(examples, features=features)
