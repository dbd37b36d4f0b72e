"""Columns that would mislead a tree: identifiers and free text."""

import re

import numpy as np
import polars as pl

from cartserve.data.table import Column, as_text
from cartserve.errors import quoted
from cartserve.model.arrays import Floats
from cartserve.model.job import FEWEST_ROWS_TO_TUNE
from cartserve.model.report import Notice

_ROW_COUNTER = re.compile(r"|index|idx|row|row (num|number|index)|rownames|unnamed \d+|level 0")
_ID_WORDS = {"id", "uuid", "guid"}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
_NEARLY_ALL, _MOST = 0.9, 0.5
_WORDS_IN_PROSE = 4


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def _left_out(column: Column, code: str, what: str) -> Notice:
    return column.notice(
        code,
        f"{quoted(column.name)} looks like {what}, and is left out. "
        "Name it in `column_types` to keep it.",
    )


def number_identifier(column: Column, values: Floats) -> Notice | None:
    """Only its name can tell a number column from a real feature that counts up."""
    words = [] if column.name in column.table.unnamed else _words(column.name)
    counter = _ROW_COUNTER.fullmatch(" ".join(words))
    if len(values) < FEWEST_ROWS_TO_TUNE or not (counter or _ID_WORDS & {words[0], words[-1]}):
        return None
    present = values[~np.isnan(values)]
    # Long identifiers can round to one double, so the cells are counted rather than the values.
    distinct = as_text(column.cells).n_unique()
    if (present == present.round()).all() and distinct > _MOST * len(present) > 0:
        return _left_out(column, "identifier", "an identifier")
    return None


def text_identifier(column: Column) -> Notice | None:
    texts = as_text(column.cells).str.strip_chars()
    texts = texts.filter(~texts.is_in(["", "NA", "N/A"]))
    if len(column) < FEWEST_ROWS_TO_TUNE or texts.is_empty():
        return None
    distinct, words = texts.unique(), _words(column.name) or ["id"]
    share = len(distinct) / len(texts) if len(texts) >= FEWEST_ROWS_TO_TUNE else 0
    length = distinct.str.count_matches(r"\S+").cast(pl.Int64).sum() / len(distinct)
    named_prose = words[-1] in _PROSE_WORDS and len(distinct) > _WORDS_IN_PROSE
    if length >= _WORDS_IN_PROSE and (share > _MOST or named_prose):
        return _left_out(column, "free_text", "free text")
    if share > (_MOST if _ID_WORDS & {words[0], words[-1]} else _NEARLY_ALL):
        return _left_out(column, "identifier", "an identifier")
    return None
