"""A file's table, kept on disk by column, so that only a little of it is in memory at once."""

import io
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl

from cartserve.data.limits import Limits
from cartserve.data.table import Cells, Table
from cartserve.model.arrays import Floats, Ints
from cartserve.model.schema import EXACT_UP_TO, whole_if_can

_COLUMN_GROUPS = 32
_HELD_BYTES = 64 << 20
_SAMPLE_ROWS = 1000
_SHEET_CELL = pl.Struct({"shown": pl.String, "held": pl.Float64})


def sheet_cells(texts: pl.DataFrame, numbers: Floats) -> pl.DataFrame:
    """A sheet's column can mix numbers with text, so each cell keeps its number beside its text."""
    return pl.DataFrame(
        pl.DataFrame([shown.alias("shown"), pl.Series("held", held, nan_to_null=True)]).to_struct(
            shown.name
        )
        for shown, held in zip(texts, numbers.T, strict=False)
    )


class FileTable(Table):
    """Batches are added in order, with their columns named by position."""

    def __init__(self, field: str, limits: Limits) -> None:
        self.field, self._limits = field, limits
        self.names = []
        self.percent_positions: set[int] | None = set()
        self._stored_names: dict[str, str] = {}
        self._held: list[pl.DataFrame] = []
        self._held_bytes = self._rows = 0
        self._row_numbers: list[Ints] = []
        self._file: IO[bytes] | None = None
        self._group_size = 0
        self._pieces: list[list[tuple[int, int]]] = []
        self._loaded: tuple[int, list[pl.DataFrame]] = (-1, [])

    def __len__(self) -> int:
        return self._rows

    def add(self, batch: pl.DataFrame, row_numbers: Ints) -> None:
        self._rows += len(row_numbers)
        self._limits.check_table(self._rows, batch.width)
        self._row_numbers.append(row_numbers)
        self._held_bytes += int(batch.estimated_size()) + 16 * batch.height * batch.width
        if self._held_bytes <= _HELD_BYTES or not self._held:
            self._held.append(batch)
            return
        self._file = self._file or TemporaryFile()  # noqa: SIM115 - lives until `close`
        self._group_size = self._group_size or -(-batch.width // _COLUMN_GROUPS)
        pieces = []
        for first in range(0, batch.width, self._group_size):
            piece = batch[:, first : first + self._group_size].write_ipc(None).getbuffer()
            pieces.append((self._file.tell(), self._file.write(piece)))
        self._pieces.append(pieces)

    def name_columns(self, names: dict[int, str]) -> None:
        """Give the table its columns: these positions, under these names."""
        self.names = list(names.values())
        self._stored_names = {name: str(position) for position, name in names.items()}

    def cells(self, name: str, required: bool) -> Cells:
        position = self._stored_names[name]
        group = int(position) // (self._group_size or 1)
        if self._loaded[0] != group:
            self._loaded = group, [self._read(pieces, group) for pieces in self._pieces]
        parts = [_column_or_nulls(batch, position) for batch in self._held + self._loaded[1]]
        if parts[0].dtype == _SHEET_CELL:
            return _typed_cells(*pl.concat(parts).struct.unnest())
        parts = [self.usable(name, part) for part in parts]
        kinds = {part.dtype for part in parts if part.count()}
        if len(kinds) > 1:
            kinds = {pl.Float64() if all(kind.is_numeric() for kind in kinds) else pl.String()}
        kind = kinds.pop() if kinds else pl.String()
        return pl.concat([part.cast(kind) for part in parts])

    def batches(self) -> Iterator[pl.DataFrame]:
        def whole_batches() -> Iterator[pl.DataFrame]:
            yield from self._held
            for pieces in self._pieces:
                groups = (self._read(pieces, group) for group in range(len(pieces)))
                yield pl.DataFrame([cells for group in groups for cells in group])

        for batch in whole_batches():
            yield pl.DataFrame(
                _as_shown(_column_or_nulls(batch, position))
                for position in self._stored_names.values()
            )

    def sample(self) -> pl.DataFrame:
        return self._held[0].head(_SAMPLE_ROWS) if self.separator else pl.DataFrame()

    def shows_percent(self, name: str) -> bool | None:
        positions = self.percent_positions
        return None if positions is None else int(self._stored_names.get(name, -1)) in positions

    def row_number(self, index: int) -> int:
        return int(np.concatenate(self._row_numbers)[index])

    def close(self) -> None:
        self._held, self._loaded = [], (-1, [])
        if self._file:
            self._file.close()

    def _read(self, pieces: list[tuple[int, int]], group: int) -> pl.DataFrame:
        assert self._file is not None
        start, size = pieces[group if group < len(pieces) else 0]
        self._file.seek(start)
        return pl.read_ipc(io.BytesIO(self._file.read(size)))


def _as_shown(cells: pl.Series) -> pl.Series:
    return cells.struct["shown"].alias(cells.name) if cells.dtype == _SHEET_CELL else cells


def _typed_cells(texts: pl.Series, numbers: pl.Series) -> Cells:
    if not numbers.count():
        return texts
    if (numbers.is_null() & (texts.str.strip_chars() != "")).any():
        pairs = zip(texts, numbers, strict=True)
        return [text if number is None else whole_if_can(number) for text, number in pairs]
    is_whole = ((numbers == numbers.round()) & (numbers.abs() < EXACT_UP_TO)).all()
    return numbers.cast(pl.Int64) if is_whole else numbers


def _column_or_nulls(batch: pl.DataFrame, position: str) -> pl.Series:
    """In JSON Lines, a key can first appear after some batches were stored."""
    found = batch.get_column(position, default=None)
    return pl.Series(position, [None] * batch.height, pl.String) if found is None else found
