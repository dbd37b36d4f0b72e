"""Cells to numbers, however they are written."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.data.cells.durations import are_durations, read_durations
from cartserve.data.cells.marks import OTHER, SHOWN_BY_CELLS, TWO_WAYS, WRITTEN_WITH, Marks
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.units import (
    accepted_unit,
    counts_in_percent,
    has_parts,
    is_unit_alone,
    learn_unit,
    split_units,
)
from cartserve.data.table import Column, no_rows
from cartserve.errors import quoted
from cartserve.model.schema import DURATION, FRACTION, DecimalMark, Feature
from cartserve.reports.findings import Finding, Topic

_QUICK_LOOK = 200
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` has NaN for missing cells, and for `words`: those that are no number."""

    values: Floats
    words: Ints = field(default_factory=no_rows)
    decimal: DecimalMark | None = None
    """Known only where the cells used commas."""
    two_ways: Ints = field(default_factory=no_rows)
    """The cells that read differently under each decimal mark, if nothing settles which."""
    unit: str | None = None
    near_miss: str = ""
    """Why the first word is no number here, if it would be one elsewhere."""
    finding: Finding | None = None
    """Of the decimal mark, where cells have commas or the mark is one."""

    def checked(self, column: Column, remedy: str = "") -> Floats:
        if len(self.words):
            raise column.refuse_word(self.words, f"a number{self.near_miss}", remedy)
        if len(self.two_ways):
            raise column.refuse(
                self.two_ways,
                "is ambiguous: its mark could be a decimal mark or a thousands mark. "
                'Set `decimal` to "." or ",".',
            )
        infinite = np.flatnonzero(np.isinf(self.values))
        if len(infinite):
            raise column.refuse(infinite, "is infinite. Leave the cell empty, or correct it.")
        return self.values


def scan_numbers(
    column: Column, missing: Missing, decimal: DecimalMark | None, feature: Feature | None = None
) -> Numbers:
    """`decimal` is the caller's word. With a model's `feature`, nothing is learned afresh."""
    cells = column.cells
    is_typed: Flags | None = None
    if column.kinds <= {int, float}:
        numbers = Numbers(
            _to_floats(cells) if isinstance(cells, pl.Series) else np.array(cells, np.float64)
        )
        is_typed = ~np.isnan(numbers.values)
    elif isinstance(cells, list) and column.kinds & {int, float}:
        # A real number must not pass through text, where a decimal comma would change it.
        is_typed = np.array([type(cell) in (int, float) for cell in cells])
        texts = [None if is_typed[i] else cell for i, cell in enumerate(cells)]
        numbers = _scan_text(replace(column, cells=texts), missing, decimal, feature)
        numbers.values[is_typed] = [cells[i] for i in np.flatnonzero(is_typed)]
    else:
        numbers = _scan_text(column, missing, decimal, feature)
    if missing.sentinels:
        numbers.values[np.isin(numbers.values, missing.sentinels)] = np.nan
    return numbers if is_typed is None else _in_unit(numbers, is_typed, column, feature)


def _in_unit(numbers: Numbers, is_typed: Flags, column: Column, feature: Feature | None) -> Numbers:
    """A sheet holds 0.12 where it shows 12%, and the same sheet as text has 12."""
    is_percent = column.table.shows_percent(column.name)
    if feature is None and column.table.holds_durations(column.name):
        return replace(numbers, unit=DURATION)
    if feature is None:
        return replace(numbers, unit=FRACTION) if is_percent else numbers
    if feature.unit == "%" and is_percent is None and is_typed.any():
        raise column.refuse(
            np.flatnonzero(is_typed),
            "may be shown as a percentage, which this kind of workbook does not tell, and the "
            "model reads 12% as 12. Save the sheet as xlsx or CSV.",
        )
    if is_percent and counts_in_percent(feature):
        numbers.values[is_typed] = _times_ten_to(2, numbers.values[is_typed])
    return numbers


def _times_ten_to(power: int, values: Floats) -> Floats:
    """To 15 digits, as a sheet does, so that 0.07 gives 7 and not 7.000000000000001."""
    return np.char.mod("%.15g", values * 10.0**power).astype(np.float64)


def _to_floats(series: pl.Series) -> Floats:
    return series.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _scan_text(
    column: Column, missing: Missing, decimal: DecimalMark | None, feature: Feature | None
) -> Numbers:
    """Read each different cell once, unless all are plain numbers, which a cast reads sooner."""
    if not column.is_dictionary and (
        plain := _cast(column.texts, column, missing, decimal, feature)
    ):
        return plain
    texts, cell_of_row = column.distinct_texts, column.dictionary[1]
    found = _cast(texts, column, missing, decimal, feature) if column.is_dictionary else None
    found = found or _read_texts(texts, column, missing, decimal, feature)

    def rows_of(cells: Ints) -> Ints:
        if len(cells) in (0, len(texts)):
            return np.arange(len(column) if len(cells) else 0)
        return np.flatnonzero(np.isin(np.arange(len(texts)), cells)[cell_of_row])

    return replace(
        found,
        values=found.values[cell_of_row],
        words=rows_of(found.words),
        two_ways=rows_of(found.two_ways),
    )


