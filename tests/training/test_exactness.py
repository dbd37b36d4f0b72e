import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from cartserve import TreeClassifier, TreeRegressor
from cartserve.model.tree import LEAF
from cartserve.training.cart.growing import workspace
from tests.support import oracle

CRITERIA = ["gini", "entropy", "squared_error"]


def ours(criterion, **settings):
    kind = TreeRegressor if criterion == "squared_error" else TreeClassifier
    return kind(criterion=criterion, **{"category_penalty": 0.0} | settings)


def theirs(criterion, **settings):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **settings)


def random_table(rng, criterion, rows):
    X = np.column_stack(
        [
            rng.normal(size=rows),
            rng.integers(-2, 3, rows) / 2,
            rng.integers(0, 9, rows) * (rng.random(rows) < 0.5),
            rng.integers(0, rng.integers(2, 11), rows),
            rng.integers(0, 3, rows),
        ]
    )
    X[rng.random(X.shape) < rng.choice([0, 0.1, 0.5], 5)] = np.nan
    regression = criterion == "squared_error"
    return X, rng.normal(size=rows) if regression else rng.integers(0, rng.integers(2, 6), rows)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(24))
def test_every_split_has_the_best_gain(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, criterion, int(rng.integers(5, 90)))
    w = rng.uniform(0.1, 3, len(y)) if seed % 3 == 0 else np.ones(len(y))
    min_leaf = int(rng.choice([1, 1, 3, 8]))
    model = ours(criterion, categorical=[3, 4], min_samples_leaf=min_leaf).fit(X, y, w)
    tree, members = model.model_.tree, oracle.rows_by_node(model, X)
    for node, rows in enumerate(members):
        assert rows.sum() == tree.samples[node]
        impurity = oracle.impurity(y[rows], w[rows], criterion)
        assert tree.impurity[node] == pytest.approx(impurity, abs=1e-12)
        best = oracle.best_gain(X[rows], y[rows], w[rows], criterion, {3, 4}, min_leaf)
        if tree.right[node] == LEAF:
            assert best is None or len(set(y[rows])) == 1
            continue
        achieved = oracle.gain(members[node + 1][rows], y[rows], w[rows], criterion)
        assert achieved == pytest.approx(best, abs=1e-10)
        assert tree.gain[node] * w.sum() == pytest.approx(best, abs=1e-10)
        assert min(tree.samples[[node + 1, tree.right[node]]]) >= min_leaf


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_ordering_finds_the_best_subset_of_many_levels(criterion, seed):
    rng = np.random.default_rng(seed)
    X, w = rng.integers(0, 12, (150, 1)).astype(float), np.ones(150)
    y = rng.normal(size=150) if criterion == "squared_error" else rng.integers(0, 2, 150)
    tree = ours(criterion, categorical=[0], max_depth=1).fit(X, y).model_.tree
    assert tree.gain[0] * 150 == pytest.approx(oracle.best_gain(X, y, w, criterion, {0}, 1))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(8))
def test_a_least_weight_gives_the_best_split_that_it_allows(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, criterion, 80)
    w = rng.uniform(0.1, 3, len(y))
    model = ours(criterion, categorical=[3, 4], min_weight_fraction_leaf=0.3, max_depth=1)
    allowed = [
        oracle.gain(left, y, w, criterion)
        for column in range(X.shape[1])
        for left in oracle.partitions(X[:, column], column in (3, 4))
        if min(w[left].sum(), w[~left].sum()) >= 0.3 * w.sum()
    ]
    assert model.fit(X, y, w).model_.tree.gain[0] * w.sum() == pytest.approx(max(allowed))


@pytest.mark.parametrize("seed", range(4))
def test_the_heuristic_for_many_classes_is_near_the_optimum(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 12, (200, 1)).astype(float), rng.integers(0, 5, 200)
    tree = TreeClassifier(categorical=[0], max_depth=1).fit(X, y).model_.tree
    assert tree.gain[0] * 200 >= 0.95 * oracle.best_gain(X, y, np.ones(200), "gini", {0}, 1)


