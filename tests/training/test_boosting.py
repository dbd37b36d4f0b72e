"""Boosting with a given number of rounds: its arithmetic, and what must not matter to it."""

import pickle
from threading import current_thread, main_thread

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from cartserve import BoostingClassifier, BoostingRegressor
from cartserve.errors import BadInput
from cartserve.training.boosting import booster, workspace
from tests.support.tables import mixed_records

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

UNSAMPLED = {"subsample": 1.0, "max_features": 1.0}
ONE_FULL_STEP = UNSAMPLED | {"n_estimators": 1, "learning_rate": 1.0, "l2_regularization": 0.0}
LOSSES = ["two classes", "three classes", "squared_error", "poisson", "absolute_error"]


def table_for(loss, rows=1500, seed=0, levels=40):
    """With gaps, and few enough values for each to have a bin."""
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, 5)) / levels
    y = np.sin(6 * X[:, 0]) + 2 * X[:, 1] * X[:, 2] + rng.normal(size=rows) / 2
    X[rng.random(X.shape) < 0.05] = np.nan
    if "classes" in loss:
        return X, np.digitize(y, [0.5] if loss == "two classes" else [0, 1])
    return X, rng.poisson(np.exp(y / 2 + 1)).astype(float) if loss == "poisson" else y


def ours(loss, **settings):
    if "classes" in loss:
        return BoostingClassifier(**settings)
    return BoostingRegressor(criterion=loss, **settings)


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", LOSSES[:4])
def test_it_grows_the_same_trees_as_scikit_learn(loss, weighted):
    X, y = table_for(loss)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y)) if weighted else None
    shared = {"learning_rate": 0.2, "max_leaf_nodes": 9, "min_samples_leaf": 25}
    shared["l2_regularization"] = 1.5
    if "classes" in loss:
        oracle = HistGradientBoostingClassifier(max_iter=6, **shared)
    else:
        oracle = HistGradientBoostingRegressor(loss=loss, max_iter=6, **shared)
    model = ours(loss, n_estimators=6, **shared, **UNSAMPLED).fit(X, y, weights)
    assert np.allclose(answers(model, X), answers(oracle.fit(X, y, weights), X), rtol=0, atol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_absolute_error_steps_to_each_leafs_median(weighted):
    X, y = table_for("absolute_error", rows=400)
    counts = np.random.default_rng(1).choice([1, 2, 4], len(y)) if weighted else np.ones(400, int)
    given = ours("absolute_error", **ONE_FULL_STEP).fit(X, y, counts).predict(X)
    assert len(set(given)) > 10
    for answer in set(given):
        in_leaf = given == answer
        assert answer == pytest.approx(np.median(y[in_leaf].repeat(counts[in_leaf])))


@pytest.mark.parametrize("loss", LOSSES)
def test_threads_and_row_order_change_no_bit(loss):
    X, y = table_for(loss, rows=10_000, levels=3_000)
    X[:, 4] = (X[:, 1] * 300).round()
    weights, order = 1 + y % 1, np.random.default_rng(1).permutation(len(y))
    settings = {"n_estimators": 4, "categorical": [4], "rows_per_threshold": 20}
    expected = answers(ours(loss, threads=1, **settings).fit(X, y, weights), X)
    shuffled = ours(loss, threads=3, **settings).fit(X[order], y[order], weights[order])
    assert np.array_equal(answers(shuffled, X), expected)
    assert np.array_equal(answers(pickle.loads(pickle.dumps(shuffled)), X), expected)
    reseeded = ours(loss, random_state=1, **settings).fit(X, y, weights)
    assert not np.allclose(answers(reseeded, X), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_histograms_that_do_not_fit_are_made_again_to_the_same_end(monkeypatch, threads):
    X, y = table_for("squared_error", rows=7_000, levels=3_000)
    model = BoostingRegressor(n_estimators=3, max_leaf_nodes=60, threads=threads)
    expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(workspace, "_LEAST_HISTOGRAM_BYTES", 0)
    assert np.array_equal(model.fit(X, y).predict(X), expected)


def test_an_interrupted_thread_leaves_no_other_waiting(monkeypatch):
    add_rounds = booster.add_rounds

    def interrupted(*arguments):
        if current_thread() is main_thread():
            raise KeyboardInterrupt
        add_rounds(*arguments)

    monkeypatch.setattr(booster, "add_rounds", interrupted)
    with pytest.raises(KeyboardInterrupt):
        BoostingRegressor(n_estimators=2, threads=2).fit(*table_for("squared_error", rows=10_000))


@pytest.mark.parametrize("regression", [False, True])
def test_the_trees_send_rows_where_training_sent_them(regression):
    """The learning curve is of the bins' scores, and the answers are of the stored thresholds."""
    frame = pd.DataFrame(mixed_records(0, 600, regression))
    X, y = frame.drop(columns="y"), frame["y"]
    model = ours("squared_error" if regression else "classes", n_estimators=30).fit(X, y)
    score = model.evaluate(X, y)
    loss = score["rmse"] ** 2 if regression else score["log_loss"]
    assert model.model_.report.learning_curve[-1].training_loss == pytest.approx(loss, rel=1e-9)


def test_the_compiled_walk_equals_the_sum_of_the_plain_trees():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=3000), rng.integers(200, size=3000)])
    y = X[:, 0] + X[:, 1] % 3
    X[rng.random(X.shape) < 0.1] = np.nan
    model = BoostingRegressor(n_estimators=20, categorical=[1]).fit(X, y)
    X[:9, 1] = 999
    matrix = model._predict(X).matrix
    steps = [tree.predict(matrix).numbers() for tree in model.model_.trees]
    assert np.allclose(model.predict(X), model.model_.ensemble.base_scores + np.sum(steps, axis=0))
    assert np.array_equal(model.predict(X[:1]), model.predict(X)[:1])


