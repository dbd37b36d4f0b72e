"""Arrays in the forms that kernels take. Numba compiles again for any other form."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints, read_only
from cartserve.basics.sparse import Matrix, SparseMatrix
from cartserve.training.sorting.kernels.layout import (
    MOST_BUCKETS,
    SMALL_BUCKET,
    FlatMatrix,
    SortSpace,
)

_NO_STARTS, _NO_COLUMNS = (read_only(np.empty(0, kind)) for kind in (np.int64, np.int32))


def as_matrix(features: Matrix) -> FlatMatrix:
    if isinstance(features, SparseMatrix):
        cells, starts, columns = map(
            read_only, (features.values, features.starts, features.columns)
        )
        return FlatMatrix(cells, 0, 0, starts, columns)
    n_rows, n_features = features.shape
    by_column = features.flags.f_contiguous
    cells = read_only(features.ravel(order="F" if by_column else "C"))
    row_step, column_step = (1, n_rows) if by_column else (n_features, 1)
    return FlatMatrix(cells, row_step, column_step, _NO_STARTS, _NO_COLUMNS)


def as_vector(values: Floats | Ints | None) -> Floats:
    """Empty for None."""
    return np.empty(0) if values is None else np.require(values, np.float64, ["C", "W"])


def new_sort_space(size: int) -> SortSpace:
    most_unsorted = size // SMALL_BUCKET + 2
    return SortSpace(
        values=np.empty(size),
        items=np.empty(size, dtype=np.int32),
        spare_values=np.empty(size),
        spare_items=np.empty(size, dtype=np.int32),
        bucket_of_value=np.empty(size, dtype=np.int16),
        bucket_ends=np.empty(MOST_BUCKETS, dtype=np.int32),
        bucket_ranks=np.empty(MOST_BUCKETS, dtype=np.int64),
        unsorted_starts=np.empty(most_unsorted, dtype=np.int64),
        unsorted_stops=np.empty(most_unsorted, dtype=np.int64),
    )
