"""The input rows as CSV, with their predictions beside them."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Literal

import numpy as np
import polars as pl

from cartserve.basics.arrays import Ints
from cartserve.basics.labels import Label, label_text, name_key
from cartserve.data.formats.plain_blocks import split_lines
from cartserve.data.table import Table, as_series, as_text, holds_single_values
from cartserve.model.predictions import Predictions
from cartserve.reports.warnings import ReportedWarning

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][0-9.,' ]*[0-9](?:[eE][+-]?[0-9]+)?\s*%?$"


def write_predictions(
    table: Table,
    predictions: Predictions,
    more: Mapping[str, np.ndarray],
    predicted: Ints | None,
    classes: list[Label] | None,
    warnings: Sequence[ReportedWarning],
    out: IO[bytes],
) -> None:
    """`predicted` are the rows that have answers and `more` columns, unless all do.

    Warnings add a column.
    """
    texts, labels = _warnings_by_row(warnings, len(table)), as_series(list(classes or []))
    added_names = ["prediction", *(f"probability_{label_text(label)}" for label in classes or [])]
    added_names += [*more] if texts is None else [*more, "warning"]
    taken = set(map(name_key, added_names))
    names = [f"input_{name}" if name_key(name) in taken else name for name in table.names]
    _write([pl.Series([name]) for name in names + added_names], out)

    done = 0
    for echo in table.echoes(_is_inert):
        batch = split_lines(echo).to_frame() if isinstance(echo, bytes) else echo
        rows = slice(done, done + (batch.height if batch.width else len(table)))
        own = rows if predicted is None else slice(*predicted.searchsorted([rows.start, rows.stop]))
        if classes is None:
            added = [pl.Series(predictions[own].numbers())]
        else:
            added = [labels.gather(predictions[own].class_indexes())]
            added += map(pl.Series, predictions[own].probabilities().T)
        added += [as_series(cells[own].tolist()) for cells in more.values()]
        if predicted is not None:
            places = predicted[own] - done
            added = [cells.clear(rows.stop - done).scatter(places, cells) for cells in added]
        added += [] if texts is None else [texts[rows]]
        if isinstance(echo, bytes):
            _write_beside(batch.to_series(), added, out)
        else:
            _write([*batch, *added], out)
        done = rows.stop


def _warnings_by_row(warnings: Sequence[ReportedWarning], n_rows: int) -> pl.Series | None:
    with_rows = [warning for warning in warnings if warning.rows]
    if not with_rows:
        return None
    texts = np.full(n_rows, "", dtype=object)
    for warning in with_rows:
        texts[warning.rows] += f"{warning.code} in {warning.column}; "
    return pl.Series(texts.tolist()).str.strip_suffix("; ")


def _write(columns: list[pl.Series], out: IO[bytes]) -> None:
    out.write(_as_csv(_numbered(map(_inert, columns))))


def _write_beside(lines: pl.Series, added: list[pl.Series], out: IO[bytes]) -> None:
    """The `lines` are CSV already, so the cells beside them are quoted here."""
    columns = [
        _quoted(cells) if cells.dtype == pl.String else cells for cells in map(_inert, added)
    ]
    out.write(_as_csv(_numbered([lines, *columns]), "never"))


def _numbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([cells.alias(str(index)) for index, cells in enumerate(columns)])


def _as_csv(frame: pl.DataFrame, quoting: Literal["necessary", "never"] = "necessary") -> bytes:
    frame.write_csv(text := io.BytesIO(), include_header=False, quote_style=quoting)
    return text.getvalue()


def _quoted(cells: pl.Series) -> pl.Series:
    in_quotes = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    return in_quotes.zip_with(cells.str.contains('[",\r\n]'), cells)


def _is_risky(cells: pl.Series) -> pl.Series:
    starts_so = cells.str.contains(_FORMULA)
    return starts_so & ~cells.str.contains(_SIGNED_NUMBER) if starts_so.any() else starts_so


def _is_inert(cells: pl.Series) -> bool:
    return not _is_risky(cells).any()


def _described(cells: pl.Series) -> pl.Series:
    """A column that no model can use comes back as Python shows it, or empty if it has dates."""
    if "Date" in str(cells.dtype):  # Python has no form for those far from today.
        return as_text([None] * len(cells))
    return as_text([None if cell is None else str(cell) for cell in cells.to_list()])


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not holds_single_values(cells):
        cells = _described(cells)
    if cells.dtype.is_temporal():
        return as_text(cells) + ("Z" if getattr(cells.dtype, "time_zone", None) else "")
    if cells.dtype != pl.String:
        return cells
    risky = _is_risky(cells)
    return (("'" + cells).zip_with(risky, cells) if risky.any() else cells).replace("", None)