def float32_table(seed, criterion, rows=1500):
    rng = np.random.default_rng(seed)
    X = rng.integers(-20_000, 20_000, (rows, 5)) / 64
    y = X[:, 0] + np.abs(X[:, 1]) + rng.normal(scale=120, size=rows)
    edges = [100] if seed % 2 else [0, 150, 300]
    return X, y if criterion == "squared_error" else np.digitize(y, edges)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_equals_scikit_learn_down_to_the_first_tie(criterion, seed):
    X, y = float32_table(seed, criterion)
    tree, peer = ours(criterion).fit(X, y).model_.tree, theirs(criterion).fit(X, y).tree_
    cost, pending, agreed = peer.impurity * peer.n_node_samples / len(y), [(0, 0)], 0
    while pending:
        node, other = pending.pop()
        assert tree.samples[node] == peer.n_node_samples[other]
        np.testing.assert_allclose(tree.values.row(node), peer.value[other, 0], atol=1e-9)
        left, right = peer.children_left[other], peer.children_right[other]
        assert (tree.right[node] == LEAF) == (left == -1)
        if left == -1:
            continue
        assert tree.gain[node] == pytest.approx(cost[other] - cost[left] - cost[right], abs=1e-9)
        if (tree.feature[node], tree.threshold[node]) == (
            peer.feature[other],
            peer.threshold[other],
        ):
            pending += [(node + 1, left), (tree.right[node], right)]
            agreed += 1
    assert agreed > 30


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"min_samples_split": 300},
        {"min_samples_leaf": 80},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 12},
        {"max_leaf_nodes": 12, "max_depth": 3},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.004},
    ],
)
def test_size_controls_mean_what_they_do_in_scikit_learn(criterion, settings):
    X, y = float32_table(2, criterion)
    y = y / y.std() if criterion == "squared_error" else y
    w = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model, peer = (
        ours(criterion, **settings).fit(X, y, w),
        theirs(criterion, **settings).fit(X, y, w),
    )
    assert model.model_.tree.leaf_count == peer.get_n_leaves()
    np.testing.assert_allclose(model.predict(X), peer.predict(X))
    np.testing.assert_allclose(model.feature_importances_, peer.feature_importances_, atol=1e-9)


def test_each_alpha_of_scikit_learns_path_gives_its_tree():
    X, y = float32_table(0, "squared_error", rows=120)
    path = theirs("squared_error").cost_complexity_pruning_path(X, y).ccp_alphas
    # Its smallest alphas carry much rounding, so those are tried between two steps only.
    for alpha in [*(path[1:] + path[:-1]) / 2, *path[-30:]]:
        peer = theirs("squared_error", ccp_alpha=alpha).fit(X, y)
        model = TreeRegressor(ccp_alpha=float(alpha)).fit(X, y)
        np.testing.assert_allclose(model.predict(X), peer.predict(X))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: 10.0 ** rng.uniform(-320, 308, n) * rng.choice([-1, 1], n),
        lambda rng, n: 1 + rng.integers(0, 3000, n) * 2.0**-52,
        lambda rng, n: rng.choice([-1.7e308, -0.0, 0.0, 5e-324, 1.7e308], n),
        lambda rng, n: rng.integers(2040, 2050, n).astype(float),
    ],
)
def test_any_two_distinct_doubles_can_be_parted(draw):
    x = draw(np.random.default_rng(0), 5000)
    y = np.unique(x, return_inverse=True)[1]
    np.testing.assert_array_equal(TreeRegressor().fit(x[:, None], y).predict(x[:, None]), y)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("seed", range(6))
def test_the_shortcuts_for_small_nodes_and_blocks_change_nothing(monkeypatch, criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, "squared_error", 3000)
    y = y > 1 if criterion == "gini" else np.exp(seed * y / 2).round(seed % 3)
    weights = 10 ** rng.uniform(-3, 3, len(y)) if seed % 2 else None
    settings = {"categorical": [4], "min_samples_leaf": 1 + seed // 4, "threads": 2}
    quick = ours(criterion, **settings).fit(X, y, weights).model_.tree

    # A limit of 0 rows takes the plain search, and a direction the scan that skips no block.
    monkeypatch.setattr(workspace, "_SMALL_NODE_ROWS", 0)
    oracle.assert_same_tree(ours(criterion, **settings).fit(X, y, weights).model_.tree, quick)
    x, stump = np.nan_to_num(X[:, :1]), {"max_depth": 1}
    gains = [
        ours(criterion, monotonic=[way], **stump).fit(x, y, weights).model_.tree.gain[0]
        for way in (0, 1, -1)
    ]
    assert gains[0] == max(gains[1:])
