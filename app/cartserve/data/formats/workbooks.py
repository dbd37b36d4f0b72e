"""Spreadsheet workbooks."""

import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice, repeat
from typing import IO

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cartserve.data.formats.grid import JOINER, Lines, Source, read_grid
from cartserve.data.formats.spool import FileTable
from cartserve.errors import listed, quoted
from cartserve.model.schema import label_text, name_key

_CELL_WITH_CONTENT = re.compile(
    rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)([0-9]{1,10})[^>]*(?<!/)>"""
)
_BLOCK_CELLS = 200_000


def read_workbook(file: IO[bytes], source: Source, table: FileTable) -> None:
    _check_extent(file, source)
    file.seek(0)
    with CalamineWorkbook.from_filelike(file) as book:
        read_grid(_blocks(_choose_sheet(book, source)), source, table)


def _check_extent(file: IO[bytes], source: Source) -> None:
    """A sheet loads as a full rectangle, so two far corners could take all the memory."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        source.limits.check_unpacked(sum(part.file_size for part in parts))
        if "xl/workbook.xml" not in archive.namelist():
            raise source.refuse("is a zip archive, but not an xlsx workbook.")
        for part in parts:
            rows, letters, tail = 0, {b""}, b""
            with archive.open(part) as content:
                while block := content.read(1 << 20):
                    found = _CELL_WITH_CONTENT.findall(tail + block)
                    letters.update(column for column, _ in found)
                    rows = max([rows, *(int(row) for _, row in found)])
                    tail = block[-1000:]
            columns = 0
            for letter in max(letters, key=lambda name: (len(name), name))[:8]:
                columns = 26 * columns + letter - ord("A") + 1
            source.limits.check_table(rows, columns)


def _choose_sheet(book: CalamineWorkbook, source: Source) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (wanted := source.options.sheet) is not None:
        names = [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(wanted)]
        if not names:
            raise source.refuse(f"has no sheet {quoted(wanted)}, only {listed(book.sheet_names)}.")
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    with_data = [sheet for sheet in loaded if sheet.height > 1]
    if len(with_data) > 1:
        raise source.refuse(
            f"has data on several sheets: {listed(sheet.name for sheet in with_data)}. "
            "Name one in `sheet`."
        )
    if not with_data:
        raise source.refuse("is empty: no sheet has a header and a row.")
    return with_data[0]


def _blocks(sheet: CalamineSheet) -> Iterator[Lines]:
    filled = (JOINER.join(map(_cell_text, row)) for row in sheet.iter_rows())
    # Whether or not the reader yields the empty rows on top, numbers must match the sheet's.
    first = next(filled)
    above = (sheet.start or (0, 0))[0] if first.strip(JOINER) else 0
    rows = chain(repeat("", above), [first], filled)
    while block := list(islice(rows, max(1, _BLOCK_CELLS // sheet.width))):
        yield Lines(pl.Series(block, dtype=pl.String), JOINER)


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, bool | float):
        return label_text(cell)
    return str(cell).replace(JOINER, " ")
