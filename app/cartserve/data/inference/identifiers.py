"""Columns that would mislead a tree, such as identifiers, and how to tell them from text."""

import re
from functools import lru_cache

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.texts import Phrases
from cartserve.data.table import Column
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.errors import listed, quoted
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode


def _words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = _words_of("id uuid guid")
_ORDINARY_WORD_IN_ID = re.compile(
    r".*(aid|oid|acid|valid|liquid|fluid|solid|lipid|rapid|humid|hybrid|covid|amid)"
    r"|(over|under|out|max|min)?(bid|mid|kid|lid|grid)"
)
_NUMBERING_WORDS = _words_of(
    "no nos nr nro num number numero nummer sno srno slno serial seq sequence key pk code ref "
    "index idx rownum rownumber rownames recno lp п 序号 编号 番号 번호 номер"
)
_ROW_WORDS = _words_of("row line record rec obs observation case entry item instance counter")
_ENTITY_WORDS = _words_of(
    "customer cust client user patient subject person individual member account household student "
    "employee participant respondent borrower applicant policyholder device session"
)
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)*(_\w+)?|__index_level_\d+__")
_MADE_UP_NAME = re.compile(r"X(\.\d+)?|(\.\.\.|V|_c|[Cc]olumn ?|[Ff]ield ?|Unnamed: |level_)\d+")
_COUNTS_BY_NATURE = re.compile(
    r"[a-z]\d*|.*(year|quarter|month|week|day|hour|minute|second|time|date|period|step|age|rank).*"
)
_QUANTITY_OR_DATE = "|".join(
    [
        r"^[^0-9\p{L}]{0,3}[0-9][0-9.,' ]*[^0-9]{0,12}$",  # 500 g beside 3 kg
        r"^[0-9]+ ?[^0-9-]{1,8} ?[0-9]+ ?[^0-9]{1,8}$",  # 5 ft 11 in, or 2h 50m
        r"[0-9]:[0-9]{2}|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{2}",
        r"^(?:19|20)[0-9]{2}[-/ ]?[A-Za-z]{1,3}[0-9]{1,2}$",  # 2023-W05
        r"^[^0-9]{0,10}[0-9]{1,2}[^0-9]{1,14}(?:(?:19|20)[0-9]{2})?$",  # 5 février 2023
    ]
)
_DATE_WORD = re.compile(
    r".*(dates?|datum|timestamp|birthday|дата|日期|日付|날짜)|day|dt|dob|born|created|updated|fecha|data"
)
_FIRST_SERIAL, _LAST_SERIAL = 3_654, 73_051
"""The years 1910 to 2100."""
_HOW_TO_WRITE = "Write numbers in one unit, and dates as 2024-01-31."
_NEARLY_ALL, _MOST = 0.9, 0.5
_THINNEST_COUNTER = 5
"""A sample of numbered rows still has one in this many of the numbers."""
_FEWEST_COLUMNS_BESIDE_A_COUNTER = 3
_SHORTEST_CODE = 10_000
_SURELY_MEET = 10


