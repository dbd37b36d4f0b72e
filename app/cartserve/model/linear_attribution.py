"""What the columns add to the predictions of a tree whose leaves are linear."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.model.ensemble import Method
from cartserve.model.leaves import NO_TERM, LinearLeaves
from cartserve.model.tree import LEAF, Tree


class _Leaf(NamedTuple):
    """For each feature on the way to it or in its formula, how rows would get there."""

    node: int
    follows: dict[int, Flags]
    """By row: whether its own value leads there."""
    shares: dict[int, float]
    """The share of the training weight that its splits let through."""


class LinearAttribution:
    """Like `Attribution`. An unknown term counts as its column's mean in the leaf."""

    def __init__(
        self, tree: Tree, formulas: LinearLeaves, columns: Ints, left_shares: Floats
    ) -> None:
        """`columns` gives each feature's column."""
        self._tree, self._formulas, self._columns = tree, formulas, columns
        self._left_shares = left_shares

    def contributions(
        self, matrix: Floats, outputs: Ints, method: Method, raw_scores: bool = False
    ) -> tuple[Floats, Floats]:
        """Give each row's base value, and what each column adds to it."""
        values = np.zeros((len(matrix), int(self._columns.max(initial=-1)) + 1))
        if method == "path":
            self._add_path_changes(matrix, values)
            return np.full(len(matrix), self._tree.values.numbers[0]), values
        for leaf in self._leaves(matrix):
            self._add_shapley_values(leaf, matrix, values)
        base = self.expectations(np.zeros((1, len(self._columns))), self._columns < 0)
        return np.full(len(matrix), base.item()), values

    def _add_path_changes(self, matrix: Floats, values: Floats) -> None:
        """Each split adds its step in the mean, and then each term what it adds to the leaf's."""
        tree, rows = self._tree, np.arange(len(matrix))
        nodes = leaves = tree.leaves_of(matrix)
        for features, effects in zip(
            self._formulas.features[leaves].T, self._formulas.effects(matrix, leaves).T, strict=True
        ):
            is_term = features != NO_TERM
            values[rows[is_term], self._columns[features[is_term]]] += effects[is_term]
        while len(rows := rows[nodes > 0]):
            nodes, parents = nodes[nodes > 0], tree.parent[nodes[nodes > 0]]
            steps = tree.values.numbers[nodes] - tree.values.numbers[parents]
            values[rows, self._columns[tree.feature[parents]]] += steps
            nodes = parents

    def expectations(self, matrix: Floats, is_known: Flags) -> Floats:
        """The predictions, averaged over the other features. Shape (n_rows, 1)."""
        means = np.zeros(len(matrix))
        for leaf in self._leaves(matrix):
            part = self._results(leaf.node, matrix, is_known[self._terms(leaf.node)].tolist())
            for feature, share in leaf.shares.items():
                part *= leaf.follows[feature] if is_known[feature] else share
            means += part
        return means[:, None]

    def _add_shapley_values(self, leaf: _Leaf, matrix: Floats, values: Floats) -> None:
        """For each set of known terms, the leaf's part is a product with a factor for each column.

        The Shapley values of a product are integrals of a polynomial, which quadrature gives.
        """
        columns = sorted({self._columns[feature] for feature in leaf.shares})
        if_known, if_unknown = np.ones((len(columns), len(matrix))), np.ones((len(columns), 1))
        for feature, share in leaf.shares.items():
            if_known[columns.index(self._columns[feature])] *= leaf.follows[feature]
            if_unknown[columns.index(self._columns[feature])] *= share
        places = [columns.index(column) for column in self._columns[self._terms(leaf.node)]]
        points, weights = leggauss(len(columns) // 2 + 1)
        for are_known in product((False, True), repeat=len(places)):
            known, unknown = if_known.copy(), if_unknown.copy()
            for place, is_known in zip(places, are_known, strict=True):
                (unknown if is_known else known)[place] = 0
            slopes = (known - unknown) * self._results(leaf.node, matrix, list(are_known))
            for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
                factors = known * point + unknown * (1 - point)
                # A factor is 0 only where it is 0 at both ends, and then so is the whole product.
                others = factors.prod(axis=0) / np.where(factors > 0, factors, 1)
                values[:, columns] += (weight * slopes * others).T

    def _results(self, node: int, matrix: Floats, are_known: list[bool]) -> Floats:
        leaves = np.full(len(matrix), node)
        inputs = self._formulas.inputs(matrix, np.arange(len(matrix)), leaves)
        for term, is_known in enumerate(are_known):
            if not is_known:
                inputs[:, term] = self._formulas.centres[node, term]
        return self._formulas.results(inputs, leaves)

    def _terms(self, node: int) -> Ints:
        return self._formulas.features[node, : len(self._formulas.terms_of(node))]

    def _leaves(self, matrix: Floats) -> Iterator[_Leaf]:
        tree, everywhere = self._tree, np.ones(len(matrix), dtype=np.bool_)
        waiting = [_Leaf(0, {}, {})]
        while waiting:
            node, follows, shares = waiting.pop()
            if tree.right[node] == LEAF:
                terms = self._terms(node).tolist()
                yield _Leaf(
                    node,
                    dict.fromkeys(terms, everywhere) | follows,
                    dict.fromkeys(terms, 1.0) | shares,
                )
                continue
            feature, children = int(tree.feature[node]), [node + 1, int(tree.right[node])]
            goes_left = tree.goes_left(np.full(len(matrix), node), matrix[:, feature])
            left = self._left_shares[node]
            for child, goes_there, own in zip(
                children, (goes_left, ~goes_left), (left, 1 - left), strict=True
            ):
                waiting.append(
                    _Leaf(
                        child,
                        follows | {feature: follows.get(feature, everywhere) & goes_there},
                        shares | {feature: shares.get(feature, 1.0) * own},
                    )
                )
