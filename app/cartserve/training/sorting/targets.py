"""What a tree learns to predict, in the forms that growing needs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import MOST_CLASSES
from cartserve.errors import OverLimit
from cartserve.training.sorting.kernels.arguments import as_vector

_SUM_BITS = 61


class EntropyTable(NamedTuple):
    """c log c for every count c, times a `scale` at which they can be summed as integers."""

    terms: Ints
    scale: float


class Targets:
    """`values` has the shape (n_rows,): class indexes or, where `n_classes` is 0, numbers."""

    def __init__(self, values: Floats | Ints, n_classes: int) -> None:
        if n_classes > MOST_CLASSES:
            raise OverLimit(f"A tree takes up to {MOST_CLASSES:,} classes.")
        self.values, self.n_classes = as_vector(values), n_classes
        self.is_regression = n_classes == 0
        self.classes = (
            np.zeros(len(values), np.int16) if n_classes == 0 else values.astype(np.int16)
        )

    def outputs(self, most_classes: int) -> Floats:
        """In columns: the number, or flags of the commonest classes. Of two, one tells all."""
        if self.is_regression:
            return self.values[:, None]
        commonest = (-np.bincount(self.classes)).argsort(kind="stable")
        told_apart = commonest[: 1 if len(commonest) == 2 else most_classes]
        return np.array(self.classes[:, None] == told_apart, dtype=np.float64)

    @cached_property
    def entropy_table(self) -> EntropyTable:
        counts = np.arange(len(self.values) + 1.0)
        terms = counts * np.log2(np.maximum(counts, 1))
        scale = 2.0 ** (_SUM_BITS - int(terms[-1] + 1).bit_length())
        return EntropyTable((terms * scale).astype(np.int64), scale)
