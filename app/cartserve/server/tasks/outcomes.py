"""Read a table of outcomes, and score a model's answers against them.

An outcome is kept as the text `label,weight`. Its label is a number, or an escaped class.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cartserve.audit.scores import has_intervals, score_new_rows
from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, category_key, label_text, numbers_among, whole_if_can
from cartserve.data.encoding import Encoder, LabelledRows
from cartserve.data.keys import escaped, lacking_keys, read_keys
from cartserve.data.table import Table
from cartserve.data.targets import label_column
from cartserve.errors import BadInput, counted, listed, quoted
from cartserve.metrics.changes import changes_since
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.reports.score import ModelScore
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.server.schemas.outcomes import OutcomeOptions
from cartserve.server.tasks.bodies import bytes_of
from cartserve.server.tasks.kept_answers import as_batch, blocks_of, width_of_answer
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.predictions import decode_table
from cartserve.server.tasks.work import Work


@dataclass(frozen=True, slots=True)
class ReadOutcomes:
    n_keys: int
    warnings: list[ReportedWarning]


def read_outcomes(work: Work, other_classes: list[Label]) -> ReadOutcomes:
    """Writes them as batches. `other_classes` are those of other models that they will reach."""
    (loaded,), options = work.models, work.upload.options(OutcomeOptions)
    schema = loaded.model.schema
    table = decode_table(loaded, work.upload, options, predicts_each_row=False, key=options.key)
    work.limits.check_table(len(table), len(table.names))
    all_keys = read_keys(table, options.key)
    labelled = Encoder(schema, []).encode_labelled(table, options, options.target)
    _check_classes(table, labelled, schema, options, other_classes)
    sent = pl.DataFrame({"key": all_keys}, {"key": pl.String}).with_row_index("row")
    sent = (sent if labelled.rows is None else sent[labelled.rows]).with_columns(
        value=_as_texts(labelled)
    )
    outcomes = (
        sent.drop_nulls()
        .unique(["key", "value"], keep="first", maintain_order=True)
        .sort("key", maintain_order=True)
    )
    if len(disputed := outcomes.filter(pl.col("key").is_duplicated())):
        raise _sent_twice(table, options.key, disputed)
    for block in blocks_of(len(outcomes)):
        work.out.write(as_batch(outcomes[block]))
    warnings = labelled.warnings
    if lacking := sent.filter(pl.col("key").is_null())["row"].to_list():
        warnings.append(lacking_keys(options.key, lacking, "the outcome"))
    return ReadOutcomes(len(outcomes), warnings)


def _check_classes(
    table: Table,
    labelled: LabelledRows,
    schema: Schema,
    options: OutcomeOptions,
    other_classes: list[Label],
) -> None:
    """A label such as `pending` would count as a wrong answer, and raise a false alarm."""
    allowed = set(map(category_key, [*other_classes, *(options.new_classes or [])]))
    for index, label in enumerate(labelled.classes or []):
        if index >= schema.n_outputs and category_key(label) not in allowed:
            column = label_column(table, options.target or schema.target.name, "the target")
            raise column.take(labelled.rows).refuse(
                int((labelled.examples.targets == index).argmax()),
                f"is not one of the classes {listed(schema.classes or [])}. Nothing was kept. If "
                "it means that the outcome is not known yet, list it in `missing_values`. If it is "
                "a real class, list it in `new_classes`.",
            )


def _as_texts(labelled: LabelledRows) -> pl.Series:
    targets, weights = labelled.examples.targets, labelled.examples.weights
    if labelled.classes is None:
        labels = pl.Series(targets).cast(pl.String)
    else:
        classes = pl.Series([escaped(label_text(each)) for each in labelled.classes])
        labels = classes.gather(targets.astype(np.int64))
    weighed = "1.0" if weights is None else pl.Series(weights).cast(pl.String)
    return labels + "," + weighed


def _sent_twice(table: Table, name: str, disputed: pl.DataFrame) -> BadInput:
    first, second = map(table.row_number, disputed["row"][:2])
    return BadInput(
        f"In `{table.field}`, rows {first} and {second} give the key "
        f"{quoted(unquote(disputed['key'][0]))} different outcomes. Nothing was kept. Send one.",
        field=table.field,
        column=name,
        row=second,
    )


def score_outcomes(work: Work, n_answered_again: int) -> None:
    """Writes the part of a `LiveScore` that rests on the matched rows.

    Each of the parts `day`, `outcome` and `answer` has a line for each row.
    """
    (loaded,) = work.models
    matched = _Matched.read(loaded, work.body.files)
    overall, months = matched.turnout(slice(None)), np.unique(matched.months)
    periods = {
        str(month): overall
        if len(months) == 1
        else matched.turnout(np.flatnonzero(matched.months == month))
        for month in months
    }
    warnings = [each.model_dump(exclude_none=True) for each in matched.warnings(n_answered_again)]
    work.write_json({"overall": overall, "periods": periods, "warnings": warnings})


@dataclass(frozen=True, eq=False)
class _Matched:
    """The answers that have an outcome."""

    loaded: LoadedModel
    months: NDArray[np.datetime64]
    answers: Floats
    targets: Floats
    classes: list[Label] | None
    """The model's, and then any others among the outcomes."""
    weights: Floats | None

    @classmethod
    def read(cls, loaded: LoadedModel, files: Mapping[str, IO[bytes]]) -> "_Matched":
        def columns(part: str, kinds: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
            return pl.read_csv(bytes_of(files[part]), has_header=False, schema=dict(kinds))

        schema, places = loaded.model.schema, range(width_of_answer(loaded.model))
        label = pl.Float64 if schema.classes is None else pl.String
        outcomes = columns("outcome", {"label": label, "weight": pl.Float64})
        answers = columns("answer", dict.fromkeys(map(str, places), pl.Float64)).to_numpy(order="c")
        months = columns("day", {"day": pl.Date})["day"].to_numpy().astype("datetime64[M]")
        classes, targets = None, outcomes["label"]
        if schema.classes is not None:
            texts = targets.unique().sort().to_list()
            classes, indexes = _with_other_classes(schema, list(map(unquote, texts)))
            targets = targets.replace_strict(texts, indexes, return_dtype=pl.Float64)
        order = answers[:, 0].argsort()  # Rows are scored twice as fast if they are in order.
        weights = None if schema.weight is None else outcomes["weight"].to_numpy()[order]
        return cls(
            loaded,
            months[order],
            answers.take(order, axis=0),
            targets.to_numpy()[order],
            classes,
            weights,
        )

    def turnout(self, rows: Ints | slice) -> dict[str, Any]:
        model, answers = self.loaded.model, self.answers[rows]
        predictions = Predictions.from_dense(answers[:, : model.schema.n_outputs])
        weights = None if self.weights is None else self.weights[rows]
        scored = ScoredRows.of(predictions, self.targets[rows], weights, model.report.guess)
        intervals = answers[:, 1:] if has_intervals(model) else None
        score = score_new_rows(model, scored, self.classes, intervals)
        changes = changes_since(model.report.score, score, model.rule)
        with_id = ModelScore(model_id=self.loaded.id, **dict(score))
        return {
            "matched": len(answers),
            "score": with_id.model_dump(mode="json", exclude_none=True),
            "worse": any(each.worse for each in changes),
            "changes": [each.model_dump() for each in changes],
        }

    def warnings(self, n_answered_again: int) -> list[ReportedWarning]:
        found = []
        if others := (self.classes or [])[self.loaded.model.schema.n_outputs :]:
            message = f"The model never met the labels {listed(others)}; those rows count as wrong."
            found.append(ReportedWarning(code=WarningCode.UNSEEN_LABEL, message=message))
        if n_answered_again:
            message = (
                f"{counted(n_answered_again, 'matched key', 'matched keys')} got another "
                "answer later, and only the first is scored. If those were new decisions, give "
                "each a key of its own, such as the customer and the month."
            )
            found.append(ReportedWarning(code=WarningCode.ANSWERED_AGAIN, message=message))
        return found


def _with_other_classes(schema: Schema, texts: list[str]) -> tuple[list[Label], list[int]]:
    """Give the classes, with any that the model lacks, and each text's index among them."""
    classes, indexes = list(schema.classes or []), []
    for text in texts:
        if (index := schema.class_index(text)) is None:
            index, numbers = len(classes), numbers_among([text] * (schema.label_type is not str))
            classes.append(whole_if_can(numbers[0]) if numbers else text)
        indexes.append(index)
    return classes, indexes
