"""`leaf_model: linear`: a formula in each leaf."""

import json
import re
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeRegressor
from tests.support.server import refusal

pytestmark = [
    pytest.mark.quick,
    pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning"),
]
LINEAR = {"leaf_model": "linear"}


def houses(seed, rows=2000, noise=3000.0, gaps=0.0):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(30, 250, rows).round(1), rng.integers(100, size=rows).astype(float)
    town, luck = rng.choice(["hill", "port", "vale"], rows), rng.normal(size=rows).round(2)
    price = np.where(town == "port", 41_200 + 880 * area, 90_000 + 300 * area - 450 * age)
    price += rng.normal(size=rows) * noise * np.where(town == "port", 3, 1)
    age[rng.random(rows) < gaps] = np.nan
    return pd.DataFrame({"area": area, "age": age, "town": town, "luck": luck}), pd.Series(
        price, name="price"
    )


@pytest.fixture(scope="module")
def tree():
    return TreeRegressor(leaf_budget=6, **LINEAR).fit(*houses(0, gaps=0.1))


def test_exact_formulas_are_found_in_their_own_units():
    rules = TreeRegressor(**LINEAR).fit(*houses(0, noise=0)).export("rules").splitlines()
    assert [rule.partition(" (")[0] for rule in rules] == [
        "if town is port then price = 41,200 + 880 × area",
        "if town is not port then price = 90,000 + 300 × area - 450 × age",
    ]


def test_a_kink_is_cut_at_its_very_place():
    x = np.random.default_rng(0).uniform(0, 10, (1000, 1))
    y = np.where(x[:, 0] <= 3.21, 2 * x[:, 0], 40 - x[:, 0])
    tree = TreeRegressor(**LINEAR).fit(x, y)
    assert tree.get_n_leaves() == 2
    np.testing.assert_allclose(tree.predict(x), y, atol=1e-6)


def test_each_formula_is_the_weighted_least_squares_of_its_rows():
    X, y = houses(1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    tree = TreeRegressor(**LINEAR).fit(X, y, weights)
    leaves = tree.apply(X)
    for leaf in np.unique(leaves):
        own, root = X[leaves == leaf], np.sqrt(weights[leaves == leaf])
        names = [term["feature"] for term in tree.explain(own[:1])[0]["formula"]["terms"]]
        design = np.column_stack([np.ones(len(own)), own[names]])
        exact = design @ np.linalg.lstsq(design * root[:, None], y[own.index] * root)[0]
        assert np.median(abs(tree.predict(own) - exact)) < 0.02 * np.std(y[own.index] - exact)


def test_a_rule_computes_just_what_the_model_predicts(tree):
    X = houses(2, rows=300, gaps=0.2)[0]
    X["area"] *= 1.4  # Some lie beyond the training range.
    rules = dict(zip(tree.model_.tree.leaves, tree.export("rules").splitlines(), strict=True))
    for row, leaf, expected in zip(
        X.to_dict("records"), tree.apply(X), tree.predict(X), strict=True
    ):
        rule = re.sub(r"(?<=\d),(?=\d)", "", rules[leaf])
        formula, notes = re.search(r"price = (.*) \(\d+ rows(.*)\)", rule).groups()
        ranges = {
            name: (float(low), float(high))
            for name, low, high in re.findall(r"(\w+) (\S+) to ([-\d.]+)", notes)
        }
        fills = dict(re.findall(r"(\w+) ([-\d.]+)", notes.partition("if missing")[2]))
        values = {
            name: np.clip(float(fills[name]) if np.isnan(row[name]) else row[name], *ranges[name])
            for name in ranges.keys() - {"price"}
        }
        found = eval(formula.replace("×", "*"), values)
        assert np.clip(found, *ranges.get("price", (-np.inf, np.inf))) == pytest.approx(expected)


def test_no_prediction_leaves_the_range_of_the_training_targets(tree):
    X, y = houses(0, gaps=0.1)
    predictions = tree.predict(X.assign(area=X["area"] * 1e6, age=-1e300))
    assert y.min() <= predictions.min() <= predictions.max() <= y.max()


def test_the_score_and_the_intervals_hold_on_fresh_rows(tree):
    X, y = houses(3, gaps=0.1)
    assert tree.score_["score"] == pytest.approx(tree.score(X, y), abs=0.005)
    low, high = tree.predict_interval(X, 0.9).T
    for rows in (X["town"] == "port", X["town"] != "port"):
        assert ((low <= y) & (y <= high))[rows].mean() == pytest.approx(0.9, abs=0.04)


def test_a_column_that_is_only_a_term_counts_as_important():
    tree = TreeRegressor(**LINEAR).fit(*houses(0))
    for importances in (tree.feature_importances_, tree.held_out_importances_):
        assert importances[0] > importances[1] > 0.01 > abs(importances[3])


def expected_given(model, row, known, node=0):
    tree, formulas = model.tree, model.ensemble.leaves
    if tree.right[node] < 0:
        total = formulas.intercepts[node]
        for term in formulas.terms_of(node):
            feature, at = formulas.features[node, term], (node, term)
            value = row[feature] if feature in known else formulas.centres[at]
            value = formulas.fills[at] if np.isnan(value) else value
            total += formulas.slopes[at] * np.clip(value, formulas.lows[at], formulas.highs[at])
        return np.clip(total, formulas.least[node], formulas.most[node])
    children = [node + 1, tree.right[node]]
    weights = tree.samples[children]
    if tree.feature[node] in known:
        is_left = tree.goes_left(np.array([node]), row[[tree.feature[node]]])[0]
        weights = [is_left, not is_left]
    return np.average(
        [expected_given(model, row, known, child) for child in children], weights=weights
    )


def test_shapley_values_are_the_sum_over_all_subsets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    y = np.where(X[:, 0] > 0, X[:, 0] + 2 * X[:, 1], abs(X[:, 2]) * 3 - X[:, 3])
    tree, rows = TreeRegressor(**LINEAR).fit(X, y), rng.normal(scale=2, size=(8, 4))
    rows[0, 1] = np.nan
    for row, explanation in zip(rows, tree.explain(rows, method="shapley"), strict=True):
        for column in range(4):
            expected = sum(
                factorial(size)
                * factorial(3 - size)
                / 24
                * (
                    expected_given(tree.model_, row, {*known, column})
                    - expected_given(tree.model_, row, known)
                )
                for size in range(4)
                for known in combinations({0, 1, 2, 3} - {column}, size)
            )
            assert explanation["contributions"].get(f"x{column}", 0) == pytest.approx(
                expected, abs=1e-9
            )


def test_dependence_follows_the_slopes(tree):
    X, found = houses(0, gaps=0.1)[0], tree.dependence("area")
    expected = [tree.predict(X.assign(area=value)).mean() for value in found["values"]]
    np.testing.assert_allclose(found["predictions"], expected, rtol=0.01)


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e40, 0), (1, 1e9)])
def test_extreme_units_keep_the_fit(scale, offset):
    X, y = houses(0)
    X["area"], y = X["area"] * scale + offset, y * scale + offset
    assert TreeRegressor(**LINEAR).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("rows", [1, 3, 15])
