"""Shapley values, against the `shap` package and against their definition."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import logit, softmax

from cartserve import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from cartserve.errors import BadInput, OverLimit
from cartserve.explain import questions
from cartserve.model.tree import LEAF

pytestmark = [
    pytest.mark.quick,
    pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning"),
]

KINDS = {
    "tree": lambda: TreeRegressor(),
    "tree of classes": lambda: TreeClassifier(max_depth=7),
    "forest": lambda: ForestRegressor(n_estimators=4),
    "forest of classes": lambda: ForestClassifier(n_estimators=4, max_depth=5),
    "boosting": lambda: BoostingRegressor(n_estimators=6, min_samples_leaf=3),
    "boosting of classes": lambda: BoostingClassifier(n_estimators=4, min_samples_leaf=3),
}


def fitted_on(kind, X, signal, weights=None):
    y = np.digitize(signal, np.quantile(signal, [0.3, 0.7])) if "classes" in kind else signal
    return KINDS[kind]().fit(X, y, weights)


def shapley_values(fitted, X, names):
    """Of the class 1, or of the number, before any link."""
    found = fitted.explain(
        X,
        for_class=1 if hasattr(fitted, "classes_") else None,
        method="shapley",
        raw_scores=fitted.model_.algorithm == "boosting",
    )
    values = [[each["contributions"].get(name, 0.0) for name in names] for each in found]
    return np.array([each["base_value"] for each in found]), np.array(values)


def node_values(model, tree):
    values = tree.values.at(np.arange(len(tree)), int(model.schema.classes is not None))
    return values / len(model.trees) if model.ensemble.average else values


def covers_of(model, tree):
    """Only a boosted classifier's nodes have another `weight` than their rows'."""
    return tree.samples.astype(np.float64) if model.ensemble.link == "softmax" else tree.weight


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_they_equal_the_shap_packages(kind, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 12)).astype(np.float32).astype(np.float64)
    signal = X[:, 0] * X[:, 1] + X[:, 2:6].sum(axis=1) + rng.normal(size=800)
    weights = np.exp(X[:, 2]) / 100 if is_weighted else None
    fitted, trees = fitted_on(kind, X, signal, weights), []
    if kind == "boosting of classes" and is_weighted:
        fitted = fitted.set_params(subsample=1.0).fit(X, fitted.predict(X), weights)
    for tree in fitted.model_.trees:
        covers = covers_of(fitted.model_, tree)
        if kind == "boosting of classes" and is_weighted:
            covers = np.zeros(len(tree))
            for leaf, weight in zip(tree.leaves_of(X), weights, strict=True):
                covers[tree.path_to(leaf)] += weight
        left = np.where(tree.right == LEAF, -1, np.arange(len(tree)) + 1)
        trees.append(
            {
                "children_left": left,
                "children_right": np.array(tree.right),
                "children_default": left,
                "features": np.array(tree.feature),
                "thresholds": np.nan_to_num(tree.threshold),
                "values": node_values(fitted.model_, tree)[:, None],
                "node_sample_weight": covers,
            }
        )
    expected = shap.TreeExplainer({"trees": trees}).shap_values(X[:150], check_additivity=False)
    found = shapley_values(fitted, X[:150], [f"x{i}" for i in range(12)])[1]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def mixed_table(rows=900):
    rng = np.random.default_rng(1)
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
    X = pd.DataFrame(
        {
            "size": rng.normal(size=rows),
            "shop": rng.choice([f"s{i:02}" for i in range(70)], rows),
            "when": when,
            "kind": rng.choice(list("abc"), rows),
        }
    )
    signal = X["size"] * (X["kind"] == "a") + 3 * (when.weekday > 4) + 2 * (when.year > 2023)
    signal += 3 * (X["shop"].str[-1] < "4") + rng.normal(size=rows) / 3
    return X.mask(rng.random(X.shape) < 0.08), signal.to_numpy()


def expectation(model, tree, cells, known, node=0):
    """What a tree predicts on average, if only the `known` columns are the row's."""
    if tree.right[node] == LEAF:
        return node_values(model, tree)[node]
    feature, children = int(tree.feature[node]), [node + 1, int(tree.right[node])]
    if model.schema.split_features[feature].name not in known:
        means = [expectation(model, tree, cells, known, child) for child in children]
        return np.average(means, weights=covers_of(model, tree)[children])
    if np.isnan(value := cells[feature]):
        is_left = tree.missing_left[node]
    elif codes := tree.left_categories(node):
        is_left = value in codes
    else:
        is_left = value <= tree.threshold[node]
    return expectation(model, tree, cells, known, children[not is_left])