def test_levels_past_one_columns_bins_are_told_apart():
    rng = np.random.default_rng(0)
    codes = rng.integers(900, size=(20_000, 1))
    effects = rng.normal(size=900)
    model = BoostingRegressor(n_estimators=60, categorical=[0]).fit(codes, effects[codes[:, 0]])
    assert model.score(np.arange(900)[:, None], effects) > 0.95


def test_a_rare_value_beside_a_common_one_gets_a_bin():
    x = np.concatenate([np.full(6, -1.0), np.zeros(9_000), np.linspace(1, 2, 1_000)])
    model = BoostingRegressor(**ONE_FULL_STEP).fit(x[:, None], (x < 0) + (x > 1.5) * 1.0)
    assert model.predict([[-1], [0], [1.48], [1.52]]) == pytest.approx([1, 0, 0, 1], abs=1e-6)


@pytest.mark.parametrize("categorical", [(), [0]])
def test_being_missing_can_be_the_signal(categorical):
    x = np.where(np.arange(90) % 3, np.arange(90) % 5, np.nan)[:, None]
    model = BoostingRegressor(categorical=categorical, **ONE_FULL_STEP).fit(
        x, np.isnan(x[:, 0]) * 1
    )
    assert model.predict([[np.nan], [2], [77]]) == pytest.approx([1, 0, 0], abs=1e-9)


@pytest.mark.parametrize("smoothing", [0, 30])
@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "three classes"])
def test_limits_hold_for_every_row(loss, smoothing):
    X, y = table_for(loss)
    model = ours(loss, n_estimators=25, monotonic={0: -1, 1: 1}, path_smoothing=smoothing).fit(X, y)
    for column, direction in ((0, -1), (1, 1)):
        grid = X[:150].repeat(40, axis=0)
        grid[:, column] = np.tile(np.arange(40) / 40, 150)
        steps = direction * np.diff(answers(model, grid).reshape(150, 40, -1)[..., -1])
        assert steps.min() >= -1e-15
        assert steps.max() > 0.01


@pytest.mark.parametrize(
    ("offset", "scale", "weight"), [(1e9, 1, 1), (0, 1e-90, 1e40), (0, 1e90, 1e-40)]
)
def test_the_units_of_targets_and_weights_do_not_matter(offset, scale, weight):
    X, y = make_friedman1(2000, noise=1, random_state=0)

    def score(targets, weights):
        model = BoostingRegressor(n_estimators=60).fit(X[::2], targets[::2], weights)
        return model.score(X[1::2], targets[1::2])

    assert score(offset + scale * y, np.full(1000, weight)) == pytest.approx(
        score(y, None), abs=0.02
    )


def test_a_very_rare_class_does_not_throw_the_scores_off():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), np.arange(20_000) < 6
    model = BoostingClassifier(n_estimators=30, l2_regularization=0.0).fit(X, y)
    assert model.evaluate(rng.normal(size=X.shape), y)["log_loss"] < 0.01


@pytest.mark.parametrize("settings", [{"criterion": "gini"}, {"max_leaf_nodes": 5000}])
def test_what_it_cannot_do_is_refused_by_name(settings):
    with pytest.raises(BadInput, match=next(iter(settings))):
        BoostingClassifier(**settings).fit(*table_for("two classes", rows=50))
