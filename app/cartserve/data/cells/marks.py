"""Decimal marks and thousands marks: which way a column's numbers are written."""

import polars as pl

from cartserve.basics.arrays import Ints
from cartserve.data.table import Table
from cartserve.model.schema import DecimalMark


def _pattern(decimal: str, thousands: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, " '’"))
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    digits = f"(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$"


WRITTEN_WITH: dict[DecimalMark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_CURRENCIES_WITH_A_POINT = ("£", "$", "¥", "₹")


class Marks:
    """What a column's different cells show, of which each stands in `counts` rows.

    A mark of None leaves the `doubtful` cells unsettled.
    """

    def __init__(self, texts: pl.Series, counts: Ints, table: Table, units: pl.Series) -> None:
        self._texts, self._counts, self._table = texts, pl.Series(counts), table
        self.fits = {mark: texts.str.contains(form) for mark, form in WRITTEN_WITH.items()}
        self.doubtful = texts.str.contains(TWO_WAYS)
        signs = units.filter(self.doubtful).fill_null("")
        self._is_money_with_point = signs.is_in(_CURRENCIES_WITH_A_POINT).all()
        self._proofs = {
            mark: self._count(fits & ~self.fits[OTHER[mark]]) for mark, fits in self.fits.items()
        }

    def learn(self) -> DecimalMark | None:
        """For training: the column's own cells decide, and then the file's other columns."""
        points, commas = self._proofs["."], self._proofs[","]
        if not self.doubtful.any():
            return "," if commas > points else "." if points else None
        elsewhere = _mark_of_file(self._table)
        if self._table.separator != ";" and elsewhere != ",":
            # Away from the lands of the decimal comma, 1.234 is simply a number.
            points += self._count(self._doubtful_with("."))
        if points or commas:
            return "," if commas > points else "."
        return elsewhere or ("." if self._is_money_with_point else None)

    def follow(self, learned: DecimalMark | None) -> DecimalMark | None:
        """For prediction: the model's mark, unless the whole file is plainly written otherwise."""
        table = self._table
        if not self.doubtful.any():  # No cell has two readings, so none can change its value.
            shown = [mark for mark, count in self._proofs.items() if count]
            is_free = learned is None or not table.typed
            return shown[0] if is_free and len(shown) == 1 else learned or "."
        of_file = _mark_of_file(table)
        commas_are_usual = table.separator == ";" or (table.separator != "," and not learned)
        if of_file == "." or (of_file == "," and commas_are_usual):
            return of_file
        is_plain = table.separator != ";" and not self._doubtful_with(",").any()
        is_plain |= self._is_money_with_point
        return learned or ("." if is_plain else None)

    def _doubtful_with(self, mark: DecimalMark) -> pl.Series:
        return self.doubtful & self._texts.str.contains(mark, literal=True)

    def _count(self, is_counted: pl.Series) -> int:
        return int(self._counts.filter(is_counted).sum())


def _mark_of_file(table: Table) -> DecimalMark | None:
    shown: set[DecimalMark] = set()
    for texts in table.sample():
        texts = texts.str.strip_chars(" \xa0\u202f$€£¥%()")
        texts = texts.filter(texts.str.contains("[0-9]"))
        marks = [mark for mark, form in WRITTEN_WITH.items() if texts.str.contains(form).all()]
        # A column of 1.125 and 2.375 with one 3,5 more likely has a slip than thousands.
        doubtful = texts.str.contains(TWO_WAYS).sum()
        if len(marks) == 1 and 2 * doubtful <= texts.str.contains("[.,]").sum():
            shown.add(marks[0])
    return shown.pop() if len(shown) == 1 else None
