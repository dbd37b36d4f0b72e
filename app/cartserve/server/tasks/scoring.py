"""Check models on an upload: score one, measure its drift, or compare two."""

import numpy as np

from cartserve.audit import scores
from cartserve.audit.drift import measure_drift
from cartserve.audit.groups import groups_by, predicted_shares
from cartserve.basics.labels import category_key, name_key
from cartserve.data.options import ReadOptions
from cartserve.errors import BadInput, quoted
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.reports.comparison import ChangedRow, ComparedGroup, Comparison
from cartserve.reports.score import ModelScore, Score
from cartserve.server.schemas.scoring import (
    ComparisonOptions,
    ModelDrift,
    ScoreOptions,
)
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.predictions import decode_table
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work


def stored_score(work: Work) -> None:
    (loaded,) = work.models
    work.write_view(_with_id(loaded, loaded.model.report.score), exclude_none=True)


def score_table(work: Work) -> None:
    (loaded,), options = work.models, work.upload.options(ScoreOptions)
    table = decode_table(loaded, work.upload, options, predicts_each_row=False)
    score = scores.score_table(loaded.predictor, table, options, options.target, options)
    work.write_view(_with_id(loaded, score), exclude_none=True)


def check_drift(work: Work) -> None:
    (loaded,), options = work.models, work.upload.options(ReadOptions)
    table = decode_table(loaded, work.upload, options, predicts_each_row=False)
    drift = measure_drift(loaded.predictor, table, options)
    work.write_view(ModelDrift(model_id=loaded.id, **dict(drift)))


def compare(work: Work) -> None:
    first, second = work.models
    work.write_view(_comparison(first, second, work.upload), exclude_none=True)


def _comparison(first: LoadedModel, second: LoadedModel, upload: Upload) -> Comparison:
    options, schema = upload.options(ComparisonOptions), first.model.schema
    if schema.task != second.model.schema.task:
        raise BadInput("One model classifies and the other regresses, so they cannot be compared.")
    table = decode_table(first, upload, options, predicts_each_row=False)
    if options.target is None and table.labels is None:
        _check_same_target(schema, second.model.schema)
    before = first.predictor.predict(table, options, with_probabilities=False)
    after = second.predictor.predict(table, options, with_probabilities=False)
    differ = _decisions(schema, before.predictions) != _decisions(
        second.model.schema, after.predictions
    )
    listed_rows = np.flatnonzero(differ)[: options.limit]
    changes = zip(
        table.index_as_sent(listed_rows).tolist(),
        map(table.row_number, listed_rows.tolist()),
        first.model.labels_of(before.predictions[listed_rows]),
        second.model.labels_of(after.predictions[listed_rows]),
        strict=True,
    )
    scored = None
    if options.target or table.labels is not None or table.lookup(schema.target.name):
        scored = [
            _with_id(
                loaded,
                scores.score_table(loaded.predictor, table, options, options.target, options),
            )
            for loaded in (first, second)
        ]
    groups = None
    if options.by is not None:
        groups = []
        for value, rows in groups_by(first.predictor.encoder, table, options, options).items:
            pairs = ((first.model, before.predictions), (second.model, after.predictions))
            shares = [
                found for model, each in pairs if (found := predicted_shares(model, each[rows]))
            ]
            changed = int(differ[rows].sum())
            groups.append(
                ComparedGroup(value=value, rows=len(rows), changed=changed, answers=shares or None)
            )
    return Comparison(
        groups=groups,
        model_ids=[first.id, second.id],
        rows=len(table),
        scores=scored,
        changed=int(differ.sum()),
        changes=[
            ChangedRow(row=row, row_number=number, before=was, after=now)
            for row, number, was, now in changes
        ],
        warnings=before.warnings + [each for each in after.warnings if each not in before.warnings],
    )


def _check_same_target(first: Schema, second: Schema) -> None:
    one, other = first.target.name, second.target.name
    if name_key(one) != name_key(other):
        raise BadInput(
            f"One model predicts {quoted(one)} and the other {quoted(other)}, so they cannot be "
            "compared. If that is one target under two names, name its column in `target`.",
            field="target",
        )


def _with_id(loaded: LoadedModel, score: Score) -> ModelScore:
    return ModelScore(model_id=loaded.id, **dict(score))


def _decisions(schema: Schema, predictions: Predictions) -> np.ndarray:
    """Classes go by their key, since two models may spell one class in two ways."""
    if schema.classes is None:
        return predictions.numbers()
    keys = [category_key(label, schema.target.case_sensitive) for label in schema.classes]
    return np.array(keys, dtype=object)[predictions.class_indexes()]
