"""A model's score on a labelled table, in all and for each group of its rows."""

from typing import Any

import numpy as np
from pydantic import Field

from cartserve.audit.groups import Grouping, Groups, groups_by, predicted_shares, shares_of
from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.data.encoding import LabelledRows
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.fairness import fairness_fields, flagged_rate
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.model import Model
from cartserve.predictor import PredictedTable, Predictor
from cartserve.reports.score import GroupScore, Score

COVERAGE = 0.9
"""Of the intervals that a score checks."""
_OF_A_GROUP = {"rows", "score", "interval", "baseline", "roc_auc", "cost", "mae"}


class ScoreOptions(Grouping):
    target: str | None = Field(None, description="The label column, if it has another name here.")


def has_intervals(model: Model) -> bool:
    errors = model.report.errors
    return model.schema.classes is None and errors is not None and errors.can_cover(COVERAGE)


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


def score_table(predictor: Predictor, table: Table, options: ScoreOptions) -> Score:
    """Score the rows that have a label."""
    options.check()
    rows, labelled = predict_labelled(predictor, table, options, options.target)
    return score_predicted(predictor, table, options, rows, labelled)


def score_predicted(
    predictor: Predictor,
    table: Table,
    options: ScoreOptions,
    rows: ScoredRows,
    labelled: LabelledRows,
) -> Score:
    """Score what `predict_labelled` gave."""
    model, intervals = predictor.model, None
    more: dict[str, Any] = {"warnings": labelled.warnings}
    if options.by is not None:
        groups = groups_by(predictor.encoder, table, options, labelled.rows)
        more["groups"] = _group_scores(model, rows, labelled.classes, groups)
        more["warnings"] = labelled.warnings + groups.warnings
        if _positive_of(model) is not None:
            more["reference"] = groups.reference.value
        elif options.reference is not None:
            raise BadInput("`reference` is for a model of two classes.", field="reference")
    if has_intervals(model):
        matrix = labelled.examples.features
        predicted = PredictedTable(table, matrix, rows.predictions, [], labelled.rows)
        intervals = predictor.intervals(predicted, options, COVERAGE)
    return score_new_rows(model, rows, labelled.classes, intervals).model_copy(update=more)


def score_new_rows(
    model: Model, rows: ScoredRows, classes: list[Label] | None, intervals: Floats | None
) -> Score:
    """`classes` may go on beyond the model's own. `intervals` has the shape (n_rows, 2)."""
    more: dict[str, Any] = {"training_score": model.report.score.training_score}
    if intervals is not None:
        is_within = (intervals[:, 0] <= rows.targets) & (rows.targets <= intervals[:, 1])
        more["coverage"] = float(np.average(is_within, weights=rows.weights))
    score = score_rows(rows, "test", classes, model.rule, model.report.hyperparameters.objective)
    return score.model_copy(update=more)


def _positive_of(model: Model) -> int | None:
    return None if model.rule is None else model.rule.positive


def _group_scores(
    model: Model, all_rows: ScoredRows, classes: list[Label] | None, groups: Groups
) -> list[GroupScore]:
    scores, positive, reference = [], _positive_of(model), None
    if positive is not None:
        reference = flagged_rate(all_rows.take(groups.reference.rows), positive)
    for group in groups.items:
        rows = all_rows.take(group.rows)
        fields = _group_fields(model, rows, classes)
        if positive is not None:
            fields |= fairness_fields(
                rows, positive, None if group is groups.reference else reference
            )
        scores.append(GroupScore(value=group.value, **fields))
    return scores


def _group_fields(model: Model, rows: ScoredRows, classes: list[Label] | None) -> dict[str, Any]:
    fields = score_rows(rows, "test", classes, model.rule).model_dump(include=_OF_A_GROUP)
    if classes is None:
        fields["mean_answer"] = np.average(rows.predictions.numbers(), weights=rows.weights)
        fields["mean_actual"] = np.average(rows.targets, weights=rows.weights)
    else:
        fields["answers"] = predicted_shares(model, rows.predictions, rows.weights)
        fields["actual"] = shares_of(rows.targets.astype(np.int64), classes, rows.weights)
    return fields
