"""Warnings about a trained model."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE, Dataset
from cartserve.errors import listed, quoted
from cartserve.model.ensemble import Ensemble
from cartserve.model.schema import Schema
from cartserve.reports.score import Score
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.use_wording import MEASURES, easier_use

_NEAR_PERFECT, _NEARLY_ALONE = 0.96, 0.9
_USEFUL_AUC = 0.6


def score_warnings(score: Score) -> list[ReportedWarning]:
    if score.method == "training":
        message = "No rows were held out, so the score is on the training rows, which flatters it."
        return [ReportedWarning(code=WarningCode.OPTIMISTIC_SCORE, message=message)]
    if (shortfall := _against_baseline(score)) is None:
        return []
    message = " ".join(filter(None, [shortfall, easier_use(score)]))
    return [ReportedWarning(code=WarningCode.NO_BETTER_THAN_BASELINE, message=message)]


def _against_baseline(score: Score) -> str | None:
    """Say how the model fails to beat one answer for all rows, if it does."""
    if score.cost is not None and score.baseline_cost is not None:
        if score.cost < score.baseline_cost:
            return None
        return (
            f"The model costs {score.cost:.4g} a row, which is no better than the baseline: "
            f"always giving one answer costs {score.baseline_cost:.4g}."
        )
    own = _by_own_loss(score)
    if own.interval[0] > own.baseline or _ranks_well(score):
        return None
    if score.roc_auc is not None and score.roc_auc_interval is not None:
        # With a rare class, the accuracy of any model is about the baseline's.
        own = _Figure("ROC AUC", score.roc_auc, score.roc_auc_interval, 0.5)
    (low, high), is_above = own.interval, own.interval[0] > own.baseline
    return (
        f"The model is {'little' if is_above else 'not clearly'} better than the baseline: "
        f"{own.metric} is {own.score:.3f} ({low:.3f} to {high:.3f}), and always giving one answer "
        f"scores {own.baseline:.3f}."
    )


class Suspect(NamedTuple):
    """A column that is a leak if the score is nearly perfect, or if it `is_proven`."""

    column: str
    is_proven: bool


def suspected_leak(
    ensemble: Ensemble, dataset: Dataset, fold_maker: FoldMaker, is_held_out: bool
) -> Suspect | None:
    """The column that brings nearly all of the gain, if there is one.

    A full tree can learn even noise by heart from one column. So unless the score `is_held_out`,
    rows must also have the target of their neighbour in that column. A model of logarithms does
    not aim at R², and can miss a perfect one even with a leak, so there the neighbours decide.
    """
    schema, examples = dataset.schema, dataset.training
    importances = ensemble.importances(schema.column_of_feature, len(schema.features))
    column = int(importances.argmax())
    if importances[column] <= _NEARLY_ALONE or examples.n_real_rows < FEWEST_ROWS_TO_TUNE:
        return None
    share = 0.0
    if not is_held_out or ensemble.link == "log":
        rows = fold_maker.all_rows  # They are shuffled, so that ties meet by chance.
        rows = rows[examples.features[rows, column].argsort(kind="stable")]
        share = _share_told_by_neighbours(examples.targets[rows], schema)
    if not is_held_out and share <= _NEARLY_ALONE:
        return None
    return Suspect(schema.features[column].name, ensemble.link == "log" and share > _NEAR_PERFECT)


def _share_told_by_neighbours(targets: Floats, schema: Schema) -> float:
    """One less how much two neighbours differ, against how much any two rows do."""
    if schema.classes is None:
        scaled = targets / (abs(targets).max() or 1.0)
        near, far = np.square(np.diff(scaled)).mean(), 2 * scaled.var()
    else:
        shares = np.bincount(targets.astype(np.int64)) / len(targets)
        near, far = (np.diff(targets) != 0).mean(), 1 - shares @ shares
    return float(1 - near / far) if far else 0.0


def leak_warnings(suspect: Suspect | None, score: Score) -> list[ReportedWarning]:
    if suspect is None or not (suspect.is_proven or _is_near_perfect(score)):
        return []
    message = (
        f"{quoted(suspect.column)} alone all but gives the target away. If it is not known at the "
        "time of the decision, list it in `ignore`."
    )
    return [ReportedWarning(code=WarningCode.TARGET_LEAK, column=suspect.column, message=message)]


def class_warnings(schema: Schema, n_predicted: list[int]) -> list[ReportedWarning]:
    """`n_predicted` says how many rows are given each class."""
    classes = schema.classes or []
    if not (
        never := [label for label, count in zip(classes, n_predicted, strict=True) if not count]
    ):
        return []
    remedy = "`costs` or a `threshold`" if len(classes) == 2 else "`costs`"
    message = (
        f"No training row is answered with {listed(never)}. If missing such a row is worse "
        f"than a false alarm, say how much with {remedy}. The probabilities then stay true."
    )
    code, column = WarningCode.CLASS_NEVER_PREDICTED, schema.target.name
    return [ReportedWarning(code=code, column=column, message=message)]


class _Figure(NamedTuple):
    metric: str
    score: float
    interval: list[float]
    baseline: float


def _by_own_loss(score: Score) -> _Figure:
    """R² can be near 0 for a good model of rare counts, or of a target with one wild value."""
    if score.d2 is None or score.d2_interval is None or score.d2_baseline is None:
        return _Figure(MEASURES[score.metric], score.score, score.interval, score.baseline)
    return _Figure(MEASURES["d2"], score.d2, score.d2_interval, score.d2_baseline)


def _is_near_perfect(score: Score) -> bool:
    """On random folds, if those were tried: a tree cannot follow even a leak beyond its range."""
    reached = score.checks[0].score if score.checks else score.score
    baseline = max(score.baseline, 0.0)
    return reached - baseline > _NEAR_PERFECT * (1 - baseline)


def _ranks_well(score: Score) -> bool:
    """With a rare class, a model can be of great use and still hardly raise the accuracy."""
    return score.roc_auc_interval is not None and score.roc_auc_interval[0] > _USEFUL_AUC
