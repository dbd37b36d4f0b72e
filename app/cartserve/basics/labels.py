"""Labels and names, and when two spellings are the same one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import isfinite
from typing import Literal

from pydantic import (
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
)

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Task = Literal["classification", "regression"]
EXACT_UP_TO = 2.0**53
"""Beyond this, two whole numbers can become one double."""
_WHOLE_WITH_POINT = re.compile(r"-?(0|[1-9][0-9]*)\.0+")


def label_text(value: Label) -> str:
    """A cell or label as text, the same for 1 and 1.0."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def whole_if_can(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < EXACT_UP_TO else number


def name_key(name: str, case_sensitive: bool = False) -> str:
    """The same for spellings that differ only in case, spacing or Unicode form."""
    if name.isascii() and name.isidentifier():  # Most names need no more than this.
        return name if case_sensitive else name.lower()
    text = " ".join(unicodedata.normalize("NFKC", name).replace("\0", " ").split())
    return text if case_sensitive else text.casefold()


def category_key(value: Label, case_sensitive: bool = False) -> str:
    """Also the same for 1, 1.0 and "1", but not for "01". Empty for a blank cell."""
    text = name_key(label_text(value), case_sensitive)
    return text.partition(".")[0] if _WHOLE_WITH_POINT.fullmatch(text) else text


def numbers_among(cells: Iterable[Label]) -> tuple[float, ...]:
    numbers = set()
    for cell in cells:
        with suppress(ValueError):
            numbers.add(float(label_text(cell)))
    return tuple(sorted(filter(isfinite, numbers)))


def label_dtype(labels: Sequence[Label]) -> type:
    """The dtype of an array that holds each of these labels as it is."""
    kinds = set(map(type, labels))
    return kinds.pop() if kinds in ({bool}, {int}, {float}) else object