@lru_cache(maxsize=1 << 14)
def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[#№]|[Nn][°º]", " no ", name))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def is_called_id(name: str) -> bool:
    """As `ID` and `customer_id` are. No amount has such a name."""
    words = _words(name)
    return not _ID_WORDS.isdisjoint(words[:1] + words[-1:])


def names_an_identifier(name: str) -> bool:
    """As `customer_id`, `loanid`, `Patient No` and `subject` do."""
    words = _words(name)
    if not words:
        return False
    if is_called_id(name) or (len(words) == 1 and words[0] in _ENTITY_WORDS):
        return True
    if words[-1].endswith("id") and not _ORDINARY_WORD_IN_ID.fullmatch(words[-1]):
        return True
    *owner, last = words
    return bool(_ENTITY_WORDS.intersection(owner)) and last in _NUMBERING_WORDS | {"name"}


def may_name_an_identifier(name: str) -> bool:
    """So may `nr` and `contract_no`, though such a name can also be a quantity's."""
    return names_an_identifier(name) or not _NUMBERING_WORDS.isdisjoint(_words(name)[-1:])


def pandas_index(column: Column) -> Finding | None:
    """Whatever it holds, and however few the rows."""
    if _PANDAS_INDEX.fullmatch(column.name) or column.name in column.table.index_names:
        return left_out(column.name, "the index of a data frame")
    return None


@lru_cache(maxsize=1 << 14)
def says_nothing_of_numbering(name: str) -> bool:
    """Whether whole numbers under this name can be left out only for counting from 1."""
    words = _words(name)
    is_marked = _PANDAS_INDEX.fullmatch(name) or _MADE_UP_NAME.fullmatch(name)
    return bool(words) and not (
        is_marked or may_name_an_identifier(name) or words[-1] in _ROW_WORDS
    )


def number_identifier(column: Column, values: Floats) -> Finding | None:
    """Values alone cannot tell a counter from a real feature that counts up. The name must help."""
    if len(values) < FEWEST_ROWS_TO_TUNE or (np.floor(values[:100]) < values[:100]).any():
        return None
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.floor(present)).any():
        return None
    words = () if column.name in column.table.unnamed else _words(column.name)
    low, high, has_others = present.min(), present.max(), column.table.n_columns > 2
    is_dense = low >= 0 and high <= _THINNEST_COUNTER * len(present)
    is_made_up = _MADE_UP_NAME.fullmatch(column.name) and is_dense and has_others
    if not words or is_called_id(column.name) or set(words) <= {"index", "idx", "row"}:
        least_distinct = _MOST
    elif is_made_up or names_an_identifier(column.name) or _is_numbering(words, is_dense):
        # Such a name can be an amount's too, as `session` can, so the values must agree.
        if not _look_dealt_out(present):
            return None
        least_distinct = _NEARLY_ALL
    elif _counts_rows(column, present):
        return left_out(column.name, "a row counter")
    else:
        return None
    # Long identifiers can round to one double, so the cells are counted rather than the values.
    if column.texts.n_unique() > least_distinct * len(present):
        return left_out(column.name)
    return None


def _look_dealt_out(values: Floats) -> bool:
    """Whether they fill their range, avoid each other, or are long codes of about one length."""
    low, high = values.min(), values.max()
    if high - low <= _THINNEST_COUNTER * len(values):
        return True
    # Of so many amounts in this range, several pairs would be equal by chance.
    if len(values) ** 2 > _SURELY_MEET * (high - low) and len(np.unique(values)) == len(values):
        return True
    return bool(low >= _SHORTEST_CODE and high <= 10 * low)


def _is_numbering(words: tuple[str, ...], is_dense: bool) -> bool:
    """As `No`, `Sr. No.` and `order_number` are. A `price index` is not."""
    if words[-1] in _ROW_WORDS or words[-1] == "index":
        return is_dense and (len(words) == 1 or words[0] in _ROW_WORDS)
    return words[-1] in _NUMBERING_WORDS


def _counts_rows(column: Column, values: Floats) -> bool:
    """In any language: exactly 1 to n, in a table that has other columns to learn from."""
    n_others = column.table.n_columns - 2
    if n_others < _FEWEST_COLUMNS_BESIDE_A_COUNTER or _COUNTS_BY_NATURE.fullmatch(
        column.name.lower()
    ):
        return False
    is_in_range = values.min() == 1 and len(values) <= values.max() <= len(column.table)
    return bool(is_in_range and len(np.unique(values)) == len(values))


