import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from cartserve import ForestClassifier, ForestRegressor, TreeClassifier
from tests.support.tables import mixed_records

KINDS = [(ForestClassifier, False), (ForestRegressor, True)]


def mixed(regression, rows=400):
    frame = pd.DataFrame(mixed_records(0, rows, regression))
    return frame.drop(columns="y"), frame["y"]


def answers(forest, X):
    return getattr(forest, "predict_proba", forest.predict)(X)


@pytest.mark.parametrize(("kind", "regression"), KINDS)
def test_only_the_rows_and_the_seed_matter(kind, regression):
    X, y = mixed(regression)
    order = np.random.default_rng(0).permutation(len(X))
    expected = answers(kind(n_estimators=8, threads=1).fit(X, y), X)
    shuffled = kind(n_estimators=8, threads=2).fit(X.iloc[order], y.iloc[order])
    assert np.array_equal(answers(shuffled, X), expected)
    assert np.array_equal(answers(pickle.loads(pickle.dumps(shuffled)), X), expected)
    assert not np.allclose(answers(kind(n_estimators=8, random_state=1).fit(X, y), X), expected)


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize(
    ("ours", "theirs", "table"),
    [
        (ForestClassifier, RandomForestClassifier, load_digits(return_X_y=True)),
        (ForestRegressor, RandomForestRegressor, make_friedman1(1800, noise=1, random_state=0)),
    ],
)
def test_it_scores_like_scikit_learns_forest_and_knows_it(ours, theirs, table):
    (X, y), settings = table, {"n_estimators": 60, "max_features": 0.3, "min_samples_leaf": 1}
    forest = ours(**settings).fit(X[::2], y[::2])
    oracle = theirs(**settings, random_state=0, oob_score=True).fit(X[::2], y[::2])
    assert forest.score(X[1::2], y[1::2]) == pytest.approx(oracle.score(X[1::2], y[1::2]), abs=0.02)
    stored = forest.model_.report.score
    assert (stored.method, stored.score) == (
        "out_of_bag",
        pytest.approx(oracle.oob_score_, abs=0.02),
    )


def test_the_compiled_walk_equals_the_mean_of_the_plain_trees():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 3)), rng.integers(9, size=3000)])
    y = (X[:, 0] > 0) + (X[:, 3] % 3 == 0) + (rng.random(3000) < 0.2).astype(int)
    X[rng.random(X.shape) < 0.1] = np.nan
    forest = ForestClassifier(n_estimators=40, categorical=[3]).fit(X, y)
    matrix = forest._predict(X).matrix
    each = [tree.predict(matrix).probabilities() for tree in forest.model_.trees]
    assert np.allclose(forest.predict_proba(X), np.mean(each, axis=0), rtol=0, atol=1e-12)
    assert np.array_equal(forest.predict_proba(X[:1]), forest.predict_proba(X)[:1])


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
def test_copies_of_noise_do_not_score_out_of_bag():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)).repeat(4, axis=0), rng.integers(2, size=300).repeat(4)
    stored = ForestClassifier(n_estimators=30).fit(X, y).model_.report.score
    assert stored.method == "cross_validation"
    assert stored.score < 0.6


def test_leaves_are_larger_where_the_target_is_noisy():
    def leaf(noise, seed):
        table = make_friedman1(1000, noise=noise, random_state=seed)
        return ForestRegressor(n_estimators=5).fit(*table).hyperparameters_.min_samples_leaf

    clean, noisy = ([leaf(noise, seed) for seed in range(8)] for noise in (0, 15))
    assert set(clean) == {1}
    assert np.mean(noisy) > 3


def test_a_class_without_weight_gets_no_share():
    X, y = np.arange(40.0)[:, None], np.arange(40) >= 38
    forest = ForestClassifier(n_estimators=50, class_weight={False: 0}).fit(X, y)
    assert not forest.predict_proba(X)[:, 0].any()


def test_a_single_tree_draws_its_columns_by_its_seed():
    X, y = make_classification(300, 12, random_state=0)

    def root(**settings):
        return TreeClassifier(max_depth=1, **settings).fit(X, y).feature_importances_.argmax()

    assert len({root(max_features=1, random_state=seed) for seed in range(20)}) > 5
    assert {root(max_features=1.0, random_state=seed) for seed in range(5)} == {root()}


def test_the_learning_curve_ends_at_the_out_of_bag_error():
    X, y = make_friedman1(500, noise=1, random_state=0)
    outcome = ForestRegressor(n_estimators=20).fit(X, y).model_.report
    curve = outcome.learning_curve
    assert [point.rounds for point in curve] == [1, 2, 4, 8, 16, 20]
    assert curve[0].loss > curve[-1].loss == pytest.approx(outcome.score.rmse**2)
    assert curve[-1].training_loss == pytest.approx((1 - outcome.score.training_score) * y.var())


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("tells", [True, False])
def test_the_guard_against_many_levels_goes_only_where_it_hides_a_signal(tells):
    rng = np.random.default_rng(0)
    levels, X = rng.integers(60, size=300), pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("x")
    y = levels % 7 if tells else np.digitize(X["x0"] + rng.normal(size=300), [-1, 0, 1])
    X["x1"] += levels % 7 / 2
    forest = ForestClassifier(n_estimators=30, independent_rows=True)
    forest.fit(X.assign(model=[f"m{level}" for level in levels]), y)
    assert forest.hyperparameters_.category_penalty == (0 if tells else 1)
