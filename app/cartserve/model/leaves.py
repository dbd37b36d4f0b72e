"""The linear formulas in a regression tree's leaves."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints

MOST_TERMS = 3
NO_TERM = -1


@dataclass(frozen=True, eq=False)
class Formulas:
    """A leaf predicts its intercept, plus each slope times its feature.

    A missing value counts as the term's fill. Each value is held between its low and high, and the
    result between `least` and `most`, so that no formula reaches beyond its training rows.

    The first three arrays have the shape (n_nodes,), and the others (n_nodes, MOST_TERMS).
    """

    intercepts: Floats
    least: Floats
    most: Floats
    features: Ints
    """`NO_TERM` where a node has fewer terms, and then all the rest is 0."""
    slopes: Floats
    lows: Floats
    highs: Floats
    fills: Floats
    centres: Floats
    """Each feature's mean in the leaf. There the formula gives the leaf's own value."""
    gains: Floats
    """Each term's fall in squared error, on the scale of the splits' gains."""

    @classmethod
    def constant(cls, values: Floats) -> Self:
        """Formulas without terms, to be filled in."""
        shape = len(values), MOST_TERMS
        by_term = [np.full(shape, NO_TERM), *np.zeros((6, *shape))]
        return cls(values.copy(), values.copy(), values.copy(), *by_term)

    @classmethod
    def of_arrays(cls, arrays: dict[str, Any]) -> Self:
        """From the flat arrays that `as_arrays` gives."""
        own = [arrays[f"formula_{field.name}"] for field in fields(cls)]
        return cls(*own[:3], *(each.reshape(-1, MOST_TERMS) for each in own[3:]))

    def as_arrays(self) -> dict[str, Any]:
        return {f"formula_{each.name}": getattr(self, each.name).ravel() for each in fields(self)}

    @property
    def used_features(self) -> Ints:
        return np.unique(self.features[self.features != NO_TERM])

    def terms_of(self, node: int) -> range:
        return range(np.count_nonzero(self.features[node] != NO_TERM))

    def for_columns(self, features: list[int]) -> Self:
        """The formulas for a matrix that has a column for each of these rising features."""
        columns = np.searchsorted(features, self.features)
        return replace(self, features=np.where(self.features == NO_TERM, NO_TERM, columns))

    def inputs(self, matrix: Floats, rows: Ints, leaves: Ints) -> Floats:
        """What each term's slope multiplies. Shape (len(rows), MOST_TERMS)."""
        if not matrix.shape[1]:
            return np.zeros((len(rows), MOST_TERMS))
        cells = matrix[rows[:, None], self.features[leaves]]
        filled = np.where(np.isnan(cells), self.fills[leaves], cells)
        return np.minimum(np.maximum(filled, self.lows[leaves]), self.highs[leaves])

    def results(self, inputs: Floats, leaves: Ints) -> Floats:
        """Terms are added from the first to the last, as every export adds them."""
        products, sums = self.slopes[leaves] * inputs, self.intercepts[leaves]
        for term in range(MOST_TERMS):
            sums += products[:, term]
        return np.minimum(np.maximum(sums, self.least[leaves]), self.most[leaves])

    def predict(self, matrix: Floats, leaves: Ints, rows: Ints | None = None) -> Floats:
        """For these rows of the matrix, or for all, which have reached these leaves."""
        rows = np.arange(len(matrix)) if rows is None else rows
        return self.results(self.inputs(matrix, rows, leaves), leaves)

    def effects(self, matrix: Floats, leaves: Ints) -> Floats:
        """What each term adds to the leaf's own value. Shape (n_rows, MOST_TERMS).

        Where the result is held in range, all terms give up the same share.
        """
        inputs, centres = self.inputs(matrix, np.arange(len(matrix)), leaves), self.centres[leaves]
        effects, results = self.slopes[leaves] * (inputs - centres), self.results(inputs, leaves)
        is_held, sums = (
            (results == self.least[leaves]) | (results == self.most[leaves]),
            effects.sum(1),
        )
        kept = np.ones(len(leaves))
        np.divide(results - self.results(centres, leaves), sums, kept, where=is_held & (sums != 0))
        return effects * kept[:, None]
