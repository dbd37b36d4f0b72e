"""Each way to grow or walk trees that is chosen for speed gives what the plain way gives."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from cartserve import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from cartserve.errors import CartserveWarning
from cartserve.model import packing, sweeps, walkers
from cartserve.model.kernels.layout import EDGES_PER_LINE
from cartserve.model.raw_rows import RawRows
from cartserve.model.schema import UNSEEN
from cartserve.params.forest import ForestParams
from cartserve.training.boosting.booster import Crew
from cartserve.training.cart.growing.grower import grow_tree
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from tests.support.oracle import assert_same_tree

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

CRITERIA = [
    *product(["gini", "entropy"], [2, 4]),
    *product(["squared_error", "poisson", "absolute_error"], [0]),
]


def table_of_every_kind(rng, rows):
    """Numbers, few values, categories, and flags that are mostly 0 or mostly 1."""
    X = np.column_stack(
        [
            rng.normal(size=(rows, 4)),
            rng.integers(0, 6, (rows, 4)),
            rng.random((rows, 10)) < 0.05,
            rng.random((rows, 6)) < 0.93,
        ]
    )
    signal = np.nan_to_num(X) @ rng.normal(size=X.shape[1]) + rng.normal(size=rows)
    X[:, 2:7][rng.random((rows, 5)) < 0.1] = np.nan
    return X, signal, np.isin(np.arange(X.shape[1]), [6, 7, 8, 9, 20])


@pytest.mark.parametrize("rows", [40, 3_000])
@pytest.mark.parametrize(("criterion", "n_classes"), CRITERIA)
def test_sorting_each_node_anew_grows_the_tree_that_one_sort_grows(criterion, n_classes, rows):
    rng = np.random.default_rng(rows)
    X, signal, is_category = table_of_every_kind(rng, rows)
    ranks = signal.argsort().argsort()
    targets = Targets(ranks * n_classes // rows if n_classes else ranks / 7.0, n_classes)
    presorted, anew = SortedColumns(X, is_category), SortedColumns(X, is_category)
    anew.prepare_for_forest(n_drawn=1)
    assert len(anew.kept_ranks)
    limits = {}, {"min_samples_leaf": 3}, {"min_weight_fraction_leaf": 0.004}
    for seed, (max_features, limit) in enumerate(product((3, 8, 23), limits)):
        params = ForestParams(
            criterion=criterion, max_features=max_features, random_state=seed, **limit
        )
        draws = rng.poisson(1, rows).astype(float)
        arguments = targets, draws if seed % 2 else None, params, np.flatnonzero(draws), 1
        assert_same_tree(grow_tree(anew, *arguments), grow_tree(presorted, *arguments))


@pytest.mark.parametrize(("width", "threads"), [(197, 2), (300, 3)])
def test_threads_that_share_out_a_wide_tables_columns_grow_the_same_trees(width, threads):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, width)).round(1)
    y = X[:, [0, width // 2, -1]].sum(axis=1) > rng.normal(size=len(X))
    one, many = (BoostingClassifier(n_estimators=4, threads=n).fit(X, y) for n in (1, threads))
    assert np.array_equal(many.predict_proba(X), one.predict_proba(X))


def test_a_crew_gives_way_on_shared_cores_and_tries_again_ever_more_rarely():
    crew, sizes = Crew(2), []
    for _ in range(200):
        crew.report(0.05, 0.05 if crew.size == 1 else 0.025)
        sizes.append(crew.size)
    assert 2 <= sizes.count(2) <= 4
    for _ in range(400):
        crew.report(0.05, 0.05)
    assert crew.size == 2


ESTIMATORS = {
    "tree": lambda **more: TreeRegressor(max_depth=9, **more),
    "forest": lambda **more: ForestClassifier(n_estimators=5, **more),
    "boosting": lambda **more: BoostingClassifier(n_estimators=10, **more),
}


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


MANY_TREES = {
    "forest": lambda **more: ForestClassifier(n_estimators=9, max_leaf_nodes=256, **more),
    "forest of numbers": lambda **more: ForestRegressor(n_estimators=9, max_depth=8, **more),
    "large trees": lambda **more: ForestClassifier(n_estimators=9, min_samples_leaf=1, **more),
    "stumps": lambda **more: BoostingRegressor(n_estimators=40, max_depth=1, **more),
    "three classes": lambda **more: BoostingClassifier(n_estimators=10, **more),
}


@pytest.mark.parametrize("kind", MANY_TREES)
def test_sweeping_and_walking_reach_the_leaves_that_numpy_reaches(kind, monkeypatch):
    monkeypatch.setattr(sweeps, "_COST_OF_A_WALKED_SPLIT", 10**9)
    rng = np.random.default_rng(1)
    X, signal, is_category = table_of_every_kind(rng, 3_000)
    X[:, 7] = rng.integers(0, 90, len(X))  # Too many levels for one byte, or one word, of bits.
    signal += 6 * (X[:, 7] % 3 == 0) + 6 * np.sin(9 * X[:, 0]) + 3 * np.isnan(X[:, 6])
    fitted = MANY_TREES[kind](categorical=np.flatnonzero(is_category).tolist())
    y = signal.argsort().argsort() // 1_000 if hasattr(fitted, "predict_proba") else signal
    model, matrix = fitted.fit(X, y).model_, fitted._predict(X).matrix[:2_500]
    used, trees = model.used_split_features, model.trees
    for place, feature in enumerate(model.used_features):
        edges = trees.nodes.threshold[trees.nodes.feature == used[place]]
        odd = [np.nan, UNSEEN] if feature.is_nominal else [np.nan, *edges[np.isfinite(edges)]]
        matrix[::7, place] = rng.choice(odd, len(matrix[::7]))
    whole, expected = np.zeros((len(matrix), X.shape[1])), 0
    whole[:, used] = matrix
    for tree in (trees[number] for number in range(len(trees))):
        expected += tree.predict(whole).probabilities()
    compiled = model.walker.compiled
    assert np.array_equal(compiled.sums(matrix), expected)
    assert compiled._router._sweeps.are_whole == (kind != "large trees")
    if kind == "forest of numbers":
        assert np.diff(compiled._router._sweeps.edge_starts).max() > EDGES_PER_LINE
    claimed = replace(compiled._router, samples=rng.permutation(compiled._router.samples))
    assert np.array_equal(claimed.route(RawRows(matrix), expected.shape[1]).values, expected)
    monkeypatch.setattr(packing, "FEWEST_SWEPT_ROWS", 10**9)
    assert np.array_equal(compiled.sums(matrix), expected)


def test_a_tree_is_walked_to_the_leaves_that_numpy_reaches(monkeypatch):
    X, signal, is_category = table_of_every_kind(np.random.default_rng(1), 3_000)
    fitted = ESTIMATORS["tree"](categorical=np.flatnonzero(is_category).tolist()).fit(X, signal)
    matrix = fitted._predict(X).matrix
    walked = fitted.model_.leaves_of(matrix)
    monkeypatch.setattr(walkers, "_FEWEST_RAW_ROWS", 10**9)
    assert np.array_equal(walked, fitted.model_.leaves_of(matrix))


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("dtype", ["float64", "float32", ">f8"])
@pytest.mark.parametrize("form", ["rows", "columns", "strided", "frame"])
def test_rows_left_where_they_lie_get_the_answers_of_copied_ones(kind, dtype, form, monkeypatch):
    rng = np.random.default_rng(2)
    X = rng.integers(-20, 20, (1_000, 6)) / 5  # New rows then lie on thresholds.
    X[:, 1][rng.random(len(X)) < 0.1] = np.nan
    y = np.nan_to_num(X) @ [1, 2, 0, -1, 0, 1] > rng.normal(size=len(X))
    named = pd.DataFrame(X).add_prefix("x")
    fitted = ESTIMATORS[kind]().fit(named if form == "frame" else X, y * 1.0)
    new = np.clip(X + rng.choice([0, 0.1], X.shape), -4, 3.8).round(1).astype(dtype)
    if form == "frame":
        new = pd.DataFrame(new.astype(dtype.lstrip(">"))).add_prefix("x").iloc[:, ::-1]
    else:
        new = {"rows": new, "columns": np.asfortranarray(new), "strided": new[::-2]}[form]
    fast = answers(fitted, new)
    monkeypatch.setattr(walkers, "_FEWEST_RAW_ROWS", 10**9)
    assert np.array_equal(answers(fitted, new), fast)


@pytest.mark.parametrize("cell", [1e6, np.nan])
def test_one_unusual_cell_in_a_long_batch_is_still_reported(cell):
    X = np.random.default_rng(3).normal(size=(2_000, 2))
    fitted = TreeClassifier(max_depth=3).fit(X, X.sum(axis=1) > 0)
    X[-1, 1] = cell
    with pytest.warns(CartserveWarning):
        fitted.predict(X)


def test_an_infinite_cell_in_a_long_batch_is_still_refused():
    X = np.random.default_rng(3).normal(size=(2_000, 2))
    fitted = TreeClassifier(max_depth=3).fit(X, X.sum(axis=1) > 0)
    X[-1, 1] = np.inf
    with pytest.raises(ValueError, match=r"(?i)inf|finite"):
        fitted.predict(X)
