"""A typed column, from Parquet or a data frame, to cells: numbers, booleans or text."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.exceptions import ComputeError

_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
"""Of the years 1 to 9999, counted from 1970."""


def narrow_floats(numbers: NDArray[Any]) -> pl.Series:
    """Floats of 16 or 32 bits as a series that shows the same decimals, with null for NaN."""
    if numbers.dtype == np.float16:
        numbers = numbers.astype(str).astype(np.float32)
    return pl.Series(numbers, nan_to_null=True)


def plain_cells(cells: pl.Series) -> pl.Series:
    """A column that has no plain form comes back as it is, to be refused only if it is used."""
    if isinstance(cells.dtype, pl.Decimal) and cells.dtype.scale == 0:
        cells = cells.cast(pl.Int128)  # How databases store long codes.
    kind = cells.dtype
    if kind == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if kind == pl.Float16:
        return plain_cells(narrow_floats(cells.to_numpy()).alias(cells.name))
    if kind == pl.Float32 or kind.is_decimal():
        # Through text, 0.1 stays 0.1, as it does in the same table saved as CSV.
        return cells.cast(pl.String).cast(pl.Float64)
    if kind in (pl.Int128, pl.UInt128):  # May be too long for JSON, in which labels are stored.
        narrow = cells.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == cells.null_count() else cells.cast(pl.String)
    if kind == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if kind.is_temporal():
        return _time_texts(cells)
    if kind in (pl.Categorical, pl.Enum, pl.Null, pl.Binary):
        with suppress(ComputeError):  # Older writers do not say that their bytes are text.
            return cells.cast(pl.String)
    return cells


def _time_texts(cells: pl.Series) -> pl.Series:
    counts, per_day = cells.to_physical(), 1
    if isinstance(cells.dtype, pl.Datetime):
        unit = cells.dtype.time_unit
        cells, per_day = counts.cast(pl.Datetime(unit)), 86_400 * _PER_SECOND[unit]  # In UTC.
    is_in_calendar = (counts // per_day).is_between(_FIRST_DAY, _LAST_DAY).all()
    return cells.cast(pl.String) if is_in_calendar else cells
