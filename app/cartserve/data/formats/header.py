"""Find the header among the first rows of a sheet or text file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cartserve.model.schema import name_key

HEAD_ROWS = 200


@dataclass(frozen=True)
class Header:
    index: int
    known_names: int
    usual_width: int
    """The number of cells in most rows below it."""
    fits: bool
    """Those rows are as wide as the header, give or take empty cells at the end."""


def filled_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(
    rows: Sequence[Sequence[str]], known: frozenset[str], header_row: int | None
) -> Header | None:
    """The first row that is as full as the table and has the most `known` name keys."""
    filled = {index: sum(bool(cell.strip()) for cell in row) for index, row in enumerate(rows)}
    filled = {index: count for index, count in filled.items() if count}
    if not filled or (header_row is not None and header_row - 1 not in filled):
        return None
    # Titles can outnumber the rows of a short file, so the last rows tell the table's width.
    last = list(filled)[-max(2, len(filled) // 2) :]
    usual = max(Counter(filled[index] for index in last).items(), key=lambda seen: seen[::-1])[0]
    width = Counter(len(rows[index]) for index in reversed(last)).most_common(1)[0][0]

    def named(index: int) -> int:
        return len(known.intersection(map(name_key, rows[index]))) if known else 0

    def merit(index: int) -> tuple[int, bool, bool, int]:
        row = rows[index]
        # One name may be absent: that of a first column of row numbers.
        full = filled[index] + (usual > 1 and not row[0].strip() and len(row) >= width) >= usual
        lone_title = filled[index] == 1 and usual > 1 and index != last[-1]
        names = 0 if lone_title else named(index)
        return names, full, not row[0].lstrip().startswith("#") or row[0].strip() == "#", -index

    index = max(filled, key=merit) if header_row is None else header_row - 1
    if header_row is None and named(index):
        # A label can be spelled like its column, so an earlier row that could be a header wins.
        index = next(
            earlier
            for earlier in filled
            if earlier == index or _could_head(rows[earlier], rows[index], known)
        )
    header, below = rows[index], [rows[other] for other in filled if other > index]
    widths = Counter(map(len, below))
    usual_width = max(widths, key=lambda n: (widths[n], n == len(header)), default=len(header))
    spills = sum(filled_width(row) > len(header) for row in below)
    fits = usual_width >= filled_width(header) and 2 * spills <= len(below)
    return Header(index, named(index), usual_width if fits else len(header), fits)


def _could_head(row: Sequence[str], best: Sequence[str], known: frozenset[str]) -> bool:
    """It has the same known names in the same places, and is no comment."""
    places = [place for place, cell in enumerate(best) if name_key(cell) in known]
    same = len(row) == len(best) and all(name_key(row[p]) == name_key(best[p]) for p in places)
    several = 2 * sum(bool(cell.strip()) for cell in row) > len(row)
    return same and several and not row[0].lstrip().startswith("#")
