"""Offer a tree the parts of its columns: of dates that come round often enough, and words."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE, Dataset, Examples
from cartserve.model.date_parts import DAY, part_feature, part_values
from cartserve.model.parts import Splitter
from cartserve.model.schema import DatePart, Schema
from cartserve.params.base import Params
from cartserve.params.forest import ForestParams
from cartserve.training.words import (
    schema_with_telling_categories,
    with_common_words,
    with_telling_texts,
)

_SHORTEST_SPAN: dict[DatePart, int] = {
    "weekday": 13 * DAY,
    "month": 540 * DAY,
    "hour": 2 * DAY,
    "week": 540 * DAY,
}
"""Over less than that, a part would only stand in for the date itself."""


def with_parts(dataset: Dataset, params: Params, threads: int | None) -> Dataset:
    """Add the parts to the schema, and give every table a column for each split feature."""
    schema = _offer_date_parts(dataset.schema, dataset.training, params)
    if len(schema.split_features) > len(schema.features):
        schema = schema_with_telling_categories(replace(dataset, schema=schema))
        # The tables are still encoded with every word, also those that were just dropped.
        splitter = Splitter(dataset.schema.features, schema.split_features)
        dataset = replace(dataset.with_features(splitter.split), schema=schema)
    if isinstance(params, ForestParams):
        dataset = with_common_words(dataset)
    return with_telling_texts(dataset, threads)


def _offer_date_parts(schema: Schema, examples: Examples, params: Params) -> Schema:
    """A date with a monotonic constraint gets none, since they would undo it."""
    if not params.date_parts or len(examples) < FEWEST_ROWS_TO_TUNE:
        return schema
    directions = params.monotonic or {}
    parts = [
        part_feature(feature.name, part)
        for index, feature in enumerate(schema.features)
        if feature.type == "datetime" and not feature.time_only and not directions.get(feature.name)
        for part in _SHORTEST_SPAN
        if _comes_round(part, examples.features[:, index])
    ]
    return schema.changed(date_parts=parts) if parts else schema


def _comes_round(part: DatePart, times: Floats) -> bool:
    times = times[~np.isnan(times)]
    spans_enough = len(times) and np.ptp(times) >= _SHORTEST_SPAN[part]
    return bool(spans_enough and np.ptp(part_values(part, times)))