@pytest.mark.parametrize("kind", KINDS)
def test_they_equal_the_sum_over_subsets_with_categories_gaps_and_date_parts(kind):
    X, signal = mixed_table()
    fitted, names = fitted_on(kind, X, signal), list(X)
    model = fitted.model_
    assert any(model.schema.split_features[index].part for index in model.used_split_features)
    rows = pd.concat([X.head(2), X[X.isna().any(axis=1)].head(3)])
    bases, found = shapley_values(fitted, rows, names)
    start = model.ensemble.base_scores[int(model.schema.classes is not None)]
    for place, row in enumerate(model.split_matrix(fitted._predict(rows).matrix)):
        cells = dict(zip(model.used_split_features, row, strict=True))
        worth = {
            frozenset(known): sum(expectation(model, tree, cells, known) for tree in model.trees)
            for size in range(len(names) + 1)
            for known in combinations(names, size)
        }
        expected = [
            sum(
                (worth[known | {name}] - worth[known]) / comb(len(names) - 1, len(known))
                for known in worth
                if name not in known
            )
            / len(names)
            for name in names
        ]
        np.testing.assert_allclose(found[place], expected, rtol=0, atol=1e-9)
        assert bases[place] == pytest.approx(start + worth[frozenset()], abs=1e-9)


def totals(explanations):
    return np.array(
        [each["base_value"] + sum(each["contributions"].values()) for each in explanations]
    )


@pytest.mark.parametrize("method", ["path", "shapley"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "classes" in kind])
def test_they_add_up_to_the_class_that_is_named(kind, method):
    X, signal = mixed_table()
    fitted, rows = fitted_on(kind, X, signal), X.head(70)
    assert [each["class"] for each in fitted.explain(rows)] == fitted.predict(rows).tolist()
    for label, shares in zip(fitted.classes_, fitted.predict_proba(rows).T, strict=True):
        found = fitted.explain(rows, for_class=label, method=method)
        assert {(each["class"], each["method"]) for each in found} == {(label, method)}
        is_odds = found[0]["scale"] == "log_odds"
        np.testing.assert_allclose(totals(found), logit(shares) if is_odds else shares, atol=1e-9)
        assert fitted.explain(rows.tail(1), for_class=label, method=method) == found[-1:]


def test_the_raw_scores_of_all_classes_give_the_probabilities():
    X, signal = mixed_table()
    fitted = fitted_on("boosting of classes", X, signal)
    scores = [totals(fitted.explain(X, label, raw_scores=True)) for label in fitted.classes_]
    np.testing.assert_allclose(softmax(scores, axis=0).T, fitted.predict_proba(X), atol=1e-12)


def test_a_deep_tree_of_many_columns_still_adds_up():
    X = np.tril(np.ones((150, 150)))
    fitted = TreeRegressor().fit(X, 1.5 ** (np.arange(150) / 2) * (np.arange(150) % 2))
    assert fitted.model_.size.depth > 25
    found = fitted.explain(X, method="shapley")
    np.testing.assert_allclose(totals(found), fitted.predict(X), atol=1e-12 * 1.5**75)


def test_a_forest_has_a_limit_of_work_and_boosting_none(monkeypatch):
    X, signal = mixed_table()
    monkeypatch.setattr(questions, "MOST_SHAPLEY_STEPS", 10_000)
    with pytest.raises(OverLimit, match="method=path"):
        fitted_on("forest", X, signal).explain(X, method="shapley")
    assert fitted_on("boosting", X, signal).explain(X)[0]["method"] == "shapley"


@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        ("tree", {"for_class": 1}),
        ("tree", {"method": "lime"}),
        ("forest", {"raw_scores": True}),
        ("tree of classes", {"for_class": 7}),
    ],
)
def test_a_question_that_does_not_fit_the_model_is_refused(kind, asked):
    X, signal = mixed_table(100)
    with pytest.raises(BadInput) as refusal:
        fitted_on(kind, X, signal).explain(X, **asked)
    assert refusal.value.field in asked
