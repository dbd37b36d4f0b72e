"""Rows of text cells, from a sheet or a text file, to a table."""

import sys
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.data.formats.column_names import name_columns
from cartserve.data.formats.footer import TAIL_ROWS, count_footer_rows
from cartserve.data.formats.header import Header, filled_width, find_header
from cartserve.data.formats.plain_blocks import decimal_positions, parse_block, split_lines
from cartserve.data.formats.sheet_cells import sheet_cells
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.table import check_names_differ
from cartserve.errors import quoted
from cartserve.reports.warnings import WarningCode

JOINER = "\x1f"
"""Joins cells that may hold the file's own separator."""
_MOST_SPLIT_CELLS = 4_000_000


class Lines:
    """Consecutive rows, each with its cells joined by `joiner`.

    They come one by one or, if they have no quotes, as `text` with a line for each. A sheet also
    has `numbers`, of shape (n_rows, n_columns), with NaN for the cells that are no numbers.
    """

    def __init__(self, rows: list[str] | bytes, joiner: str, numbers: Floats | None = None) -> None:
        self._content, self.joiner, self.numbers = rows, joiner, numbers
        self.text = rows if isinstance(rows, bytes) else None

    @cached_property
    def rows(self) -> pl.Series:
        if self.text is None:
            return pl.Series(self._content, dtype=pl.String)
        return split_lines(self.text)

    @cached_property
    def count(self) -> int:
        if self.text is None:
            return len(self._content)
        return 1 + int(np.count_nonzero(np.frombuffer(self.text, np.uint8)[:-1] == ord("\n")))


def read_grid(blocks: Iterator[Lines], source: Source, table: FileTable) -> None:
    first_blocks: list[Lines] = []
    head: list[list[str]] = []
    for block in blocks:
        first_blocks.append(block)
        head += _split(block.rows.head(source.head_rows - len(head)), block.joiner, source)
        if len(head) >= source.head_rows:
            break
    skipped = set(source.options.skip_rows or [])
    head = [[] if number in skipped else row for number, row in enumerate(head, 1)]
    header = find_header(head, source.known_names, source.options.header_row)
    if header is None:
        raise source.refuse("is empty, or has nothing in its `header_row`.")
    grid = _Grid(head, header, source, table)
    # The last rows are held back, since only the end shows which of them are notes.
    held: deque[Lines] = deque()
    for block in chain(first_blocks, blocks):
        held.append(block)
        while sum(each.count for each in held) - held[0].count >= TAIL_ROWS:
            grid.add(held.popleft())
    grid.finish(list(held))


