"""The fast path for large files: columns of plain decimals go straight to numbers.

It takes a block of text only if the plain path would keep every row of it as it is. The text is
kept too, for whoever needs a column as it was written.
"""

import os
import re
from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl
from polars.exceptions import PolarsError

from cartserve.basics.arrays import Floats
from cartserve.data.cells.marks import TWO_WAYS

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_GAPS = ["", "NA"]
_PADDED = "0[0-9]+"
"""Leading zeros can make a column one of codes."""


def decimal_positions(rows: Sequence[Sequence[str]], width: int) -> list[int]:
    """The columns that start with plain numbers, some with a point that cannot mark thousands."""
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return [
        position
        for position, cells in enumerate(columns)
        if all(cell in _GAPS or _DECIMAL.fullmatch(cell) for cell in cells)
        and any("." in cell and not re.match(TWO_WAYS, cell) for cell in cells)
    ]


def split_lines(text: bytes) -> pl.Series:
    lines: pl.Series = pl.Series([text]).cast(pl.String).str.split("\n")[0]
    return lines.head(-1) if text.endswith(b"\n") else lines


def text_as_decimals(texts: pl.Series) -> Floats | None:
    """For the blocks that took the plain path. None if a cell needs more than a cast."""
    numbers = texts.cast(pl.Float64, strict=False)
    is_plain = texts.filter(numbers.is_null()).is_in(_GAPS).all()
    return numbers.to_numpy() if is_plain and not texts.str.contains(f"^{_PADDED}$").any() else None


def parse_block(
    text: bytes, separator: str, width: int, positions: list[int]
) -> pl.DataFrame | None:
    """With numbers at the `positions`. None unless every row is whole and has such a number."""
    names = list(map(str, positions))
    try:
        frame = _read(text, separator, width, dict.fromkeys(names, pl.Float64()))
    except (PolarsError, OSError):  # Text that starts with x^ is taken for compressed.
        return None
    numbers = frame.select(names).to_numpy()
    n_separators = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(separator))
    if n_separators != frame.height * (width - 1) or np.isnan(numbers).all(axis=1).any():
        return None
    if (numbers == np.rint(numbers)).any():
        mark = f"[\\x{ord(separator):02x}\\n]"
        if pl.Series([text.decode()]).str.contains(f"(^|{mark}) *{_PADDED} *({mark}|$)").any():
            return None
    return frame


def _read(
    text: bytes,
    separator: str,
    width: int,
    numbers: dict[str, pl.DataType],
    columns: list[int] | None = None,
) -> pl.DataFrame:
    return pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        quote_char=None,
        schema={str(position): pl.String() for position in range(width)} | numbers,
        columns=columns,
        null_values=dict.fromkeys(numbers, "NA") or None,
        empty_string_is_null=False,
    )


class PlainBlock:
    """A block's text and numbers, at the end of `file`."""

    def __init__(self, file: IO[bytes], text: bytes, separator: str, frame: pl.DataFrame) -> None:
        self._file, self._separator, self._width = file, separator, frame.width
        self._text = file.seek(0, os.SEEK_END), file.write(text)
        self._numbers = {
            cells.name: (file.tell(), file.write(np.ascontiguousarray(cells.to_numpy()).data))
            for cells in frame
            if cells.dtype == pl.Float64
        }

    def text(self) -> bytes:
        return self._read(*self._text)

    def texts(self, positions: list[int] | None = None) -> pl.DataFrame:
        return _read(self.text(), self._separator, self._width, {}, positions)

    def numbers(self, position: str) -> Floats:
        return np.frombuffer(self._read(*self._numbers[position]))

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)
