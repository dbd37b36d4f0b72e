"""Which cells stand for a missing value. A null or blank cell always does."""

from dataclasses import dataclass

from cartserve.model.schema import Label, category_key, numbers_among

_SPREADSHEET_ERRORS = frozenset(
    "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error!".split()
)
_IN_NUMBER_COLUMNS = _SPREADSHEET_ERRORS | {"na", "n/a", "nan", "null", "?", "<na>", "nat"}


@dataclass(frozen=True)
class Missing:
    """Markers, as category keys. Among categories, `NA` can be a real one, such as a region."""

    among_numbers: frozenset[str] = frozenset({""})
    among_categories: frozenset[str] = frozenset({""})
    sentinels: tuple[float, ...] = ()

    @classmethod
    def of(cls, listed: list[Label] | None, typed: bool) -> "Missing":
        if listed is None:
            return cls() if typed else cls(_IN_NUMBER_COLUMNS | {""}, _SPREADSHEET_ERRORS | {""})
        keys = frozenset(map(category_key, listed)) | {""}
        return cls(keys, keys, numbers_among(listed))

    def plus(self, markers: list[Label] | None) -> "Missing":
        if not markers:
            return self
        keys, numbers = frozenset(map(category_key, markers)), numbers_among(markers)
        return Missing(
            self.among_numbers | keys, self.among_categories | keys, self.sentinels + numbers
        )
