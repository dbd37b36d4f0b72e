"""Cells to numbers, however their marks are written."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column, Table, as_text
from cartserve.errors import BadInput
from cartserve.model.arrays import Floats, Ints
from cartserve.model.schema import DecimalMark


def _pattern(decimal: str, thousands: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, " '’"))
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    digits = f"(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$"


_WRITTEN_WITH: dict[DecimalMark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
_TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_UNIT = r"^([+-]?)([$€£¥]) ?| ?([$€£¥%])$"
_QUICK_LOOK = 200


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` has NaN for missing cells, and for `words`: those that are no number."""

    values: Floats
    words: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    decimal: DecimalMark | None = None
    """Known only where the cells used commas."""
    two_ways: int | None = None
    """A cell that reads differently under each decimal mark, if nothing settles which."""
    unit: str | None = None

    def checked(self, column: Column, remedy: str = "") -> Floats:
        if len(self.words):
            raise column.refuse_word(int(self.words[0]), "a number", remedy)
        if self.two_ways is not None:
            raise _two_ways(column, self.two_ways)
        infinite = np.isinf(self.values)
        if infinite.any():
            raise column.refuse(
                int(infinite.argmax()), "is infinite. Leave the cell empty, or correct it."
            )
        return self.values


def _two_ways(column: Column, index: int) -> BadInput:
    return column.refuse(
        index,
        "is ambiguous: its mark could be a decimal mark or a thousands mark. "
        'Set `decimal` to "." or ",".',
    )


def scan_numbers(
    column: Column,
    missing: Missing,
    decimal: DecimalMark | None,
    learned: DecimalMark | None = None,
) -> Numbers:
    """`decimal` is the caller's word. `learned`, from training, settles what the table cannot."""
    cells = column.cells
    if column.kinds <= {int, float}:
        if isinstance(cells, list):
            numbers = Numbers(np.array(cells, dtype=np.float64))
        else:
            numbers = Numbers(_to_floats(cells))
    elif isinstance(cells, list) and column.kinds & {int, float}:
        # A real number must not pass through text, where a decimal comma would change it.
        real = np.array([type(cell) in (int, float) for cell in cells])
        texts = as_text([None if real[i] else cell for i, cell in enumerate(cells)])
        numbers = _scan_text(texts, column.table, missing, decimal, learned)
        numbers.values[real] = [cells[i] for i in np.flatnonzero(real)]
    else:
        numbers = _scan_text(as_text(cells), column.table, missing, decimal, learned)
    if missing.sentinels:
        numbers.values[np.isin(numbers.values, missing.sentinels)] = np.nan
    return numbers


def _to_floats(series: pl.Series) -> Floats:
    return series.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _scan_text(
    texts: pl.Series,
    table: Table,
    missing: Missing,
    decimal: DecimalMark | None,
    learned: DecimalMark | None,
) -> Numbers:
    values = _to_floats(texts)
    odd = texts.filter(~np.isfinite(values)).str.strip_chars().str.to_lowercase()
    plain = odd.drop_nulls().is_in(list(missing.among_numbers)).all()
    if plain and decimal != "," and (decimal or _shows_point(texts)):
        values[np.isinf(values)] = np.nan
        return Numbers(values)

    texts = texts.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    blank = texts.str.to_lowercase().is_in(list(missing.among_numbers))
    texts, unit = _without_unit(texts.set(blank.fill_null(False), None))
    fits = {mark: texts.str.contains(pattern) for mark, pattern in _WRITTEN_WITH.items()}
    mark = decimal or _settle(texts, fits, table, learned)
    chosen = mark or "."
    digits = texts.str.replace_all(f"[{_OTHER[chosen]} '’]", "").str.replace(",", ".", literal=True)
    values, words = _to_floats(digits), (~fits[chosen]).arg_true().to_numpy().astype(np.int64)
    values[words] = np.nan
    has_commas = texts.filter(fits[chosen]).str.contains(",", literal=True).any()
    two_ways = texts.str.contains(_TWO_WAYS).arg_true()
    return Numbers(
        values,
        words,
        decimal=mark if has_commas or mark == "," else None,
        two_ways=two_ways[0] if mark is None and len(two_ways) else None,
        unit=unit,
    )


def _shows_point(texts: pl.Series) -> bool:
    """Among plain numbers: either no cell has a point, or one's cannot mark thousands."""
    for part in (texts.head(_QUICK_LOOK), texts):
        pointed = part.filter(part.str.contains(".", literal=True))
        if not pointed.str.contains(_TWO_WAYS).all():
            return True
    return pointed.is_empty()


def _without_unit(texts: pl.Series) -> tuple[pl.Series, str | None]:
    """Drop a currency or percent sign, if the column has only one kind."""
    signs = texts.filter(texts.str.contains(_UNIT)).str.extract("([$€£¥%])").unique()
    return (texts.str.replace(_UNIT, "${1}"), signs[0]) if len(signs) == 1 else (texts, None)


def _settle(
    texts: pl.Series,
    fits: dict[DecimalMark, pl.Series],
    table: Table,
    learned: DecimalMark | None,
) -> DecimalMark | None:
    """The column's own cells decide; then the file's other columns; then training."""
    points, commas = (int((fits[mark] & ~fits[_OTHER[mark]]).sum()) for mark in _WRITTEN_WITH)
    doubtful = texts.filter(texts.str.contains(_TWO_WAYS))
    if doubtful.is_empty():
        return "," if commas > points else "." if points else None
    elsewhere = _mark_of_file(table)
    if table.separator != ";" and elsewhere != ",":
        # Away from the lands of the decimal comma, 1.234 is simply a number.
        points += int(doubtful.str.contains(".", literal=True).sum())
    if points or commas:
        return "," if commas > points else "."
    return elsewhere or learned


def _mark_of_file(table: Table) -> DecimalMark | None:
    shown: set[DecimalMark] = set()
    for texts in table.sample():
        texts = texts.str.strip_chars()
        texts = texts.filter(texts.str.contains("[0-9]"))
        marks = [mark for mark, form in _WRITTEN_WITH.items() if texts.str.contains(form).all()]
        # A column of 1.125 and 2.375 with one 3,5 more likely has a slip than thousands.
        doubtful = texts.str.contains(_TWO_WAYS).sum()
        if len(marks) == 1 and 2 * doubtful <= texts.str.contains("[.,]").sum():
            shown.add(marks[0])
    return shown.pop() if len(shown) == 1 else None
