"""`leaf_budget`: a good tree of at most so many leaves."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import cartserve
from cartserve import TreeClassifier, TreeRegressor
from tests.support.oracle import assert_same_tree
from tests.support.server import refusal
from tests.support.tables import applicants, as_csv

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def hidden_pair(seed, rows=3000):
    """Two columns decide together, and a third, weaker one lures a greedy tree."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(rows, 3)).astype(float)
    y = (X[:, 0] != X[:, 1]) ^ (rng.random(rows) < 0.05)
    X[:, 2] = y ^ (rng.random(rows) < 0.35)
    return X, y


def least_squared_error(X, y, n_leaves):
    """Of any tree of so many leaves on columns of 0 and 1, by trying them all."""

    @cache
    def best(conditions, leaves):
        own = y[np.all([X[:, column] == side for column, side in conditions] or [y == y], axis=0)]
        errors = [np.square(own - own.mean()).sum() if len(own) else 0.0]
        for column, on_left in product(range(X.shape[1]), range(1, leaves)):
            if (column, 0) not in conditions and (column, 1) not in conditions:
                left, right = (conditions | {(column, side)} for side in (0, 1))
                errors.append(best(left, on_left) + best(right, leaves - on_left))
        return min(errors)

    return best(frozenset(), n_leaves)


def test_looking_ahead_finds_what_a_greedy_tree_misses():
    tree, fresh = TreeClassifier(leaf_budget=4).fit(*hidden_pair(0)), hidden_pair(1)
    assert tree.hyperparameters_.look_ahead
    assert tree.score(*fresh) > 0.93
    assert TreeClassifier(max_leaf_nodes=4).fit(*hidden_pair(0)).score(*fresh) < 0.85
    assert tree.score_["method"] == "cross_validation"
    assert tree.score_["score"] == pytest.approx(tree.score(*fresh), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_as_good_as_trying_every_tree_of_a_few_columns(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(2000, 4))
    y = rng.normal(size=16)[X @ [1, 2, 4, 8]] + rng.normal(scale=0.01, size=2000)
    tree = TreeRegressor(leaf_budget=5, look_ahead=True, shrinkage=0.0).fit(X, y)
    error = np.square(tree.predict(X) - y).sum()
    assert error == pytest.approx(least_squared_error(X, y, 5), rel=0.03)


def test_a_sharp_step_keeps_the_exact_greedy_tree_and_no_more_leaves_than_it_needs():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    tree = TreeClassifier(leaf_budget=8).fit(x, x[:, 0] > 0.3137)
    assert (tree.hyperparameters_.look_ahead, tree.get_n_leaves()) == (False, 2)


def test_noise_gets_an_honest_score():
    rng = np.random.default_rng(0)
    tree = TreeRegressor(leaf_budget=16).fit(rng.normal(size=(600, 10)), rng.normal(size=600))
    assert tree.get_n_leaves() <= 2
    assert tree.score_["score"] < 0.01


def awkward(seed, rows=1200):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)).round(1)
    X[:, 3] = rng.integers(12, size=rows)
    y = np.exp(X[:, 0] * np.sign(X[:, 1]) / 2) + X[:, 3] % 3 + rng.random(rows)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y, rng.choice([0, 0.5, 1, 3], rows)


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_limits_hold_and_the_order_of_rows_changes_nothing(criterion):
    X, y, weights = awkward(0)
    kind, y = (
        (TreeClassifier, y.round() % 4) if criterion in ("gini", "entropy") else (TreeRegressor, y)
    )
    limits = {"leaf_budget": 9, "max_depth": 4, "min_samples_leaf": 40, "look_ahead": True}
    order = np.random.default_rng(0).permutation(len(y))
    one, other = (
        kind(criterion=criterion, categorical=[3], threads=threads, **limits).fit(
            X[rows], y[rows], weights[rows]
        )
        for threads, rows in ((1, slice(None)), (2, order))
    )
    assert_same_tree(one.model_.tree, other.model_.tree)
    assert 3 < one.get_n_leaves() <= 9
    assert one.get_depth() <= 4
    leaves, counts = np.unique(one.apply(X[weights > 0]), return_counts=True)
    assert counts.min() >= 40
    assert counts.tolist() == one.model_.tree.samples[leaves].tolist()


@pytest.mark.parametrize("limit", [{"min_weight_fraction_leaf": 0.2}, {"min_samples_split": 700}])
def test_other_limits_hold_too(limit):
    X, y, _ = awkward(1)
    tree = TreeRegressor(leaf_budget=12, look_ahead=True, **limit).fit(X, y).model_.tree
    assert tree.samples[tree.leaves].min() >= limit.get("min_weight_fraction_leaf", 0) * len(y)
    assert tree.samples[tree.splits].min() >= limit.get("min_samples_split", 0)


