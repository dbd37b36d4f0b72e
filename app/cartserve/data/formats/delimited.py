"""Text with separators: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import polars as pl

from cartserve.data.formats.grid import JOINER, Lines, Source, read_grid
from cartserve.data.formats.header import find_header
from cartserve.data.formats.spool import FileTable
from cartserve.errors import OverLimit

_SEPARATORS = (",", ";", "\t", "|")
_BLOCK_CHARACTERS = 1 << 22
"""A larger block holds the GIL long enough to delay predictions."""
_HEAD_CHARACTERS = 1 << 18
_LONGEST_ROW = 1 << 24
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[^\w\n]*\n', re.IGNORECASE)

csv.field_size_limit(_LONGEST_ROW)


def read_delimited(text: IO[str], source: Source, table: FileTable) -> None:
    head = _next_block(text, _HEAD_CHARACTERS)
    separator = source.options.separator
    if announced := _SEP_LINE.match(head):
        separator, head = separator or announced[1], head[announced.end() - 1 :]
    if separator in ('"', "\n", "\r"):
        raise source.refuse(f"cannot have {separator!r} as its `separator`.")
    table.separator = separator or _likeliest_separator(head, source)
    read_grid(_blocks(head, text, table.separator, source), source, table)


class _SeparatorFit(NamedTuple):
    """How well a separator does, with the weightiest sign first."""

    known_names: int = 0
    rows_fit_header: bool = False
    n_columns: int = 0


def _likeliest_separator(head: str, source: Source) -> str:
    def fit_of(separator: str) -> _SeparatorFit:
        lines = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
        width = source.limits.max_columns + 1
        rows = [row[:width] for row in islice(lines, source.head_rows)]
        header = find_header(rows, source.known_names, source.options.header_row)
        if header is None:
            return _SeparatorFit()
        n_columns = len(rows[header.index])
        is_table = n_columns > 1 or header.known_names > 0
        return _SeparatorFit(header.known_names, header.fits and is_table, n_columns)

    return max(_SEPARATORS, key=fit_of)


def _next_block(text: IO[str], size: int) -> str:
    block, rest = text.read(size), text.readline(_LONGEST_ROW)
    if len(rest) == _LONGEST_ROW:
        raise OverLimit(f"The file has a line of over {_LONGEST_ROW:,} characters, the limit.")
    return block + rest


def _blocks(block: str, text: IO[str], separator: str, source: Source) -> Iterator[Lines]:
    done = 0
    while block:
        if '"' in block:
            rows = _unquoted_rows(block, text, separator, source, done)
            lines = Lines(pl.Series(rows, dtype=pl.String), JOINER)
        else:
            whole = pl.Series([block.removesuffix("\n")])
            lines = Lines(whole.str.split("\n")[0], separator)
        yield lines
        done += len(lines.rows)
        block = _next_block(text, _BLOCK_CHARACTERS)


def _unquoted_rows(
    block: str, text: IO[str], separator: str, source: Source, done: int
) -> list[str]:
    """Reads on into `text` if the block ends inside a quoted cell."""
    if '" ' in block and separator != " ":
        block = re.sub(f'" +(?={re.escape(separator)}|\n|$)', '"', block)
    lines = io.StringIO(block.replace(JOINER, " ") if separator != JOINER else block)
    reader = csv.reader(chain(lines, text), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    try:
        while lines.tell() < len(block):
            rows.append(JOINER.join(next(reader)))
    except csv.Error as error:
        row = done + len(rows) + 1
        raise source.refuse(
            f"has a quote in row {row} that is not closed at the end of its cell ({error}). "
            'Write a quote inside a quoted cell as "".',
            row,
        ) from None
    return rows
