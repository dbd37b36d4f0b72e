"""Rows of text cells, from a sheet or a text file, to a table."""

import sys
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from cartserve.basics.arrays import Ints
from cartserve.data.formats.blocks import Block
from cartserve.data.formats.column_names import name_columns
from cartserve.data.formats.header import Header, filled_width, find_header
from cartserve.data.formats.sheet_cells import sheet_cells
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.inference.rows import TAIL_ROWS, count_footer_rows
from cartserve.data.table import check_names_differ
from cartserve.errors import counted, quoted
from cartserve.reports.findings import Topic
from cartserve.reports.warnings import WarningCode

_MOST_SPLIT_CELLS = 4_000_000
_BLANKS = " \t\xa0\x1a"


def read_grid(blocks: Iterator[Block], source: Source, table: FileTable) -> None:
    first_blocks: list[Block] = []
    head: list[list[str]] = []
    for block in blocks:
        first_blocks.append(block)
        head += _rows(block, range(len(block))[: source.head_rows - len(head)], source)
        if len(head) >= source.head_rows:
            break
    skipped = set(source.options.skip_rows or [])
    head = [[] if number in skipped else row for number, row in enumerate(head, 1)]
    header = find_header(head, source.known_names, source.options.header_row)
    if header is None:
        raise source.refuse("is empty, or has nothing in its `header_row`.")
    grid = _Grid(head, header, source, table)
    # The last rows are held back, since only the end shows which of them are notes.
    held: deque[Block] = deque()
    for block in chain(first_blocks, blocks):
        held.append(block)
        while sum(len(each) for each in held) - len(held[0]) >= TAIL_ROWS:
            grid.add(held.popleft())
    grid.finish(list(held))


def _rows(block: Block, indexes: range, source: Source) -> list[list[str]]:
    """Split these rows, once it is sure that none is too wide."""
    some = block.take(np.array(indexes, dtype=np.int64))
    source.limits.check_table(1, int(some.widths.max(initial=0)) - 1)
    return some.rows(range(len(some)))


def _rows_that_are(cells: pl.DataFrame, texts: Sequence[str]) -> Ints:
    """Find the rows that hold just these texts, but for blanks around them."""
    rows = np.arange(cells.height)
    for column, text in zip(cells, texts, strict=False):
        column = column if len(rows) == cells.height else column.gather(rows)
        # Comparing is much quicker than stripping, and blanks come first in the alphabet.
        may_be = (column == text) | (column < "!") | column.str.starts_with("\xa0")
        chosen = np.flatnonzero(may_be.fill_null(True).to_numpy())
        stripped = column.gather(chosen).str.strip_chars(_BLANKS).fill_null("")
        if not len(rows := rows[chosen[(stripped == text.strip(_BLANKS)).to_numpy()]]):
            break
    return rows


