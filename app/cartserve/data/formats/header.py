"""Find the header among the first rows of a sheet or text file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cartserve.basics.labels import name_key

HEAD_ROWS = 200

_NUMBER = re.compile(r"[^\w\s]{0,2} ?[0-9][0-9.,:/' -]*([eE][+-]?[0-9]+)? ?[^\w\s]{0,2}")


@dataclass(frozen=True)
class Header:
    index: int
    """In a file that has none, its first row stands in for it."""
    known_names: int
    usual_width: int
    """The number of cells in most rows below it."""
    fits: bool
    """Those rows are as wide as the header, give or take empty cells at the end."""


class _HeaderSigns(NamedTuple):
    """How much a row looks like the header, with the weightiest sign first."""

    known_names: int
    is_full: bool
    is_no_comment: bool
    earliness: int


def filled_width(cells: Sequence[str]) -> int:
    """Without the empty cells at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(
    rows: Sequence[Sequence[str]], known: frozenset[str], header_row: int | None
) -> Header | None:
    """The first row that is as full as the table and has the most `known` name keys."""
    filled = {index: row for index, row in enumerate(rows) if count_filled(row)}
    if not filled or (header_row and header_row - 1 not in filled):
        return None
    if header_row is None:
        index = _likeliest_header(filled, known)
    else:
        index = header_row - 1 if header_row else min(filled)

    header, below = rows[index], [row for other, row in filled.items() if other > index]
    widths = Counter(map(len, below))
    usual_width = max(widths, key=lambda n: (widths[n], n == len(header)), default=len(header))
    n_spilling = sum(filled_width(row) > len(header) for row in below)
    fits = usual_width >= filled_width(header) and 2 * n_spilling <= len(below)
    return Header(index, _count_known(header, known), usual_width if fits else len(header), fits)


def looks_like_number(cell: str) -> bool:
    """Or like a date. Enough to tell data from names and notes, before any column has a type."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_like_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has numbers wherever the rows below do or, if they have none, repeats their words."""
    below = [each for each in below if len(each) == len(row) and count_filled(each)]
    numbers, n_repeated = [], 0
    for cell, column in zip(row, zip(*below, strict=True), strict=False):
        if 2 * sum(map(looks_like_number, column)) <= len(column):
            n_repeated += bool(cell.strip()) and cell in column
        elif cell.strip() not in ("", "?", "NA"):
            numbers.append(cell.strip())
    if not numbers:
        return 2 * n_repeated > len(row)
    whole = [int(cell) for cell in numbers if cell.isdecimal() and len(cell) <= 4]
    # Years and the positions 0, 1, 2 are common names for columns.
    counts_up = len(whole) > 1 and (whole[0] > 1000 or len(whole) > 2)
    counts_up = counts_up and whole == list(range(whole[0], whole[0] + len(numbers)))
    return all(map(looks_like_number, numbers)) and (n_repeated > 0 or not counts_up)


def _likeliest_header(rows: dict[int, Sequence[str]], known: frozenset[str]) -> int:
    """`rows` are those that are not empty, by index."""
    # Titles can outnumber the rows of a short file, so the last rows tell the table's width.
    body = list(rows.values())
    while len(body) > 2 and count_filled(body[-1]) == 1 < max(map(count_filled, body)):
        body.pop()  # So can notes below it.
    last_rows = body[-max(2, len(body) // 2) :]
    fill_counts = Counter(map(count_filled, last_rows))
    usual_fill = max(fill_counts, key=lambda fill: (fill_counts[fill], fill))
    [(usual_width, _)] = Counter(map(len, reversed(last_rows))).most_common(1)
    last_index = max(rows)

    def signs(index: int) -> _HeaderSigns:
        row = rows[index]
        fill = count_filled(row)
        # One name may be absent: that of a first column of row numbers.
        lacks_first_name = usual_fill > 1 and not row[0].strip() and len(row) >= usual_width
        is_lone_title = fill == 1 and usual_fill > 1 and index != last_index
        return _HeaderSigns(
            known_names=0 if is_lone_title else _count_known(row, known),
            is_full=fill + lacks_first_name >= usual_fill,
            is_no_comment=not _is_comment(row) or row[0].strip() == "#",
            earliness=-index,
        )

    best = max(rows, key=signs)
    if not _count_known(rows[best], known):
        return best
    # A label can be spelled like its column, so an earlier row that could be a header wins.
    return next(i for i, row in rows.items() if i == best or _could_head(row, rows[best], known))


def _could_head(row: Sequence[str], best: Sequence[str], known: frozenset[str]) -> bool:
    """It has the same known names in the same columns, is mostly filled, and is no comment."""
    same_names = len(row) == len(best) and all(
        name_key(cell) == name_key(name)
        for cell, name in zip(row, best, strict=True)
        if name_key(name) in known
    )
    return same_names and 2 * count_filled(row) > len(row) and not _is_comment(row)


def count_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _count_known(row: Sequence[str], known: frozenset[str]) -> int:
    return len(known.intersection(map(name_key, row))) if known else 0


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].lstrip().startswith("#")