def test_costs_move_the_splits_to_where_the_decision_turns():
    rng = np.random.default_rng(0)
    x, fresh = rng.random((2, 6000, 1))
    tree = TreeClassifier(leaf_budget=3, look_ahead=True, costs={True: {False: 19}})
    flagged = tree.fit(x, rng.random(6000) < x[:, 0] ** 2).predict(fresh)
    assert fresh[flagged].min() == pytest.approx(0.05**0.5, abs=0.06)


@pytest.mark.slow
def test_many_columns_and_classes_are_searched():
    X = np.random.default_rng(0).integers(30, size=(1500, 80))
    tree = TreeClassifier(
        leaf_budget=30, look_ahead=True, min_samples_leaf=5, criterion="gini"
    ).fit(X, X[:, 77])
    assert tree.score(X, X[:, 77]) > 0.5


def test_the_service_tells_what_each_size_would_score(client):
    table = {"file": as_csv(applicants(0, 2500)), "target": "y", "costs": {"bad": {"good": 3}}}
    model = client.train(**table, hyperparameters={"leaf_budget": 6})
    by_size = {point["leaves"]: point for point in model["pruning_curve"]}
    assert list(by_size) == [1, 2, 3, 4, 5, 6, 12, 24]
    assert [size for size, point in by_size.items() if point["chosen"]] == [model["tree"]["leaves"]]
    score = client.read(f"/models/{model['id']}/score")
    assert by_size[1]["cost"] == pytest.approx(score["baseline_cost"], abs=0.01)
    assert by_size[6]["cost"] == pytest.approx(score["cost"], abs=0.04)
    assert by_size[6]["score"] == pytest.approx(score["score"], abs=0.04)
    again = client.train(**table, hyperparameters=model["hyperparameters"])
    assert client.nodes(again) == client.nodes(model)


def test_a_saved_tree_can_be_fitted_again(tmp_path):
    tree = TreeClassifier(leaf_budget=4).fit(*hidden_pair(0))
    tree.save(tmp_path / "tree.json")
    again = cartserve.load(tmp_path / "tree.json").fit(*hidden_pair(0))
    assert_same_tree(tree.model_.tree, again.model_.tree)


@pytest.mark.parametrize(("rows", "budget"), [(1, 3), (7, 1), (12, 4), (25, 4096)])
def test_any_budget_holds_on_a_tiny_table(rows, budget):
    x = np.arange(rows)[:, None]
    assert TreeRegressor(leaf_budget=budget).fit(x, x[:, 0] * 1.5).get_n_leaves() <= budget


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hyperparameters": {"leaf_budget": 8, "max_leaf_nodes": 8}}, "max_leaf_nodes"),
        ({"hyperparameters": {"leaf_budget": 8, "pruning": "none"}}, "pruning"),
        ({"hyperparameters": {"leaf_budget": 0}}, "leaf_budget"),
        ({"hyperparameters": {"look_ahead": True}}, "leaf_budget"),
        ({"hyperparameters": {"leaf_budget": 8}, "algorithm": "forest"}, "algorithm `tree`"),
        (
            {"hyperparameters": {"leaf_budget": 8}, "validation": [{"x0": 1, "y": "a"}]},
            "validation",
        ),
    ],
)
def test_what_cannot_go_with_a_budget_is_refused(client, fields, cause):
    assert cause in refusal(client.send_table("/models", X=[[1], [2]], y=["a", "b"], **fields))


def crossed(seed, n_categories):
    """Twelve columns, of which two decide by their XOR, and so neither tells anything alone."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 100, (1500, 12)).round(1)).add_prefix("x")
    names = rng.choice(X.columns, 2, replace=False)
    y = (X[names[0]] >= 50) != (X[names[1]] >= 50)
    for name in names[:n_categories]:
        X[name] = (X[name] // 12.5).astype(int).map("hcfadgbee".__getitem__)
    return X, y


@pytest.mark.parametrize("n_categories", [0, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_four_leaves_find_an_xor_exactly(seed, n_categories):
    X, y = crossed(seed, n_categories)
    assert TreeClassifier(leaf_budget=4).fit(X, y).score(X, y) == 1
    assert TreeRegressor(leaf_budget=4).fit(X, y + 0.5).score(X, y + 0.5) > 0.999
