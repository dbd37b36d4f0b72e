"""Accuracy, the confusion matrix and what follows from it, ROC AUC and log loss."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets, run_of_each_item
from cartserve.basics.labels import EXACT_UP_TO, Label
from cartserve.metrics.decisions import decision_fields
from cartserve.metrics.intervals import auc_interval, share_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.reports.score import ClassScore, Score, ScoreMethod

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def score_classes(
    rows: ScoredRows, method: ScoreMethod, classes: list[Label], rule: DecisionRule | None
) -> Score:
    """Without a `rule`, the likeliest class is the prediction, and no other rule is scored."""
    truth, weights, n_classes = rows.targets.astype(np.int64), rows.weights, len(classes)
    predicted_classes = rows.predictions.decided_by(rule).class_indexes()
    pairs = truth * n_classes + predicted_classes
    confusion = (
        np.bincount(pairs, weights, n_classes**2).astype(np.float64).reshape(n_classes, n_classes)
    )
    hits, support, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = _ratio(hits, predicted), _ratio(hits, support)
    f1 = _ratio(2 * hits, support + predicted)
    accuracy = min(1.0, float(hits.sum() / support.sum()))
    given_to_truth = rows.predictions.probability_of(truth)
    is_whole = (confusion == confusion.round()).all() and confusion.max() < EXACT_UP_TO
    roc_auc = _mean_roc_auc(rows, truth, given_to_truth)
    positive = None if rule is None or rule.positive is None else classes[rule.positive]
    return Score(
        method=method,
        rows=rows.count,
        metric="accuracy",
        score=accuracy,
        interval=share_interval(accuracy, truth == predicted_classes, rows),
        baseline=float(np.average(truth == rows.baselines, weights=weights)),
        accuracy=accuracy,
        balanced_accuracy=float(recall[support > 0].mean()),
        roc_auc=roc_auc,
        roc_auc_interval=None if roc_auc is None else auc_interval(roc_auc, rows),
        log_loss=float(np.average(log_losses(given_to_truth), weights=weights)) + 0.0,
        classes=classes,
        confusion_matrix=(confusion.astype(np.int64) if is_whole else confusion).tolist(),
        per_class=[
            ClassScore(
                label=label, precision=precision[i], recall=recall[i], f1=f1[i], support=support[i]
            )
            for i, label in enumerate(classes)
        ],
        positive_class=positive,
        **({} if rule is None else decision_fields(rows, rule, confusion)),
    )


def log_losses(given_to_truth: Floats) -> Floats:
    """From the probability that each row's true class was given."""
    losses: Floats = -np.log(np.maximum(given_to_truth, _SMALLEST_PROBABILITY))
    return losses


def _ratio(top: np.ndarray, bottom: np.ndarray) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return ratio


def _mean_roc_auc(rows: ScoredRows, truth: Ints, given_to_truth: Floats) -> float | None:
    """Each fold's rows are ranked among themselves.

    A fold with many rows of a class leaves fewer to learn from, and so gives that class lower
    probabilities. Ranked across the folds, a model that knows nothing would come out below 0.5.
    """
    starts = [] if rows.fold_starts is None else rows.fold_starts.tolist()
    areas, sizes = [], []
    for fold in map(slice, starts, starts[1:]):
        weights = rows.weights[fold]
        if not (size := weights.sum()):
            continue
        area = _roc_auc(rows.predictions[fold], truth[fold], given_to_truth[fold], weights / size)
        if area is not None:
            areas.append(area)
            sizes.append(size)
    if len(areas) > 1:
        return float(np.average(areas, weights=sizes))
    return _roc_auc(rows.predictions, truth, given_to_truth, rows.weights / rows.weights.sum())


def _roc_auc(
    predictions: Predictions, truth: Ints, given_to_truth: Floats, shares: Floats
) -> float | None:
    """The mean over the classes present, each against the rest, from the mean rank of its rows.

    Only the different probabilities are sorted, so many classes do not multiply the rows' cost.
    """
    options = predictions.options
    rows_by_class, row_starts = _grouped(truth, options.n_outputs)
    items_by_class, item_starts = _grouped(options.columns, len(row_starts))
    option_shares = np.bincount(predictions.chosen, shares, len(options))
    item_shares = option_shares[run_of_each_item(options.starts)]
    areas = []
    for label in np.flatnonzero(np.diff(row_starts)):
        positives = rows_by_class[row_starts[label] : row_starts[label + 1]]
        positive_share = float(shares[positives].sum())
        if len(positives) == len(truth) or not 0 < positive_share < 1:
            continue
        # A prediction without an item for this class gives it a probability of 0.
        items = items_by_class[item_starts[label] : item_starts[label + 1]]
        probabilities = np.append(options.numbers[items], 0.0)
        probability_shares = np.append(item_shares[items], 1 - item_shares[items].sum())
        levels, level_of = np.unique(probabilities, return_inverse=True)
        level_shares = np.bincount(level_of, probability_shares)
        midranks = level_shares.cumsum() - level_shares / 2
        ranks = midranks[levels.searchsorted(given_to_truth[positives])]
        mean_rank = (ranks * shares[positives]).sum() / positive_share
        areas.append((mean_rank - positive_share / 2) / (1 - positive_share))
    return float(np.clip(np.mean(areas), 0, 1)) if areas else None


def _grouped(labels: Ints, n_classes: int) -> tuple[Ints, Ints]:
    """The positions in order of label, and where each label's run of them starts."""
    order = labels.astype(np.int16).argsort(kind="stable")
    return order, offsets(np.bincount(labels, minlength=n_classes))
