"""A live score is called worse when it is, and seldom by luck."""

import numpy as np
import pytest

from cartserve.metrics.changes import changes_since
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.intervals import count_behind, wilson_interval
from tests.audit.test_differences import POISSON, RULE, two_models


def score_of(measure, rng, n_rows, shuffled_share=0.0):
    rows = two_models(measure, rng, n_rows, is_weighted=True)[0]
    rng.shuffle(rows.targets[: int(shuffled_share * n_rows)])
    if measure == "cost":
        return score_rows(rows, "test", ["good", "bad"], RULE)
    objective = POISSON.hyperparameters.objective if measure == "d2" else None
    return score_rows(rows, "test", None, objective=objective)


def share_called_worse(measure, n_stored, n_live, shuffled_share=0.0):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(200):
        scores = score_of(measure, rng, n_stored), score_of(measure, rng, n_live, shuffled_share)
        changes = changes_since(*scores, RULE if measure == "cost" else None)
        assert changes[0].metric == measure or (scores[1].d2, changes[0].metric) == (None, "r2")
        alarms.append(any(each.worse for each in changes))
    return np.mean(alarms)


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["cost", "r2", "d2"])
def test_luck_seldom_raises_an_alarm_and_a_real_fall_does(measure):
    for sizes in ((200, 3000), (3000, 200), (1000, 25), (1000, 3)):
        assert share_called_worse(measure, *sizes) <= 0.04
    assert share_called_worse(measure, 2000, 2000, shuffled_share=0.5) >= 0.95


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_an_interval_gives_its_count_back(share):
    assert count_behind(share, wilson_interval(share, 123.4)) == pytest.approx(123.4)
