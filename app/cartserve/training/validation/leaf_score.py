"""A tree's score on its own training rows, from what its leaves know of them."""

import numpy as np

from cartserve.metrics.evaluation import baseline_answer, score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, run_of_each_item
from cartserve.model.report import Score
from cartserve.model.schema import Label
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable

_DECIMALS_OF_A_COUNT = 6


def score_from_leaves(
    tree: Tree, unshrunk: ValueTable, classes: list[Label] | None, class_weights: Floats | None
) -> tuple[Score, float]:
    """Also gives the baseline's answer. The leaves cannot tell the mean absolute error."""
    if classes is None:
        # Two rows, one deviation to each side of a leaf's mean, have its mean and its variance.
        leaves = tree.leaves.repeat(2)
        sides = np.tile([-1.0, 1.0], tree.leaf_count)
        targets = unshrunk.numbers[leaves] + sides * np.sqrt(tree.impurity[leaves])
        weights = tree.weight[leaves] / 2
    else:
        shares = unshrunk.take(tree.leaves)
        leaves = tree.leaves[run_of_each_item(shares.starts)]
        weights = shares.numbers * tree.weight[leaves]
        if class_weights is not None:
            weights /= np.where(class_weights > 0, class_weights, 1)[shares.columns]
        # A count that has been a share comes back a hair off.
        counts = weights.round()
        if (counts > 0).all() and (weights.round(_DECIMALS_OF_A_COUNT) == counts).all():
            weights = counts
        held = weights > 0
        leaves, targets, weights = leaves[held], shares.columns[held].astype(float), weights[held]

    baseline = baseline_answer(targets, weights, regression=classes is None)
    repeats = tree.samples[leaves] * weights / np.bincount(leaves, weights)[leaves]
    baselines = np.full(len(targets), baseline)
    rows = ScoredRows(Answers(tree.values, leaves), targets, weights, baselines, repeats)
    score = score_rows(rows, "training", classes)
    return score.model_copy(update={"mae": None, "training_score": score.score}), baseline
