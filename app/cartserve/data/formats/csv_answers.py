"""The input rows as CSV, with their answers beside them."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl

from cartserve.data.table import Table, as_series, as_text
from cartserve.model.answers import Answers
from cartserve.model.arrays import Ints
from cartserve.model.report import Notice
from cartserve.model.schema import Label, label_text, name_key

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][0-9.,' ]*[0-9](?:[eE][+-]?[0-9]+)?\s*%?$"


def write_answers(
    table: Table,
    answers: Answers,
    answered: Ints | None,
    classes: list[Label] | None,
    notices: Sequence[Notice],
    out: IO[bytes],
) -> None:
    """`answered` are the rows that have answers, unless all do. Warnings add a column."""
    warnings, labels = _warnings_by_row(notices, len(table)), as_series(list(classes or []))
    added_names = ["prediction", *(f"probability_{label_text(label)}" for label in classes or [])]
    added_names += [] if warnings is None else ["warning"]
    taken = set(map(name_key, added_names))
    names = [f"input_{name}" if name_key(name) in taken else name for name in table.names]
    _write([pl.Series([name]) for name in names + added_names], out)

    done = 0
    for batch in table.batches():
        rows = slice(done, done + (batch.height if batch.width else len(table)))
        own = rows if answered is None else slice(*answered.searchsorted([rows.start, rows.stop]))
        if classes is None:
            added = [pl.Series(answers[own].numbers())]
        else:
            added = [labels.gather(answers[own].class_indexes())]
            added += map(pl.Series, answers[own].probabilities().T)
        if answered is not None:
            places = answered[own] - done
            added = [cells.clear(rows.stop - done).scatter(places, cells) for cells in added]
        _write([*batch, *added, *([] if warnings is None else [warnings[rows]])], out)
        done = rows.stop


def _warnings_by_row(notices: Sequence[Notice], n_rows: int) -> pl.Series | None:
    with_rows = [notice for notice in notices if notice.rows]
    if not with_rows:
        return None
    warnings = np.full(n_rows, "", dtype=object)
    for notice in with_rows:
        warnings[notice.rows] += f"{notice.code} in {notice.column}; "
    return pl.Series(warnings.tolist()).str.strip_suffix("; ")


def _write(columns: list[pl.Series], out: IO[bytes]) -> None:
    frame = pl.DataFrame(_inert(cells).alias(str(index)) for index, cells in enumerate(columns))
    out.write(frame.write_csv(include_header=False).encode())


def _described(cells: pl.Series) -> pl.Series:
    """A column that no model can use comes back as Python shows it, or empty if it has dates."""
    if "Date" in str(cells.dtype):  # Python has no form for those far from today.
        return as_text([None] * len(cells))
    return as_text([None if cell is None else str(cell) for cell in cells.to_list()])


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
        cells = _described(cells)
    if cells.dtype != pl.String:
        return cells
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return (("'" + cells).zip_with(risky, cells) if risky.any() else cells).replace("", None)
