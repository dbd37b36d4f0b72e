"""Compare two models on one table: which decisions change, and which model is better."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from cartserve.audit.groups import groups_by, predicted_shares
from cartserve.audit.scores import ScoreOptions, predict_labelled, score_predicted
from cartserve.basics.arrays import Flags, Ints
from cartserve.basics.labels import Label, category_key, name_key
from cartserve.data.cells.missing import Missing
from cartserve.data.encoding import LabelledRows
from cartserve.data.inference.groups import group_codes
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.datasets.dataset import FEWEST_PARTS
from cartserve.errors import BadInput, listed, quoted
from cartserve.metrics.differences import are_enough_rows, influences_on, paired_interval
from cartserve.metrics.scored_rows import ScoredRows, periods_of
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.predictor import Predictor
from cartserve.reports.comparison import (
    LOSSES,
    ChangedRow,
    ComparedGroup,
    Comparison,
    Difference,
    Measure,
)
from cartserve.reports.score import ModelScore

_ROUNDING = 1e-12


class ComparisonOptions(ScoreOptions):
    limit: int = Field(1000, ge=0, le=1_000_000, description="The most changed rows to list.")
    metric: Measure | None = Field(
        None, description="What the `difference` is in. By default, the measure that fits both."
    )


class Contender(NamedTuple):
    id: str
    predictor: Predictor

    @property
    def model(self) -> Model:
        return self.predictor.model


def compare_models(
    first: Contender, second: Contender, table: Table, options: ComparisonOptions
) -> Comparison:
    """With labels in the table, it also has both scores and their difference."""
    options.check()
    schema = first.model.schema
    if schema.task != second.model.schema.task:
        raise BadInput("One model classifies and the other regresses, so they cannot be compared.")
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
    comparison = Comparison(
        model_ids=[first.id, second.id],
        rows=len(table),
        changed=int(differ.sum()),
        changes=[
            ChangedRow(row=row, row_number=number, before=was, after=now)
            for row, number, was, now in changes
        ],
        warnings=before.warnings + [each for each in after.warnings if each not in before.warnings],
    )
    if options.target or table.labels is not None or table.lookup(schema.target.name):
        pair = [_Scored.of(each, table, options) for each in (first, second)]
        comparison.scores = [each.score for each in pair]
        comparison.difference = _difference(pair, table, options)
    if options.by is not None:
        groups = groups_by(first.predictor.encoder, table, options)
        answers = [(first.model, before.predictions), (second.model, after.predictions)]
        comparison.groups = [
            _compared_group(value, rows, differ, answers) for value, rows in groups.items
        ]
        comparison.warnings += groups.warnings
    return comparison


def _check_same_target(first: Schema, second: Schema) -> None:
    one, other = first.target.name, second.target.name
    if name_key(one) != name_key(other):
        raise BadInput(
            f"One model predicts {quoted(one)} and the other {quoted(other)}, so they cannot be "
            "compared. If that is one target under two names, name its column in `target`.",
            field="target",
        )


def _decisions(schema: Schema, predictions: Predictions) -> np.ndarray:
    """Classes go by their key, since two models may spell one class in two ways."""
    if schema.classes is None:
        return predictions.numbers()
    keys = [category_key(label, schema.target.case_sensitive) for label in schema.classes]
    return np.array(keys, dtype=object)[predictions.class_indexes()]


def _compared_group(
    value: Label | None, rows: Ints, differ: Flags, answers: list[tuple[Model, Predictions]]
) -> ComparedGroup:
    shares = [found for model, each in answers if (found := predicted_shares(model, each[rows]))]
    changed = int(differ[rows].sum())
    return ComparedGroup(value=value, rows=len(rows), changed=changed, answers=shares or None)


class _Scored(NamedTuple):
    contender: Contender
    rows: ScoredRows
    labelled: LabelledRows
    score: ModelScore

    @classmethod
    def of(cls, contender: Contender, table: Table, options: ScoreOptions) -> "_Scored":
        rows, labelled = predict_labelled(contender.predictor, table, options, options.target)
        score = score_predicted(contender.predictor, table, options, rows, labelled)
        return cls(contender, rows, labelled, ModelScore(model_id=contender.id, **dict(score)))

    def places(self, table: Table) -> Ints:
        """Where its rows lie in the table."""
        return np.arange(len(table)) if self.labelled.rows is None else self.labelled.rows


def _difference(pair: list[_Scored], table: Table, options: ComparisonOptions) -> Difference | None:
    """On the rows that count for both, and with the weights of the first that has any."""
    shared, *own = np.intersect1d(
        pair[0].places(table), pair[1].places(table), assume_unique=True, return_indices=True
    )
    if not len(shared):
        return None
    rows = [each.rows.take(places) for each, places in zip(pair, own, strict=True)]
    weights = rows[pair[0].labelled.examples.weights is None].weights
    measures = _measures(pair, rows[0])
    if options.metric not in (None, *measures):
        raise BadInput(
            f"These models and rows can be compared in {listed(measures)}, but not in "
            f"{quoted(options.metric)}.",
            field="metric",
        )
    measure = options.metric or measures[0]
    before, after = (
        influences_on(measure, replace(its_rows, weights=weights), each.contender.model)
        for each, its_rows in zip(pair, rows, strict=True)
    )
    units = [each[shared] for each in _units(pair, table, options)]
    low, high = paired_interval(before, after, units)
    winner, noise = None, _ROUNDING * max(abs(before.figure), abs(after.figure))
    commonest = np.unique(rows[0].targets, return_counts=True)[1].max() / len(shared)
    if (low > noise or high < -noise) and are_enough_rows(measure, len(shared), commonest):
        winner = pair[(low > 0) != (measure in LOSSES)].contender.id
    value = after.figure - before.figure
    return Difference(metric=measure, value=value, interval=[low, high], better=winner)


def _measures(pair: list[_Scored], rows: ScoredRows) -> list[Measure]:
    """Those that mean the same for both models, with the most fitting first."""
    first, second = (each.contender.model for each in pair)
    varies = bool(np.ptp(rows.targets))
    if first.schema.classes is None:
        objectives = {each.report.hyperparameters.objective for each in (first, second)}
        has_d2 = len(objectives) == 1 and all(each.score.d2 is not None for each in pair)
        fits: dict[Measure, bool] = {"d2": has_d2 and varies, "r2": varies, "mae": True}
        return [measure for measure, is_fit in fits.items() if is_fit]
    measures: list[Measure] = ["cost"] if _have_same_costs(first, second) else []
    measures.append("accuracy")
    if varies:
        measures.insert(len(measures) - (len(first.schema.classes) == 2), "roc_auc")
    return [*measures, "log_loss"]


def _have_same_costs(first: Model, second: Model) -> bool:
    def costs_of(model: Model) -> dict[tuple[str, str], float]:
        if model.rule is None or model.rule.costs is None:
            return {}
        keys = list(map(category_key, model.schema.classes or []))
        return {(keys[i], keys[j]): cost for (i, j), cost in np.ndenumerate(model.rule.costs)}

    return bool(costs := costs_of(first)) and costs == costs_of(second)


def _units(pair: list[_Scored], table: Table, options: ReadOptions) -> list[Ints]:
    """For each subject or time that a model's score goes by: which of the rows belong together."""
    units = []
    for scored in pair:
        predictor = scored.contender.predictor
        schema, check = predictor.model.schema, predictor.model.report.score.chosen_check
        columns = {"group": schema.group, "time": schema.time}
        if check is not None and check.column is not None:
            columns[check.split] = check.column
        for split, column in ((split, each) for split, each in columns.items() if each):
            with suppress(BadInput):  # The model does without this column, and so may the table.
                name = table.find(column, "a subject or a time")
                if split == "group":
                    units.append(group_codes(table.column(name), Missing.of([], table.typed)))
                else:
                    times = predictor.encoder.learn_other(table, name, options)[1]
                    units.append(periods_of(np.nan_to_num(times, nan=np.inf)))
    return [each for each in units if len(np.unique(each)) >= FEWEST_PARTS]
