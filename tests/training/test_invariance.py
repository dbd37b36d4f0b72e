import numpy as np
import pytest

from cartserve import TreeClassifier, TreeRegressor
from cartserve.errors import BadInput, CartserveWarning
from tests.support.oracle import assert_same_tree

KINDS = [
    (TreeClassifier, "gini", 2),
    (TreeClassifier, "gini", 12),
    (TreeClassifier, "entropy", 4),
    (TreeRegressor, "squared_error", 0),
]


def table(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8)).round(1)
    X[:, 7] = rng.integers(0, 30, rows)
    y = X[:, 0] + X[:, 7] % 3 + rng.normal(size=rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    return rng, X, (y * 2).astype(int) % classes if classes else y.round(1)


@pytest.mark.parametrize(("kind", "criterion", "classes"), KINDS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("settings", [{}, {"max_leaf_nodes": 300}, {"max_depth": 4}])
def test_row_order_and_threads_change_nothing(kind, criterion, classes, weighted, settings):
    rng, X, y = table(16_000, classes)
    w = rng.uniform(0.1, 5, len(y)) if weighted else np.ones(len(y))
    trees = []
    for threads in (1, 2, 5):
        order = rng.permutation(len(y))
        model = kind(criterion=criterion, categorical=[7], threads=threads, **settings)
        trees.append(model.fit(X[order], y[order], w[order]).model_.tree)
    for other in trees[1:]:
        assert_same_tree(trees[0], other)


@pytest.mark.parametrize(("kind", "criterion", "classes"), KINDS)
@pytest.mark.filterwarnings("ignore:500 rows repeat")
@pytest.mark.parametrize("pruning", ["auto", "cross_validation", "reduced_error"])
def test_choosing_a_size_ignores_row_order(kind, criterion, classes, pruning):
    rng, X, y = table(1500, classes)
    X, y, w = np.vstack([X, X[:500]]), np.append(y, y[:500]), rng.choice([0.3, 1, 2], 2000)
    order = rng.permutation(len(y))
    one, other = (kind(criterion=criterion, categorical=[7], pruning=pruning) for _ in range(2))
    assert_same_tree(
        one.fit(X, y, w).model_.tree, other.fit(X[order], y[order], w[order]).model_.tree
    )


@pytest.mark.parametrize(("kind", "criterion", "classes"), KINDS)
def test_a_weight_is_that_many_copies_of_the_row(kind, criterion, classes):
    rng, X, y = table(900, classes)
    w = rng.integers(0, 3, len(y))
    settings = {"criterion": criterion, "categorical": [7], "max_depth": 4, "shrinkage": 5.0}
    settings["category_penalty"] = 0.0
    weighted = kind(**settings).fit(X, y, w).model_.tree
    copied = kind(**settings).fit(X.repeat(w, axis=0), y.repeat(w)).model_.tree
    np.testing.assert_array_equal(weighted.threshold, copied.threshold)
    np.testing.assert_array_equal(weighted.weight, copied.samples)
    np.testing.assert_allclose(weighted.gain, copied.gain, atol=1e-12)
    np.testing.assert_allclose(weighted.values.numbers, copied.values.numbers)


def test_class_weights_are_row_weights():
    _, X, y = table(600, 3)
    balanced = len(y) / 3 / np.bincount(y)
    for asked, factors in (("balanced", balanced), ({1: 4.0}, np.array([1, 4.0, 1]))):
        by_class = TreeClassifier(class_weight=asked, max_depth=4).fit(X, y)
        assert_same_tree(
            by_class.model_.tree, TreeClassifier(max_depth=4).fit(X, y, factors[y]).model_.tree
        )


def test_memory_layout_changes_nothing():
    _, X, y = table(500, 2)
    strided, frozen = np.repeat(X, 2, axis=1)[:, ::2], X.copy()
    frozen.flags.writeable = False
    for other in (np.asfortranarray(X), strided, frozen, X.tolist()):
        assert_same_tree(
            TreeClassifier().fit(X, y).model_.tree, TreeClassifier().fit(other, y).model_.tree
        )


def test_one_row_and_many_take_the_same_way():
    _, X, y = table(800, 3)
    model = TreeClassifier(categorical=[7]).fit(X, y)
    _, fresh, _ = table(800, 3, seed=1)
    assert [model.apply(row[None])[0] for row in fresh] == model.apply(fresh).tolist()


def test_the_library_takes_text_categories_and_labels():
    X = [["ash", 1], ["ash", 2], ["ash", 3], ["elm", 1], [None, 2]]
    model = TreeClassifier(categorical=[0]).fit(X, ["a", "a", "a", "b", "b"])
    with pytest.warns(CartserveWarning, match="yew"):
        assert model.predict([["elm", 9], ["yew", 1], [None, 1]]).tolist() == ["b", "a", "b"]
    assert model.score(X, ["a", "a", "b", "b", "b"]) == 0.8


@pytest.mark.parametrize(
    ("X", "y", "weights"),
    [
        ([[1.0], [np.inf]], [1, 2], None),
        ([[1.0], [2.0]], [1, np.nan], None),
        ([[1.0], [2.0]], [1], None),
        ([1.0, 2.0], [1, 2], None),
        ([[1.0], [2.0]], [1, 2], [1, -1]),
        ([[1.0], [2.0]], [1, 2], [0, 0]),
    ],
)
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_the_library_refuses_bad_arrays(kind, X, y, weights):
    with pytest.raises(BadInput):
        kind().fit(X, y, weights)