def _split(rows: pl.Series, joiner: str, source: Source) -> list[list[str]]:
    widest = np.max(rows.str.count_matches(joiner, literal=True).to_numpy(), initial=0)
    source.limits.check_table(1, int(widest))
    return [row.split(joiner) for row in rows]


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
        self._n_read = self._n_ragged = self._n_headers = 0
        self._last_number = sys.maxsize
        self._decimals: list[int] | None = None

    def add(self, block: Lines) -> None:
        numbers = np.arange(block.count) + self._n_read + 1
        self._n_read += block.count
        if not self._add_plain_block(block, numbers):
            self._add_rows(block, numbers)

    def _add_plain_block(self, block: Lines, numbers: Ints) -> bool:
        """The first rows never go this way, nor do any once a block has failed to."""
        if block.text is None or not len(self._table) or numbers[-1] > self._last_number:
            return False
        is_regular = self._usual == len(self._names) > 1 and not self._empty
        if not is_regular or np.isin(numbers, self._source.options.skip_rows or []).any():
            return False
        if self._decimals is None:
            is_usual = block.joiner in ",\t|"  # Beside semicolons, a point may mark thousands.
            self._decimals = decimal_positions(self._body, self._usual) if is_usual else []
        frame = (
            parse_block(block.text, block.joiner, self._usual, self._decimals)
            if self._decimals
            else None
        )
        if frame is None or frame.height != len(numbers):
            self._decimals = []
            return False
        self._table.add(frame, numbers, block.text)
        return True

    def _add_rows(self, block: Lines, numbers: Ints) -> None:
        content = block.rows.str.strip_chars(block.joiner + " \t\xa0\x1a")
        kept = (content != "").to_numpy() & (numbers > self._columns.first_row)
        kept &= ~np.isin(numbers, self._source.options.skip_rows or [])
        kept &= numbers <= self._last_number
        if len(self._columns.header_cells) > 1:  # Joined files and printed pages repeat it.
            repeats = (
                kept & (block.rows == block.joiner.join(self._columns.header_cells)).to_numpy()
            )
            kept, self._n_headers = kept & ~repeats, self._n_headers + int(repeats.sum())
        kept &= ~self._rows_to_drop(block, kept, numbers)
        indexes, width = np.flatnonzero(kept), len(self._names)
        step = max(1, _MOST_SPLIT_CELLS // width)
        for start in range(0, len(indexes), step):
            chosen = indexes[start : start + step]
            cells = block.rows.gather(chosen).str.split_exact(block.joiner, width - 1)
            batch = cells.struct.rename_fields(list(map(str, range(width)))).struct.unnest()
            self._empty = {
                position
                for position in self._empty
                if (batch[:, position].str.strip_chars() == "").all()
            }
            if block.numbers is not None:
                batch = sheet_cells(batch, block.numbers[chosen])
            self._table.add(batch, numbers[chosen])

    def _rows_to_drop(self, block: Lines, kept: Flags, numbers: Ints) -> Flags:
        """Refuses a ragged row, unless told to pad or skip it."""

        def widths(rows: pl.Series) -> np.ndarray:
            return (rows.str.count_matches(block.joiner, literal=True) + 1).to_numpy()

        width, named = widths(block.rows), filled_width(self._names)
        if self._usual == len(self._names) and (width[kept] == self._usual).all():
            return np.zeros(len(kept), dtype=np.bool_)
        filled = widths(block.rows.str.strip_chars_end(block.joiner + " "))
        spills = filled > len(self._names)
        complete = (width == self._usual) | ((width == named) & (filled == named))
        ragged = kept & (spills | ~complete)
        policy = self._source.options.ragged_rows
        refused = ragged & {"skip": False, "pad": spills}.get(policy or "", True)
        if refused.any():
            index = int(refused.argmax())
            row = int(numbers[index])
            raise self._source.refuse(
                f"is ragged: row {row} has {width[index]} cells, but row "
                f"{self._header.index + 1} has {len(self._names)} columns. Correct the row, list "
                "it in `skip_rows`, or set `ragged_rows` to `skip` (or, for short rows, `pad`). "
                "If that is not the header, set `header_row` or `separator`.",
                row,
            )
        self._n_ragged += int(ragged.sum())
        dropped: Flags = ragged & (policy == "skip")
        return dropped

    def finish(self, last_blocks: list[Lines]) -> None:
        table, source = self._table, self._source
        self._find_footer(last_blocks)
        for block in last_blocks:
            self.add(block)
        names = [name or f"column_{position}" for position, name in enumerate(self._names, 1)]
        check_names_differ(names, source.field, "Rename one, or set `column_names`.", exact=True)
        if self._n_ragged:
            fate = "left out" if source.options.ragged_rows == "skip" else "padded"
            message = f"{self._n_ragged:,} rows of another length than the header are {fate}."
            source.report(WarningCode.RAGGED_ROWS, message)
        if self._n_headers:
            message = f"{self._n_headers:,} rows repeat the header, and are left out."
            source.report(WarningCode.REPEATED_HEADER, message)
        kept = {
            position: name for position, name in enumerate(names) if position not in self._empty
        }
        table.name_columns(kept)
        table.typed = False
        table.unnamed = frozenset(name for index, name in kept.items() if not self._names[index])
        first_cells = (row[0].strip() for row in self._body if filled_width(row))
        if names[0] in table.unnamed and all(cell.isdigit() for cell in first_cells):
            table.index_names = frozenset([names[0]])  # As pandas and R write their row numbers.

    def _find_footer(self, last_blocks: list[Lines]) -> None:
        n_rows = self._n_read + sum(block.count for block in last_blocks)
        tail = [
            row
            for block in last_blocks
            for row in _split(block.rows.tail(TAIL_ROWS), block.joiner, self._source)
        ]
        # The first row of data is never a note.
        tail = tail[len(tail) - min(TAIL_ROWS, max(0, n_rows - self._columns.first_row - 1)) :]
        if n_notes := count_footer_rows(tail, self._body):
            self._last_number = n_rows - n_notes
            message = (
                f"The rows from {self._last_number + 1} on, which start with "
                f"{quoted(' '.join(tail[-n_notes]).strip())}, are notes and are left out."
            )
            self._source.report(WarningCode.ROWS_BELOW_TABLE, message)
