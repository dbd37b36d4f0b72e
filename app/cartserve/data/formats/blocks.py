"""Consecutive rows of well-formed delimited text, and their cells."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from polars.exceptions import ComputeError

from cartserve.basics.arrays import Flags, Floats, Ints

_QUOTE, _LINE_END = b'"\n'


class Block:
    """`text` is UTF-8 and ends in a line end.

    A sheet also has `numbers`, of shape (n_rows, n_columns), with NaN where a cell is no number.
    """

    def __init__(self, text: bytes, separator: str, numbers: Floats | None = None) -> None:
        self.text, self.separator, self.numbers = text, separator, numbers
        self._bytes = np.frombuffer(text, np.uint8)
        self._quotes = (
            np.flatnonzero(self._bytes == _QUOTE) if b'"' in text else np.empty(0, np.int64)
        )
        ends = np.flatnonzero(self._bytes == _LINE_END)
        self._starts = np.append(0, ends[self._quotes.searchsorted(ends) % 2 == 0] + 1)

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]], numbers: Floats | None = None) -> "Block":
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
        return cls(text.getvalue().encode(), ",", numbers)

    def __len__(self) -> int:
        return len(self._starts) - 1

    @property
    def ends_in_a_cell(self) -> bool:
        """Whether its last quote is still open."""
        return len(self._quotes) % 2 == 1

    @cached_property
    def has_sound_quotes(self) -> bool:
        """Whether every quote opens a cell, closes one, or is doubled inside one."""
        is_edge = np.zeros(256, dtype=np.bool_)
        is_edge[[ord(self.separator), _QUOTE, _LINE_END]] = True
        # Before the first byte comes the last, which is a line end.
        before, after = (
            self._bytes.take(self._quotes[::2] - 1),
            self._bytes.take(self._quotes[1::2] + 1),
        )
        return bool(is_edge.take(before).all() and is_edge.take(after).all())

    @cached_property
    def widths(self) -> Ints:
        """Each row's number of cells. An empty line has none."""
        separators = np.flatnonzero(self._is_separator)
        return np.diff(separators.searchsorted(self._starts)) + (np.diff(self._starts) > 1)

    def rows(self, indexes: Iterable[int]) -> list[list[str]]:
        """Give a few rows as lists."""
        lines = (self.text[self._starts[row] : self._starts[row + 1]].decode() for row in indexes)
        return [row or [""] for row in csv.reader(lines, delimiter=self.separator)]

    def take(self, indexes: Ints) -> "Block":
        """Keep these rows, which rise."""
        is_first = np.diff(indexes, prepend=-2) > 1
        starts, stops = (
            self._starts[indexes[is_first]],
            self._starts[indexes[np.roll(is_first, -1)] + 1],
        )
        text = b"".join(map(self.text.__getitem__, map(slice, starts.tolist(), stops.tolist())))
        return Block(text, self.separator, None if self.numbers is None else self.numbers[indexes])

    def cells(self, width: int, cuts_long_rows: bool = True) -> pl.DataFrame:
        """Give columns of text, named by position. Short rows are filled up with nulls."""
        names = list(map(str, range(width)))
        # A header of our own also keeps polars from taking the first bytes for a compressed file's.
        header = self.separator.join(f'"{name}"' for name in names).encode() + b"\n"
        return pl.read_csv(
            header + self.text,
            separator=self.separator,
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=cuts_long_rows,
        )

    def even_cells(self, width: int) -> pl.DataFrame | None:
        """Give the `cells` if every row has just so many."""
        if len(self) * width > len(self.text):
            return None
        try:
            cells = self.cells(width, cuts_long_rows=False)
        except ComputeError:
            return None
        # polars lets short rows through, and one empty cell too many at the end of a row.
        line_ends = self._starts[1:] - 1
        ends_empty = (
            cells[:, -1].has_nulls() or (self._bytes[line_ends - 1] == ord(self.separator)).any()
        )
        return None if ends_empty and (self.widths != width).any() else cells

    @property
    def _is_separator(self) -> Flags:
        is_separator: Flags = self._bytes == ord(self.separator)
        if len(self._quotes):
            is_separator &= ~np.logical_xor.accumulate(self._bytes == _QUOTE)
        return is_separator
