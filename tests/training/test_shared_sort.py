import numpy as np

from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing.grower import grow_tree
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from tests.support.oracle import assert_same_tree

IS_CATEGORY = np.array([False, False, False, True])


def features(rng, rows=600):
    X = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(0, 7, (rows, 2))])
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def test_trees_with_other_targets_and_weights_share_one_sort(monkeypatch):
    rng = np.random.default_rng(0)
    X = features(rng)
    shared = SortedColumns(X, IS_CATEGORY)
    shared.row_hashes(np.zeros(len(X)), None)
    monkeypatch.setattr(shared, "_sort", None)  # Sorting again would now fail.
    for n_classes in (0, 2, 5, 0):
        y = rng.integers(0, n_classes, len(X)) if n_classes else rng.normal(size=len(X))
        settings = TreeParams(max_depth=6, criterion="gini" if n_classes else "squared_error")
        for weights in (None, rng.uniform(0.5, 2, len(X))):
            arguments = Targets(y, n_classes), weights, settings
            alone = grow_tree(SortedColumns(X, IS_CATEGORY), *arguments)
            assert_same_tree(grow_tree(shared, *arguments), alone)
        draws = rng.poisson(1, len(X)).astype(float)
        bagged = grow_tree(shared, Targets(y, n_classes), draws, settings, np.flatnonzero(draws))
        assert (bagged.samples[0], bagged.weight[0]) == (np.count_nonzero(draws), draws.sum())


def test_the_sort_describes_its_columns_even_after_a_tree_has_reordered_it():
    rng = np.random.default_rng(1)
    X = features(rng)
    columns = SortedColumns(X, IS_CATEGORY)
    grow_tree(
        columns, Targets(rng.normal(size=len(X)), 0), None, TreeParams(criterion="squared_error")
    )
    np.testing.assert_array_equal(columns.info["low"], np.nanmin(X, axis=0))
    np.testing.assert_array_equal(columns.info["high"], np.nanmax(X, axis=0))
    assert columns.info["is_whole"].tolist() == [False, False, True, True]
    asked, thresholds = rng.integers(0, 3, 50).astype(np.int32), rng.uniform(0, 1.5, 50)
    for feature, threshold, below, above in zip(
        asked, thresholds, *columns.neighbours(asked, thresholds), strict=True
    ):
        values = X[:, feature]
        assert (below, above) == (
            values[values <= threshold].max(),
            values[values > threshold].min(),
        )


def test_the_compact_sort_gives_the_same_entries():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), rng.integers(4, size=300), np.full(300, np.nan)])
    X[rng.random(X.shape) < 0.2] = np.nan
    columns, classes = (
        SortedColumns(X, np.zeros(3, bool)),
        rng.integers(3, size=300, dtype=np.int16),
    )
    rows = rng.permutation(300)[:200]
    expected = columns.entries_for_tree(classes, rows, threads=1)
    columns.compact()
    assert np.array_equal(columns.entries_for_tree(classes, rows, threads=1), expected)
