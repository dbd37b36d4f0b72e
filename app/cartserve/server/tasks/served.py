"""Account for the rows that a model has answered."""

from collections.abc import Iterator
from datetime import UTC, datetime
from operator import or_
from typing import Any, TypedDict

import numpy as np
import orjson

from cartserve.audit.bin_counts import BinCounts, answer_numbers, rows_with_new_levels
from cartserve.basics.labels import label_text
from cartserve.data.options import ReadOptions
from cartserve.explain.reasons import Texts
from cartserve.predictor import PredictedTable
from cartserve.server.tasks.kept_answers import keys_of, write_answers
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.plain_rows import plain_rows
from cartserve.server.tasks.results import Served
from cartserve.server.tasks.work import Work


class Accounting(TypedDict):
    """What becomes of a request's rows, besides that they are answered."""

    logged_as: str | None
    """The request's id, if there is a log."""
    counts: bool
    """False for a trial, which leaves no drift counts and no keys."""
    key: str | None


def account_for(
    work: Work,
    predicted: PredictedTable,
    options: ReadOptions,
    accounting: Accounting,
    own_id: str | None = None,
    reasons: Texts | None = None,
) -> Served:
    """Call it before the answer is written, since it may add a warning.

    The log also takes the id that a request gave itself, and each row's `reasons`.
    """
    loaded, n_rows, key = work.models[0], len(predicted.predictions), accounting["key"]
    keys = None if key is None else keys_of(predicted, key)
    if (logged_as := accounting["logged_as"]) is not None:
        ids = {"request_id": logged_as} | ({} if own_id is None else {"id": own_id})
        _write_log_lines(work, predicted, ids, reasons)
    if not (n_rows and accounting["counts"]):
        return Served(n_rows, {}, work.out.tell())
    n_new = _count_new_levels(predicted) if predicted.warnings else {}
    served = Served(n_rows, n_new, work.out.tell())
    if keys is not None:
        if work.is_in_api_process and predicted.rows is None and not options.model_fields_set:
            served.unwritten = loaded, predicted, keys
        else:
            write_answers(loaded.predictor, predicted, options, keys, work.out)
            served.n_kept_bytes = work.out.tell() - served.n_log_bytes
    if loaded.model.report.profile is not None:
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
    work: Work, predicted: PredictedTable, ids: dict[str, str], reasons: Texts | None
) -> None:
    loaded, table = work.models[0], predicted.table
    answers = _answers(loaded, predicted)
    if reasons is not None:
        given = ({"reasons": list(filter(None, own))} for own in reasons)
        answers = map(or_, answers, given)
    common = {"time": datetime.now(UTC), **ids, "model_id": loaded.id}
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
