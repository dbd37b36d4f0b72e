"""Boosting that chooses its own rounds, and the score and intervals that come with that."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from cartserve import BoostingClassifier, BoostingRegressor
from cartserve.training.evaluation import folds

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def stored_score(model):
    return model.model_.report.score


def test_noise_gets_few_rounds_and_no_flattering_score():
    scores = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        model = BoostingRegressor().fit(rng.normal(size=(120, 6)), rng.normal(size=120))
        scores.append((stored_score(model).score, model.hyperparameters_.n_estimators))
    assert np.mean(scores, axis=0)[0] < 0
    assert np.median(scores, axis=0)[1] < 20


def test_the_curve_is_lowest_near_the_chosen_rounds():
    model = BoostingRegressor().fit(*make_friedman1(600, noise=3, random_state=0))
    curve = model.model_.report.learning_curve
    (chosen,) = (point for point in curve if point.chosen)
    assert curve[-1].rounds > chosen.rounds == model.hyperparameters_.n_estimators > 20
    assert chosen.rounds == len(model.model_.trees)
    assert chosen.loss == pytest.approx(min(point.loss for point in curve), rel=0.002)
    assert curve[-1].training_loss < chosen.training_loss < chosen.loss


def test_trees_are_large_only_where_columns_work_together():
    rng = np.random.default_rng(0)
    X, noise = rng.random((1000, 6)), rng.normal(size=1000) / 10

    def leaves(y):
        return BoostingRegressor().fit(X, y + noise).hyperparameters_.max_leaf_nodes

    assert leaves(X.sum(axis=1)) < leaves(np.sign(X[:, :3] - 0.5).prod(axis=1))


def test_the_choice_is_the_same_in_any_row_order_and_on_any_threads():
    X, y = make_friedman1(300, noise=3, random_state=0)
    one, other = BoostingRegressor(threads=1).fit(X, y), BoostingRegressor().fit(X[::-1], y[::-1])
    assert np.array_equal(one.predict(X), other.predict(X))
    assert stored_score(one) == stored_score(other)


def test_copies_of_noise_are_not_learned_by_heart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)).repeat(4, axis=0), rng.integers(2, size=300).repeat(4)
    model = BoostingClassifier().fit(X, y)
    assert (stored_score(model).split, stored_score(model).score < 0.6) == ("group", True)
    assert model.predict_proba(rng.normal(size=(300, 5))).std() < 0.12


def test_a_drifting_target_is_scored_on_later_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=500), "x": rng.normal(size=500)})
    model = BoostingRegressor(time="day").fit(X, np.arange(500) / 50 + X["x"] / 10)
    assert (stored_score(model).split, stored_score(model).score < 0) == ("time", True)
    within, later = model.predict_interval(X[:2].assign(day=["2024-06-01", "2025-08-01"]))
    assert np.ptp(later) > 3 * np.ptp(within)


def test_a_large_table_is_scored_on_rows_that_chose_nothing(monkeypatch):
    monkeypatch.setattr(folds, "LARGE_TABLE", 1000)
    X, y = make_friedman1(4000, noise=3, random_state=0)
    model = BoostingRegressor().fit(X[::2], y[::2])
    assert (stored_score(model).method, stored_score(model).rows) == ("holdout", 400)
    assert stored_score(model).score == pytest.approx(model.score(X[1::2], y[1::2]), abs=0.06)


def test_intervals_cover_small_and_large_answers_alike():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 3))
    y = np.exp(3 * X[:, 0] + rng.normal(size=6000) / 4)
    low, high = BoostingRegressor().fit(X[::2], y[::2]).predict_interval(X[1::2]).T
    is_covered = (low <= y[1::2]) & (y[1::2] <= high)
    for half in (X[1::2, 0] < 0.5, X[1::2, 0] >= 0.5):
        assert 0.86 < is_covered[half].mean() < 0.94
