"""How a table would be read, without training on it."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.sparse import dense
from cartserve.data.inference.steps import read_table
from cartserve.errors import BadInput
from cartserve.explain.wording import plain_value
from cartserve.model.schema import Feature
from cartserve.server.schemas.about import EarlierRequest
from cartserve.server.schemas.training import ColumnPreview, Preview
from cartserve.server.tasks.training_requests import Asked, read_request
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work

_SHOWN_LEVELS = 20


def preview(work: Work, earlier: EarlierRequest | None = None) -> None:
    work.write_view(_preview_of(work.upload, read_request(work.upload, earlier)))


def _preview_of(upload: Upload, asked: Asked) -> Preview:
    options = asked.options
    problems: dict[str, BadInput] = {}
    sent = upload.table(options, options.named_columns, precedent=asked.precedent)
    reading = read_table(sent, options, upload.limits, options.hyperparameters, problems)
    source, table, labels = reading.source, reading.source.table, reading.labels
    result = Preview(
        rows=len(table),
        columns=[],
        warnings=reading.warnings + asked.warnings,
        findings=reading.findings,
    )
    if labels is not None:
        result.task, result.classes = labels.target.task, labels.target.classes
        result.labelled_rows = len(labels.targets)
    described = {
        feature.name: _described(feature, values)
        for feature, values in zip(
            reading.columns.features, dense(reading.columns.matrix).T, strict=True
        )
    }
    for name in set(table.names) - set(source.offered):
        try:
            alone = source.learn_one(name, reading.rows)
        except BadInput as error:
            problems[name] = error
        else:
            described |= {name: _described(alone.feature, alone.values)} if alone.feature else {}
    for name in table.names:
        problem = problems[name].detail if name in problems else None
        result.columns.append(described.get(name) or ColumnPreview(name=name, problem=problem))
    return result


def _described(feature: Feature, values: Floats) -> ColumnPreview:
    present = values[~np.isnan(values)]
    levels, counts = np.unique(present, return_counts=True)
    column = ColumnPreview(
        name=feature.name, type=feature.type, levels=len(levels), missing=len(values) - len(present)
    )
    if feature.type == "category":
        commonest = (-counts).argsort(kind="stable")[:_SHOWN_LEVELS]
        column.categories = [feature.categories[code] for code in commonest]
        column.ordered = feature.categories if feature.ordered else None
    elif feature.type == "text":
        column.levels = None
    elif len(levels):
        column.low, column.high = (plain_value(feature, float(end)) for end in levels[[0, -1]])
    return column