def _cast(
    texts: pl.Series,
    column: Column,
    missing: Missing,
    decimal: DecimalMark | None,
    feature: Feature | None,
) -> Numbers | None:
    """Read a column of plain numbers whose decimal mark is in no doubt. Give None for any other."""
    expected, first = decimal or (feature and feature.decimal), texts.head(_QUICK_LOOK)
    may_have_commas = expected == "," or (decimal is None and feature is None)
    mark: DecimalMark = (
        "," if may_have_commas and first.str.contains(",", literal=True).any() else "."
    )
    if (expected == "," and mark == ".") or (feature and feature.unit == DURATION):
        return None
    for part in (first, texts) if len(texts) > 10 * _QUICK_LOOK else (texts,):
        if mark == "," and part.str.join().str.contains(".", literal=True).any():
            return None
        values = _to_floats(part.str.replace(",", ".", literal=True) if mark == "," else part)
        if np.count_nonzero(is_number := np.isfinite(values)) < part.count():
            odd = part.filter(~is_number).drop_nulls().unique().str.strip_chars().str.to_lowercase()
            if not odd.is_in(list(missing.among_numbers)).all():
                return None
            values[~is_number] = np.nan
    if mark == "," and any("," in marker for marker in missing.listed):
        return None
    if not (decimal or _shows_mark(texts, mark)):
        return None
    if mark == ".":
        return Numbers(values)
    finding = None if decimal else column.finding(Topic.DECIMAL, mark, SHOWN_BY_CELLS)
    return Numbers(values, decimal=mark, finding=finding)


def _read_texts(
    texts: pl.Series,
    column: Column,
    missing: Missing,
    decimal: DecimalMark | None,
    feature: Feature | None,
) -> Numbers:
    """Read the column's different cells, however they are written."""
    markers = list(missing.among_numbers)

    texts = texts.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    texts = texts.set(texts.str.to_lowercase().is_in(markers).fill_null(False), None)
    if feature.unit == DURATION if feature else are_durations(texts):
        values = read_durations(texts)
        words = np.flatnonzero(np.isnan(values) & texts.is_not_null().to_numpy())
        return Numbers(values, words, unit=DURATION, near_miss=" or a duration, such as 1:05:30")
    texts, unit, units = _without_unit(texts, feature)
    if unit:
        texts = texts.set(is_unit_alone(texts, unit), None)
    marks = Marks(texts, column, units)
    mark = decimal or (marks.learn() if feature is None else marks.follow(feature.decimal))
    chosen = mark or "."
    digits = texts.str.replace_all(f"[{OTHER[chosen]} '’]", "").str.replace(",", ".", literal=True)
    values, words = _to_floats(digits), _rows_where(~marks.fits[chosen])
    values[words] = np.nan
    if feature.unit == FRACTION if feature else column.table.shows_percent(column.name):
        percentages = _rows_where(units == "%")
        values[percentages] = _times_ten_to(-2, values[percentages])

    near_miss = ""
    if len(words) and marks.fits[OTHER[chosen]][int(words[0])]:
        near_miss = (
            f" with a decimal {_MARK_NAMES[chosen]}, as this column has. If the whole table is "
            f'written its way, set `decimal` to "{OTHER[chosen]}"'
        )
    elif len(words) and feature and units[int(words[0])] is not None:
        near_miss = (
            f" in the model's unit, {quoted(unit)}" if unit else " without a unit, as in training"
        )
    has_commas = texts.filter(marks.fits[chosen]).str.contains(",", literal=True).any()
    return Numbers(
        values,
        words,
        decimal=mark if has_commas or mark == "," else None,
        two_ways=_rows_where(marks.doubtful) if mark is None else no_rows(),
        unit=unit,
        near_miss=near_miss,
        finding=marks.finding,
    )


def _rows_where(flags: pl.Series) -> Ints:
    return flags.arg_true().to_numpy().astype(np.int64)


def _shows_mark(texts: pl.Series, mark: DecimalMark) -> bool:
    """Among plain numbers: either no cell has this mark, or one's cannot mark thousands."""
    for part in (texts.head(_QUICK_LOOK), texts):
        marked = part.filter(part.str.contains(mark, literal=True))
        if not marked.str.contains(TWO_WAYS).all():
            return True
    return marked.is_empty()


def _without_unit(
    texts: pl.Series, feature: Feature | None
) -> tuple[pl.Series, str | None, pl.Series]:
    """The cells with the column's unit taken off, that unit, and the one that each cell had."""
    is_bare = texts.str.contains("|".join(WRITTEN_WITH.values()))
    if not (has_parts(texts) & ~is_bare).any():
        unit = feature.unit if feature and feature.unit != FRACTION else None
        return texts, unit, texts.clear(len(texts))
    parts = split_units(texts)
    unit = learn_unit(parts) if feature is None else accepted_unit(parts, feature)
    is_taken = parts["number"].is_not_null() & (parts["unit"].fill_null(unit or "") == (unit or ""))
    return parts["number"].zip_with(is_taken, texts), unit, parts["unit"]
