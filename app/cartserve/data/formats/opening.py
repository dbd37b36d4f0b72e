"""Tell an upload's format, and read it."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

from polars.exceptions import PanicException, PolarsError
from python_calamine import CalamineError

from cartserve.data.formats.delimited import read_delimited
from cartserve.data.formats.grid import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.formats.text import open_text
from cartserve.data.formats.typed import read_json_lines, read_json_list, read_parquet
from cartserve.data.formats.workbooks import read_workbook
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.model.schema import name_key

# The bytes that a format starts with.
_GZIP, _PARQUET, _ZIP, _OLD_OFFICE = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (
    CalamineError,
    EOFError,
    NotImplementedError,
    PanicException,
    PolarsError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
)


def open_file(
    file: IO[bytes], field: str, options: ReadOptions, limits: Limits, names: Iterable[str]
) -> Table:
    """`names` are columns that the file should have. They help to find its header."""
    source = Source(field, options, limits, frozenset(map(name_key, names)) - {""})
    spool = FileTable(field, limits)
    with ExitStack() as on_failure, ExitStack() as always:
        on_failure.callback(spool.close)
        try:
            if _starts_with(file, _GZIP):
                file = _unzipped(file, always.enter_context(TemporaryFile()), limits)
            table = _read(file, source, spool)
        except UnicodeError as error:
            raise source.refuse(f"cannot be decoded ({error}). Set `encoding`.") from None
        except _DAMAGED as error:
            cause = str(error).partition("\n")[0][:200]
            raise source.refuse(f"is damaged or cut short: {cause}") from None
        if not len(table):
            raise source.refuse("is empty: it has no rows of data.")
        on_failure.pop_all()
    return table


def _read(file: IO[bytes], source: Source, spool: FileTable) -> Table:
    if _starts_with(file, _PARQUET):
        read_parquet(file, source, spool)
    elif _starts_with(file, _ZIP):
        read_workbook(file, source, spool)
    elif _starts_with(file, _OLD_OFFICE):
        raise source.refuse("is an old .xls workbook or has a password. Save it as plain .xlsx.")
    else:
        text = open_text(file, source)
        try:
            start, opening = text.tell(), text.read(4096)
            text.seek(start)
            if re.match(r"\s*\[\s*\{", opening):
                return read_json_list(text, source)
            reader = read_json_lines if re.match(r'\s*\{\s*["}]', opening) else read_delimited
            reader(text, source, spool)
        finally:
            text.detach()
    return spool


def _starts_with(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    found = file.read(len(signature))
    file.seek(0)
    return found == signature


def _unzipped(file: IO[bytes], out: IO[bytes], limits: Limits) -> IO[bytes]:
    with gzip.open(file) as content:
        while block := content.read(1 << 20):
            out.write(block)
            limits.check_unpacked(out.tell())
    return out
