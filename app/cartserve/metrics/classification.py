"""Accuracy, the confusion matrix and what follows from it, ROC AUC and log loss."""

import numpy as np

from cartserve.metrics.intervals import share_interval
from cartserve.model.arrays import Floats, Ints, offsets, run_of_each_item
from cartserve.model.report import ClassScore, Score, ScoreMethod
from cartserve.model.schema import Label
from cartserve.model.values import NodeValues

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def score_classes(
    method: ScoreMethod,
    classes: list[Label],
    truth: Ints,
    values: NodeValues,
    nodes: Ints,
    guesses: Floats,
    weights: Floats,
) -> Score:
    count = len(classes)
    confusion = np.bincount(truth * count + values.best[nodes], weights, count * count)
    confusion = confusion.reshape(count, count)
    hits, support, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    recall = _ratio(hits, support)
    by_class = np.column_stack(
        [_ratio(hits, answered), recall, _ratio(2 * hits, support + answered), support]
    )
    accuracy = min(1.0, float(hits.sum() / support.sum()))
    given_to_truth = values.at(nodes, truth)
    surprise = -np.log(np.maximum(given_to_truth, _SMALLEST_PROBABILITY))
    whole = (confusion == confusion.round()).all() and confusion.max() < 2**53
    return Score(
        method=method,
        rows=len(truth),
        metric="accuracy",
        score=accuracy,
        interval=share_interval(accuracy, weights),
        baseline=float(np.average(truth == guesses, weights=weights)),
        accuracy=accuracy,
        balanced_accuracy=float(recall[support > 0].mean()),
        roc_auc=_roc_auc(truth, given_to_truth, values, nodes, weights / weights.sum()),
        log_loss=float(np.average(surprise, weights=weights)) + 0.0,
        classes=classes,
        confusion_matrix=(confusion.astype(np.int64) if whole else confusion).tolist(),
        per_class=[
            ClassScore(label=label, precision=row[0], recall=row[1], f1=row[2], support=row[3])
            for label, row in zip(classes, by_class.tolist(), strict=True)
        ],
    )


def _ratio(top: np.ndarray, bottom: np.ndarray) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return ratio


def _roc_auc(
    truth: Ints, given_to_truth: Floats, values: NodeValues, nodes: Ints, shares: Floats
) -> float | None:
    """The mean over the classes present, each against the rest. Works on nodes, not on rows."""
    rows_by_class, row_starts = _grouped(truth, values.width)
    items_by_class, item_starts = _grouped(values.columns, len(row_starts))
    item_shares = np.bincount(nodes, shares, len(values))[run_of_each_item(values.starts)]
    areas = []
    for label in np.flatnonzero(np.diff(row_starts)):
        rows = rows_by_class[row_starts[label] : row_starts[label + 1]]
        items = items_by_class[item_starts[label] : item_starts[label + 1]]
        positive = float(shares[rows].sum())
        if len(rows) == len(truth) or not 0 < positive < 1:
            continue
        levels, level_of = np.unique(np.append(values.numbers[items], 0.0), return_inverse=True)
        held = item_shares[items]
        at_level = np.bincount(level_of, np.append(held, 1 - held.sum()))
        ranks = (at_level.cumsum() - at_level / 2)[levels.searchsorted(given_to_truth[rows])]
        areas.append(((ranks * shares[rows]).sum() / positive - positive / 2) / (1 - positive))
    return float(np.clip(np.mean(areas), 0, 1)) if areas else None


def _grouped(labels: Ints, count: int) -> tuple[Ints, Ints]:
    order = labels.astype(np.int16).argsort(kind="stable")
    return order, offsets(np.bincount(labels, minlength=count))
