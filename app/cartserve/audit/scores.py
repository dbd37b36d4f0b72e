"""A model's score on a labelled table, in all and for each value of a column."""

from typing import Any

import numpy as np

from cartserve.audit.groups import Group, groups_by, predicted_shares, shares_of
from cartserve.basics.labels import Label
from cartserve.data.encoding import LabelledRows
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.model import Model
from cartserve.predictor import PredictedTable, Predictor
from cartserve.reports.score import GroupScore, Score

_COVERAGE = 0.9
_OF_A_GROUP = {"rows", "score", "interval", "baseline", "roc_auc", "cost", "mae"}


def predict_labelled(
    predictor: Predictor, table: Table, options: ReadOptions, label_name: str | None = None
) -> tuple[ScoredRows, LabelledRows]:
    """Set the model's predictions beside the truth, for the rows that have a label."""
    model = predictor.model
    predictor.limits.check_table(len(table), len(table.names))
    labelled = predictor.encoder.encode_labelled(table, options, label_name)
    examples, predictions = labelled.examples, model.predict(labelled.examples.features)
    rows = ScoredRows.of(predictions, examples.targets, examples.weights, model.report.guess)
    return rows, labelled


def score_table(
    predictor: Predictor,
    table: Table,
    options: ReadOptions,
    label_name: str | None = None,
    by: str | None = None,
) -> Score:
    """Score the rows that have a label."""
    model = predictor.model
    rows, labelled = predict_labelled(predictor, table, options, label_name)
    more: dict[str, Any] = {"training_score": model.report.score.training_score}
    if by is not None:
        groups = groups_by(predictor.encoder, table, by, options, labelled.rows)
        more["groups"] = [_group_score(model, rows, labelled.classes, each) for each in groups]
    errors = model.report.errors
    if labelled.classes is None and errors is not None and errors.can_cover(_COVERAGE):
        matrix = labelled.examples.features
        predicted = PredictedTable(table, matrix, rows.predictions, [], labelled.rows)
        lows, highs = predictor.intervals(predicted, options, _COVERAGE).T
        is_within = (lows <= rows.targets) & (rows.targets <= highs)
        more["coverage"] = float(np.average(is_within, weights=rows.weights))
    score = score_rows(
        rows, "test", labelled.classes, model.rule, model.report.hyperparameters.objective
    )
    return score.model_copy(update=more | {"warnings": labelled.warnings})


def _group_score(
    model: Model, all_rows: ScoredRows, classes: list[Label] | None, group: Group
) -> GroupScore:
    rows = all_rows.take(group.rows)
    fields = score_rows(rows, "test", classes, model.rule).model_dump(include=_OF_A_GROUP)
    if classes is None:
        fields["mean_answer"] = np.average(rows.predictions.numbers(), weights=rows.weights)
        fields["mean_actual"] = np.average(rows.targets, weights=rows.weights)
    else:
        fields["answers"] = predicted_shares(model, rows.predictions, rows.weights)
        fields["actual"] = shares_of(rows.targets.astype(np.int64), classes, rows.weights)
    return GroupScore(value=group.value, **fields)
