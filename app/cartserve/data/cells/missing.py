"""Which cells stand for a missing value. A null or blank cell always does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cartserve.basics.labels import Label, category_key, numbers_among

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error!"
_IN_ANY_COLUMN = frozenset({"", "\\n", *_SPREADSHEET_ERRORS.split()})
WORDS_FOR_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "NaT")
IN_NUMBER_COLUMNS = _IN_ANY_COLUMN | set(map(category_key, WORDS_FOR_MISSING))
_REGION = re.compile(
    r"(?!NO|OK|NG|HI|LO|UP|ON|NA)[A-Z]{2}|(?i:emea|apac|apj|latam|anz|mena|eur|europe|asia|africa)"
)


@dataclass(frozen=True)
class Missing:
    """Markers, as category keys. Among categories, `NA` can be a real one, such as a region."""

    among_numbers: frozenset[str] = frozenset({""})
    among_categories: frozenset[str] = frozenset({""})
    sentinels: tuple[float, ...] = ()
    listed: frozenset[str] = frozenset()
    """Those that are not default ones."""

    @classmethod
    def of(cls, listed: Sequence[Label], typed: bool) -> "Missing":
        """A table that is not `typed` has no null, so its writers use words for one."""
        return (cls() if typed else cls(IN_NUMBER_COLUMNS, _IN_ANY_COLUMN)).plus(listed)

    def plus(self, markers: Sequence[Label] | None) -> "Missing":
        if not markers:
            return self
        keys, numbers = frozenset(map(category_key, markers)), numbers_among(markers)
        return Missing(
            self.among_numbers | keys,
            self.among_categories | keys,
            self.sentinels + numbers,
            self.listed | keys,
        )


def markers_among_labels(cells: Sequence[Label | None]) -> list[Label]:
    """Of a text file's different labels, those that say "no label" rather than name a class."""
    labels = {cell.strip() for cell in cells if isinstance(cell, str)} - {""}
    markers = labels.intersection(WORDS_FOR_MISSING)
    if any(map(_REGION.fullmatch, labels)):
        markers.discard("NA")  # North America, or Namibia.
    return [*sorted(markers)] if len(labels - markers) > 1 else []
