"""The input rows as CSV, with answers beside them."""

from collections.abc import Callable
from typing import IO

import polars as pl

from cartserve.data.table import Table, as_text
from cartserve.model.schema import name_key

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][0-9.,' ]*[0-9](?:[eE][+-]?[0-9]+)?\s*%?$"


def write_answers(
    table: Table,
    added_names: list[str],
    answers: Callable[[slice], list[pl.Series]],
    out: IO[bytes],
) -> None:
    """`answers` gives the added columns for a run of rows."""
    taken = set(map(name_key, added_names))
    names = [f"input_{name}" if name_key(name) in taken else name for name in table.names]
    _write([pl.Series([name]) for name in names + added_names], out)
    done = 0
    for batch in table.batches():
        count = batch.height if batch.width else len(table)
        _write([*batch, *answers(slice(done, done + count))], out)
        done += count


def _write(columns: list[pl.Series], out: IO[bytes]) -> None:
    frame = pl.DataFrame(_inert(cells).alias(str(place)) for place, cells in enumerate(columns))
    out.write(frame.write_csv(include_header=False).encode())


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        cells = as_text([None if cell is None else str(cell) for cell in cells.to_list()])
    if cells.dtype != pl.String:
        return cells
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return (("'" + cells).zip_with(risky, cells) if risky.any() else cells).replace("", None)
