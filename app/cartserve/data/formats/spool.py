"""A file's table, kept on disk by column, so that only a little of it is in memory at once."""

import io
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import EXACT_UP_TO
from cartserve.data.formats.plain_blocks import PlainBlock, text_as_decimals
from cartserve.data.formats.sheet_cells import SHEET_CELL, as_shown, typed_cells
from cartserve.data.limits import Limits
from cartserve.data.table import Cells, Table, holds_single_values

_COLUMN_GROUPS = 32
_HELD_BYTES = 64 << 20
_SAMPLE_ROWS = 1000


class _Batch:
    """Some rows, in memory or in `file`. Of a `plain` block, only the columns of text are here."""

    def __init__(
        self,
        frame: pl.DataFrame,
        groups: list[list[str]],
        file: IO[bytes] | None,
        plain: PlainBlock | None,
    ) -> None:
        self.plain, self._file, self._frame = plain, file, None if file else frame
        stored = set(frame.columns)
        self._pieces: dict[int, tuple[int, int]] = {}
        for group, names in enumerate(groups):
            if file and (piece := frame[:, [name for name in names if name in stored]]).width:
                content = piece.write_ipc(None).getbuffer()
                self._pieces[group] = file.seek(0, os.SEEK_END), file.write(content)

    def columns(self, group: int | None = None) -> pl.DataFrame:
        """At least those of the group, or all."""
        if self._frame is not None:
            return self._frame
        assert self._file is not None
        columns: list[pl.Series] = []
        for each in self._pieces.keys() if group is None else self._pieces.keys() & {group}:
            start, size = self._pieces[each]
            self._file.seek(start)
            columns += pl.read_ipc(io.BytesIO(self._file.read(size))).get_columns()
        return pl.DataFrame(columns)


class FileTable(Table):
    """Batches are added in order, with their columns named by position."""

    def __init__(self, field: str, limits: Limits) -> None:
        self.field, self._limits = field, limits
        self.names = []
        self.percent_positions: set[int] | None = set()
        self._stored_names: dict[str, str] = {}
        self._batches: list[_Batch] = []
        self._held_bytes = self._rows = self._width = self._group_size = 0
        self._row_numbers: list[Ints] = []
        self._file: IO[bytes] | None = None
        self._decimal_positions: set[str] = set()
        self._loaded: tuple[object, list[pl.DataFrame]] = (None, [])

    def __len__(self) -> int:
        return self._rows

    def add(self, batch: pl.DataFrame, row_numbers: Ints, text: bytes | None = None) -> None:
        """With its `text`, the batch is a plain block, whose decimals are numbers already."""
        self._rows, self._width = self._rows + len(row_numbers), batch.width
        self._limits.check_table(self._rows, batch.width)
        self._row_numbers.append(row_numbers)
        self._group_size = self._group_size or -(-batch.width // _COLUMN_GROUPS)
        names, plain = batch.columns, None
        groups = [names[i : i + self._group_size] for i in range(0, len(names), self._group_size)]
        if text is not None and self.separator:
            plain = PlainBlock(self._disk(), text, self.separator, batch)
            self._decimal_positions = {cells.name for cells in batch if cells.dtype == pl.Float64}
            batch = batch.drop(self._decimal_positions)
        self._held_bytes += int(batch.estimated_size()) + 16 * batch.height * batch.width
        is_held = self._held_bytes <= _HELD_BYTES or not self._batches
        self._batches.append(_Batch(batch, groups, None if is_held else self._disk(), plain))

    def name_columns(self, names: dict[int, str]) -> None:
        """Give the table its columns: these positions, under these names."""
        self.names = list(names.values())
        self._stored_names = {name: str(position) for position, name in names.items()}

    def cells(self, name: str, required: bool) -> Cells:
        position = self._stored_names[name]
        frames = self._load(position, with_decimals=position in self._decimal_positions)
        parts = [
            _column_or_nulls(frame, position, len(rows))
            for frame, rows in zip(frames, self._row_numbers, strict=True)
        ]
        if parts[0].dtype == SHEET_CELL:
            return typed_cells(*pl.concat(parts).struct.unnest())
        parts = [self.usable(name, part) for part in parts]
        kinds = {part.dtype for part in parts if part.count()}
        if len(kinds) > 1:
            kinds = {pl.Float64() if all(kind.is_numeric() for kind in kinds) else pl.String()}
        kind = kinds.pop() if kinds else pl.String()
        return pl.concat([part.cast(kind) for part in parts])

    def last_cells(self, name: str, count: int) -> Cells:
        cells = self._last_rows.to_series(self.positions[name])[-count:]
        return cells if holds_single_values(cells) else []

    @cached_property
    def _last_rows(self) -> pl.DataFrame:
        return self._whole(self._batches[-1]).tail(_SAMPLE_ROWS)

    def decimals(self, name: str) -> Floats | None:
        if (position := self._stored_names[name]) not in self._decimal_positions:
            return None
        parts = []
        for batch, frame in zip(self._batches, self._load(position, False), strict=True):
            part = (
                batch.plain.numbers(position) if batch.plain else text_as_decimals(frame[position])
            )
            if part is None:
                return None
            parts.append(part)
        numbers = np.concatenate(parts)
        largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        return None if largest >= EXACT_UP_TO else numbers

    def batches(self) -> Iterator[pl.DataFrame]:
        return map(self._whole, self._batches)

    def echoes(self, is_inert: Callable[[pl.Series], bool]) -> Iterator[pl.DataFrame | bytes]:
        is_as_sent = self.separator == "," and len(self.names) == self._width
        for batch in self._batches:
            if batch.plain and is_as_sent and all(map(is_inert, batch.columns())):
                yield batch.plain.text()
            else:
                yield self._whole(batch)

    def sample(self) -> pl.DataFrame:
        return self._batches[0].columns().head(_SAMPLE_ROWS) if self.separator else pl.DataFrame()

    def shows_percent(self, name: str) -> bool | None:
        positions = self.percent_positions
        return None if positions is None else int(self._stored_names.get(name, -1)) in positions

    def row_number(self, index: int) -> int:
        return int(np.concatenate(self._row_numbers)[index])

    def close(self) -> None:
        self._batches, self._loaded = [], (None, [])
        if self._file:
            self._file.close()

    def _disk(self) -> IO[bytes]:
        self._file = self._file or TemporaryFile()  # noqa: SIM115 - lives until `close`
        return self._file

    def _load(self, position: str, with_decimals: bool) -> list[pl.DataFrame]:
        """For each batch, the group of columns that has this one. The last group read is kept."""
        group = int(position) // self._group_size
        if self._loaded[0] != (group, with_decimals):
            first = group * self._group_size
            positions = list(range(first, min(first + self._group_size, self._width)))
            self._loaded = (
                (group, with_decimals),
                [
                    batch.plain.texts(positions)
                    if batch.plain and with_decimals
                    else batch.columns(group)
                    for batch in self._batches
                ],
            )
        return self._loaded[1]

    def _whole(self, batch: _Batch) -> pl.DataFrame:
        frame = batch.plain.texts() if batch.plain else batch.columns()
        return pl.DataFrame(
            as_shown(_column_or_nulls(frame, position, frame.height))
            for position in self._stored_names.values()
        )


def _column_or_nulls(frame: pl.DataFrame, position: str, height: int) -> pl.Series:
    """In JSON Lines, a key can first appear after some batches were stored."""
    found = frame.get_column(position, default=None)
    return pl.Series(position, [None] * height, pl.String) if found is None else found
