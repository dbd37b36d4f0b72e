"""Decimal marks and thousands marks: which way a column's numbers are written."""

from weakref import WeakKeyDictionary

import polars as pl

from cartserve.data.precedent import as_earlier
from cartserve.data.table import Column, Table
from cartserve.model.schema import DecimalMark
from cartserve.reports.findings import Finding, Topic


def _pattern(decimal: str, thousands: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, " '’"))
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    digits = f"(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$"


WRITTEN_WITH: dict[DecimalMark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
SHOWN_BY_CELLS = "Its cells show it."
_CURRENCIES_WITH_A_POINT = ("£", "$", "¥", "₹")


class Marks:
    """What a column's different cells, its `texts`, show.

    A mark of None leaves the `doubtful` cells unsettled.
    """

    def __init__(self, texts: pl.Series, column: Column, units: pl.Series) -> None:
        self._texts, self._counts, self._table = texts, pl.Series(column.counts), column.table
        self._column = column
        self.finding: Finding | None = None
        """Why `learn` chose its mark, if the other would have been possible."""
        self.fits = {mark: texts.str.contains(form) for mark, form in WRITTEN_WITH.items()}
        self.doubtful = texts.str.contains(TWO_WAYS)
        signs = units.filter(self.doubtful).fill_null("")
        self._is_money_with_point = signs.is_in(_CURRENCIES_WITH_A_POINT).all()
        self._proofs = {
            mark: self._count(fits & ~self.fits[OTHER[mark]]) for mark, fits in self.fits.items()
        }

    def learn(self) -> DecimalMark | None:
        """For training: the column's own cells decide, and then what is around them."""
        points, commas = self._proofs["."], self._proofs[","]
        if not self.doubtful.any():
            return self._found("," if commas > points else "." if points else None)
        if not (points or commas) and (earlier := self._earlier_mark()):
            self.finding = as_earlier(Topic.DECIMAL, earlier, self._column.name)
            return earlier if self.follow(earlier) == earlier else None
        elsewhere = _mark_of_file(self._table)
        if not (points or commas) and self._may_count_thousands(elsewhere):
            return None
        if self._table.separator != ";" and elsewhere != ",":
            # Away from the lands of the decimal comma, 1.234 is simply a number.
            points += self._count(self._doubtful_with("."))
        if points or commas:
            return self._found("," if commas > points else ".")
        if elsewhere:
            return self._found(elsewhere, "Other columns show it.")
        return self._found("." if self._is_money_with_point else None, "Its currency has it.")

    def _found(
        self, mark: DecimalMark | None, evidence: str = SHOWN_BY_CELLS
    ) -> DecimalMark | None:
        if mark == "," or (mark and self._texts.str.contains(",", literal=True).any()):
            self.finding = self._column.finding(Topic.DECIMAL, mark, evidence)
        return mark

    def _earlier_mark(self) -> DecimalMark | None:
        mark = self._table.precedent.value(Topic.DECIMAL, self._column.name)
        return next((each for each in OTHER if each == mark), None)

    def _may_count_thousands(self, elsewhere: DecimalMark | None) -> bool:
        """As in 744, 690, 1.952: hundreds without a point, and three digits after every point.

        Beside columns of real decimals it takes a cell such as 4.310 too. A writer that keeps that
        0 would have written 744.000.
        """
        texts, pointed = self._texts, self._texts.filter(self._doubtful_with("."))
        longest = texts.filter(texts.str.contains("^[+-]?[0-9]+$")).str.count_matches("[0-9]").max()
        if pointed.is_empty() or longest != 3 or elsewhere == ",":
            return False
        return elsewhere is None or bool(pointed.str.ends_with("0").any())

    def follow(self, learned: DecimalMark | None) -> DecimalMark | None:
        """For prediction: the model's mark, unless the whole file is plainly written otherwise."""
        table = self._table
        if not self.doubtful.any():  # No cell has two readings, so none can change its value.
            shown = [mark for mark, count in self._proofs.items() if count]
            is_free = learned is None or not table.typed
            return shown[0] if is_free and len(shown) == 1 else learned or "."
        # A record's answer must not rest on the records that came with it.
        of_file = None if table.typed else _mark_of_file(table)
        if learned == "," and of_file == "." and not self._proofs["."] and _had_points(table):
            return learned  # The model's table mixed both marks too.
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


def _had_points(table: Table) -> bool:
    """Whether the table's model met fractions that were not written with a comma."""
    return any(
        each.type == "number" and each.low is not None and not each.whole and each.decimal != ","
        for each in table.precedent.features
    )


_MARKS_OF_FILES: WeakKeyDictionary[Table, DecimalMark | None] = WeakKeyDictionary()


def _mark_of_file(table: Table) -> DecimalMark | None:
    """The one mark that the table's columns show, if there is one. It is looked for once."""
    if table not in _MARKS_OF_FILES:
        _MARKS_OF_FILES[table] = _mark_in_sample(table)
    return _MARKS_OF_FILES[table]


def _mark_in_sample(table: Table) -> DecimalMark | None:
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
