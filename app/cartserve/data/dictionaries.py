"""A column as its different cells and a code for each row, so that each is given meaning once."""

import numpy as np
import polars as pl

from cartserve.basics.arrays import Ints

_FEWEST_ROWS, _FIRST_ROWS, _MOST_DISTINCT = 1_000, 10_000, 0.25


def dictionary_type() -> pl.DataType:
    """Make a type for one column's text. Its dictionary goes when the column does."""
    return pl.Categorical(pl.Categories.random())


def is_dictionary(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Categorical | pl.Enum)


def repeats_itself(cells: pl.Series) -> bool:
    """Whether it is long text whose first rows have few different cells. Only speed rests on it."""
    if cells.dtype != pl.String or len(cells) < _FEWEST_ROWS:
        return False
    first = cells.head(_FIRST_ROWS)
    return first.n_unique() <= _MOST_DISTINCT * len(first)


def as_dictionary(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Give the different cells, null included, as they first appear, and each row's index there."""
    codes = _codes(cells)
    first_rows = np.full(int(codes.max(initial=0)) + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    used = np.flatnonzero(first_rows < len(codes))
    used = used[first_rows[used].argsort()]
    places = np.empty(len(first_rows), dtype=np.int64)
    places[used] = np.arange(len(used))
    distinct = cells.gather(first_rows[used])
    return distinct.cast(pl.String) if is_dictionary(cells) else distinct, places.take(codes)


def _codes(cells: pl.Series) -> Ints:
    """Number the cells from 0, with equal numbers for equal cells. Some numbers may go unused."""
    numbers = (cells.cast(dictionary_type()) if cells.dtype == pl.String else cells).to_physical()
    if numbers.dtype == pl.Boolean:
        numbers = numbers.cast(pl.Int8)
    low, high = numbers.min(), numbers.max()
    if not (
        isinstance(low, int) and isinstance(high, int) and -(2**31) < low <= high < 2**31
    ) or high - low > len(cells):
        numbers, low, high = numbers.rank("dense"), 0, len(cells)
    codes: Ints = numbers.cast(pl.Int64).fill_null(high + 1).to_numpy()
    return codes - low if low else codes
