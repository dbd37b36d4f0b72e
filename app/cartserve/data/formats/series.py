"""A typed column, from Parquet or a data frame, to the types that cells may have."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.exceptions import ComputeError

from cartserve.basics.float32 import shown_decimals
from cartserve.data.table import as_text, holds_single_values
from cartserve.model.clocks import is_zone

_FIXED_OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d):?(\d\d)")
_MOST_MILLISECONDS = 2**53
_UUID_BYTES, _UUID_PARTS = 16, "^(.{8})(.{4})(.{4})(.{4})"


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
    if kind == pl.Float32:
        return pl.Series(cells.name, shown_decimals(cells.to_numpy()), nan_to_null=True)
    if kind.is_decimal():  # Through text, it is rounded as in the same table saved as CSV.
        return cells.cast(pl.String).cast(pl.Float64)
    if kind in (pl.Int128, pl.UInt128):  # May be too long for JSON, in which labels are stored.
        narrow = cells.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == cells.null_count() else cells.cast(pl.String)
    if isinstance(kind, pl.Datetime):
        return moments(cells.to_physical(), kind.time_unit, kind.time_zone)
    if kind in (pl.Null, pl.Binary):
        with suppress(ComputeError):  # Older writers do not say that their bytes are text.
            return cells.cast(pl.String)
        if (cells.bin.size() == _UUID_BYTES).all():
            return cells.bin.encode("hex").str.replace(_UUID_PARTS, "$1-$2-$3-$4-")
    return cells


def moments(counts: pl.Series, unit: str, zone: str | None) -> pl.Series:
    """Make times of counts since 1970, to the microsecond. With a `zone`, they count in UTC."""
    if unit == "ms":  # An overflow could land inside the calendar.
        counts = counts.clip(-_MOST_MILLISECONDS, _MOST_MILLISECONDS) * 1000
    counts = counts // 1000 if unit == "ns" else counts
    if fixed := _FIXED_OFFSET.fullmatch(zone or ""):  # polars has no type for such a zone.
        sign, hours, minutes = fixed.groups()
        east = int(f"{sign}1") * (int(hours) * 60 + int(minutes)) * 60 * 10**6
        written = (counts + east).cast(pl.Datetime("us"))
        return (
            as_text(written) + f"{sign}{hours}:{minutes}"
            if holds_single_values(written)
            else written
        )
    if zone is not None and not is_zone(zone):
        zone = "UTC"
    return counts.cast(pl.Datetime("us", zone))
