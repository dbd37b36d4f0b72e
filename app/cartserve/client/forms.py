"""Tables and fields, as the parts of a multipart form."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
import polars as pl

from cartserve.data.fields import as_plain_value
from cartserve.data.formats.frames import MemoryTable, RecordList, memory_table
from cartserve.data.formats.json_tables import NamesByWidth
from cartserve.data.table import as_series

Source = MemoryTable | Path | bytes
"""A table in memory, or a file in any format that the service reads."""


def as_source(table: Any, names_for: NamesByWidth) -> Source:
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        # A pipe has no length, and a second try could not read it again.
        return path if path.is_file() or not path.exists() else path.read_bytes()
    if hasattr(table, "read"):
        table = table.read()  # All of it now, since a second try could not read it again.
        table = table.encode() if isinstance(table, str) else table
    return table if isinstance(table, bytes) else memory_table(table, names_for)


@contextmanager
def form(sources: Mapping[str, Source], fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The `files` and `data` arguments of httpx."""
    with ExitStack() as stack:
        files: dict[str, tuple[str, IO[bytes]]] = {}
        for part, source in sources.items():
            if isinstance(source, Path):
                files[part] = source.name, stack.enter_context(source.open("rb"))
            elif isinstance(source, bytes):
                files[part] = "table", io.BytesIO(source)
            else:
                files[part] = "table.parquet", _as_parquet(source)
        data = {name: _field_text(value) for name, value in fields.items() if value is not None}
        yield {"files": files, "data": data}


@contextmanager
def table_body(source: Source, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Records go as JSON, where a key that one lacks is not mistaken for a missing value."""
    if isinstance(source, RecordList):
        yield {"content": json_text({"data": source.records, **fields})}
    else:
        with form({"file": source}, fields) as parts:
            yield parts


def json_text(value: Any) -> str:
    return orjson.dumps(as_plain_value(value)).decode()


def _as_parquet(table: MemoryTable) -> IO[bytes]:
    """The very cells that an estimator would read, so that both give the same answers."""
    columns = {name: as_series(table.cells(name, required=False)) for name in table.names}
    for name in filter(table.holds_durations, table.names):
        columns[name] = (columns[name] * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    pl.DataFrame(columns).write_parquet(file := io.BytesIO(), compression="lz4")
    return file


def _field_text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)
