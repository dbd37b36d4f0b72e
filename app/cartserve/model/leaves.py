"""What a leaf does with a row that reaches it: give its own value, or work out its formula."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.predictions import Predictions

MOST_TERMS = 3
NO_TERM = -1


class Leaves(ABC):
    """Those of an ensemble. Arrays by node have an item for each split too."""

    are_constant: ClassVar[bool]
    """Whether all rows in a leaf get the same prediction, for the same reasons."""
    shapley_cost: ClassVar[int]
    """How long a step towards their Shapley values takes, against one of a compiled loop."""

    @abstractmethod
    def predict(
        self, reached: Predictions, matrix: Matrix, rows: Ints | None = None
    ) -> Predictions:
        """For these rows of the matrix, or for all. `reached` has chosen each one's leaf."""

    @abstractmethod
    def terms(self) -> tuple[Ints, Floats]:
        """The feature and the gain of every term of every leaf."""

    @abstractmethod
    def read(self, features: Flags) -> Flags | bool:
        """By node, or for all alike: whether it has a term for any of these features."""

    @abstractmethod
    def renumbered(self, numbers: Ints) -> Self:
        """The same leaves, in which each feature has its number among these."""

    def for_columns(self, features: list[int]) -> Self:
        """The same leaves, for a matrix that has a column for each of these rising features."""
        return self.renumbered(np.searchsorted(features, np.arange(max(features, default=0) + 1)))

    @abstractmethod
    def as_arrays(self) -> dict[str, Any]:
        """Flat arrays to store, from which `stored_leaves` makes them again."""


class ConstantLeaves(Leaves):
    """A leaf predicts its own value."""

    are_constant, shapley_cost = True, 1

    def predict(
        self, reached: Predictions, matrix: Matrix, rows: Ints | None = None
    ) -> Predictions:
        return reached

    def terms(self) -> tuple[Ints, Floats]:
        return np.empty(0, dtype=np.int64), np.empty(0)

    def read(self, features: Flags) -> bool:
        return False

    def renumbered(self, numbers: Ints) -> Self:
        return self

    def as_arrays(self) -> dict[str, Any]:
        return {}


CONSTANT_LEAVES = ConstantLeaves()


@dataclass(frozen=True, eq=False)
class LinearLeaves(Leaves):
    """A leaf of a regression tree predicts its intercept, plus each slope times its feature.

    A missing value counts as the term's fill. Each value is held between its low and high, and the
    result between `least` and `most`, so that no formula reaches beyond its training rows.

    The first three arrays have the shape (n_nodes,), and the others (n_nodes, MOST_TERMS).
    """

    are_constant, shapley_cost = False, 100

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
    def without_terms(cls, values: Floats) -> Self:
        """Leaves that predict these values, until their formulas are filled in."""
        shape = len(values), MOST_TERMS
        by_term = [np.full(shape, NO_TERM), *np.zeros((6, *shape))]
        return cls(values.copy(), values.copy(), values.copy(), *by_term)

    def predict(
        self, reached: Predictions, matrix: Matrix, rows: Ints | None = None
    ) -> Predictions:
        rows, leaves = np.arange(len(matrix)) if rows is None else rows, reached.chosen
        numbers = self.results(self.inputs(matrix, rows, leaves), leaves)
        return Predictions.from_dense(numbers[:, None])

    def terms(self) -> tuple[Ints, Floats]:
        is_term = self.features != NO_TERM
        return self.features[is_term], self.gains[is_term]

    def read(self, features: Flags) -> Flags:
        has_one: Flags = (features[self.features] & (self.features != NO_TERM)).any(axis=1)
        return has_one

    def as_arrays(self) -> dict[str, Any]:
        return {f"formula_{each.name}": getattr(self, each.name).ravel() for each in fields(self)}

    def terms_of(self, node: int) -> range:
        return range(np.count_nonzero(self.features[node] != NO_TERM))

    def renumbered(self, numbers: Ints) -> Self:
        features = np.where(self.features == NO_TERM, NO_TERM, numbers[self.features])
        return replace(self, features=features)

    def inputs(self, matrix: Matrix, rows: Ints, leaves: Ints) -> Floats:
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

    def own_values(self) -> Floats:
        """By node: what its formula gives at its `centres`."""
        return self.results(self.centres, np.arange(len(self.intercepts)))

    def effects(self, matrix: Floats, leaves: Ints) -> Floats:
        """What each term adds to the leaf's own value. Shape (n_rows, MOST_TERMS).

        Where a result is held in range, all terms give up the same share.
        """
        inputs, centres = self.inputs(matrix, np.arange(len(matrix)), leaves), self.centres[leaves]
        effects = self.slopes[leaves] * (inputs - centres)
        ends = np.array([self.results(centres, leaves), self.results(inputs, leaves)])
        is_held = ((ends == self.least[leaves]) | (ends == self.most[leaves])).any(axis=0)
        kept, sums = np.ones(len(leaves)), effects.sum(axis=1)
        np.divide(ends[1] - ends[0], sums, kept, where=is_held & (sums != 0))
        return effects * kept[:, None]


def stored_leaves(arrays: dict[str, Any]) -> Leaves:
    """The leaves whose `as_arrays` are among these."""
    if "formula_intercepts" not in arrays:
        return CONSTANT_LEAVES
    own = [arrays[f"formula_{field.name}"] for field in fields(LinearLeaves)]
    return LinearLeaves(*own[:3], *(each.reshape(-1, MOST_TERMS) for each in own[3:]))
