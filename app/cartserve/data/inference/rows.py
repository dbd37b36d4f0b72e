"""Rows that are no data: totals, notes below a table, and questions below its header."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isclose, isnan

import numpy as np
import polars as pl

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import category_key
from cartserve.data.cells.missing import IN_NUMBER_COLUMNS, Missing
from cartserve.data.cells.numbers import scan_numbers
from cartserve.data.formats.header import count_filled, looks_like_number
from cartserve.data.options import ReadOptions
from cartserve.data.row_subset import RowSubset
from cartserve.data.table import Cells, Column, Table, as_text
from cartserve.data.threads import side_by_side
from cartserve.errors import BadInput, counted, listed
from cartserve.reports.findings import MOST_LISTED_ROWS, Finding, Topic
from cartserve.reports.warnings import WarningCode

_SUM = (
    r"(sub-?)?totals?|sum|(gesamt|zwischen)?summe|(ins)?gesamt|totaal|total[et]|totaux|somme|"
    r"suma|soma|summa|razem|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_MEAN = r"average|mean|avg|mittelwert|durchschnitt|moyenne|promedio|среднее|平均"
_SAYS_SUM, _SAYS_MEAN = rf"(?i:\b({_SUM})\b)", rf"(?i:\b({_MEAN})\b)"
_SAYS_EITHER = rf"{_SAYS_SUM}|{_SAYS_MEAN}|(?i:^\s*(all|overall)\b)"
_ROUGH_NUMBER = re.compile(r"\D{0,8}\d[\d\s.,:'’]*([eE][+-]?\d+)?\D{0,20}")
_FIRST_COLUMNS, _LAST_ROWS = 3, 3
"""A total's word is looked for in the first columns, and in any column that ends in one."""
_MOST_COLUMNS = 100
_FEWEST_ROWS = 4
_FEWEST_UNLABELLED_TERMS = 5
_ROUNDING = 1e-3
_MOST_OF_THEM = 0.8
TAIL_ROWS = 200

_SAYS_NOTE = re.compile(
    r"(?i)\s*(sources?|notes?|remarks?|quelle|fuente|fonte|bron|anmerkung(en)?|источник|注)\s*[:：]"
)
_OPENS_LIKE_A_NOTE = re.compile(
    r"(?i)[*#†‡©]+\s*\w.*\s|\(?\d+ (rows?|records?)\b|(generated|exported|printed|copyright)\s"
    r"|[-=_+|]{3,}$|end of (report|file|data)"
)
_WORDS_IN_A_NOTE = 4
_MOST_QUESTION_ROWS = 3
_FEWEST_ROWS_OF_DATA = 8
_LEAST_LONGER = 2
"""A question is at least this many times as long as a usual answer."""


def without_totals(table: Table, options: ReadOptions) -> Table:
    """A word such as Total is not enough, since it can be a category. The numbers must agree.

    What the table's model knows as a category is never such a word.
    """
    if len(table) < _FEWEST_ROWS:
        return table
    labels = list(_label_columns(table))
    is_total = np.zeros(len(table), dtype=np.bool_)
    says = list(side_by_side(_rows_that_say_either, labels, len(table)))
    if any(flags.any() for flags in says):
        numbers, is_plain = list(_number_columns(table, options)), ~np.logical_or.reduce(says)
        for column, flags in zip(labels, says, strict=True):
            is_total[_labelled_totals(column, np.flatnonzero(flags), is_plain, numbers)] = True
    if not is_total.any():
        is_total[-1] = _ends_in_sums(table, options) and not _names_a_level(table, len(table) - 1)
    if not is_total.any():
        return table
    indexes = np.flatnonzero(is_total)
    rows = [table.row_number(index) for index in indexes[:8].tolist()]
    finding = Finding(
        topic=Topic.ROWS_LEFT_OUT,
        value=len(indexes),
        evidence=f"In `{table.field}`, {counted(len(indexes), 'row holds', 'rows hold')} totals or "
        "averages of other rows. Left out: "
        f"row {listed(rows)}{' and more' if len(indexes) > len(rows) else ''}.",
        rows=indexes[:MOST_LISTED_ROWS].tolist(),
        warning=WarningCode.TOTAL_ROWS,
    )
    return RowSubset(table, ~is_total, finding)


def _says(words: str, texts: pl.Series) -> Flags:
    return texts.str.contains(words).fill_null(False).to_numpy()


def _rows_that_say_either(column: Column) -> Flags:
    cells = column.cells
    distinct = cells.unique() if isinstance(cells, pl.Series) and column.is_dictionary else None
    if distinct is not None and not _says(_SAYS_EITHER, as_text(distinct)).any():
        return np.zeros(len(column), dtype=np.bool_)
    says = _says(_SAYS_EITHER, column.texts)
    known = [text for text in column.texts.filter(says).unique() if _is_known_level(column, text)]
    return says & ~column.texts.is_in(known).fill_null(False).to_numpy() if known else says


def _is_known_level(column: Column, text: str) -> bool:
    feature = column.table.precedent.feature(column.name)
    return feature is not None and category_key(text, feature.case_sensitive) in feature.code_by_key


