"""Spreadsheet workbooks: xlsx, xlsb, xls and ods."""

import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from cartserve.basics.labels import label_text, name_key
from cartserve.data.formats import sheet_layout
from cartserve.data.formats.blocks import Block
from cartserve.data.formats.grid import read_grid
from cartserve.data.formats.kinds import ZIP, opening_of
from cartserve.data.formats.sheet_layout import Range
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.data.limits import Limits
from cartserve.errors import CartserveError, listed, quoted

WORKBOOK_ERRORS = (CalamineError, ParseError, struct.error)

_MAIN_PART = re.compile(r"(?i)(\[Content_Types\]|content)\.xml|xl[/\\]workbook\.(xml|bin)")
_BLOCK_CELLS = 200_000


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(map(_MAIN_PART.fullmatch, archive.namelist()))


def read_workbook(file: IO[bytes], source: Source, table: FileTable) -> None:
    try:
        _read(file, source, table)
    except (CartserveError, KeyboardInterrupt, MemoryError, OSError, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is of a class that cannot be imported.
        raise source.refuse(
            "is a damaged workbook, has a password, or is another kind of document: "
            + str(error).partition("\n")[0][:200]
        ) from None


def _read(file: IO[bytes], source: Source, table: FileTable) -> None:
    ods_layouts, is_xlsx = {}, False
    if opening_of(file).startswith(ZIP):
        with zipfile.ZipFile(file) as archive:
            sheet_layout.check_extent(archive, source.options.sheet, source.limits)
            if "content.xml" in archive.namelist():
                ods_layouts = sheet_layout.ods_layouts(archive, source.limits)
            is_xlsx = any(name.endswith("workbook.xml") for name in archive.namelist())
    file.seek(0)
    with CalamineWorkbook.from_filelike(file) as book:
        sheet = _choose_sheet(book, source, tells_merged_cells=not ods_layouts)
        layout = ods_layouts.get(sheet.name)
        merged = layout.merged if layout else sheet.merged_cell_ranges or []
        read_grid(_blocks(sheet, merged, source.limits), source, table)
    top, left = sheet.start or (0, 0)
    percent = layout.percent_columns if layout else None
    if is_xlsx:
        percent = sheet_layout.xlsx_percent_columns(file, sheet.name, top + source.head_rows)
    table.percent_positions = None if percent is None else {column - left for column in percent}


def _choose_sheet(
    book: CalamineWorkbook, source: Source, tells_merged_cells: bool
) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (wanted := source.options.sheet) is not None:
        names = [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(wanted)]
        if not names:
            raise source.refuse(f"has no sheet {quoted(wanted)}, only {listed(book.sheet_names)}.")
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    fewest_rows = 1 if source.options.header_row == 0 else 2
    loaded = (book.get_sheet_by_name(name, load_merged_cells=tells_merged_cells) for name in names)
    with_data = [each for each in loaded if each.height >= fewest_rows]
    if len(with_data) > 1:
        raise source.refuse(
            f"has data on several sheets: {listed(sheet.name for sheet in with_data)}. "
            "Name one in `sheet`."
        )
    if not with_data:
        raise source.refuse("is empty: no sheet has a header and a row.")
    return with_data[0]


def _blocks(sheet: CalamineSheet, merged: list[Range], limits: Limits) -> Iterator[Block]:
    rows = _unmerged(_rows_from_the_top(sheet), merged, (sheet.start or (0, 0))[1], sheet.width)
    blank, size = [""] * sheet.width, 0
    while block := list(islice(rows, max(1, _BLOCK_CELLS // sheet.width))):
        texts: list[list[str]] = [[]] * len(block)
        numbers = np.full((len(block), sheet.width), np.nan)
        for index, row in enumerate(block):
            if row != blank:  # One stray cell can put a million blank rows above it.
                texts[index] = list(map(_cell_text, row))
                numbers[index] = [cell if _is_number(cell) else np.nan for cell in row]
        size += sum(map(len, chain.from_iterable(texts)))
        limits.check_unpacked(size)
        yield Block.of_rows(texts, numbers)


def _rows_from_the_top(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Whether or not the reader yields the empty rows on top, numbers must match the sheet's."""
    rows = sheet.iter_rows()
    first = next(rows)
    n_above = (sheet.start or (0, 0))[0] if any(cell != "" for cell in first) else 0
    return chain(([""] * sheet.width for _ in range(n_above)), [first], rows)


def _unmerged(
    rows: Iterator[list[Any]], merged: list[Range], left: int, width: int
) -> Iterator[list[Any]]:
    """A merged cell's value holds for all that it covers. A title is not spread over its row."""
    starting = defaultdict(list)
    for (top, first), (bottom, last) in merged:
        if left <= first < left + width:
            starting[top].append((bottom, first - left, last - left))
    covering: dict[int, tuple[int, Any]] = {}
    for index, row in enumerate(rows):
        for bottom, first, last in starting.get(index, ()):
            end = last + 1 if any(map(_is_number, row)) else first + 1
            covering |= dict.fromkeys(range(first, min(end, len(row))), (bottom, row[first]))
        for column, (bottom, value) in covering.items():
            if index <= bottom:
                row[column] = value
        yield row


def _is_number(cell: object) -> bool:
    return type(cell) in (int, float)


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, bool | float):
        return label_text(cell)
    return str(cell)
