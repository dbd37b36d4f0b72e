"""Rows for a model, left where they lie."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.basics.sparse import SparseMatrix


class RawRows(NamedTuple):
    """A matrix of float32 or float64, of shape (n_rows, any number of columns)."""

    array: NDArray[Any] | SparseMatrix
    columns: Sequence[int] | None = None
    """Where the model's own columns lie in it, unless it has just those."""
    as_shown: bool = False
    """A float32 counts as the decimal that it shows."""
    usual: Floats = np.empty((0, 3))
    """By the model's column: its lowest and highest usual value, and 1 if it may be missing."""
