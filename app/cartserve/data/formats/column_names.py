"""What the columns of a sheet or text file are called, and where its data starts."""

from contextlib import suppress
from typing import NamedTuple

from cartserve.data.formats.header import Header, count_filled, filled_width, is_like_data
from cartserve.data.formats.source import Source
from cartserve.data.inference.rows import count_question_rows
from cartserve.errors import BadInput, counted, quoted
from cartserve.reports.findings import Topic
from cartserve.reports.warnings import WarningCode


class ColumnNames(NamedTuple):
    names: list[str]
    """Empty for a column that the header does not name."""
    header_cells: list[str]
    first_row: int
    """The index of the first row of data."""


def name_columns(head: list[list[str]], header: Header, source: Source) -> ColumnNames:
    renamed, cells = source.options.column_names, head[header.index]
    names = [name.strip() for name in cells]
    if renamed is not None:
        below = [len(row) for row in head[header.index + 1 :] if filled_width(row)]
        if len(renamed) not in (len(names), filled_width(names), *below[:1]):
            raise source.refuse(f"has {len(names)} columns, but `column_names` has {len(renamed)}.")
    start = _start_without_header(head, header, source)
    top = header.index if start is None else start
    if above := [number for number, row in enumerate(head[:top], 1) if filled_width(row)]:
        first = " ".join(head[above[0] - 1]).strip()
        message = (
            f"The table starts in row {top + 1}. Above it, from {quoted(first)} on, "
            f"{counted(len(above), 'row of text is', 'rows of text are')} left out."
        )
        source.report(
            Topic.ROWS_LEFT_OUT, len(above), message, WarningCode.ROWS_ABOVE_HEADER, above
        )
    if start is None:
        return ColumnNames(renamed or names, cells, _after_questions(head, header, source))
    return ColumnNames(renamed or _names_by_position(len(cells), source), [], start)


def _after_questions(head: list[list[str]], header: Header, source: Source) -> int:
    """The index of the first row of data, below any rows that describe the columns."""
    first = header.index + 1
    if source.options.header_row is not None or not (n_rows := count_question_rows(head[first:])):
        return first
    message = (
        f"The data start in row {first + n_rows + 1}. Between it and the header, "
        f"{counted(n_rows, 'row describes', 'rows describe')} the columns. That is left out. "
        f"If it is data, set `header_row` to {first}."
    )
    rows = range(first + 1, first + n_rows + 1)
    source.report(Topic.ROWS_LEFT_OUT, n_rows, message, WarningCode.ROWS_BELOW_HEADER, rows)
    return first + n_rows


def _start_without_header(head: list[list[str]], header: Header, source: Source) -> int | None:
    """The index of the first row of a file that has no header. None if it has one."""
    options, cells = source.options, head[header.index]
    if options.header_row is not None:
        return None if options.header_row else header.index
    if header.known_names and options.column_names is None:
        return None
    # Rows with gaps may come before the row that was taken for the header.
    start = next(
        i
        for i, row in enumerate(head)
        if row is cells or (len(row) == len(cells) and 2 * count_filled(row) > len(row))
    )
    if not is_like_data(head[start], head[start + 1 :]):
        if options.column_names is not None and not header.known_names:
            message = (
                f"Row {header.index + 1} is taken for a header. If it is data, set "
                "`header_row` to 0."
            )
            source.report(Topic.HEADER, header.index + 1, message, WarningCode.HEADER_REPLACED)
        return None
    if options.column_names is None and source.known_names:
        raise source.refuse(
            f"seems to have no header: row {start + 1} looks like data. Set `header_row` to 0, "
            "and name the columns in `column_names` or call them column_1, column_2 and so on.",
            start + 1,
        )
    message = f"Row {start + 1} is read as data. If it is the header, give it in `header_row`."
    source.report(Topic.HEADER, 0, message, WarningCode.NO_HEADER)
    return start


def _names_by_position(width: int, source: Source) -> list[str]:
    """A model's own, if it has that many columns."""
    if source.names_for is not None:
        with suppress(BadInput):
            return source.names_for(width)
    return [f"column_{position}" for position in range(1, width + 1)]
