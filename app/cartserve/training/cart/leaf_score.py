"""A tree's score on its own training rows, from what its leaves know of them."""

import numpy as np

from cartserve.basics.arrays import Floats, run_of_each_item
from cartserve.basics.labels import Label
from cartserve.metrics.evaluation import baseline_prediction, score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.reports.score import Score


def score_from_leaves(
    tree: Tree,
    weighted: ValueTable,
    variances: Floats,
    classes: list[Label] | None,
    rule: DecisionRule | None,
) -> tuple[Score, float]:
    """`weighted` has each node's weight in each class, or its mean, to go with its `variances`.

    It also gives the baseline's answer. The leaves cannot tell the mean absolute error.
    """
    if classes is None:
        # Two rows, one deviation to each side of a leaf's mean, have its mean and its variance.
        leaves = tree.leaves.repeat(2)
        sides = np.tile([-1.0, 1.0], tree.leaf_count)
        targets = weighted.numbers[leaves] + sides * np.sqrt(variances[leaves])
        weights = tree.weight[leaves] / 2
    else:
        by_class = weighted.take(tree.leaves)
        is_held = by_class.numbers > 0
        leaves = tree.leaves[run_of_each_item(by_class.starts)][is_held]
        targets, weights = by_class.columns[is_held].astype(np.float64), by_class.numbers[is_held]

    baseline = baseline_prediction(targets, weights, regression=classes is None)
    repeats = tree.samples[leaves] * weights / np.bincount(leaves, weights)[leaves]
    baselines = np.full(len(targets), baseline)
    rows = ScoredRows(Predictions(tree.values, leaves), targets, weights, baselines, repeats)
    score = score_rows(rows, "training", classes, rule)
    return score.model_copy(update={"mae": None, "training_score": score.score}), baseline