def test_a_tiny_table_gets_one_leaf(rows):
    x = np.arange(rows)[:, None]
    assert TreeRegressor(**LINEAR).fit(x, 1.5 * x[:, 0]).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"y": ["a", "b"]}, "for regression"),
        ({"algorithm": "boosting"}, "algorithm `tree`"),
        ({"monotonic": {"x0": 1}}, "monotonic"),
        ({"criterion": "poisson"}, "poisson"),
        ({"shrinkage": 5.0}, "shrinkage"),
        ({"max_leaf_nodes": 5}, "max_leaf_nodes"),
    ],
)
def test_what_cannot_hold_is_refused(client, fields, cause):
    request = {
        "X": [[1], [2]],
        "y": fields.pop("y", [0.5, 1.5]),
        "algorithm": fields.pop("algorithm", None),
    }
    assert cause in refusal(
        client.send_table("/models", **request, hyperparameters=LINEAR | fields)
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"feature": 2}, "no number"), ({"low": 1e9}, "empty range"), ({"slope": 1e300}, "slope")],
)
def test_a_broken_formula_is_not_imported(client, tree, change, cause):
    document = json.loads(tree.export("json"))
    document["nodes"][-1]["formula"]["terms"][0].update(change)
    assert cause in refusal(client.post("/models/import", json=document))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_splits_and_terms_share_the_explained_variance_in_any_unit(unit):
    X = pd.DataFrame({"kind": ["a", "b"] * 200, "x": np.repeat(np.arange(200.0), 2)})
    step, slope = 200.0 * (X.kind == "a"), X.x
    tree = TreeRegressor(**LINEAR, independent_rows=True).fit(X, unit * (step + slope))
    variances = np.array([step.var(), slope.var()])
    assert tree.feature_importances_ == pytest.approx(variances / variances.sum())
    assert tree.warnings_ == []


def meter_readings(seed, highest, n_rows=1_500):
    rng = np.random.default_rng(seed)
    before, used = rng.uniform(0, highest, n_rows).round(), rng.gamma(4, 60, n_rows).round()
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("noise")
    X = X.assign(before=before, after=before + used, rooms=rng.integers(1, 6, n_rows))
    return X.assign(tariff=rng.choice(["day", "night"], n_rows)), used, rng.normal(size=n_rows)


@pytest.mark.parametrize("highest", [3e3, 1e5, 1e6])
@pytest.mark.parametrize(
    "bill",
    [
        lambda X, used: 0.3 * used + 12,
        lambda X, used: 0.3 * used + 40 * X["rooms"],
        lambda X, used: used * np.where(X["tariff"] == "day", 0.4, 0.15),
    ],
    ids=["alone", "beside a stronger column", "by tariff"],
)
def test_a_formula_finds_the_difference_of_two_columns(bill, highest):
    (X, used, noise), (fresh, fresh_used, _) = (meter_readings(seed, highest) for seed in (0, 1))
    fitted = TreeRegressor(leaf_model="linear").fit(X, bill(X, used) + noise)
    errors = fitted.predict(fresh) - bill(fresh, fresh_used)
    assert np.quantile(abs(errors), 0.98) < 1.5
    assert (fitted.get_n_leaves() <= 3, fitted.warnings_) == (True, [])


def test_a_column_and_its_rounded_copy_bring_no_slopes_that_cancel():
    for seed in range(20):
        celsius, noise = np.random.default_rng(seed).normal(15, 8, size=(2, 300))
        X = np.column_stack([celsius, (celsius * 1.8 + 32).round(1)])
        fitted = TreeRegressor(leaf_model="linear", leaf_budget=1).fit(X, celsius + noise)
        assert fitted.export("rules").count("×") == 1
