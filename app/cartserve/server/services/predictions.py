"""Answer rows with a model."""

from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl
from pydantic import Field

from cartserve.data.formats.csv_answers import write_answers
from cartserve.data.formats.number_matrix import NumberMatrix, parse_number_matrix
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table, as_series, check_size
from cartserve.errors import BadInput, OverLimit
from cartserve.explain.counterfactuals import Counterfactuals, find_counterfactuals
from cartserve.explain.paths import explain_rows
from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats
from cartserve.model.report import Notice
from cartserve.model.schema import Label, category_key, label_text, name_key
from cartserve.server.services.cache import Served
from cartserve.server.services.uploads import Upload
from cartserve.server.settings import Settings


class CounterfactualOptions(ReadOptions):
    wanted: Label = Field(description="The class to reach.")
    fixed: list[str] = Field([], description="Columns that must not change.")
    limit: int = Field(3, ge=1, le=100, description="The most suggestions for each row.")


@dataclass(frozen=True, eq=False)
class Routed:
    """A table's rows, read for a model and sent down its tree."""

    served: Served
    table: Table
    matrix: Floats
    answers: Answers
    notices: list[Notice]

    @classmethod
    def of(cls, served: Served, table: Table, options: ReadOptions) -> "Routed":
        matrix, notices = served.reader.read(table, options)
        return cls(served, table, matrix, served.model.answer(matrix), notices)


def open_table(served: Served, upload: Upload, options: ReadOptions, limits: Settings) -> Table:
    schema = served.model.schema
    known = [*schema.input_columns, schema.target.name] if upload.files else []
    return upload.table(options, limits, known, served.reader.names_for)


def route(served: Served, upload: Upload, limits: Settings) -> Routed:
    options = upload.options(ReadOptions)
    return Routed.of(served, open_table(served, upload, options, limits), options)


def route_number_matrix(served: Served, text: bytes, limits: Settings) -> Routed | None:
    """Many rows of nothing but numbers, for a tree that uses nothing else. Otherwise None."""
    numbers = parse_number_matrix(text) if served.reader.all_numbers else None
    if numbers is None:
        return None
    check_size(len(numbers), numbers.shape[1], limits)
    table = NumberMatrix(numbers, served.reader.names_for(numbers.shape[1]))
    return Routed.of(served, table, ReadOptions())


def answer_one_plain_row(served: Served, body: Any) -> dict[str, Any] | None:
    """The commonest request, answered without arrays. None for anything else."""
    if type(body) is not dict or len(body) != 1:
        return None
    rows, kind = (body["data"], dict) if "data" in body else (body.get("X"), list)
    if type(rows) is not list or len(rows) != 1 or type(rows[0]) is not kind:
        return None
    values = served.reader.read_plain(rows[0])
    if values is None:
        return None
    model = served.model
    answers = model.answer(np.array([list(values.values())]))
    return _answer(served, model.predictions(answers), answers.probabilities(), [])


def answer(routed: Routed, explain: bool, limits: Settings) -> dict[str, Any]:
    model = routed.served.model
    notices = [notice.model_dump(exclude_none=True) for notice in routed.notices]
    result = _answer(
        routed.served, model.predictions(routed.answers), probabilities(routed, limits), notices
    )
    if explain:
        result["explanations"] = explain_rows(model, routed.matrix)
    return result


def probabilities(routed: Routed, limits: Settings) -> Floats:
    _check_answer_size(routed, limits)
    return routed.answers.probabilities()


def _check_answer_size(routed: Routed, limits: Settings) -> None:
    if len(routed.answers) * routed.served.model.schema.n_outputs > limits.max_cells:
        raise OverLimit(
            f"The answer would have over {limits.max_cells:,} probabilities, the limit "
            "(CARTSERVE_MAX_CELLS). Send fewer rows at a time."
        )


def _answer(
    served: Served, predictions: list[Label], shares: Any, notices: list[dict[str, Any]]
) -> dict[str, Any]:
    classes = served.model.schema.classes
    by_class = {} if classes is None else {"classes": classes, "probabilities": shares}
    return {"model_id": served.id, "predictions": predictions, **by_class, "warnings": notices}


def write_csv(routed: Routed, limits: Settings, out: IO[bytes]) -> None:
    """A column `warning` is added only if some row has one."""
    _check_answer_size(routed, limits)
    classes = routed.served.model.schema.classes or []
    flagged = [notice for notice in routed.notices if notice.rows]
    warnings = np.full(len(routed.answers) if flagged else 0, "", dtype=object)
    for notice in flagged:
        warnings[notice.rows] += f"{notice.code} in {notice.column}; "
    labels = as_series(list(classes))

    def added(rows: slice) -> list[pl.Series]:
        answers = routed.answers[rows]
        columns = [labels.gather(answers.class_indexes())] if classes else []
        columns += [pl.Series(column) for column in answers.probabilities().T]
        if flagged:
            columns.append(pl.Series(warnings[rows].tolist()).str.strip_suffix("; "))
        return columns

    names = ["prediction", *(f"probability_{label_text(label)}" for label in classes)]
    write_answers(routed.table, names + ["warning"] * bool(flagged), added, out)


def counterfactuals(served: Served, upload: Upload, limits: Settings) -> Counterfactuals:
    model, options = served.model, upload.options(CounterfactualOptions)
    schema = model.schema
    if schema.classes is None:
        raise BadInput("Counterfactuals need a classification model.", field="wanted")
    wanted = schema.target.code_by_key.get(
        category_key(options.wanted, schema.target.case_sensitive)
    )
    if wanted is None:
        raise BadInput(f"`wanted` must be one of the classes {schema.classes}.", field="wanted")
    fixed = set(map(name_key, options.fixed))
    if unknown := fixed - set(map(name_key, schema.input_columns)):
        raise BadInput(f"`fixed` names {min(unknown)!r}, which is no column.", field="fixed")
    routed = Routed.of(served, open_table(served, upload, options, limits), options)
    held = {i for i, feature in enumerate(schema.features) if name_key(feature.name) in fixed}
    results = find_counterfactuals(model, routed.matrix, wanted, held, options.limit)
    return Counterfactuals(
        model_id=served.id, wanted=schema.classes[wanted], results=results, warnings=routed.notices
    )
