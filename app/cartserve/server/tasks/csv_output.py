"""The input rows as CSV, with their predictions beside them."""

import io
from collections.abc import Mapping, Sequence
from typing import IO

import numpy as np
import polars as pl

from cartserve.basics.arrays import Ints
from cartserve.basics.labels import Label, label_text, name_key
from cartserve.basics.spreadsheets import FORMULA, SIGNED_NUMBER
from cartserve.data.dictionaries import is_dictionary
from cartserve.data.table import Table, as_series
from cartserve.model.predictions import Predictions
from cartserve.reports.warnings import ReportedWarning
from cartserve.server.tasks.plain_rows import as_writable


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
    for batch in table.batches():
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
    frame = pl.DataFrame([_inert(cells).alias(str(index)) for index, cells in enumerate(columns)])
    frame.write_csv(text := io.BytesIO(), include_header=False)
    out.write(text.getbuffer())


def _is_risky(cells: pl.Series) -> pl.Series:
    starts_so = cells.str.contains(FORMULA)
    return starts_so & ~cells.str.contains(SIGNED_NUMBER) if starts_so.any() else starts_so


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    cells = as_writable(cells)
    if is_dictionary(cells):
        distinct = cells.unique().cast(pl.String)
        cells = cells.cast(pl.String) if (_is_risky(distinct) | (distinct == "")).any() else cells
    if cells.dtype != pl.String:
        return cells
    if (risky := _is_risky(cells)).any():
        cells = ("'" + cells).zip_with(risky, cells)
    return cells.replace("", None) if (cells == "").any() else cells
