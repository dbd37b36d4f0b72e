"""Account for the rows that a model has answered."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson

from cartserve.audit.bin_counts import BinCounts, answer_numbers, rows_with_new_levels
from cartserve.basics.labels import label_text
from cartserve.predictor import PredictedTable
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.plain_rows import plain_rows
from cartserve.server.tasks.results import Served
from cartserve.server.tasks.work import Work


def account_for(work: Work, predicted: PredictedTable, logged_as: str | None) -> Served:
    """Call it before the answer is written. `logged_as` is the request's id, if there is a log."""
    loaded, n_rows = work.models[0], len(predicted.predictions)
    if logged_as is not None:
        _write_log_lines(work, loaded, predicted, logged_as)
    n_new = _count_new_levels(predicted) if predicted.warnings else {}
    served = Served(n_rows, n_new, work.out.tell())
    if n_rows and loaded.model.report.profile is not None:
        answers = answer_numbers(loaded.model, predicted.predictions)
        if work.is_in_api_process:
            served.uncounted = loaded, predicted.matrix, answers
        else:
            served.counts = BinCounts.of(loaded.model, predicted.matrix, answers, n_new)
    return served


def _count_new_levels(predicted: PredictedTable) -> dict[str, int]:
    return {
        name: len(rows) if predicted.rows is None else int(np.isin(rows, predicted.rows).sum())
        for name, rows in rows_with_new_levels(predicted.warnings).items()
    }


def _write_log_lines(
    work: Work, loaded: LoadedModel, predicted: PredictedTable, request_id: str
) -> None:
    table, answers = predicted.table, _answers(loaded, predicted)
    common = {"time": datetime.now(UTC), "request_id": request_id, "model_id": loaded.id}
    is_answered = None if predicted.rows is None else set(predicted.rows.tolist())
    for row, cells in enumerate(plain_rows(table)):
        answer = (
            next(answers) if is_answered is None or row in is_answered else {"prediction": None}
        )
        line = common | {"row": row, "inputs": dict(zip(table.names, cells, strict=True))} | answer
        work.out.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def _answers(loaded: LoadedModel, predicted: PredictedTable) -> Iterator[dict[str, Any]]:
    model = loaded.model
    classes = list(map(label_text, model.schema.classes or []))
    for block in predicted.predictions.blocks():
        labels = model.labels_of(block)
        if not classes:
            yield from ({"prediction": label} for label in labels)
            continue
        for label, shares in zip(labels, block.probabilities().tolist(), strict=True):
            yield {"prediction": label, "probabilities": dict(zip(classes, shares, strict=True))}
