"""A file's table, kept on disk by column, so that only a little of it is in memory at once."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

import numpy as np
import polars as pl

from cartserve.basics.arrays import Ints
from cartserve.basics.labels import Label
from cartserve.data.dictionaries import dictionary_type, is_dictionary, repeats_itself
from cartserve.data.formats.sheet_cells import SHEET_CELL, as_shown, typed_cells
from cartserve.data.limits import Limits
from cartserve.data.table import SAMPLE_ROWS, Cells, Table, holds_single_values

_COLUMN_GROUPS = 32
_HELD_BYTES = 80 << 20
_TEXT_CELL_BYTES = 16


class _Batch:
    """Some rows, in memory or, by groups of columns, in `file`."""

    def __init__(self, frame: pl.DataFrame, group_size: int, file: IO[bytes] | None) -> None:
        self._file, self._frame = file, None if file else frame
        self._pieces: list[tuple[int, int]] = []
        # Only codes go to the disk. An empty column keeps each dictionary alive.
        self._coded = {
            cells.name: cells.clear() for cells in frame if file and is_dictionary(cells)
        }
        frame = frame.with_columns(pl.col(name).to_physical() for name in self._coded)
        for first in range(0, frame.width if file else 0, group_size):
            assert file is not None
            content = frame[:, first : first + group_size].write_ipc(None).getbuffer()
            self._pieces.append((file.seek(0, os.SEEK_END), file.write(content)))

    def columns(self, group: int | None = None) -> pl.DataFrame:
        """At least those of the group, or all."""
        if self._frame is not None:
            return self._frame
        assert self._file is not None
        columns: list[pl.Series] = []
        for start, size in self._pieces if group is None else self._pieces[group : group + 1]:
            self._file.seek(start)
            columns += pl.read_ipc(self._file.read(size)).get_columns()
        return pl.DataFrame(
            [
                cells.cat.to(self._coded[cells.name].dtype) if cells.name in self._coded else cells
                for cells in columns
            ]
        )


class FileTable(Table):
    """Batches are added in order, with their columns named by position."""

    def __init__(self, field: str, limits: Limits) -> None:
        self.field, self._limits = field, limits
        self.names = []
        self.percent_positions: set[int] | None = set()
        self.orders: dict[str, list[Label]] = {}
        self.duration_names: set[str] = set()
        self._stored_names: dict[str, str] = {}
        self._batches: list[_Batch] = []
        self._held_bytes = self._rows = self._group_size = 0
        self._row_numbers: list[Ints] = []
        self._file: IO[bytes] | None = None
        self._dictionaries: dict[str, pl.DataType] | None = None
        self._loaded: tuple[int, list[pl.DataFrame]] = (-1, [])
        self._loading = Lock()

    def __len__(self) -> int:
        return self._rows

    def add(self, batch: pl.DataFrame, row_numbers: Ints) -> None:
        self._rows += len(row_numbers)
        self._limits.check_table(self._rows, batch.width)
        self._row_numbers.append(row_numbers)
        self._group_size = self._group_size or -(-batch.width // _COLUMN_GROUPS)
        batch = self._with_dictionaries(batch)
        n_texts = batch.height * batch.dtypes.count(pl.String())
        self._held_bytes += int(batch.estimated_size()) + _TEXT_CELL_BYTES * n_texts
        is_held = self._held_bytes <= _HELD_BYTES or not self._batches
        self._batches.append(_Batch(batch, self._group_size, None if is_held else self._disk()))

    def name_columns(self, names: dict[int, str]) -> None:
        """Give the table its columns: these positions, under these names."""
        self.names = list(names.values())
        self._stored_names = {name: str(position) for position, name in names.items()}

    def cells(self, name: str, required: bool) -> Cells:
        position = self._stored_names[name]
        parts = [
            _column_or_nulls(frame, position, len(rows))
            for frame, rows in zip(self._load(position), self._row_numbers, strict=True)
        ]
        if parts[0].dtype == SHEET_CELL:
            return typed_cells(*pl.concat(parts).struct.unnest())
        parts = [self.usable(name, part) for part in parts]
        kinds = {part.dtype for part in parts if part.count()}
        if len(kinds) > 1:
            kinds = {pl.Float64() if all(kind.is_numeric() for kind in kinds) else pl.String()}
        kind = kinds.pop() if kinds else pl.String()
        return pl.concat([part if part.dtype == kind else part.cast(kind) for part in parts])

    def stated_orders(self) -> Mapping[str, list[Label]]:
        return self.orders

    def last_cells(self, name: str, count: int) -> Cells:
        cells = self._last_rows.to_series(self.positions[name])[-count:]
        return cells if holds_single_values(cells) else []

    def batches(self) -> Iterator[pl.DataFrame]:
        return map(self._whole, self._batches)

    def sample(self) -> pl.DataFrame:
        if self.typed:
            return super().sample()
        if not self.separator:  # A sheet's numbers do not show how its text was written.
            return pl.DataFrame()
        return self._batches[0].columns().head(SAMPLE_ROWS).cast(pl.String)

    def shows_percent(self, name: str) -> bool | None:
        positions = self.percent_positions
        return None if positions is None else int(self._stored_names.get(name, -1)) in positions

    def holds_durations(self, name: str) -> bool:
        return name in self.duration_names

    def row_number(self, index: int) -> int:
        return int(self._all_row_numbers[index])

    def close(self) -> None:
        self._batches, self._loaded = [], (-1, [])
        if self._file:
            self._file.close()

    @cached_property
    def _all_row_numbers(self) -> Ints:
        return np.concatenate(self._row_numbers)

    @cached_property
    def _last_rows(self) -> pl.DataFrame:
        return self._whole(self._batches[-1]).tail(SAMPLE_ROWS)

    def _with_dictionaries(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Text that repeats itself is held as codes, in a quarter of the room."""
        if self._dictionaries is None:
            self._dictionaries = {
                cells.name: dictionary_type() for cells in batch if repeats_itself(cells)
            }
        names = self._dictionaries.keys() & batch.select(pl.col(pl.String)).columns
        return batch.with_columns(pl.col(name).cast(self._dictionaries[name]) for name in names)

    def _disk(self) -> IO[bytes]:
        self._file = self._file or TemporaryFile()  # noqa: SIM115 - lives until `close`
        return self._file

    def _load(self, position: str) -> list[pl.DataFrame]:
        """For each batch, the group of columns that has this one. The last group read is kept."""
        group = int(position) // self._group_size
        with self._loading:
            if self._loaded[0] != group:
                self._loaded = group, [batch.columns(group) for batch in self._batches]
            return self._loaded[1]

    def _whole(self, batch: _Batch) -> pl.DataFrame:
        with self._loading:
            frame = batch.columns()
        return pl.DataFrame(
            [
                as_shown(_column_or_nulls(frame, position, frame.height))
                for position in self._stored_names.values()
            ]
        )


def _column_or_nulls(frame: pl.DataFrame, position: str, height: int) -> pl.Series:
    """In JSON Lines, a key can first appear after some batches were stored."""
    found = frame.get_column(position, default=None)
    return pl.Series(position, [None] * height, pl.String) if found is None else found