def _names_a_level(table: Table, row: int, beside: str | None = None) -> bool:
    """Whether it has a category of the model or of other rows. A total would sum over those."""
    for name in sorted(table.names)[:_MOST_COLUMNS]:
        with suppress(BadInput):
            if name == beside or not table.may_hold_text(name):
                continue
            column = table.column(name)
            text = column.shown(row)
            if not isinstance(text, str):
                continue
            # What all rows have, such as their currency, holds for their total too.
            feature, is_same = table.precedent.feature(name), column.texts == text
            if feature is not None and len(feature.categories) > 1:
                if _is_known_level(column, text):
                    return True
            elif _is_a_name(text) and is_same.sum() > 1 and not is_same.all():
                return True
    return False


def _is_a_name(text: str) -> bool:
    """It is no number, no gap and no word for a total."""
    is_word = any(map(str.isalpha, text)) and not _ROUGH_NUMBER.fullmatch(text)
    is_gap = category_key(text) in IN_NUMBER_COLUMNS
    return is_word and not is_gap and not re.search(_SAYS_EITHER, text)


def _label_columns(table: Table) -> Iterator[Column]:
    """The columns of text that may call a row a total."""
    for position, name in enumerate(table.names):
        if not table.may_hold_text(name):
            continue
        with suppress(BadInput):  # A column that cannot be read is refused where it is needed.
            is_tried = position < _FIRST_COLUMNS or _has_word(table.last_cells(name, _LAST_ROWS))
            if is_tried and str in (column := table.column(name)).kinds:
                yield column
    if table.labels is not None and _has_word(table.labels[-_LAST_ROWS:]):
        yield Column("", table.labels, table)


def _has_word(cells: Cells) -> bool:
    if isinstance(cells, pl.Series) and cells.dtype.to_python() is not str:
        return False
    return any(isinstance(cell, str) and re.search(_SAYS_EITHER, cell) for cell in cells)


def _number_columns(
    table: Table, options: ReadOptions, must_end_in_one: bool = False
) -> Iterator[Floats]:
    """The columns that are mostly numbers, with the labels and weights that came beside them."""
    if table.labels is not None:
        labels = Column("", table.labels, table)
        with suppress(BadInput):
            yield from _if_numbers(labels, options) if labels.kinds & {int, float} else ()
    if table.weights is not None:
        yield table.weights
    names = table.names if len(table.names) <= _MOST_COLUMNS else sorted(table.names)
    for name in names[:_MOST_COLUMNS]:
        with suppress(BadInput):
            if name in table.index_names or (must_end_in_one and not _ends_in_number(table, name)):
                continue
            yield from _if_numbers(table.column(name), options)


def _ends_in_number(table: Table, name: str) -> bool:
    """A look at one cell spares reading a column of words or dates."""
    return any(
        type(cell) in (int, float) or (isinstance(cell, str) and _ROUGH_NUMBER.fullmatch(cell))
        for cell in table.last_cells(name, 1)
    )


def _if_numbers(column: Column, options: ReadOptions) -> list[Floats]:
    values = scan_numbers(column, Missing(), options.decimal).values
    values[np.isinf(values)] = np.nan
    return [values] if 2 * np.count_nonzero(np.isnan(values)) < len(values) else []


def _labelled_totals(label: Column, rows: Ints, is_plain: Flags, numbers: list[Floats]) -> Ints:
    """Those of the `rows`, which have a word for a total in `label`, that are totals."""
    if not len(rows) or not is_plain.any():
        return rows[:0]
    texts = label.texts
    is_proof, fits_loosely = np.zeros((2, len(rows)), dtype=np.bool_)
    ways_to_sum = []
    for values in numbers:
        terms, own = np.where(is_plain, np.nan_to_num(values), 0), values[rows]
        n_terms = _spans(terms != 0, rows)
        # That 0 is the sum of nothing proves nothing.
        agrees = np.isclose(own, _spans(terms, rows), rtol=_ROUNDING, atol=0) & (n_terms > 0)
        proves = agrees & (n_terms > 1)
        is_proof |= proves.any(axis=0)
        before, after, of_all = agrees
        if proves.any():
            ways_to_sum += [before | of_all, after | of_all]
        if len(present := values[is_plain & ~np.isnan(values)]) > 2 * _FEWEST_ROWS:
            # A total may be out of date, or of rows that a filter has hidden since.
            is_large = _says(_SAYS_SUM, texts[rows]) & (own > max(2 * present.max(), 0))
            is_mean = np.isclose(own, present.mean(), rtol=10 * _ROUNDING)
            fits_loosely |= is_large | (is_mean & _says(_SAYS_MEAN, texts[rows]))
    is_last = (rows > np.flatnonzero(is_plain)[-1]) & texts[rows].is_unique().to_numpy()
    at_the_end = is_last & is_proof
    for place in np.flatnonzero(is_last & fits_loosely & ~is_proof)[-_LAST_ROWS:].tolist():
        at_the_end[place] = not _names_a_level(label.table, int(rows[place]), beside=label.name)
    # A row of a real category can be the sum of its neighbours by chance, in some column or other.
    are_subtotals = any((is_sum | at_the_end).mean() >= _MOST_OF_THEM for is_sum in ways_to_sum)
    return rows if are_subtotals else rows[at_the_end]