class _Grid:
    def __init__(
        self, head: list[list[str]], header: Header, source: Source, table: FileTable
    ) -> None:
        self._header, self._source, self._table = header, source, table
        self._columns = name_columns(head, header, source)
        self._names, self._body = self._columns.names, head[self._columns.first_row :]
        self._usual = header.usual_width
        if source.options.column_names is not None:
            self._usual = max(self._usual, len(self._names))
        source.limits.check_table(1, len(self._names))
        self._empty = {position for position, name in enumerate(self._names) if not name}
        self._n_read = 0
        self._ragged = array("q")
        self._headers = array("q")
        self._last_number = sys.maxsize

    def add(self, block: Block) -> None:
        numbers = np.arange(len(block)) + self._n_read + 1
        self._n_read += len(block)
        kept = (numbers > self._columns.first_row) & (numbers <= self._last_number)
        kept &= ~np.isin(numbers, self._source.options.skip_rows or [])
        if not kept.all():
            block, numbers = block.take(np.flatnonzero(kept)), numbers[kept]
        if not len(block):
            return
        if self._usual >= len(self._names) and (cells := block.even_cells(self._usual)) is not None:
            self._add_cells(cells, block, numbers)
            return
        indexes, width = (
            self._without_uneven_rows(block, numbers),
            max(self._usual, len(self._names)),
        )
        step = max(1, _MOST_SPLIT_CELLS // width)
        for start in range(0, len(indexes), step):
            part = block.take(chosen := indexes[start : start + step])
            self._add_cells(part.cells(width), part, numbers[chosen])

    def _without_uneven_rows(self, block: Block, numbers: Ints) -> Ints:
        """Judge each row of an unusual length, and give the indexes of all rows that stay."""
        kept, named = block.widths > 0, filled_width(self._names)
        uneven = np.flatnonzero(kept & (block.widths != self._usual)).tolist()
        for index in uneven:
            if block.widths[index] > self._source.limits.max_columns + 1:  # Too wide to split.
                kept[index] = self._keeps_ragged(numbers[index], block.widths[index], spills=True)
                continue
            (row,) = block.rows([index])
            filled = filled_width([cell.strip(_BLANKS) for cell in row])
            if not filled or (len(row) > 1 and row == self._columns.header_cells):
                kept[index] = False
                self._headers.extend([numbers[index]] if filled else [])
            elif not len(row) == filled == named:
                kept[index] = self._keeps_ragged(
                    numbers[index], len(row), filled > len(self._names)
                )
        return np.flatnonzero(kept)

    def _add_cells(self, cells: pl.DataFrame, block: Block, numbers: Ints) -> None:
        width, kept = len(self._names), np.ones(cells.height, dtype=np.bool_)
        kept[_rows_that_are(cells, [""] * cells.width)] = False
        if cells.width == 1 and block.numbers is None:
            # Programs write a lone gap as "", to tell its row from an empty line.
            kept |= cells.to_series().eq_missing("").to_numpy()
        if len(self._columns.header_cells) > 1:  # Joined files and printed pages repeat it.
            repeats = _rows_that_are(cells, self._columns.header_cells)
            kept[repeats] = False
            self._headers.extend(numbers[repeats].tolist())
        if cells.width > width:
            spills = kept.copy()
            spills[_rows_that_are(cells[:, width:], [""] * cells.width)] = False
            for index in np.flatnonzero(spills):
                kept[index] = self._keeps_ragged(numbers[index], cells.width, spills=True)
            cells = cells[:, :width]
        if not kept.any():
            return
        cells = cells if kept.all() else cells.filter(kept)
        self._empty = {
            position
            for position in self._empty
            if (cells[:, position].str.strip_chars() == "").all()
        }
        if block.numbers is not None:
            cells = sheet_cells(cells, block.numbers[kept])
        self._table.add(cells, numbers[kept])

    def _keeps_ragged(self, row: int, width: int, spills: bool) -> bool:
        """Refuse a ragged row, unless told to pad or skip it. It `spills` if it is too long."""
        policy = self._source.options.ragged_rows
        if policy != "skip" and (policy != "pad" or spills):
            raise self._source.refuse(
                f"is ragged: row {row} has {width} cells, but row "
                f"{self._header.index + 1} has {len(self._names)} columns. Correct the row, list "
                "it in `skip_rows`, or set `ragged_rows` to `skip` (or, for short rows, `pad`). "
                "If that is not the header, set `header_row` or `separator`.",
                int(row),
            )
        self._ragged.append(row)
        return policy == "pad"

    def finish(self, last_blocks: list[Block]) -> None:
        table, source = self._table, self._source
        self._find_footer(last_blocks)
        for block in last_blocks:
            self.add(block)
        names = [name or f"column_{position}" for position, name in enumerate(self._names, 1)]
        check_names_differ(names, source.field, "Rename one, or set `column_names`.", exact=True)
        if ragged := self._ragged:
            fate = "left out" if source.options.ragged_rows == "skip" else "padded"
            counts = counted(len(ragged), "row is", "rows are")
            message = f"{counts} {fate}, for having another length than the header."
            n_left_out = 0 if fate == "padded" else len(ragged)
            source.report(Topic.ROWS_LEFT_OUT, n_left_out, message, WarningCode.RAGGED_ROWS, ragged)
        if rows := self._headers:
            message = (
                f"{counted(len(rows), 'row is', 'rows are')} left out, for repeating the header."
            )
            source.report(
                Topic.ROWS_LEFT_OUT, len(rows), message, WarningCode.REPEATED_HEADER, rows
            )
        kept = {
            position: name for position, name in enumerate(names) if position not in self._empty
        }
        table.name_columns(kept)
        table.typed = False
        table.unnamed = frozenset(name for index, name in kept.items() if not self._names[index])
        first_cells = (row[0].strip() for row in self._body if filled_width(row))
        if names[0] in table.unnamed and all(cell.isdigit() for cell in first_cells):
            table.index_names = frozenset([names[0]])  # As pandas and R write their row numbers.

    def _find_footer(self, last_blocks: list[Block]) -> None:
        n_rows = self._n_read + sum(len(block) for block in last_blocks)
        tail = [
            row
            for block in last_blocks
            for row in _rows(block, range(len(block))[-TAIL_ROWS:], self._source)
        ]
        # The first row of data is never a note.
        tail = tail[len(tail) - min(TAIL_ROWS, max(0, n_rows - self._columns.first_row - 1)) :]
        if n_notes := count_footer_rows(tail, self._body):
            self._last_number = n_rows - n_notes
            message = (
                f"The rows from {self._last_number + 1} on, which start with "
                f"{quoted(' '.join(tail[-n_notes]).strip())}, are notes and are left out."
            )
            rows = range(self._last_number + 1, n_rows + 1)
            self._source.report(
                Topic.ROWS_LEFT_OUT, n_notes, message, WarningCode.ROWS_BELOW_TABLE, rows
            )
