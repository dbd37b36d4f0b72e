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
from cartserve.model.arrays import Floats, Ints
from cartserve.model.report import Notice
from cartserve.model.schema import Label, category_key, label_text, name_key
from cartserve.server.services.cache import Served
from cartserve.server.services.inputs import Upload
from cartserve.server.settings import Settings

_MOST_EXPLAINED_STEPS = 2_000_000
_MOST_SEARCHED_LEAVES = 2_000_000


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
    leaves: Ints
    notices: list[Notice]

    @classmethod
    def of(cls, served: Served, table: Table, options: ReadOptions) -> "Routed":
        matrix, notices = served.reader.read(table, options)
        return cls(served, table, matrix, served.model.leaves_of(matrix), notices)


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
    leaf = model.tree.leaf_of(values)
    return _answer(served, [model.prediction(leaf)], [model.tree.values.row(leaf)], [])


def answer(routed: Routed, explain: bool, limits: Settings) -> dict[str, Any]:
    model, leaves = routed.served.model, routed.leaves
    notices = [notice.model_dump(exclude_none=True) for notice in routed.notices]
    result = _answer(
        routed.served, model.predictions(leaves), probabilities(routed, limits), notices
    )
    if explain:
        if (model.tree.depths[leaves] + 1).sum() > _MOST_EXPLAINED_STEPS:
            raise OverLimit(
                f"The explanations would have over {_MOST_EXPLAINED_STEPS:,} steps, the limit. "
                "Send fewer rows at a time."
            )
        result["explanations"] = explain_rows(model, routed.matrix, leaves)
    return result


def probabilities(routed: Routed, limits: Settings) -> Floats:
    _check_answer_size(routed, limits)
    return routed.served.model.tree.values.dense(routed.leaves)


def _check_answer_size(routed: Routed, limits: Settings) -> None:
    if len(routed.leaves) * routed.served.model.tree.values.width > limits.max_cells:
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
    model, classes = routed.served.model, routed.served.model.schema.classes or []
    flagged = [notice for notice in routed.notices if notice.rows]
    warnings = np.full(len(routed.leaves) if flagged else 0, "", dtype=object)
    for notice in flagged:
        warnings[notice.rows] += f"{notice.code} in {notice.column}; "
    labels = as_series(list(classes))

    def added(rows: slice) -> list[pl.Series]:
        values, leaves = model.tree.values, routed.leaves[rows]
        columns = [labels.gather(values.best[leaves])] if classes else []
        columns += [pl.Series(column) for column in values.dense(leaves).T]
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
    if len(routed.leaves) * model.tree.leaf_count > _MOST_SEARCHED_LEAVES:
        raise OverLimit(f"Rows times leaves is over {_MOST_SEARCHED_LEAVES:,}, the limit.")
    held = {i for i, feature in enumerate(schema.features) if name_key(feature.name) in fixed}
    results = find_counterfactuals(model, routed.matrix, wanted, held, options.limit)
    return Counterfactuals(
        model_id=served.id, wanted=schema.classes[wanted], results=results, warnings=routed.notices
    )
