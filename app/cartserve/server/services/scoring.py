"""Score models on a labelled table, and compare two on the same rows."""

import numpy as np
from pydantic import BaseModel, Field

from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.report import Notice, Score
from cartserve.model.schema import Label, category_key
from cartserve.server.services.cache import Served
from cartserve.server.services.predictions import Routed, open_table
from cartserve.server.services.uploads import Upload
from cartserve.server.settings import Settings


class ScoreOptions(ReadOptions):
    target: str | None = Field(None, description="The label column, if it has another name here.")


class ComparisonOptions(ScoreOptions):
    limit: int = Field(1000, ge=0, le=1_000_000, description="The most changed rows to list.")


class ModelScore(Score):
    model_id: str


class ChangedRow(BaseModel):
    row: int
    before: Label
    after: Label


class Comparison(BaseModel):
    """`before` is the first model in the path, and `after` the second."""

    model_ids: list[str]
    rows: int
    scores: list[ModelScore] | None = Field(None, description="Only if the table has labels.")
    changed: int
    changes: list[ChangedRow]
    warnings: list[Notice]


def stored_score(served: Served) -> ModelScore:
    return ModelScore(model_id=served.id, **dict(served.model.outcome.score))


def score_table(served: Served, upload: Upload, limits: Settings) -> ModelScore:
    options = upload.options(ScoreOptions)
    return _score(served, open_table(served, upload, options, limits), options)


def _score(served: Served, table: Table, options: ScoreOptions) -> ModelScore:
    model, outcome = served.model, served.model.outcome
    labelled = served.reader.read_labelled(table, options, options.target)
    rows = labelled.examples
    scored = ScoredRows.of(model.answer(rows.features), rows.targets, rows.weights, outcome.guess)
    more = {"training_score": outcome.score.training_score, "warnings": labelled.notices}
    return ModelScore(
        model_id=served.id, **dict(score_rows(scored, "test", labelled.classes)) | more
    )


def compare(one: Served, other: Served, upload: Upload, limits: Settings) -> Comparison:
    options, pair = upload.options(ComparisonOptions), (one, other)
    schema = one.model.schema
    if schema.task != other.model.schema.task:
        raise BadInput("One model classifies and the other regresses, so they cannot be compared.")
    table = open_table(one, upload, options, limits)
    labelled = options.target or table.labels is not None or table.lookup(schema.target.name)
    routed = [Routed.of(served, table, options) for served in pair]
    changed = np.flatnonzero(_decisions(routed[0]) != _decisions(routed[1]))
    listed = changed[: options.limit]
    before, after = (each.served.model.predictions(each.answers[listed]) for each in routed)
    return Comparison(
        model_ids=[served.id for served in pair],
        rows=len(table),
        scores=[_score(served, table, options) for served in pair] if labelled else None,
        changed=len(changed),
        changes=[
            ChangedRow(row=row, before=was, after=now)
            for row, was, now in zip(listed.tolist(), before, after, strict=True)
        ],
        warnings=routed[0].notices + [n for n in routed[1].notices if n not in routed[0].notices],
    )


def _decisions(routed: Routed) -> np.ndarray:
    """Classes go by their key, since two models may spell one class in two ways."""
    schema = routed.served.model.schema
    if schema.classes is None:
        return routed.answers.numbers()
    keys = [category_key(label, schema.target.case_sensitive) for label in schema.classes]
    return np.array(keys, dtype=object)[routed.answers.class_indexes()]
