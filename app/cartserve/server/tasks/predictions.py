"""Answer an upload's rows with a model."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, Literal

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.data.formats.csv_predictions import write_answers
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.explain.explanations import explanations_of, reasons_of
from cartserve.model.predictions import Answers
from cartserve.predictor import Prediction
from cartserve.server.tasks.json_output import LongList
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Facts, Work

OnError = Literal["refuse", "flag"]

_BLOCK_NUMBERS = 200_000


def decode_table(
    loaded: LoadedModel, upload: Upload, options: ReadOptions, answers_each_row: bool = True
) -> Table:
    """What the model knows of its columns helps to find a file's header, and names bare rows."""
    names, names_for = loaded.model.schema.all_columns, loaded.predictor.encoder.names_for
    return upload.table(options, names, names_for, answers_each_row=answers_each_row)


def predict(
    work: Work, on_error: OnError, explain: bool, interval: float | None, as_csv: bool
) -> Facts:
    (loaded,), options = work.models, work.upload.options(ReadOptions)
    predictor = loaded.predictor
    answer = predictor.predict_readable if on_error == "flag" else predictor.predict
    prediction = answer(decode_table(loaded, work.upload, options), options)
    intervals = None if interval is None else predictor.intervals(prediction, options, interval)
    if as_csv:
        _write_csv(loaded, prediction, explain, intervals, work.out)
    else:
        work.write_json(_as_json(loaded, prediction, explain, intervals))
    return counts_of(prediction)


def counts_of(prediction: Prediction) -> Facts:
    """For the metrics."""
    unseen = [each.rows or [] for each in prediction.notices if each.code == "unseen_category"]
    return {"n_rows": len(prediction.answers), "n_unseen": sum(map(len, unseen))}


def listed_warnings(prediction: Prediction) -> list[dict[str, Any]]:
    return [notice.model_dump(exclude_none=True) for notice in prediction.notices]


def probability_blocks(answers: Answers) -> Iterator[Floats]:
    step = max(1, _BLOCK_NUMBERS // answers.options.n_outputs)
    for start in range(0, len(answers), step):
        yield answers[start : start + step].probabilities()


def _write_csv(
    loaded: LoadedModel,
    prediction: Prediction,
    explain: bool,
    intervals: Floats | None,
    out: IO[bytes],
) -> None:
    more: dict[str, np.ndarray] = {}
    if intervals is not None:
        more["interval_low"], more["interval_high"] = intervals.T
    if explain:
        reasons = reasons_of(loaded.model, prediction.matrix)
        more |= {f"reason_{number}": texts for number, texts in enumerate(reasons.T, 1)}
    table, answers, classes = prediction.table, prediction.answers, loaded.model.schema.classes
    write_answers(table, answers, more, prediction.rows, classes, prediction.notices, out)


def _as_json(
    loaded: LoadedModel, prediction: Prediction, explain: bool, intervals: Floats | None
) -> dict[str, Any]:
    model, answers = loaded.model, prediction.answers
    result: dict[str, Any] = {"model_id": loaded.id, "predictions": model.predictions(answers)}
    if model.schema.classes is not None:
        is_long = len(answers) * model.schema.n_outputs > _BLOCK_NUMBERS
        result["classes"] = model.schema.classes
        result["probabilities"] = (
            LongList(probability_blocks(answers)) if is_long else answers.probabilities()
        )
    if intervals is not None:
        result["intervals"] = intervals
    result["warnings"] = listed_warnings(prediction)
    if explain:
        result["explanations"] = LongList.of(explanations_of(model, prediction.matrix))
    if prediction.rows is not None:
        is_answered = np.isin(np.arange(len(prediction.table)), prediction.rows).tolist()
        for key in result.keys() & {"predictions", "probabilities", "intervals", "explanations"}:
            result[key] = _with_nulls(result[key], is_answered)
    return result


def _with_nulls(items: Iterable[Any] | LongList, is_answered: list[bool]) -> LongList:
    rest = chain.from_iterable(items.blocks) if isinstance(items, LongList) else iter(items)
    return LongList.of(next(rest) if answered else None for answered in is_answered)
