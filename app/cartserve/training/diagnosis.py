"""Warnings about a trained tree."""

from cartserve.errors import listed, quoted
from cartserve.model.job import FEWEST_ROWS_TO_TUNE
from cartserve.model.report import Notice, Score
from cartserve.model.schema import Schema
from cartserve.model.tree import Tree

_NEAR_PERFECT, _NEARLY_ALONE = 0.96, 0.9
_USEFUL_AUC = 0.6


def diagnose(schema: Schema, tree: Tree, score: Score) -> list[Notice]:
    notices = []
    if score.method == "training":
        message = "No rows were held out, so the score is on the training rows, which flatters it."
        notices.append(Notice(code="optimistic_score", message=message))
    elif score.interval[0] <= score.baseline and not _ranks_well(score):
        low, high = score.interval
        message = (
            f"The tree is not clearly better than the baseline: {score.metric} is "
            f"{score.score:.3f} ({low:.3f} to {high:.3f}), and always giving one answer "
            f"scores {score.baseline:.3f}."
        )
        notices.append(Notice(code="no_better_than_baseline", message=message))

    importances = tree.importances(len(schema.features))
    near_perfect = score.score - score.baseline > _NEAR_PERFECT * (1 - score.baseline)
    if (
        near_perfect
        and importances.max() > _NEARLY_ALONE
        and tree.samples[0] >= FEWEST_ROWS_TO_TUNE
    ):
        name = schema.features[importances.argmax()].name
        message = (
            f"{quoted(name)} alone all but gives the target away. If it is not known at the "
            "time of the decision, list it in `ignore`."
        )
        notices.append(Notice(code="target_leak", column=name, message=message))

    if schema.classes is not None:
        answered = set(tree.values.likeliest[tree.leaves].tolist())
        if never := [label for index, label in enumerate(schema.classes) if index not in answered]:
            message = (
                f"No leaf predicts {listed(never)}. Use the probabilities, or set `class_weight` "
                "to `balanced`."
            )
            notices.append(
                Notice(code="class_never_predicted", column=schema.target.name, message=message)
            )
    return notices


def _ranks_well(score: Score) -> bool:
    """With a rare class, a model can be of great use and still hardly raise the accuracy."""
    return score.roc_auc_interval is not None and score.roc_auc_interval[0] > _USEFUL_AUC
