"""Answer an upload's rows with a model."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.data.inference.rows import without_totals
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.explain.explanations import explanations_of, reasons_of
from cartserve.explain.questions import Question
from cartserve.explain.reasons import Texts
from cartserve.model.predictions import BLOCK_NUMBERS, Predictions
from cartserve.predictor import PredictedTable
from cartserve.reports.warnings import as_header
from cartserve.server.tasks.csv_output import write_predictions
from cartserve.server.tasks.json_output import LongList
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.results import Served
from cartserve.server.tasks.served import Accounting, account_for
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work

OnError = Literal["refuse", "flag"]


class _Range(NamedTuple):
    """Some numbers for each row that say how sure its prediction is."""

    csv_names: list[str]
    numbers: Floats


def decode_table(
    loaded: LoadedModel,
    upload: Upload,
    options: ReadOptions,
    predicts_each_row: bool = True,
    key: str | None = None,
) -> Table:
    """What the model knows of its columns helps to find a file's header, and names bare rows.

    Totals are left out, except where a program expects a prediction for each row that it sent.
    """
    names, names_for = loaded.model.schema.all_columns, loaded.predictor.encoder.names_for
    known_names = names if key is None else [*names, key]
    table = upload.table(options, known_names, names_for, precedent=loaded.predictor.precedent)
    return table if predicts_each_row and table.typed else without_totals(table, options)


def predict(
    work: Work,
    on_error: OnError,
    asked: dict[str, Any] | None,
    interval: float | None,
    shares: list[float] | None,
    as_csv: bool,
    accounting: Accounting,
) -> Served:
    """`asked` holds the arguments of a `Question`, if the rows are to be explained."""
    (loaded,), options = work.models, work.upload.options(ReadOptions)
    question = None if asked is None else Question.of(loaded.model, **asked)
    predictor = loaded.predictor
    run = predictor.predict_readable if on_error == "flag" else predictor.predict
    predicted = run(decode_table(loaded, work.upload, options, key=accounting["key"]), options)
    ranges: dict[str, _Range] = {}
    if interval is not None:
        ends = predictor.intervals(predicted, options, interval)
        ranges["intervals"] = _Range(["interval_low", "interval_high"], ends)
    if shares is not None:
        quantiles = predictor.quantiles(predicted, options, shares)
        ranges["quantiles"] = _Range([f"quantile_{share}" for share in shares], quantiles)
    reasons = None
    if question is not None and (as_csv or accounting["logged_as"] is not None):
        reasons = reasons_of(loaded.model, predicted.matrix, question)
    served = account_for(work, predicted, options, accounting, reasons=reasons)
    if as_csv:
        _write_csv(loaded, predicted, reasons, ranges, work.out)
        served.warnings_header = as_header(predicted.warnings)
    else:
        work.write_json(_as_json(loaded, predicted, question, ranges))
    return served


def listed_warnings(predicted: PredictedTable) -> list[dict[str, Any]]:
    return [warning.model_dump(exclude_none=True) for warning in predicted.warnings]


def probability_blocks(predictions: Predictions) -> Iterator[Floats]:
    return (block.probabilities() for block in predictions.blocks())


def _write_csv(
    loaded: LoadedModel,
    predicted: PredictedTable,
    reasons: Texts | None,
    ranges: dict[str, _Range],
    out: IO[bytes],
) -> None:
    more: dict[str, np.ndarray] = {}
    for names, numbers in ranges.values():
        more |= zip(names, numbers.T, strict=True)
    if reasons is not None:
        more |= {f"reason_{number}": texts for number, texts in enumerate(reasons.T, 1)}
    table, predictions, classes = (
        predicted.table,
        predicted.predictions,
        loaded.model.schema.classes,
    )
    write_predictions(table, predictions, more, predicted.rows, classes, predicted.warnings, out)


def _as_json(
    loaded: LoadedModel,
    predicted: PredictedTable,
    question: Question | None,
    ranges: dict[str, _Range],
) -> dict[str, Any]:
    model, predictions = loaded.model, predicted.predictions
    result: dict[str, Any] = {"model_id": loaded.id, "predictions": model.labels_of(predictions)}
    if model.schema.classes is not None:
        is_long = len(predictions) * model.schema.n_outputs > BLOCK_NUMBERS
        result["classes"] = model.schema.classes
        result["probabilities"] = (
            LongList(probability_blocks(predictions)) if is_long else predictions.probabilities()
        )
    result |= {field: each.numbers for field, each in ranges.items()}
    result["warnings"] = listed_warnings(predicted)
    if question is not None:
        result["explanations"] = LongList.of(explanations_of(model, predicted.matrix, question))
    if predicted.rows is not None:
        is_predicted = np.isin(np.arange(len(predicted.table)), predicted.rows).tolist()
        for key in result.keys() & {"predictions", "probabilities", "explanations", *ranges}:
            result[key] = _with_nulls(result[key], is_predicted)
    return result


def _with_nulls(items: Iterable[Any] | LongList, is_predicted: list[bool]) -> LongList:
    rest = chain.from_iterable(items.blocks) if isinstance(items, LongList) else iter(items)
    return LongList.of(next(rest) if is_there else None for is_there in is_predicted)
