"""Rows of text cells, from a sheet or a text file, to a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from cartserve.data.formats.header import HEAD_ROWS, Header, filled_width, find_header
from cartserve.data.formats.spool import FileTable
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.table import check_names_differ
from cartserve.errors import BadInput, quoted
from cartserve.model.arrays import Flags
from cartserve.model.report import Notice

JOINER = "\x1f"
"""Joins cells that may hold the file's own separator."""
_MOST_SPLIT_CELLS = 4_000_000


@dataclass(frozen=True)
class Source:
    """An upload, and what is known before it is read."""

    field: str
    options: ReadOptions
    limits: Limits
    known_names: frozenset[str]

    def refuse(self, problem: str, row: int | None = None) -> BadInput:
        return BadInput(f"`{self.field}` {problem}", field=self.field, row=row)

    @property
    def head_rows(self) -> int:
        return HEAD_ROWS + (self.options.header_row or 0)


@dataclass(frozen=True, eq=False)
class Lines:
    """Consecutive rows, each with its cells joined by `joiner`."""

    rows: pl.Series
    joiner: str


def read_grid(blocks: Iterator[Lines], source: Source, table: FileTable) -> None:
    first_blocks: list[Lines] = []
    head: list[list[str]] = []
    for block in blocks:
        first_blocks.append(block)
        lines = block.rows.head(source.head_rows - len(head))
        widest = np.max(lines.str.count_matches(block.joiner, literal=True).to_numpy(), initial=0)
        source.limits.check_table(1, int(widest))
        head += [line.split(block.joiner) for line in lines]
        if len(head) >= source.head_rows:
            break
    skipped = set(source.options.skip_rows or [])
    head = [[] if number in skipped else row for number, row in enumerate(head, 1)]
    header = find_header(head, source.known_names, source.options.header_row)
    if header is None:
        raise source.refuse("is empty, or has nothing in its `header_row`.")
    grid = _Grid(head, header, source, table)
    done = 0
    for block in chain(first_blocks, blocks):
        grid.add(block, done + 1)
        done += len(block.rows)
    grid.finish()


class _Grid:
    def __init__(
        self, head: list[list[str]], header: Header, source: Source, table: FileTable
    ) -> None:
        self._header, self._source, self._table = header, source, table
        self._names = [name.strip() for name in head[header.index]]
        self._usual = header.usual_width
        if (renamed := source.options.column_names) is not None:
            below = [len(row) for row in head[header.index + 1 :] if filled_width(row)]
            if len(renamed) not in (len(self._names), filled_width(self._names), *below[:1]):
                raise source.refuse(
                    f"has {len(self._names)} columns, but `column_names` has {len(renamed)}."
                )
            self._names, self._usual = renamed, max(self._usual, len(renamed))
        source.limits.check_table(1, len(self._names))
        self._empty = {position for position, name in enumerate(self._names) if not name}
        first_cells = (row[0].strip() for row in head[header.index + 1 :] if filled_width(row))
        self._starts_with_numbers = all(cell.isdigit() for cell in first_cells)
        self._ragged = 0
        self._notices = []
        if above := [row for row in head[: header.index] if filled_width(row)]:
            message = (
                f"Row {header.index + 1} is the header. The {len(above)} rows of text above it, "
                f"from {quoted(' '.join(above[0]).strip())} on, are left out."
            )
            self._notices.append(Notice(code="rows_above_header", message=message))

    def add(self, block: Lines, first_number: int) -> None:
        numbers = np.arange(first_number, first_number + len(block.rows))
        content = block.rows.str.strip_chars(block.joiner + " \t\xa0\x1a")
        kept = (content != "").to_numpy() & (numbers > self._header.index + 1)
        kept &= ~np.isin(numbers, self._source.options.skip_rows or [])
        kept &= ~self._rows_to_drop(block, kept, first_number)
        rows, numbers, width = block.rows.filter(kept), numbers[kept], len(self._names)
        step = max(1, _MOST_SPLIT_CELLS // width)
        for start in range(0, len(rows), step):
            cells = rows.slice(start, step).str.split_exact(block.joiner, width - 1)
            batch = cells.struct.rename_fields(list(map(str, range(width)))).struct.unnest()
            self._empty = {
                position
                for position in self._empty
                if (batch[:, position].str.strip_chars() == "").all()
            }
            self._table.add(batch, numbers[start : start + step])

    def _rows_to_drop(self, block: Lines, kept: Flags, first_number: int) -> Flags:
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
            row = first_number + index
            raise self._source.refuse(
                f"is ragged: row {row} has {width[index]} cells, but the header in row "
                f"{self._header.index + 1} has {len(self._names)} columns. Correct the row, list "
                "it in `skip_rows`, or set `ragged_rows` to `skip` (or, for short rows, `pad`). "
                "If that is not the header, set `header_row` or `separator`.",
                row,
            )
        self._ragged += int(ragged.sum())
        dropped: Flags = ragged & (policy == "skip")
        return dropped

    def finish(self) -> None:
        table, source = self._table, self._source
        names = {
            position: name or f"column_{position + 1}"
            for position, name in enumerate(self._names)
            if position not in self._empty
        }
        all_names = [
            names.get(position, f"column_{position + 1}") for position in range(len(self._names))
        ]
        check_names_differ(all_names, source.field, "Rename one, or set `column_names`.")
        if self._ragged:
            fate = "left out" if source.options.ragged_rows == "skip" else "padded"
            message = f"{self._ragged:,} rows of another length than the header are {fate}."
            self._notices.append(Notice(code="ragged_rows", message=message))
        table.name_columns(names)
        table.typed, table.notices = False, self._notices
        if 0 in names and not self._names[0] and self._starts_with_numbers:
            table.index_names = frozenset([names[0]])  # As pandas and R write their row numbers.
        table.unnamed = frozenset(
            name for position, name in names.items() if not self._names[position]
        )
