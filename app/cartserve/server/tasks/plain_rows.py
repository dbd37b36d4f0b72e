"""A table's cells as they were sent, in a form that text and JSON can hold."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from cartserve.data.table import Table, as_text, holds_single_values


def plain_rows(table: Table) -> Iterator[Sequence[Any]]:
    """Each row's cells as JSON values, in the order of the table's names."""
    rows = table.json_rows(table.names) if table.names else [[]] * len(table)
    if rows is not None:
        yield from rows
        return
    for batch in table.batches():
        yield from pl.DataFrame([_for_json(cells).alias(cells.name) for cells in batch]).iter_rows()


def as_writable(cells: pl.Series) -> pl.Series:
    """Times become ISO text, and so does a column that no model can use, as Python shows it."""
    if holds_single_values(cells):
        zone = "Z" if getattr(cells.dtype, "time_zone", None) else ""
        return as_text(cells) + zone if cells.dtype.is_temporal() else cells
    if "Date" in str(cells.dtype):  # Python has no form for those far from today.
        return as_text([None] * len(cells))
    return as_text([None if cell is None else str(cell) for cell in cells.to_list()])


def _for_json(cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.Int128, pl.UInt128, pl.Decimal):  # JSON could lose digits.
        return cells.cast(pl.String)
    if cells.dtype == pl.Float32:  # A model reads it as the decimal that it shows.
        return cells.cast(pl.String).cast(pl.Float64)
    return as_writable(cells)
