"""Text with separators: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO, NamedTuple

from cartserve.data.formats.blocks import Block
from cartserve.data.formats.grid import read_grid
from cartserve.data.formats.header import find_header
from cartserve.data.formats.source import Source
from cartserve.data.formats.spool import FileTable
from cartserve.errors import OverLimit
from cartserve.reports.findings import Topic

_SEPARATORS = (",", ";", "\t", "|")
_BLOCK_CHARACTERS = 1 << 22
"""A block and its cells stay small beside a large table's numbers."""
_HEAD_CHARACTERS = 1 << 18
_LONGEST_ROW = 1 << 24
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[^\w\n]*\n', re.IGNORECASE)

csv.field_size_limit(3 * _LONGEST_ROW + 2 * _BLOCK_CHARACTERS)


def read_delimited(text: IO[str], source: Source, table: FileTable) -> None:
    head = _next_block(text, _HEAD_CHARACTERS)
    separator = source.options.separator
    if announced := _SEP_LINE.match(head):
        separator, head = separator or announced[1], head[announced.end() - 1 :]
    if separator in ('"', "\n", "\r"):
        raise source.refuse(f"cannot have {separator!r} as its `separator`.")
    table.separator = separator or _likeliest_separator(head, source)
    if source.options.separator is None and table.separator != ",":
        evidence = "A `sep=` line names it." if announced else "It parts the first rows best."
        source.report(Topic.SEPARATOR, table.separator, evidence)
    head = _with_name_for_row_names(head, table.separator, source)
    with ThreadPoolExecutor(1) as helper:
        read_grid(_ahead(_blocks(head, text, table.separator, source), helper), source, table)


def _ahead(blocks: Iterator[Block], helper: Executor) -> Iterator[Block]:
    """The next block is decoded while this one is parsed."""
    block = next(blocks, None)
    while block is not None:
        coming = helper.submit(next, blocks, None)
        yield block
        block = coming.result()


class _SeparatorFit(NamedTuple):
    """How well a separator does, with the weightiest sign first."""

    known_names: int = 0
    rows_fit_header: bool = False
    n_columns: int = 0


def _likeliest_separator(head: str, source: Source) -> str:
    def fit_of(rows: list[list[str]]) -> _SeparatorFit:
        header = find_header(rows, source.known_names, source.options.header_row)
        if header is None:
            return _SeparatorFit()
        n_columns = len(rows[header.index])
        is_table = n_columns > 1 or header.known_names > 0
        fits = is_table and (header.fits or _has_row_names(rows))
        return _SeparatorFit(header.known_names, fits, n_columns)

    # Those that do not occur all give the same one column.
    absent = [each for each in _SEPARATORS if each not in head]
    tried = [each for each in _SEPARATORS if each not in absent[1:]]
    fits = {each: fit_of(_first_rows(head, each, source)) for each in tried}
    best = max(tried, key=fits.__getitem__)
    is_table = fits[best].n_columns > 1
    if is_table and fits[best].known_names:
        return best
    # Spaces also part the words of titles and names, so they are the last resort.
    spaced_rows = _first_rows(head, " ", source)
    spaced = fit_of(spaced_rows)
    if is_table and not spaced.known_names:
        return best
    widths = {len(row) for row in spaced_rows if row}
    is_spaced = spaced.rows_fit_header and (spaced.known_names > 0 or len(widths) == 1)
    return " " if is_spaced and spaced[:2] > fits[best][:2] else best


def _first_rows(head: str, separator: str, source: Source) -> list[list[str]]:
    lines = (_trimmed(line, separator) for line in io.StringIO(head))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row[: source.limits.max_columns + 1] for row in islice(rows, source.head_rows)]


def _has_row_names(rows: list[list[str]]) -> bool:
    """R starts each row with a name of its own, and leaves that column out of the header."""
    header, *body = [row for row in rows if row] or [[]]
    if len(header) < 2 or not body or any(len(row) != len(header) + 1 for row in body):
        return False
    return any(row[-1].strip() for row in body) and len({row[0] for row in body}) == len(body)


def _with_name_for_row_names(head: str, separator: str, source: Source) -> str:
    # Beside commas and without R's quotes, the extra cell may be half of a decimal number.
    is_clear = separator != "," or all(line[0] == '"' for line in head.splitlines()[:2] if line)
    is_asked_otherwise = source.options.column_names or source.options.header_row == 0
    if is_clear and not is_asked_otherwise and _has_row_names(_first_rows(head, separator, source)):
        return re.sub(r"^\n*", lambda blank: f'{blank[0]}""{separator}', head, count=1)
    return head


def _trimmed(text: str, separator: str) -> str:
    """Without the spaces that align columns: after a quoted cell, and at the end of a line."""
    if separator == " ":
        return re.sub(r"(?<! ) ++(?=\n|$)", "", text.replace("\t", " "))
    if '" ' not in text:
        return text
    mark = re.escape(separator)
    return re.sub(rf'(?<![^{mark}\n])( *+"[^"]*+(?:""[^"]*+)*+") *+', r"\1", text)


def _next_block(text: IO[str], size: int) -> str:
    block, rest = text.read(size), text.readline(_LONGEST_ROW)
    if len(rest) == _LONGEST_ROW:
        raise OverLimit(f"The file has a line of over {_LONGEST_ROW:,} characters, the limit.")
    return block + rest


def _blocks(lines: str, text: IO[str], separator: str, source: Source) -> Iterator[Block]:
    done = 0
    while lines:
        lines += "" if lines.endswith("\n") else "\n"
        block = Block(lines.encode(), separator) if _may_be_well_formed(lines, separator) else None
        if block is not None and block.ends_in_a_cell and block.has_sound_quotes:
            lines += _rest_of_cell(text)
            block = Block(lines.encode(), separator)
        if block is None or block.ends_in_a_cell or not block.has_sound_quotes:
            block = Block.of_rows(_mended_rows(lines, text, separator, source, done))
        yield block
        done += len(block)
        lines = _next_block(text, _BLOCK_CHARACTERS)


def _may_be_well_formed(lines: str, separator: str) -> bool:
    """Whether one byte parts each cell from the next."""
    if separator != " ":
        return separator.isascii()
    return not lines.startswith(" ") and not any(run in lines for run in ("  ", " \n", "\n ", "\t"))


def _rest_of_cell(text: IO[str]) -> str:
    """Read on to the end of the line that closes an open quote."""
    lines, size = [], 0
    while size < _LONGEST_ROW and (line := _next_block(text, 0)):
        lines.append(line.removesuffix("\n") + "\n")
        size += len(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _mended_rows(
    block: str, text: IO[str], separator: str, source: Source, done: int
) -> Iterator[list[str]]:
    """Split rows that are aligned by spaces or have stray quotes, or name the row that fails.

    It reads on into `text` if the block ends inside a quoted cell.
    """
    block = _trimmed(block, separator)
    lines, further = io.StringIO(block), iter(lambda: _next_block(text, 0), "")
    reader = csv.reader(
        chain(lines, further), delimiter=separator, skipinitialspace=True, strict=True
    )
    row = done + 1
    try:
        while lines.tell() < len(block):
            yield next(reader)
            row += 1
    except csv.Error as error:
        raise source.refuse(
            f"has a quote in row {row} that is not closed at the end of its cell ({error}). "
            'Write a quote inside a quoted cell as "".',
            row,
        ) from None
