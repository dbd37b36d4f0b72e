"""`absolute_error` and `poisson`, against scikit-learn and a search of every cut."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.tree import DecisionTreeRegressor

from cartserve import TreeRegressor
from cartserve.errors import BadInput

pytestmark = pytest.mark.quick

CRITERIA = ["absolute_error", "poisson"]


def table(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
    weights = [None, rng.uniform(0.5, 2, n_rows), rng.integers(1, 4, n_rows)][seed % 3]
    return rng, X, np.exp(X[:, 0] + 0.3 * rng.normal(size=n_rows)), weights


def loss(criterion, y, weights):
    """Of the best single answer."""
    if criterion == "absolute_error":
        return min(weights @ abs(y - answer) for answer in y)
    mean = np.average(y, weights=weights)
    return weights @ (y * np.log(np.where(y > 0, y / mean, 1))) if mean else np.inf


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(6))
def test_the_tree_is_scikit_learns(criterion, seed):
    _, X, y, weights = table(seed)
    settings = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 10, "ccp_alpha": 0.005}
    ours = TreeRegressor(**settings).fit(X, y, weights)
    theirs = DecisionTreeRegressor(**settings).fit(X, y, weights)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.model_.tree.impurity == pytest.approx(theirs.tree_.impurity)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(12))
def test_a_stump_takes_the_best_cut_among_ties_and_gaps(criterion, seed):
    rng, X, y, weights = table(seed, 40)
    X, y = np.where(rng.random(X.shape) < 0.2, np.nan, X.round()), y.round()
    each = np.ones(len(y)) if weights is None else weights
    sides = [
        (column <= cut) | (np.isnan(column) & missing_left)
        for column in X.T
        for cut in np.unique(column[~np.isnan(column)])
        for missing_left in (False, True)
    ]

    def loss_of(left):
        return sum(loss(criterion, y[side], each[side]) for side in (left, ~left))

    stump = TreeRegressor(criterion=criterion, max_depth=1).fit(X, y, weights)
    best = min(loss_of(left) for left in sides if not left.all())
    assert loss_of(stump.apply(X) == 1) == pytest.approx(best)


@pytest.mark.filterwarnings("error")  # Equal counts in one category are no copies.
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("pruning", ["none", "auto", "reduced_error"])
def test_neither_row_order_nor_threads_change_the_tree(criterion, pruning):
    rng, X, y, weights = table(1, 400)
    X[:, 1], X[::7, 0], y = rng.integers(12, size=400), np.nan, (y + X[:, 2] ** 2).round()
    order, settings = rng.permutation(400), {"criterion": criterion, "pruning": pruning}
    one = TreeRegressor(**settings, categorical=[1], threads=1).fit(X, y, weights)
    two = TreeRegressor(**settings, categorical=[1], threads=2).fit(
        X[order], y[order], weights[order]
    )
    assert one.export("text") == two.export("text")


@pytest.mark.parametrize("criterion", CRITERIA)
def test_categories_are_parted_by_their_targets(criterion):
    levels = np.arange(600) % 12
    y = np.where(levels % 3 == 0, 20.0, 2.0) + np.random.default_rng(0).integers(3, size=600)
    stump = TreeRegressor(criterion=criterion, max_depth=1, categorical=[0]).fit(levels[:, None], y)
    assert ((stump.predict(levels[:, None]) > 10) == (levels % 3 == 0)).all()


@pytest.mark.parametrize("pruning", ["none", "reduced_error"])
def test_leaves_answer_with_medians_and_report_their_real_means(pruning):
    _, X, y, _ = table(0)
    tree = TreeRegressor(criterion="absolute_error", max_depth=2, pruning=pruning).fit(X, y)
    leaves = tree.apply(X)
    for leaf, answer, why in zip(leaves, tree.predict(X), tree.explain(X), strict=True):
        own = y[leaves == leaf]
        assert (answer, why["mean"]) == pytest.approx((np.median(own), own.mean()))
    assert tree.model_.report.score.training_score == pytest.approx(r2_score(y, tree.predict(X)))


def test_one_mistyped_target_hardly_moves_a_tree_of_medians():
    (_, X, y, _), (_, fresh, truth, _) = table(0, 1500), table(3, 3000)

    def error(targets):
        tree = TreeRegressor(criterion="absolute_error", pruning="auto").fit(X, targets)
        return mean_absolute_error(truth, tree.predict(fresh))

    assert error(np.append(y[:-1], 1000 * y[-1])) < 1.05 * error(y)


def test_poisson_predicts_no_zero_and_refuses_what_is_no_count():
    X = np.arange(40.0)[:, None]
    assert TreeRegressor(criterion="poisson").fit(X, X[:, 0] // 30).predict(X).min() > 0
    for y, problem in ((X[:, 0] - 1, "negative value -1"), (X[:, 0] * 0, "above 0")):
        with pytest.raises(BadInput, match=problem):
            TreeRegressor(criterion="poisson").fit(X, y)
