"""Columns that are kept as their unusual cells give the very models that dense ones give."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from cartserve import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from cartserve.basics.sparse import SparseMatrix, sparse_if_mostly_zeros
from cartserve.errors import BadInput, CartserveWarning
from cartserve.params.forest import ForestParams
from cartserve.training.binned.screening import MOST_SPARSE_COLUMNS
from cartserve.training.cart.growing.grower import grow_tree
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from tests.support.oracle import assert_same_tree

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

CRITERIA = [
    *product(["gini", "entropy"], [2, 4]),
    *product(["squared_error", "poisson", "absolute_error"], [0]),
]
CATEGORIES = [2, 3, 4, 5]


def mostly_constant_table(rng, rows):
    """The usual value lies below, among or above the others, or is a gap. Two columns have none."""
    kinds = [
        (0, rng.integers(0, 3, rows)),
        (1, rng.integers(0, 2, rows)),
        (2, np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 7, rows))),
        (np.nan, rng.integers(0, 4, rows)),
        *[(0, np.ones(rows))] * 4,
        (1, np.zeros(rows)),
        (0, rng.random(rows)),
        (0, rng.normal(size=rows)),
        (0, -rng.poisson(2, rows)),
        (0.5, rng.integers(-3, 4, rows)),
        (0, np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows).round(1))),
        (0, np.full(rows, np.nan)),
        (np.nan, rng.normal(size=rows)),
        (3, np.full(rows, 3)),
    ]
    shares = rng.uniform(0.02, 0.13, len(kinds))
    columns = [
        np.where(rng.random(rows) < share, others, usual)
        for (usual, others), share in zip(kinds, shares, strict=True)
    ]
    X = np.column_stack([rng.normal(size=rows), rng.integers(0, 5, rows), *columns])
    weights = rng.normal(size=X.shape[1]) * np.where(np.arange(X.shape[1]) < 2, 0.2, 2)
    return X, np.nan_to_num(X, nan=2) @ weights + rng.normal(size=rows)


@pytest.mark.parametrize("rows", [90, 1_200])
@pytest.mark.parametrize(("criterion", "n_classes"), CRITERIA)
def test_sparse_columns_grow_the_tree_of_dense_ones(criterion, n_classes, rows, keep_sparse):
    rng = np.random.default_rng(rows)
    X, signal = mostly_constant_table(rng, rows)
    ranks, is_category = signal.argsort().argsort(), np.isin(np.arange(X.shape[1]), CATEGORIES)
    targets = Targets(ranks * n_classes // rows if n_classes else ranks / 7.0, n_classes)
    keep_sparse(False)
    plain = SortedColumns(X, is_category)
    keep_sparse(True)
    kept, for_forest = (
        SortedColumns(X, is_category),
        SortedColumns(np.asfortranarray(X), is_category),
    )
    for_forest.prepare_for_forest(n_drawn=1)
    assert len(plain.sparse.features) == 0 < 12 < len(kept.sparse.features)
    limits = {}, {"min_samples_leaf": 3}, {"min_weight_fraction_leaf": 0.004}
    for seed, (max_features, limit, weighs) in enumerate(product((4, 1.0), limits, (0, 1))):
        for columns in (plain, kept, for_forest):
            columns.info["direction"][[6, 12, 15, 17]] = (n_classes <= 2) * (seed % 5 - 2) // 2
        params = ForestParams(
            criterion=criterion, max_features=max_features, random_state=seed, **limit
        )
        draws = rng.poisson(1, rows).astype(float)
        arguments = targets, draws if weighs else None, params, np.flatnonzero(draws), 1 + seed % 3
        expected = grow_tree(plain, *arguments)
        assert_same_tree(grow_tree(kept, *arguments), expected)
        assert_same_tree(grow_tree(for_forest, *arguments), expected)


MODELS = {
    "full tree": TreeClassifier,
    "default tree": lambda **more: TreeClassifier(pruning="auto", **more),
    "reduced error": lambda **more: TreeRegressor(pruning="reduced_error", **more),
    "leaf budget": lambda **more: TreeRegressor(leaf_budget=6, **more),
    "linear leaves": lambda **more: TreeRegressor(leaf_model="linear", **more),
    "constrained": lambda **more: TreeRegressor(pruning="auto", monotonic={12: 1}, **more),
    "forest": lambda **more: ForestClassifier(n_estimators=6, **more),
    "forest of numbers": lambda **more: ForestRegressor(n_estimators=6, **more),
    "boosting": lambda **more: BoostingClassifier(n_estimators=6, **more),
    "boosted medians": lambda **more: BoostingRegressor(
        n_estimators=6, criterion="absolute_error", **more
    ),
}


OTHER_READINGS = ["categories", "markers", "weights", "copies"]


def whole_model(fitted):
    report = fitted.model_.report.model_dump(exclude={"training_seconds"})
    return report, fitted.model_.schema, np.nan_to_num(fitted.model_.trees.nodes.threshold).tolist()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "reading",
    ["as sent", *(pytest.param(each, marks=pytest.mark.slow) for each in OTHER_READINGS)],
)
def test_a_sparse_matrix_gives_the_whole_model_of_its_array(name, reading, keep_sparse):
    rng = np.random.default_rng(3)
    X, y = mostly_constant_table(rng, 800)
    settings = {
        "categories": {"categorical": CATEGORIES},
        "markers": {"missing_values": [-2]},
    }.get(reading, {})
    weights = rng.poisson(1.5, 400) / 2 if reading == "weights" else None
    if hasattr(MODELS[name](), "predict_proba"):
        y = y.argsort().argsort() // 300
    rows = rng.integers(0, 400, 400) if reading == "copies" else np.arange(400)
    keep_sparse(False)
    plain = MODELS[name](**settings).fit(X[rows], y[rows], weights)
    keep_sparse(True)
    for form in (np.array, sparse.csr_array):
        fitted = MODELS[name](threads=2, **settings).fit(form(X[rows]), y[rows], weights)
        assert whole_model(fitted) == whole_model(plain)
    for new in (X[400:], X[400:440], X[:1]):
        assert np.array_equal(fitted.predict(sparse.csc_matrix(new)), plain.predict(new))
    assert fitted.evaluate(sparse.coo_array(X), y) == plain.evaluate(X, y)
    assert fitted.explain(sparse.csr_array(X[:3])) == plain.explain(X[:3])


@pytest.mark.parametrize(
    "n_dense", [7, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 40))]
)
@pytest.mark.parametrize("name", ["full tree", "boosting"])
def test_threads_that_share_a_sparse_tables_nodes_grow_the_same_trees(name, n_dense):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 150))
    X[:, rng.permutation(150)[n_dense:]] *= rng.random((12_000, 150 - n_dense)) < 0.06
    y = np.digitize(X @ rng.normal(size=150), [-1, 1])
    one, *others = (MODELS[name](threads=n, max_depth=12).fit(X, y) for n in (1, 2, 3))
    for many in others:
        assert np.array_equal(many.predict_proba(X), one.predict_proba(X))


@pytest.mark.parametrize("order", "CF")
def test_a_large_array_of_mostly_zeros_gives_the_model_that_it_gives_unchanged(order, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.poisson(0.03, (5_000, 210)), dtype=float, order=order)
    y = X[:, :30].sum(axis=1) + rng.random(len(X))
    assert isinstance(sparse_if_mostly_zeros(X), SparseMatrix)
    fitted = ForestRegressor(n_estimators=4).fit(X, y)
    monkeypatch.setattr("cartserve.basics.sparse._FEWEST_CELLS", 10**12)
    assert whole_model(ForestRegressor(n_estimators=4).fit(X, y)) == whole_model(fitted)


def test_cells_given_twice_add_up_and_a_stored_zero_is_a_zero():
    values, columns = [1.0, 2.0, 0.0, 5.0, 3.0, -3.0], [1, 1, 0, 0, 1, 1]
    X = sparse.csr_array((values, columns, [0, 3, 4, 6]), shape=(3, 2))
    fitted = TreeRegressor().fit(X, [10, 20, 30])
    assert fitted.predict([[0, 3], [5, 0], [0, 0]]).tolist() == [10, 20, 30]
    assert X.data.tolist() == values


@pytest.mark.parametrize("n_rows", [5, 500])
def test_odd_cells_of_a_sparse_matrix_are_told_as_those_of_an_array(n_rows):
    X = np.random.default_rng(0).integers(0, 2, (500, 3)).astype(float)
    fitted = TreeRegressor().fit(sparse.csr_array(X), X.sum(axis=1))
    for cell, words in ((90, "far outside its training range"), (np.nan, "never was in training")):
        X[3, 1] = cell
        with pytest.warns(CartserveWarning, match=f"'x1'.*{words}"):
            fitted.predict(sparse.csr_array(X[:n_rows]))
    X[3, 1] = np.inf
    for use in (fitted.predict, lambda rows: TreeRegressor().fit(rows, np.arange(n_rows))):
        with pytest.raises(BadInput, match="row 3, column 'x1'"):
            use(sparse.csr_array(X[:n_rows]))


@pytest.mark.parametrize(
    "settings", [{"leaf_budget": 4, "look_ahead": True}, {"leaf_budget": 4, "monotonic": {0: 1}}]
)
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_a_search_on_bins_finds_the_few_columns_that_tell_among_many(kind, settings):
    """One tells by its sign, so its set cells have the same mean target as its zeros."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 3 * MOST_SPARSE_COLUMNS))
    X *= rng.random(X.shape) < 0.05
    y = np.sign(X[:, -1]) + 3 * (X[:, 400] != 0)
    fitted = kind(**settings).fit(
        sparse.csr_array(X), y.clip(-1, 1) if kind is TreeRegressor else y > 0
    )
    assert set(np.flatnonzero(fitted.feature_importances_)) == {400, len(X.T) - 1}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["full tree", "forest", "boosting", "leaf budget", "constrained"])
def test_a_sparse_matrix_is_never_written_out(name):
    rng = np.random.default_rng(0)
    X = sparse.random_array((60_000, 2_000), density=0.001, rng=rng, format="csr")
    y = (X[:, :200].sum(axis=1) > 0).astype(int)
    MODELS[name]().fit(X[:500], y[:500]).predict(X[:500])
    tracemalloc.start()
    try:
        fitted = MODELS[name](max_depth=30, threads=1).fit(X, y)
        fitted.score(3 * X, y)
        fitted.predict(3 * X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1]  # Less than a byte for each cell.
