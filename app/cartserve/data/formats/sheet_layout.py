"""What calamine does not tell of a workbook: its size before it is loaded, and how cells look."""

import posixpath
import re
import struct
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

import openpyxl

from cartserve.basics.labels import name_key
from cartserve.data.limits import Limits

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of a top left and a bottom right cell."""

_CELL_WITH_CONTENT = re.compile(
    rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]{1,10})[^>]*(?<!/)>"""
)
_HEADER_ROWS = 1
"""A header's cells do not count towards the limit."""
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_XLSB_ROW, _XLSB_CELLS = 0, range(2, 12)
_QUOTED_OR_ESCAPED = re.compile(r'"[^"]*"|\\.')


@dataclass
class Layout:
    merged: list[Range] = field(default_factory=list)
    percent_columns: set[int] = field(default_factory=set)


def check_extent(archive: zipfile.ZipFile, sheet: str | None, limits: Limits) -> None:
    """A sheet loads as a full rectangle, so two far corners could take all the memory."""
    limits.check_unpacked(sum(part.file_size for part in archive.infolist()))
    unread = _unread_parts(archive, sheet)
    for name in archive.namelist():
        if name in unread:
            continue
        with archive.open(name) as content:
            is_binary = re.search(r"worksheets/[^/]*\.bin$", name)
            n_rows, n_columns = _xlsb_extent(content) if is_binary else _xlsx_extent(content)
            limits.check_table(n_rows - _HEADER_ROWS, n_columns)


def _unread_parts(archive: zipfile.ZipFile, wanted: str | None) -> set[str]:
    """An xlsx file's sheets that are never loaded: the hidden ones, or all but the `wanted`."""
    book, links = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not {book, links} <= set(archive.namelist()):
        return set()
    parts = {
        link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/")
        for link in fromstring(archive.read(links))
    }
    read: set[str] = set()
    unread: set[str] = set()
    for sheet in fromstring(archive.read(book)).iterfind(".//{*}sheet"):
        is_read = sheet.get("state", "visible") == "visible"
        if wanted is not None:
            is_read = name_key(sheet.get("name", "")) == name_key(wanted)
        own = {parts.get(value, "") for key, value in sheet.items() if key.endswith("}id")}
        (read if is_read else unread).update(own)
    return unread - read


def _xlsx_extent(content: IO[bytes]) -> tuple[int, int]:
    rows, letters, tail = 0, {b""}, b""
    while block := content.read(1 << 20):
        found = _CELL_WITH_CONTENT.findall(tail + block)
        letters.update(column.upper() for column, _ in found)
        rows = max([rows, *(int(row) for _, row in found)])
        tail = block[-1000:]
    columns = 0
    for letter in max(letters, key=lambda name: (len(name), name))[:8]:
        columns = 26 * columns + letter - ord("A") + 1
    return rows, columns


def _xlsb_extent(content: IO[bytes]) -> tuple[int, int]:
    """A record is its kind, its length and its bytes. Rows and cells start with their index."""

    def seven_bits_at_a_time() -> int | None:
        number = 0
        for shift in range(0, 28, 7):
            if not (byte := content.read(1)):
                return None
            number |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                break
        return number

    row = rows = columns = 0
    while (kind := seven_bits_at_a_time()) is not None:
        record = content.read(seven_bits_at_a_time() or 0)
        if kind == _XLSB_ROW:
            (row,) = struct.unpack_from("<I", record)
        elif kind in _XLSB_CELLS:
            rows, columns = (
                max(rows, row + 1),
                max(columns, struct.unpack_from("<I", record)[0] + 1),
            )
    return rows, columns


def ods_layouts(archive: zipfile.ZipFile, limits: Limits) -> dict[str, Layout]:
    """By sheet. It also checks their size, which repeated rows and cells can make huge."""
    layouts: dict[str, Layout] = {}
    layout, row = Layout(), 0
    balance: Counter[int] = Counter()
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{_ODS_TABLE}table-row":
                n_rows = _count(element, "number-rows-repeated")
                for first, last, cell in _filled_ods_cells(element):
                    limits.check_table(row + n_rows - _HEADER_ROWS, last + 1)
                    vote = {"percentage": 1, "float": -1}.get(cell.get(_ODS_TYPE, ""), 0)
                    balance.update(dict.fromkeys(range(first, last + 1), vote))
                    bottom = row + _count(cell, "number-rows-spanned") - 1
                    right = first + _count(cell, "number-columns-spanned") - 1
                    if (bottom, right) != (row, first):
                        layout.merged.append(((row, first), (bottom, right)))
                row += n_rows
                element.clear()
            elif element.tag == f"{_ODS_TABLE}table":
                layout.percent_columns = set(+balance)
                layouts[element.get(f"{_ODS_TABLE}name", "")] = layout
                layout, row, balance = Layout(), 0, Counter()
    return layouts


def _filled_ods_cells(row: Element) -> Iterator[tuple[int, int, Element]]:
    """With the first and last column that each stands in."""
    first = 0
    for cell in row:
        last = first + _count(cell, "number-columns-repeated") - 1
        if len(cell) or cell.get(_ODS_TYPE):
            yield first, last, cell
        first = last + 1


def _count(element: Element, attribute: str) -> int:
    return int(element.get(_ODS_TABLE + attribute, "1"))


def xlsx_percent_columns(file: IO[bytes], sheet: str, n_rows: int) -> set[int] | None:
    """Those that show most numbers of their first rows as percentages. None if it cannot tell."""
    with zipfile.ZipFile(file) as archive:
        styles = [archive.read(name) for name in archive.namelist() if name.endswith("styles.xml")]
    if not any(re.search(rb"""%|numFmtId=["'](9|10)["']""", each) for each in styles):
        return set()  # The usual case, in which the workbook need not be opened twice.
    balance: Counter[int] = Counter()
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            book[sheet].reset_dimensions()
            for row in book[sheet].iter_rows(max_row=n_rows):
                for column, cell in enumerate(row):
                    if type(cell.value) in (int, float):
                        is_percent = "%" in _QUOTED_OR_ESCAPED.sub("", cell.number_format)
                        balance[column] += 1 if is_percent else -1
    except Exception:  # It is stricter than calamine, and has no error class of its own.
        return None
    return set(+balance)
