"""Warnings about a trained model."""

from typing import NamedTuple

from cartserve.errors import listed, quoted
from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.model.model import Model
from cartserve.reports.score import Score
from cartserve.reports.warnings import ReportedWarning, WarningCode

_NEAR_PERFECT, _NEARLY_ALONE = 0.96, 0.9
_USEFUL_AUC = 0.6


def diagnose(model: Model, keys: list[str]) -> list[ReportedWarning]:
    """`keys` are the table's subjects and times, which are no leak however much they tell."""
    schema, score, warnings = model.schema, model.report.score, []
    if score.method == "training":
        message = "No rows were held out, so the score is on the training rows, which flatters it."
        warnings.append(ReportedWarning(code=WarningCode.OPTIMISTIC_SCORE, message=message))
    elif score.cost is not None and score.baseline_cost is not None:
        if score.cost >= score.baseline_cost:
            message = (
                f"The model costs {score.cost:.4g} a row, which is no better than the baseline: "
                f"always giving one answer costs {score.baseline_cost:.4g}."
            )
            warnings.append(
                ReportedWarning(code=WarningCode.NO_BETTER_THAN_BASELINE, message=message)
            )
    elif (own := _by_own_loss(score)).interval[0] <= own.baseline and not _ranks_well(score):
        low, high = own.interval
        message = (
            f"The model is not clearly better than the baseline: {own.metric} is "
            f"{own.score:.3f} ({low:.3f} to {high:.3f}), and always giving one answer "
            f"scores {own.baseline:.3f}."
        )
        warnings.append(ReportedWarning(code=WarningCode.NO_BETTER_THAN_BASELINE, message=message))

    importances = model.importances()
    name = schema.features[importances.argmax()].name
    if (
        _is_near_perfect(score)
        and importances.max() > _NEARLY_ALONE
        and model.n_training_rows >= FEWEST_ROWS_TO_TUNE
        and name not in keys
    ):
        message = (
            f"{quoted(name)} alone all but gives the target away. If it is not known at the "
            "time of the decision, list it in `ignore`."
        )
        warnings.append(ReportedWarning(code=WarningCode.TARGET_LEAK, column=name, message=message))

    if schema.classes is not None and model.report.profile is not None:
        predicted = model.report.profile.answers.counts
        if never := [label for index, label in enumerate(schema.classes) if not predicted[index]]:
            remedy = "`costs` or a `threshold`" if len(schema.classes) == 2 else "`costs`"
            message = (
                f"No training row is answered with {listed(never)}. If missing such a row is worse "
                f"than a false alarm, say how much with {remedy}. The probabilities then stay true."
            )
            warnings.append(
                ReportedWarning(
                    code=WarningCode.CLASS_NEVER_PREDICTED,
                    column=schema.target.name,
                    message=message,
                )
            )
    return warnings


class _Figure(NamedTuple):
    metric: str
    score: float
    interval: list[float]
    baseline: float


def _by_own_loss(score: Score) -> _Figure:
    """R² can be near 0 for a good model of rare counts, or of a target with one wild value."""
    if score.d2 is None or score.d2_interval is None or score.d2_baseline is None:
        return _Figure(score.metric, score.score, score.interval, score.baseline)
    return _Figure("d2", score.d2, score.d2_interval, score.d2_baseline)


def _is_near_perfect(score: Score) -> bool:
    """On random folds, if those were tried: a tree cannot follow even a leak beyond its range."""
    reached = score.checks[0].score if score.checks else score.score
    baseline = max(score.baseline, 0.0)
    return reached - baseline > _NEAR_PERFECT * (1 - baseline)


def _ranks_well(score: Score) -> bool:
    """With a rare class, a model can be of great use and still hardly raise the accuracy."""
    return score.roc_auc_interval is not None and score.roc_auc_interval[0] > _USEFUL_AUC
