"""Rows to the bytes of a file, each written by a library other than the one that reads it."""

import csv
import io
import zipfile
from datetime import date

import openpyxl
import xlwt
from odf import opendocument, table, text


def delimited(rows, separator=",", **style):
    csv.writer(out := io.StringIO(), delimiter=separator, **style).writerows(rows)
    return out.getvalue()


def zipped(**files):
    """`a_csv=...` is the member `a.csv`."""
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name.replace("_", "."), content)
    return out.getvalue()


def xlsx(rows, merged=(), formats=None):
    """`formats` maps a column's letter to its number format."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for cells in merged:
        book.active.merge_cells(cells)
    for letter, number_format in (formats or {}).items():
        for cell in book.active[letter]:
            cell.number_format = number_format
    book.save(out := io.BytesIO())
    return out.getvalue()


def xls(rows):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = book.add_sheet("Sheet")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell, *([day] if isinstance(cell, date) else []))
    book.save(out := io.BytesIO())
    return out.getvalue()


def ods(rows):
    """A cell that is a dict gives its attributes itself."""
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Sheet")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for cell in row:
            line.addElement(made := table.TableCell(**_ods_attributes(cell)))
            if isinstance(cell, str):
                made.addElement(text.P(text=cell))
    book.spreadsheet.addElement(sheet)
    book.write(out := io.BytesIO())
    return out.getvalue()


def _ods_attributes(cell):
    if cell is None or isinstance(cell, dict):
        return cell or {}
    if isinstance(cell, bool):
        return {"valuetype": "boolean", "booleanvalue": str(cell).lower()}
    if isinstance(cell, date):
        return {"valuetype": "date", "datevalue": cell.isoformat()}
    return (
        {"valuetype": "string"} if isinstance(cell, str) else {"valuetype": "float", "value": cell}
    )
