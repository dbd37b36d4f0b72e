"""Answer an upload's rows with a model."""

from typing import IO, Any, Literal

from cartserve.data.formats.csv_answers import write_answers
from cartserve.data.formats.number_matrix import NumberMatrix
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.explain.paths import explain_rows
from cartserve.predictor import Prediction
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.uploads import Upload

OnError = Literal["refuse", "flag"]

_MOST_CHEAP_BYTES = 1 << 14
_MOST_CHEAP_NUMBERS = 50_000


def is_cheap(loaded: LoadedModel, upload: Upload) -> bool:
    """Whether JSON takes only a moment: there are few cells to read, and few numbers to give."""
    rows = upload.fields.get("data") or upload.fields.get("X")
    if isinstance(rows, NumberMatrix) and loaded.predictor.encoder.reads_only_numbers:
        n_rows = len(rows.numbers)
    elif isinstance(rows, list) and upload.json_bytes <= _MOST_CHEAP_BYTES:
        n_rows = len(rows)
    else:
        return False
    return n_rows * loaded.model.schema.n_outputs <= _MOST_CHEAP_NUMBERS


def decode_table(
    loaded: LoadedModel, upload: Upload, options: ReadOptions, answers_each_row: bool = True
) -> Table:
    """What the model knows of its columns helps to find a file's header, and names bare rows."""
    names, names_for = loaded.model.schema.all_columns, loaded.predictor.encoder.names_for
    return upload.table(options, names, names_for, answers_each_row=answers_each_row)


def predict(loaded: LoadedModel, upload: Upload, on_error: OnError = "refuse") -> Prediction:
    options, predictor = upload.options(ReadOptions), loaded.predictor
    answer = predictor.predict_readable if on_error == "flag" else predictor.predict
    return answer(decode_table(loaded, upload, options), options)


def as_json(loaded: LoadedModel, prediction: Prediction, explain: bool) -> dict[str, Any]:
    model, answers = loaded.model, prediction.answers
    result: dict[str, Any] = {"model_id": loaded.id, "predictions": model.predictions(answers)}
    if model.schema.classes is not None:
        result["classes"], result["probabilities"] = model.schema.classes, answers.probabilities()
    result["warnings"] = [notice.model_dump(exclude_none=True) for notice in prediction.notices]
    if explain:
        result["explanations"] = explain_rows(model, prediction.matrix)
    if prediction.rows is not None:
        for key in result.keys() & {"predictions", "probabilities", "explanations"}:
            by_row = dict(zip(prediction.rows.tolist(), result[key], strict=True))
            result[key] = [by_row.get(row) for row in range(len(prediction.table))]
    return result


def write_csv(loaded: LoadedModel, prediction: Prediction, out: IO[bytes]) -> None:
    classes = loaded.model.schema.classes
    write_answers(
        prediction.table, prediction.answers, prediction.rows, classes, prediction.notices, out
    )
