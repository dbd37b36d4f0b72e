"""How a table would be read, without training on it."""

import numpy as np
from pydantic import BaseModel, Field

from cartserve.data.training_table import TrainingTable
from cartserve.errors import BadInput
from cartserve.explain.wording import plain_value
from cartserve.model.report import Notice
from cartserve.model.schema import ColumnType, Label, Task
from cartserve.server.services.submission import TrainingOptions
from cartserve.server.services.uploads import Upload

_SHOWN_LEVELS = 20


class ColumnPreview(BaseModel):
    name: str
    type: ColumnType | None = Field(None, description="Null if it is left out, or unreadable.")
    missing: int | None = None
    levels: int | None = None
    categories: list[str] | None = Field(None, description="The commonest few.")
    low: Label | None = None
    high: Label | None = None
    problem: str | None = Field(None, description="Why training would refuse this column.")


class Preview(BaseModel):
    """`task`, `classes` and `labelled_rows` are known once the target is."""

    rows: int
    columns: list[ColumnPreview]
    task: Task | None = None
    classes: list[Label] | None = None
    labelled_rows: int | None = None
    warnings: list[Notice]


def preview(upload: Upload) -> Preview:
    options = upload.options(TrainingOptions)
    table = upload.table(options, options.named_columns)
    source = TrainingTable(table, options, upload.limits)
    result, rows = Preview(rows=len(table), columns=[], warnings=[]), None
    if source.label is not None:
        implied = options.hyperparameters and options.hyperparameters.implied_task
        labels = source.learn_labels(options.task or implied or None)
        result.task, result.classes = labels.target.task, labels.target.classes
        result.labelled_rows, result.warnings, rows = (
            len(labels.targets),
            labels.notices,
            labels.rows,
        )
    for name in table.names:
        result.columns.append(column := ColumnPreview(name=name))
        try:
            learned = source.learn_one(name, rows)
        except BadInput as error:
            column.problem = error.detail
        else:
            result.warnings += learned.notices if name in source.offered else []
            if (feature := learned.feature) is not None:
                present = learned.values[~np.isnan(learned.values)]
                levels, counts = np.unique(present, return_counts=True)
                column.type, column.levels = feature.type, len(levels)
                column.missing = len(learned.values) - len(present)
                if feature.type == "category":
                    commonest = (-counts).argsort(kind="stable")[:_SHOWN_LEVELS]
                    column.categories = [feature.categories[code] for code in commonest]
                elif len(levels):
                    column.low, column.high = (
                        plain_value(feature, float(levels[i])) for i in (0, -1)
                    )
    result.warnings += table.notices
    return result
