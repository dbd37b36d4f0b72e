"""Unpack an upload, and hand it to the reader of its format."""

import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from io import BufferedIOBase
from tempfile import TemporaryFile
from typing import IO

from polars.exceptions import PanicException, PolarsError

from cartserve.basics.labels import name_key
from cartserve.data.formats import kinds
from cartserve.data.formats.delimited import read_delimited
from cartserve.data.formats.json_tables import NamesByWidth
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.formats.text import open_text
from cartserve.data.formats.typed import read_json_lines, read_json_list, read_parquet
from cartserve.data.formats.workbooks import WORKBOOK_ERRORS, is_workbook, read_workbook
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.precedent import NO_PRECEDENT, Precedent
from cartserve.data.table import Table
from cartserve.errors import listed

_DAMAGED = (
    *WORKBOOK_ERRORS,
    EOFError,
    NotImplementedError,
    PanicException,
    PolarsError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)
_NO_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX/|readme|licen[cs]e)|/$|\.(md|pdf|names|html?)$")
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_ENCRYPTED = 1


def open_file(
    file: IO[bytes],
    field: str,
    options: ReadOptions,
    limits: Limits,
    names: Iterable[str],
    names_for: NamesByWidth | None = None,
    precedent: Precedent = NO_PRECEDENT,
) -> Table:
    """`names` are columns that the file should have. They help to find its header."""
    known_names = frozenset(map(name_key, names)) - {""}
    source = Source(field, options, limits, known_names, names_for, precedent)
    spool = FileTable(field, limits)
    with ExitStack() as on_failure, ExitStack() as always:
        on_failure.callback(spool.close)
        try:
            table = _read(_unpacked(file, source, always), source, spool)
        except UnicodeError as error:
            raise source.refuse(f"cannot be decoded ({error}). Set `encoding`.") from None
        except _DAMAGED as error:
            cause = str(error).partition("\n")[0][:200]
            raise source.refuse(f"is damaged or cut short: {cause}") from None
        if not len(table):
            raise source.refuse("is empty: it has no rows of data.")
        on_failure.pop_all()
    table.findings = source.findings
    return table


def _unpacked(file: IO[bytes], source: Source, stack: ExitStack) -> IO[bytes]:
    opening = kinds.opening_of(file)
    content: IO[bytes] | BufferedIOBase
    if opening.startswith(kinds.GZIP):
        content = stack.enter_context(gzip.open(file))  # noqa: SIM115
    elif opening.startswith(kinds.ZIP):
        archive = stack.enter_context(zipfile.ZipFile(file))
        if any(part.flag_bits & _ENCRYPTED for part in archive.infolist()):
            raise source.refuse("has a password. Send it without one.")
        if any(part.header_offset < 0 for part in archive.infolist()):
            raise zipfile.BadZipFile("a member starts before the archive does")
        if is_workbook(archive):
            return file
        content = stack.enter_context(archive.open(_only_table(archive, source)))
    else:
        return file
    out = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while block := content.read(1 << 20):
        out.write(block)
        source.limits.check_unpacked(out.tell())
    return out


def _only_table(archive: zipfile.ZipFile, source: Source) -> str:
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if len(names) != 1:
        found = f"several files: {listed(names)}" if names else "no table"
        raise source.refuse(f"is a zip archive with {found}. Send one table.")
    return names[0]


def _read(file: IO[bytes], source: Source, spool: FileTable) -> Table:
    opening = kinds.opening_of(file)
    if kind := kinds.foreign_kind(opening):
        raise source.refuse(f"is {kind}, a format that is not read. Send {kinds.READABLE}.")
    if opening.startswith(kinds.PARQUET):
        read_parquet(file, source, spool)
    elif opening.startswith((kinds.ZIP, kinds.OLD_OFFICE)):
        read_workbook(file, source, spool)
    else:
        text = open_text(file, source)
        try:
            return _read_text(text, source, spool)
        finally:
            text.detach()
    return spool


def _read_text(text: IO[str], source: Source, spool: FileTable) -> Table:
    start, opening = text.tell(), text.read(4096)
    text.seek(start)
    if re.match(r"\s*\[\s*\{", opening):
        return read_json_list(text, source)
    if not source.options.separator and 50 * len(_CONTROL_CHARACTER.findall(opening)) > len(
        opening
    ):
        raise source.refuse(f"is binary data in a format that is not read. Send {kinds.READABLE}.")
    reader = read_json_lines if re.match(r'\s*\{\s*["}]', opening) else read_delimited
    reader(text, source, spool)
    return spool