def _spans(terms: Floats | Flags, rows: Ints) -> Floats:
    """For each of the `rows`, the sum back to the one before, on to the next, and of all rows."""
    running = np.cumsum(terms, dtype=np.float64)
    between = np.diff(running[rows], prepend=0, append=running[-1])
    return np.array([between[:-1], between[1:], np.full(len(rows), running[-1])])


def _ends_in_sums(table: Table, options: ReadOptions) -> bool:
    """Without a label, every number in the last row must be the sum or mean of its column."""
    n_sums = 0
    for values in _number_columns(table, options, must_end_in_one=True):
        last, above = float(values[-1]), values[:-1]
        above = above[~np.isnan(above)]
        total = float(above.sum())
        if isclose(last, total, rel_tol=_ROUNDING / 100):
            # Beside mixed signs, a small sum is chance.
            has_terms = np.count_nonzero(above) >= _FEWEST_UNLABELLED_TERMS
            n_sums += bool(has_terms and abs(last) > np.abs(above).max())
        elif not isnan(last) and not isclose(
            last, total / len(above), rel_tol=10 * _ROUNDING, abs_tol=1e-8
        ):
            return False
    return bool(n_sums)


def count_footer_rows(tail: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> int:
    """How many of the `tail` rows, from the end, are notes. `body` is the start of the data."""
    filled = [row for row in body if count_filled(row)]
    if not filled or all(len(row) < 2 for row in filled):
        return 0
    width = max(map(count_filled, filled))
    start = len(tail)
    # The commas in a note can make it as wide as the table.
    while start and (
        count_filled(row := tail[start - 1]) < max(width, 2) or _SAYS_NOTE.match(row[0])
    ):
        start -= 1
    is_spaced = len(body) > 1 and not count_filled(body[1])
    for index in range(start, len(tail)):
        is_apart = index > 0 and not count_filled(tail[index - 1]) and not is_spaced
        if _is_note(tail[index], is_apart, width, filled):
            return len(tail) - index if _holds_no_data(tail[index + 1 :], width) else 0
    return 0


def _is_note(row: Sequence[str], is_apart: bool, width: int, body: Sequence[Sequence[str]]) -> bool:
    cells = [(position, cell.strip()) for position, cell in enumerate(row) if cell.strip()]
    if not cells:
        return False
    position, text = cells[0]
    above = [
        each[position].strip() for each in body if len(each) > position and count_filled(each) > 1
    ]
    is_sparse = 2 * len(cells) <= width + 1
    is_sparse &= not any(looks_like_number(cell) for _, cell in cells[1:])
    for opening in (_SAYS_NOTE, _OPENS_LIKE_A_NOTE) if is_sparse else (_SAYS_NOTE,):
        if opening.match(text) and not (above and opening.match(above[0])):
            return True
    if width < 2 or looks_like_number(text) or not re.search(r"[^\W\d]{3}", text):
        return False
    if text in above or not is_sparse:
        return False
    if len(cells) > 1:
        return is_apart
    # Alone in its row, it is still data if its column holds the like of it.
    n_words = len(text.split())
    is_longer = n_words >= _WORDS_IN_A_NOTE and all(len(each.split()) < n_words for each in above)
    is_among_numbers = n_words > 1 and bool(above) and all(map(looks_like_number, above))
    return is_apart or is_longer or is_among_numbers or (n_words > 1 and len(row) == 1)


def _holds_no_data(rows: Sequence[Sequence[str]], width: int) -> bool:
    return all(2 * sum(map(looks_like_number, row)) < width + 1 for row in rows)


def count_question_rows(rows: Sequence[Sequence[str]]) -> int:
    """Count the first rows that are unlike the data in each column that has a pattern."""
    body = [row for row in rows[_MOST_QUESTION_ROWS:] if count_filled(row)]
    columns = [
        [cell.strip() for cell in column if cell.strip()] for column in zip(*body, strict=False)
    ]
    n_rows = 0
    for index, row in enumerate(
        rows[:_MOST_QUESTION_ROWS] if len(body) >= _FEWEST_ROWS_OF_DATA else []
    ):
        if count_filled(row) and not _describes([cell.strip() for cell in row], columns):
            break
        n_rows = index + 1 if count_filled(row) else n_rows
    return n_rows


def _describes(row: list[str], columns: list[list[str]]) -> bool:
    """Whether it has words above numbers, and new text above a few repeated answers.

    Most of it must be long. Short words could be a rare row's answers, or units that the user
    should know of.
    """
    n_telling = n_long = 0
    for cell, column in zip(row, columns, strict=False):
        if not cell or not column:
            continue
        if cell in column or looks_like_number(cell):
            return False
        if 2 * len(set(column)) <= len(column) or all(map(looks_like_number, column)):
            usual = sorted(map(len, column))[len(column) // 2]
            n_telling += 1
            n_long += len(cell) >= max(_LEAST_LONGER * usual, len("Response"))
    return n_long >= 2 and 3 * n_long >= n_telling
