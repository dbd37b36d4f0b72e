"""Score predictions for some of the training rows, with intervals that allow for dependence."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.datasets.dataset import Examples
from cartserve.metrics.evaluation import baseline_prediction, pooled, score_rows
from cartserve.metrics.scored_rows import ScoredRows, periods_of
from cartserve.model.schema import Schema
from cartserve.params.base import Objective
from cartserve.reports.score import Score, ScoreMethod
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import PredictedRows


def baseline_of(examples: Examples, rows: Ints, schema: Schema) -> float:
    """The prediction to beat, as these rows would give it."""
    weights = None if examples.weights is None else examples.weights[rows]
    return baseline_prediction(examples.targets[rows], weights, schema.classes is None)


def scored_rows(part: PredictedRows, baseline: float) -> ScoredRows:
    examples, rows = part.examples, part.rows
    scored = ScoredRows.of(part.predictions, examples.targets[rows], part.weights, baseline)
    return scored if examples.repeats is None else replace(scored, repeats=examples.repeats[rows])


def score_parts(
    parts: list[PredictedRows],
    method: ScoreMethod,
    fold_maker: FoldMaker,
    schema: Schema,
    objective: Objective | None = None,
) -> Score:
    """Pool parts of the fold maker's rows. Each has the baseline of its own training rows."""
    by_part = []
    for part in parts:
        training_rows = fold_maker.all_rows if part.training_rows is None else part.training_rows
        by_part.append(scored_rows(part, baseline_of(part.examples, training_rows, schema)))
    scored, rows = pooled(by_part), np.concatenate([part.rows for part in parts])
    if fold_maker.groups is not None:
        scored = replace(scored, groups=fold_maker.groups[rows])
    if fold_maker.times is not None and method != "training":
        times = fold_maker.times[rows]
        scored = replace(scored, periods=periods_of(times), windows=fold_maker.window_of(times))
    return score_rows(scored, method, schema.classes, fold_maker.data.rule, objective)


def units_of(parts: list[PredictedRows], fold_maker: FoldMaker) -> Ints | None:
    """Equal codes for those of the parts' rows whose errors go together."""
    rows = np.concatenate([part.rows for part in parts])
    if fold_maker.times is not None:
        return periods_of(fold_maker.times[rows])
    return None if fold_maker.groups is None else fold_maker.groups[rows]
