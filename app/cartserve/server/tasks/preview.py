"""How a table would be read, without training on it."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.data.dataset import infer_inputs, infer_table, open_training_table
from cartserve.errors import BadInput
from cartserve.explain.wording import plain_value
from cartserve.model.schema import Feature
from cartserve.server.schemas.about import EarlierRequest
from cartserve.server.schemas.training import ColumnPreview, Preview, TrainingOptions
from cartserve.server.tasks.training_requests import read_request
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work

_SHOWN_LEVELS = 20


def preview(work: Work, earlier: EarlierRequest | None = None) -> None:
    work.write_view(_preview_of(work.upload, read_request(work.upload, earlier).options))


def _preview_of(upload: Upload, options: TrainingOptions) -> Preview:
    source = open_training_table(
        upload.table(options, options.named_columns), options, upload.limits
    )
    table = source.table
    result, labels = Preview(rows=len(table), columns=[], warnings=[]), None
    problems: dict[str, BadInput] = {}
    if source.label is None:
        inputs = infer_inputs(source, None, problems)
    else:
        labels, inputs = infer_table(source, options.hyperparameters, problems)
        result.task, result.classes = labels.target.task, labels.target.classes
        result.labelled_rows, result.warnings = len(labels.targets), labels.warnings
    described = {
        feature.name: _described(feature, values)
        for feature, values in zip(inputs.features, inputs.matrix.T, strict=True)
    }
    for name in set(table.names) - set(source.offered):
        try:
            alone = source.learn_one(name, None if labels is None else labels.rows)
        except BadInput as error:
            problems[name] = error
        else:
            described |= {name: _described(alone.feature, alone.values)} if alone.feature else {}
    for name in table.names:
        problem = problems[name].detail if name in problems else None
        result.columns.append(described.get(name) or ColumnPreview(name=name, problem=problem))
    result.warnings += [*inputs.warnings, *table.warnings]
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
    elif len(levels):
        column.low, column.high = (plain_value(feature, float(end)) for end in levels[[0, -1]])
    return column
