"""Files whose cells carry their own type: Parquet, JSON Lines and a JSON list of records."""

import os
from contextlib import suppress
from typing import IO, Any

import numpy as np
import orjson
import polars as pl
from polars.exceptions import PanicException, PolarsError

from cartserve.basics.labels import name_key
from cartserve.data.dictionaries import is_dictionary
from cartserve.data.formats.json_tables import Records, json_table
from cartserve.data.formats.json_text import parse_json
from cartserve.data.formats.series import plain_cells
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.formats.stated_orders import parquet_orders
from cartserve.data.table import Table, as_series, check_names_differ

_BATCH_CELLS = 2_000_000
_BATCH_CHARACTERS = 1 << 21
_MOST_DECIMAL_DIGITS = 38
_PARQUET_END = b"PAR1"

# Without these, one column with a zone such as +05:30, or of intervals, fails the whole file.
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
pl.Config.reload_env_vars()


def read_parquet(file: IO[bytes], source: Source, table: FileTable) -> None:
    try:
        _read_parquet(file, source, table)
    except (PanicException, PolarsError, NotImplementedError) as error:
        file.seek(-len(_PARQUET_END), os.SEEK_END)
        if file.read() != _PARQUET_END:
            raise source.refuse(
                "is damaged or cut short: the end of the Parquet file is missing."
            ) from None
        cause = str(error).partition("\n")[0][:200]
        raise source.refuse(
            f"is a Parquet file that cartserve's reader, polars, cannot decode ({cause}). If other "
            "programs read it, save it again with their default settings, or as CSV."
        ) from None


def _read_parquet(file: IO[bytes], source: Source, table: FileTable) -> None:
    frame = pl.scan_parquet(file)
    names = frame.collect_schema().names()
    frame = frame.with_columns(  # These become columns of no use, which are refused if needed.
        pl.struct(not_readable=pl.lit(True)).alias(name)
        for name, kind in frame.collect_schema().items()
        if _cannot_be_loaded(kind)
    )
    source.limits.check_table(frame.select(pl.len()).collect().item(), len(names))
    size = 0
    for batch in frame.collect_batches(chunk_size=max(1, _BATCH_CELLS // max(1, len(names)))):
        size += sum(map(_unpacked_bytes, batch))
        source.limits.check_unpacked(size)
        cells = pl.DataFrame(
            [plain_cells(part).alias(str(position)) for position, part in enumerate(batch)]
        )
        table.add(cells, np.arange(batch.height) + len(table) + 1)
    check_names_differ(names, source.field, "Rename one.", exact=True)
    table.name_columns(dict(enumerate(names)))
    table.orders = parquet_orders(file, frame.collect_schema(), len(table), source)
    table.index_names, table.category_names = _told_by_pandas(file)
    table.duration_names = {
        name for name, kind in frame.collect_schema().items() if kind == pl.Duration
    }


def _unpacked_bytes(cells: pl.Series) -> int:
    """Text counts in each row, although rows with the same text may share it in memory."""
    if cells.dtype == pl.String or is_dictionary(cells):
        return int(cells.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return int(
        cells.bin.size().cast(pl.Int64).sum()
        if cells.dtype == pl.Binary
        else cells.estimated_size()
    )


def _cannot_be_loaded(kind: pl.DataType) -> bool:
    """polars fails on Parquet's intervals, and on very long decimals."""
    if isinstance(kind, pl.Struct):
        return [field.name for field in kind.fields][:2] == ["months", "days"]
    return isinstance(kind, pl.Decimal) and kind.precision > _MOST_DECIMAL_DIGITS


def _told_by_pandas(file: IO[bytes]) -> tuple[frozenset[str], frozenset[str]]:
    """Give the columns that were the frame's index, and the others that were categories."""
    file.seek(0)
    with suppress(ValueError, LookupError, TypeError):  # Only pandas writes this, and only so.
        told = orjson.loads(pl.read_parquet_metadata(file)["pandas"])
        index = frozenset(name for name in told["index_columns"] if isinstance(name, str))
        categories = (each for each in told["columns"] if each["pandas_type"] == "categorical")
        return index, frozenset(each["field_name"] for each in categories) - index
    return frozenset(), frozenset()


def read_json_list(text: IO[str], source: Source) -> Table:
    content = text.read(source.limits.most_json_bytes + 1).encode()
    records = parse_json(content, source.limits, f"`{source.field}`")
    table = json_table({"data": records})
    table.field = source.field
    return table


def read_json_lines(text: IO[str], source: Source, table: FileTable) -> None:
    """Writers often leave out a null, so a key that only some records lack is missing there."""
    positions: dict[str, int] = {}
    names: list[str] = []
    done = 0
    while lines := text.readlines(_BATCH_CHARACTERS):
        numbered = [(number, line) for number, line in enumerate(lines, done + 1) if line.strip()]
        done += len(lines)
        records = Records([_record(line, number, source) for number, line in numbered], "")
        check_names_differ(records.names, source.field, "Rename one.")
        for name in records.names:
            if positions.setdefault(name_key(name), len(names)) == len(names):
                names.append(name)
        source.limits.check_table(len(table) + len(records), len(names))
        spelled = {positions[name_key(name)]: name for name in records.names}
        columns = (
            records.cells(spelled[position], required=False)
            if position in spelled
            else [None] * len(records)
            for position in range(len(names))
        )
        batch = pl.DataFrame([as_series(part).alias(str(i)) for i, part in enumerate(columns)])
        if batch.width:
            table.add(batch, np.array([number for number, _ in numbered], dtype=np.int64))
    table.name_columns(dict(enumerate(names)))


def _record(line: str, number: int, source: Source) -> dict[str, Any]:
    record = parse_json(line.encode(), source.limits, f"In `{source.field}`, row {number}")
    if not isinstance(record, dict):
        raise source.refuse(f"has something other than a JSON object in row {number}.", number)
    return record
