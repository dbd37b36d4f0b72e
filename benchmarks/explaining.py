"""Shapley values beside LightGBM's, and what held-out importance adds to training."""

import warnings
from unittest import mock

import numpy as np

import cartserve
from benchmarks.common import heading, row, timed
from benchmarks.shapes import best_time, rivals, table
from cartserve.training import measuring
from cartserve.training.warm_up import warm_up, warm_up_the_rest

DEFAULTS = {
    "tree": lambda: cartserve.TreeClassifier(pruning="auto"),
    "forest": cartserve.ForestClassifier,
    "boosting": cartserve.BoostingClassifier,
}


def shapley_values(shape):
    X, y = table(shape, 10_000)
    ours, (peer, _) = rivals("boosting")
    model, peer = ours.fit(X, y).model_, peer.fit(X, y)
    matrix, outputs = ours._predict(X).matrix, np.ones(len(X), dtype=np.int64)
    theirs = best_time(lambda: peer.predict(X, pred_contrib=True))
    times = [
        best_time(lambda: model.contributions(matrix, outputs, "shapley")),
        best_time(lambda: ours.explain(X)),
    ]
    row(shape, *(f"{theirs / own:.0f}× ({own:.2f} s)" for own in times))


def share_of_importance(learner, shape, n_rows):
    """Of the time that the rest of a default fit takes."""
    spent, measure = [], measuring.held_out_importances

    def timed_measure(*arguments):
        seconds, result = timed(lambda: measure(*arguments))
        spent.append(seconds)
        return result

    with mock.patch.object(measuring, "held_out_importances", timed_measure):
        whole = timed(lambda: DEFAULTS[learner]().fit(*table(shape, n_rows)))[0]
    return f"{sum(spent) / (whole - sum(spent)):.0%}"


def run(folder):
    warnings.simplefilter("ignore")
    warm_up()
    warm_up_the_rest()
    heading("10,000 rows, 100 trees of 31 leaves", "As an array", "From `explain`")
    for shape in ("dense", "mixed", "five classes"):
        shapley_values(shape)
    heading("Held-out importance adds", *DEFAULTS)
    for shape, n_rows in (("mixed", 300), ("mixed", 3_000), ("mixed", 30_000), ("wide", 1_000)):
        row(
            f"{shape}, {n_rows:,} rows",
            *(share_of_importance(each, shape, n_rows) for each in DEFAULTS),
        )
