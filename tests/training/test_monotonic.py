"""Monotonic limits hold exactly in the finished tree. Every pair of leaves is checked."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.isotonic import isotonic_regression

from cartserve import TreeClassifier, TreeRegressor
from cartserve.explain.regions import Region, leaf_regions
from cartserve.model.tree_view import TreeView
from cartserve.training.cart.pruning.monotonic import isotonic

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
