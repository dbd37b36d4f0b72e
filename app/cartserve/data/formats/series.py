"""A typed column, from Parquet or a data frame, to cells: numbers, booleans or text."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


def narrow_floats(numbers: NDArray[Any]) -> pl.Series:
    """Floats of 16 or 32 bits as a series that shows the same decimals, with null for NaN."""
    if numbers.dtype == np.float16:
        numbers = numbers.astype(str).astype(np.float32)
    return pl.Series(numbers, nan_to_null=True)


def plain_cells(cells: pl.Series) -> pl.Series:
    kind = cells.dtype
    if kind == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if isinstance(kind, pl.Decimal) and kind.scale == 0:  # How databases store long codes.
        cells, kind = cells.cast(pl.Int128), pl.Int128()
    if kind == pl.Float32 or kind.is_decimal():
        # Through text, 0.1 stays 0.1, as it does in the same table saved as CSV.
        return cells.cast(pl.String).cast(pl.Float64)
    if kind in (pl.Int128, pl.UInt128):  # May be too long for JSON, in which labels are stored.
        narrow = cells.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == cells.null_count() else cells.cast(pl.String)
    if kind == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if kind.is_temporal() or kind in (pl.Categorical, pl.Enum, pl.Null):
        return cells.cast(pl.String)
    return cells
