"""Monotonic limits hold exactly in the finished tree. Every pair of leaves is checked."""

import io
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import isotonic_regression
from sklearn.tree import DecisionTreeClassifier

from cartserve import TreeClassifier, TreeRegressor
from cartserve.explain.regions import Region, leaf_regions
from cartserve.model.tree_view import TreeView
from cartserve.training.binned import monotonic_growth
from cartserve.training.cart.pruning.monotonic import isotonic
from tests.laws.real_tables import REAL_TABLES, read_real_table

LIMITS = {0: 1, 1: -1}
SETTINGS = [
    {"min_samples_leaf": 3},
    {"max_leaf_nodes": 40, "shrinkage": 20},
    {"ccp_alpha": 0.002},
    {"pruning": "auto"},
    {"leaf_budget": 12, "look_ahead": True},
    {"pruning": "reduced_error"},
]


def table(seed):
    """Its truth goes against both limits in places."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 4)).round(1)
    X[:, 3] = rng.integers(6, size=400)
    y = X[:, 0] * (X[:, 2] + 0.5) + np.sin(3 * X[:, 1]) + X[:, 3] % 2 + rng.normal(size=400)
    return np.where(rng.random(X.shape) < 0.1, np.nan, X), y, rng.uniform(0.2, 3, 400)


def holds_something(region):
    has_values = region.present and region.low < region.high and region.only != frozenset()
    return has_values or region.missing


def breaches(model, limits):
    """The pairs of leaves where raising one limited feature, and nothing else, goes wrong."""
    values, found = model.tree.values.dense(np.arange(len(model.tree)))[:, -1], []
    for (one, ones), (other, others) in permutations(leaf_regions(TreeView.of(model)), 2):
        for feature, direction in limits.items():
            before, after = ones.get(feature, Region()), others.get(feature, Region())
            can_rise = before.present and after.present and before.low < after.high
            if can_rise and direction * (values[other] - values[one]) < 0:
                shared = ones.keys() & others.keys() - {feature}
                if all(holds_something(ones[index] & others[index]) for index in shared):
                    found.append((one, other))
    return found


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_limits_hold_for_every_present_value(criterion, settings):
    for seed in range(2):
        X, y, weights = table(seed)
        kind, y = (
            (TreeClassifier, y > 0.5)
            if criterion in ("gini", "entropy")
            else (TreeRegressor, y - y.min())
        )
        tree = kind(criterion=criterion, categorical=[3], monotonic=LIMITS, **settings)
        assert breaches(tree.fit(X, y, weights if seed else None).model_, LIMITS) == []


def test_the_check_finds_breaches_in_a_free_tree():
    X, y, _ = table(0)
    assert breaches(TreeRegressor(max_leaf_nodes=40, categorical=[3]).fit(X, y).model_, LIMITS)


def test_limits_that_the_truth_keeps_change_no_answer():
    X = np.array([[a, b] for a in range(6) for b in range(6)], dtype=float)
    y = X[:, 0] + 10 * (X[:, 1] % 2) * X[:, 0] + 7 * (X[:, 1] % 3)
    assert TreeRegressor(monotonic=[1, 0]).fit(X, y).predict(X) == pytest.approx(y)


def test_pooling_along_a_chain_is_isotonic_regression():
    rng, items = np.random.default_rng(0), np.arange(200)
    values, weights = rng.normal(size=200) + items / 50, rng.uniform(0.1, 5, 200)
    expected = isotonic_regression(values, sample_weight=weights)
    assert isotonic(values, weights, items[:-1], items[1:]) == pytest.approx(expected)


@pytest.mark.parametrize("histogram_bytes", [0, 100_000, 1 << 25])
def test_each_step_of_growth_keeps_the_limits_with_the_rows_own_means(monkeypatch, histogram_bytes):
    X, y, weights = table(3)
    settings = {"categorical": [3], "monotonic": LIMITS, "min_samples_leaf": 2, "shrinkage": 0}
    plain = TreeRegressor(max_leaf_nodes=45, **settings).fit(X, y, weights).predict(X)
    monkeypatch.setattr(monotonic_growth, "_HISTOGRAM_BYTES", histogram_bytes)
    for n_leaves in (6, 20, 45):
        fitted = TreeRegressor(max_leaf_nodes=n_leaves, **settings).fit(X, y, weights)
        _, leaves = np.unique(fitted.apply(X), return_inverse=True)
        means = np.bincount(leaves, weights * y) / np.bincount(leaves, weights)
        assert (len(means), breaches(fitted.model_, LIMITS)) == (n_leaves, [])
        assert fitted.predict(X) == pytest.approx(means[leaves])
    assert fitted.predict(X) == pytest.approx(plain)


@pytest.mark.parametrize("limit", [{"max_depth": 4}, {"min_samples_leaf": 15}], ids=str)
def test_a_tree_that_is_grown_again_keeps_its_limits_of_size(limit):
    X, y, _ = table(0)
    fitted = TreeRegressor(categorical=[3], monotonic=LIMITS, **limit).fit(X, y)
    assert fitted.get_depth() <= limit.get("max_depth", np.inf)
    assert fitted.model_.tree.samples.min() >= limit.get("min_samples_leaf", 1)


def test_a_category_of_more_levels_than_bins():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(6_000, 2)), rng.integers(400, size=6_000)])
    y = X[:, 0] - X[:, 1] + 3 * (X[:, 2] % 2) + rng.normal(size=6_000)
    fitted = TreeRegressor(leaf_budget=24, categorical=[2], monotonic=LIMITS, independent_rows=True)
    assert breaches(fitted.fit(X, y).model_, LIMITS) == []
    assert fitted.score_["score"] > 0.5


@pytest.mark.parametrize("size", [{"leaf_budget": 12}, {"pruning": "auto"}], ids=str)
def test_on_credit_no_decision_goes_against_its_rows_and_it_costs_less_than_the_peers(size):
    (X, y), limits = read_real_table("credit_data"), REAL_TABLES["credit_data"].monotonic
    is_bad, numbers, costs = y == "bad", pd.get_dummies(X).astype(float), []
    for fold in range(4):
        own, fresh = np.arange(len(y)) % 4 != fold, np.arange(len(y)) % 4 == fold
        ours = TreeClassifier(costs={"bad": {"good": 5}}, positive_class="bad", monotonic=limits)
        ours.set_params(**size).fit(X[own], y[own])
        for leaf in pd.read_csv(io.StringIO(ours.export("csv"))).itertuples():
            # Shrinkage can carry a small leaf of the default tree across the cut-off.
            if "leaf_budget" in size or leaf.rows >= 100:
                assert leaf.high > 1 / 6 if leaf.prediction == "bad" else leaf.low < 1 / 6
        peer = DecisionTreeClassifier(
            max_leaf_nodes=ours.get_n_leaves(),
            monotonic_cst=[limits.get(name, 0) for name in numbers],
            random_state=0,
        ).fit(numbers[own], is_bad[own])
        refusals = ours.predict(X[fresh]) == "bad", peer.predict_proba(numbers[fresh])[:, 1] > 1 / 6
        costs.append(
            [np.where(each, ~is_bad[fresh], 5 * is_bad[fresh]).mean() for each in refusals]
        )
    assert np.diff(np.mean(costs, axis=0)) >= 0