def holds_text(column: Column, missing: Missing) -> bool:
    """Whether its cells are sentences, titles or names, and are no category's levels."""
    earlier = column.table.precedent.feature(column.name)
    if earlier is not None and earlier.is_read_as_text:
        return earlier.type == "text"
    phrases = Phrases.of(column, missing) if len(column) >= FEWEST_ROWS_TO_TUNE else None
    if phrases is None or phrases.do_repeat():
        return False
    if phrases.are_sentences():
        return not is_called_id(column.name)
    n_quantities = phrases.sample.str.contains(_QUANTITY_OR_DATE).sum()
    is_other = n_quantities > _MOST * len(phrases.sample) or names_an_identifier(column.name)
    return phrases.are_names_or_sentences() and not is_other


def text_identifier(column: Column) -> Finding | None:
    if len(column) < FEWEST_ROWS_TO_TUNE:
        return None
    texts = column.distinct_texts.str.strip_chars()
    is_filled = (~texts.is_in(["", "NA", "N/A"])).fill_null(False)
    if not (n_filled := column.counts[is_filled.to_numpy()].sum()):
        return None
    distinct, words = texts.filter(is_filled).unique(), _words(column.name) or ("id",)
    share = len(distinct) / n_filled if n_filled >= FEWEST_ROWS_TO_TUNE else 0
    if share <= (_MOST if _ID_WORDS & {words[0], words[-1]} else _NEARLY_ALL):
        return None
    n_unread = distinct.str.contains(_QUANTITY_OR_DATE).sum()
    if n_unread > _NEARLY_ALL * len(distinct) and not may_name_an_identifier(column.name):
        message = (
            f"{quoted(column.name)} seems to hold quantities or dates, but cells such as "
            f"{listed(distinct.sort().gather([0, -1]))} cannot be read as such, and it is left "
            f"out. {_HOW_TO_WRITE}"
        )
        return column.finding(Topic.LEFT_OUT, True, message, WarningCode.UNREADABLE_COLUMN)
    return left_out(column.name)


def unread_categories(column: Column, feature: Feature) -> list[Finding]:
    """Say so where text stays a feature, but is unlikely to be meant as categories."""
    levels = pl.Series(feature.categories, dtype=pl.String)
    if len(levels) < FEWEST_ROWS_TO_TUNE:
        return []
    n_filled = column.counts[(column.distinct_texts != "").fill_null(False).to_numpy()].sum()
    if levels.str.contains(_QUANTITY_OR_DATE).mean() > _NEARLY_ALL:  # type: ignore[operator]
        problem = f"They look like quantities or dates. {_HOW_TO_WRITE}"
    elif len(levels) > _MOST * n_filled:
        problem = "Most have one row, which a tree can learn little from."
    else:
        return []
    message = (
        f"{quoted(column.name)} is read as {len(levels):,} categories without an order, such as "
        f"{listed(levels.gather([0, -1]))}. {problem}"
    )
    return [column.finding(Topic.TYPE, "category", message, WarningCode.RARE_CATEGORIES)]


def names_a_date(name: str) -> bool:
    return any(_DATE_WORD.fullmatch(word) for word in _words(name))


def serial_dates(column: Column, feature: Feature) -> Finding | None:
    """A spreadsheet counts days from 1900, and shows that count where a cell lost its format."""
    low, high = feature.low or 0.0, feature.high or 0.0
    if not (_FIRST_SERIAL <= low <= high <= _LAST_SERIAL and names_a_date(column.name)):
        return None
    day = np.datetime64("1899-12-30") + int(high)
    message = (
        f"{quoted(column.name)} is read as numbers, but may hold a spreadsheet's dates, where "
        f"{int(high)} is {day}. If so, give the column a date format and save the file again."
    )
    return column.finding(Topic.TYPE, "number", message, WarningCode.LIKELY_DATES)


def left_out(name: str, what: str = "an identifier") -> Finding:
    message = (
        f"{quoted(name)} looks like {what}, and is left out. Name it in `column_types` to keep it."
    )
    code = WarningCode.IDENTIFIER
    return Finding(topic=Topic.LEFT_OUT, value=True, evidence=message, column=name, warning=code)
