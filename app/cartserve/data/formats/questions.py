"""Find the rows below a header that describe its columns, as a survey's questions do."""

from collections.abc import Sequence

from cartserve.data.formats.header import count_filled, looks_like_number

_MOST_ROWS = 3
_FEWEST_ROWS_OF_DATA = 8
_LEAST_LONGER = 2
"""A question is at least this many times as long as a usual answer."""


def count_question_rows(rows: Sequence[Sequence[str]]) -> int:
    """Count the first rows that are unlike the data in each column that has a pattern."""
    body = [row for row in rows[_MOST_ROWS:] if count_filled(row)]
    columns = [
        [cell.strip() for cell in column if cell.strip()] for column in zip(*body, strict=False)
    ]
    n_rows = 0
    for index, row in enumerate(rows[:_MOST_ROWS] if len(body) >= _FEWEST_ROWS_OF_DATA else []):
        if count_filled(row) and not _describes([cell.strip() for cell in row], columns):
            break
        n_rows = index + 1 if count_filled(row) else n_rows
    return n_rows


def _describes(row: list[str], columns: list[list[str]]) -> bool:
    """Whether it has words above numbers, and new text above a few repeated answers.

    Most of it must be long. Short words could be a rare row's answers, or units that the user
    should know of.
    """
    n_telling = n_long = 0
    for cell, column in zip(row, columns, strict=False):
        if not cell or not column:
            continue
        if cell in column or looks_like_number(cell):
            return False
        if 2 * len(set(column)) <= len(column) or all(map(looks_like_number, column)):
            usual = sorted(map(len, column))[len(column) // 2]
            n_telling += 1
            n_long += len(cell) >= max(_LEAST_LONGER * usual, len("Response"))
    return n_long >= 2 and 3 * n_long >= n_telling
