"""The keys that tie an answer to its outcome, such as the numbers of loans.

A key is kept as plain ASCII, in which other characters are escaped as in a URL.
"""

import re
from typing import Any
from urllib.parse import quote

from cartserve.basics.labels import EXACT_UP_TO, category_key
from cartserve.data.cells.categories import is_missing
from cartserve.data.cells.missing import Missing
from cartserve.data.table import Table, as_text
from cartserve.errors import counted, quoted
from cartserve.reports.warnings import ReportedWarning, WarningCode

LONGEST_KEY = 200
_is_plain = re.compile(rf"[A-Za-z0-9_-]{{1,{LONGEST_KEY}}}").fullmatch
_NO_KEY = Missing.of([], typed=False)


def escaped(text: str) -> str:
    return quote(text, safe="", errors="replace")


def key_of(cell: Any) -> str | None:
    """The same for 7, 7.0 and " 7", but not for "07". None for a cell that cannot be a key."""
    kind = type(cell)
    if kind is int or (kind is str and _is_plain(cell)):
        return str(cell)
    # So large a float has lost digits, and may stand for many keys.
    is_exact = kind in (str, bool) or (kind is float and abs(cell) < EXACT_UP_TO)
    if not is_exact or is_missing(cell, _NO_KEY):
        return None
    text = category_key(cell, case_sensitive=True)
    return escaped(text) if len(text) <= LONGEST_KEY else None


def read_keys(table: Table, name: str) -> list[str | None]:
    """Give each row's key, from the column that a request names in `key`."""
    if name not in table.names:
        name = table.find(name, "named in `key`", "key")
    cells = table.cells(name, required=False)
    if not isinstance(cells, list):
        cells = (as_text(cells) if cells.dtype.is_temporal() else cells).to_list()
    return list(map(key_of, cells))


def lacking_keys(name: str, rows: list[int], what_is_lost: str) -> ReportedWarning:
    message = (
        f"{counted(len(rows), 'row has', 'rows have')} no key in {quoted(name)}, so "
        f"{what_is_lost} is not kept. A key is a number, or a text of up to {LONGEST_KEY} "
        "characters. Send a long number as text."
    )
    return ReportedWarning(code=WarningCode.MISSING_KEY, message=message, column=name, rows=rows)
