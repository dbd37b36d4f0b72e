import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

from cartserve import TreeClassifier, TreeRegressor
from cartserve.model.decisions import DecisionRule
from cartserve.model.tree import LEAF
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_LOSS,
    COST_WEIGHTED_LOSS,
    LOG_LOSS,
    POISSON_LOSS,
    SQUARED_LOSS_OF_NUMBERS,
    SQUARED_LOSS_OF_SHARES,
    HeldOut,
)
from cartserve.training.cart.pruning.cost_complexity import prune_by_cost
from cartserve.training.cart.pruning.levels import Levels
from cartserve.training.cart.pruning.losses import loss_curve
from cartserve.training.cart.pruning.reduced_error import prune_by_errors
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector
from tests.support import oracle

CLASS_COSTS = np.array([0.5, 4, 1])
TABLES = [(TreeClassifier, load_wine), (TreeRegressor, load_diabetes)]


def halves(load):
    X, y = load(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    return X[::2], y[::2], X[1::2].copy(), y[1::2]


def unseen(X, y):
    return HeldOut(as_matrix(X), np.arange(len(y)), as_vector(y), as_vector(None))


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_shrinkage_scales_each_step(kind, load):
    X, y, _, _ = halves(load)
    plain, shrunk = kind().fit(X, y).model_.tree, kind(shrinkage=7.0).fit(X, y).model_.tree
    for node in range(len(plain)):
        path = plain.path_to(node)
        steps = np.diff([plain.values.row(at) for at in path], axis=0)
        scaled = steps / (1 + 7 / plain.samples[path[:-1], None])
        np.testing.assert_allclose(
            shrunk.values.row(node), plain.values.row(0) + scaled.sum(axis=0)
        )


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_the_loss_curve_is_that_of_the_pruned_and_shrunk_trees(kind, load):
    X, y, X_new, y_new = halves(load)
    tree, regression = kind().fit(X, y).model_.tree, kind is TreeRegressor
    alphas, shrinkages = np.array([0, 0.003, 0.02, 0.1, 2]) * tree.impurity[0], np.array([0.0, 9])
    truth = y_new[:, None] if regression else np.eye(3)[y_new]

    def by_cost(shares):
        weighted = shares * CLASS_COSTS / (shares @ CLASS_COSTS)[:, None]
        return CLASS_COSTS[y_new] @ (weighted - truth) ** 2

    of_numbers = {
        SQUARED_LOSS_OF_NUMBERS: lambda answers: (answers - truth) ** 2,
        ABSOLUTE_LOSS: lambda answers: abs(answers - truth),
        POISSON_LOSS: lambda answers: truth * np.log(truth / answers) - truth + answers,
    }
    of_classes = {
        SQUARED_LOSS_OF_SHARES: lambda shares: (shares - truth) ** 2,
        LOG_LOSS: lambda shares: -np.log(np.maximum(shares[truth == 1], 1e-6)),
        COST_WEIGHTED_LOSS: by_cost,
    }
    for loss_kind, losses in (of_numbers if regression else of_classes).items():
        curve = loss_curve(
            tree, unseen(X_new, y_new), loss_kind, CLASS_COSTS, Levels(alphas, alphas), shrinkages
        )
        for (level, k), loss in np.ndenumerate(curve):
            smaller = shrink(prune_by_cost(tree, alphas[level]), shrinkages[k])
            assert loss == pytest.approx(
                losses(smaller.values.dense(smaller.leaves_of(X_new))).sum()
            )


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_reduced_error_keeps_just_the_splits_that_help(kind, load):
    X, y, X_new, y_new = halves(load)
    model, regression = kind().fit(X, y), kind is TreeRegressor
    tree, members = model.model_.tree, oracle.rows_by_node(model, X_new)

    def best(node):
        answer = tree.values.numbers[node] if regression else tree.values.likeliest[node]
        misses = y_new[members[node]] - answer
        as_leaf = np.array([(misses**2).sum() if regression else (misses != 0).sum(), 1])
        if tree.right[node] == LEAF:
            return as_leaf
        return min(as_leaf, best(node + 1) + best(tree.right[node]), key=tuple)

    assert (
        prune_by_errors(
            tree,
            unseen(X_new, y_new),
            "squared_error" if regression else "gini",
            None if regression else DecisionRule(3),
        ).leaf_count
        == best(0)[1]
    )


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_after_pruning_on_a_holdout_all_rows_set_the_leaves(kind, load):
    X, y = load(return_X_y=True)
    model = kind(pruning="reduced_error").fit(X, y)
    assert 1 < len(model.model_.tree) < len(kind().fit(X, y).model_.tree)
    for node, rows in enumerate(oracle.rows_by_node(model, X)):
        mean = [y[rows].mean()] if kind is TreeRegressor else np.eye(3)[y[rows]].mean(axis=0)
        np.testing.assert_allclose(model.model_.tree.values.row(node), mean)
        impurity = oracle.impurity(y[rows], np.ones(rows.sum()), model.hyperparameters_.criterion)
        assert model.model_.tree.impurity[node] == pytest.approx(impurity, abs=1e-9)


@pytest.mark.parametrize(("kind", "load"), [*TABLES, (TreeClassifier, load_breast_cancer)])
@pytest.mark.parametrize("pruning", ["cross_validation", "none"])
def test_the_chosen_hyperparameters_give_the_same_tree(kind, load, pruning):
    X, y = load(return_X_y=True)
    chosen = kind(pruning="auto").fit(X, y)
    again = kind(**chosen.hyperparameters_.model_dump() | {"pruning": pruning}).fit(X, y)
    oracle.assert_same_tree(chosen.model_.tree, again.model_.tree)


def test_the_default_is_capped_and_still_repeatable():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 3))
    chosen = TreeRegressor(pruning="auto").fit(X, X.sum(axis=1))
    assert 200 < chosen.model_.tree.leaf_count <= 256
    again = TreeRegressor(**chosen.hyperparameters_.model_dump()).fit(X, X.sum(axis=1))
    oracle.assert_same_tree(chosen.model_.tree, again.model_.tree)


def test_the_default_beats_the_full_tree_on_new_rows():
    X, y, X_new, y_new = halves(load_diabetes)
    default, full = TreeRegressor(pruning="auto").fit(X, y), TreeRegressor().fit(X, y)
    assert default.score(X_new, y_new) > full.score(X_new, y_new) + 0.2


def test_a_noise_category_with_many_levels_does_not_crowd_out_the_signal():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(1500, 3)), rng.integers(0, 300, 1500)])
    y = X[:, :3].sum(axis=1) + rng.normal(size=1500) > 0
    assert TreeClassifier(pruning="auto", categorical=[3]).fit(X, y).feature_importances_[3] < 0.1
    textbook = TreeClassifier(max_depth=4, categorical=[3], category_penalty=0.0)
    assert textbook.fit(X, y).feature_importances_[3] > 0.3


@pytest.mark.parametrize("rows", [60, 300, 2000])
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_noise_gives_a_leaf_or_nearly(kind, rows):
    leaves = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(rows, 6)), rng.integers(0, 2, rows)
        leaves.append(kind(pruning="auto").fit(X, y).model_.tree.leaf_count)
    assert np.median(leaves) == 1
    assert max(leaves) <= 5, leaves
