"""The slow, obvious way to find the best split."""

from itertools import combinations

import numpy as np


def impurity(y, w, criterion):
    if criterion == "squared_error":
        return np.average((y - np.average(y, weights=w)) ** 2, weights=w)
    shares = np.array([w[y == label].sum() for label in np.unique(y)]) / w.sum()
    return 1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum()


def gain(left, y, w, criterion):
    sides = sum(w[side].sum() * impurity(y[side], w[side], criterion) for side in (left, ~left))
    return w.sum() * impurity(y, w, criterion) - sides


def partitions(column, is_category):
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_category:
        sets = [chosen for n in range(len(values)) for chosen in combinations(values[1:], n)]
        sides = [np.isin(column, [*values[:1], *chosen]) for chosen in sets]
    else:
        sides = [column <= value for value in values]
    return sides + [side | missing for side in sides if missing.any()]


def best_gain(X, y, w, criterion, categorical, min_leaf):
    """None if no split is allowed."""
    gains = [
        gain(left, y, w, criterion)
        for column in range(X.shape[1])
        for left in partitions(X[:, column], column in categorical)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return max(gains, default=None)


def rows_by_node(model, X):
    members = np.zeros((len(model.model_.tree), len(X)), dtype=bool)
    for row, leaf in enumerate(model.apply(X)):
        members[model.model_.tree.path_to(leaf), row] = True
    return members


def assert_same_tree(one, other):
    for name, array in vars(one).items():
        if isinstance(array, np.ndarray) and name in one.__dataclass_fields__:
            np.testing.assert_array_equal(array, getattr(other, name), err_msg=name)
    np.testing.assert_array_equal(one.values.numbers, other.values.numbers)
