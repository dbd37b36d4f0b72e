"""A typed column, from Parquet or a data frame, to cells: numbers, booleans or text."""

import polars as pl


def plain_cells(cells: pl.Series) -> pl.Series:
    kind = cells.dtype
    if kind == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if kind == pl.Float32 or kind.is_decimal():
        # Through text, 0.1 stays 0.1, as it does in the same table saved as CSV.
        return cells.cast(pl.String).cast(pl.Float64)
    if kind in (pl.Int128, pl.UInt128):  # Too long for JSON, in which labels are stored.
        return cells.cast(pl.String)
    if kind == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if kind.is_temporal() or kind in (pl.Categorical, pl.Enum, pl.Null):
        return cells.cast(pl.String)
    return cells
