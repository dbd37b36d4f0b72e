"""A fast path for a table that is one matrix of numbers: describe all its columns at once.

Reading by column gives the same features, and takes longer than a small tree takes to grow.
"""

import numpy as np

from cartserve.basics.arrays import Flags, Floats
from cartserve.basics.labels import EXACT_UP_TO
from cartserve.basics.sparse import Matrix, SparseMatrix
from cartserve.data.inference.groups import spans_groups
from cartserve.data.inference.identifiers import names_a_date, says_nothing_of_numbering
from cartserve.data.inference.sentinels import looks_like_one
from cartserve.data.table import Table
from cartserve.model.schema import Feature

_BLOCK_CELLS = 1 << 15
"""A block of rows stays in the cache between one look at it and the next."""
_LINE_CELLS = 1 << 11
"""NumPy reduces long lines much faster than short rows."""


def plain_features(table: Table, matrix: Matrix) -> dict[str, Feature]:
    """Describe those columns of the table's `matrix` that no inference could say anything of."""
    (lows, highs), are_whole = _ranges(matrix), _are_whole(matrix)
    features = {}
    for name, low, high, whole in zip(
        table.names, lows.tolist(), highs.tolist(), are_whole.tolist(), strict=True
    ):
        is_ordinary = -EXACT_UP_TO < low <= high < EXACT_UP_TO and says_nothing_of_numbering(name)
        if not is_ordinary or names_a_date(name) or looks_like_one(low) or looks_like_one(high):
            continue
        if whole and spans_groups(high - low + 1, len(matrix)):
            continue
        if whole and low == 1 and _may_be_unrepeated(matrix[:, table.positions[name]], high):
            continue  # It may count the rows.
        features[name] = Feature(
            name=name, type="number", low=low + 0.0, high=high + 0.0, whole=whole
        )
    return features


def _ranges(matrix: Matrix) -> tuple[Floats, Floats]:
    """Each column's lowest and highest value, or NaN if it has none."""
    if isinstance(matrix, SparseMatrix):
        has_zero = np.bincount(matrix.columns, minlength=matrix.width) < len(matrix)
        lows, highs = (np.where(has_zero, 0.0, np.nan) for _ in range(2))
        np.fmin.at(lows, matrix.columns, matrix.values)
        np.fmax.at(highs, matrix.columns, matrix.values)
        return lows, highs
    n_rows, width = matrix.shape
    rows_per_line = max(1, _LINE_CELLS // width)
    if matrix.size <= _BLOCK_CELLS or not matrix.flags.c_contiguous:
        return np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    n_whole_lines = n_rows - n_rows % rows_per_line
    lines = matrix[:n_whole_lines].reshape(-1, rows_per_line * width)
    lows, highs = lines[0].copy(), lines[0].copy()
    step = max(1, _BLOCK_CELLS // lines.shape[1])
    for start in range(0, len(lines), step):
        np.fmin(lows, np.fmin.reduce(lines[start : start + step]), out=lows)
        np.fmax(highs, np.fmax.reduce(lines[start : start + step]), out=highs)
    ends = np.vstack([lows.reshape(-1, width), highs.reshape(-1, width), matrix[n_whole_lines:]])
    return np.fmin.reduce(ends), np.fmax.reduce(ends)


def _are_whole(matrix: Matrix) -> Flags:
    are_whole = np.ones(matrix.shape[1], dtype=np.bool_)
    if isinstance(matrix, SparseMatrix):
        are_whole[matrix.columns[np.floor(matrix.values) < matrix.values]] = False
        return are_whole
    step = max(1, _BLOCK_CELLS // 4 // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        if (has_fraction := np.floor(block) < block).any():
            are_whole &= ~has_fraction.any(axis=0)
            if not are_whole.any():
                break
    return are_whole


def _may_be_unrepeated(values: Floats, high: float) -> bool:
    """Whether whole numbers from 1 to `high` are few enough to be all different."""
    return bool(np.count_nonzero(~np.isnan(values)) <= high)
