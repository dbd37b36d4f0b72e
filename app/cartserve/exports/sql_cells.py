"""SQL that reads a column of any fitting type as the server reads its cells."""

from decimal import Decimal
from typing import Literal

from cartserve.basics.labels import category_key, numbers_among
from cartserve.date_forms import times_among
from cartserve.explain.wording import moment
from cartserve.exports.spellings import missing_spellings
from cartserve.model.schema import DatePart, Feature, Schema

Dialect = Literal["sqlite", "postgresql", "duckdb"]

# Tabs, line ends, and no-break and wide spaces.
_SPACES = {
    "sqlite": "char(32, 9, 10, 13, 160, 8239, 12288)",
    "postgresql": r"E' \t\n\r\u00a0\u202f\u3000'",
    "duckdb": " || ".join(f"chr({code})" for code in (32, 9, 10, 13, 160, 8239, 12288)),
}
_ENDS_IN_A_ZONE = "'.*:[0-9.]+ ?([+-][0-9:]+|Z)'"


class CellReader:
    """Each method gives an expression. NULL or, for a category, '' is missing."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self._schema, self._dialect = schema, dialect

    def category(self, feature: Feature, column: str) -> str:
        value = self._trimmed(column)
        if drops_zeros(feature):  # The type numeric(5, 2) shows 3 as 3.00.
            short = f"rtrim(rtrim({value}, '0'), '.')"
            value = f"CASE WHEN {value} LIKE '%.%0' THEN {short} ELSE {value} END"
        return f"coalesce({value if feature.case_sensitive else f'lower({value})'}, '')"

    def spellings(self, texts: set[str], folded: bool) -> list[str]:
        def literal(text: str) -> str:
            if folded and not text.isascii():  # Engines differ in how they lower such text.
                return f"lower({self.text(text)})"
            return self.text(text.lower() if folded else text)

        return sorted({literal(text.strip()) for text in texts if "\0" not in text})

    def number(self, feature: Feature, column: str) -> str:
        if self._dialect == "sqlite":  # It would cast any word to 0.
            value = self._unless_listed(feature, column, f"CAST({column} AS REAL)")
            value = f"CASE WHEN {column} GLOB '*[0-9]*' THEN {value} END"
        else:  # Through text, a `real` 0.1 stays 0.1.
            text = self._unless_listed(feature, column, f"nullif(CAST({column} AS TEXT), '')")
            value = f"nullif(CAST({text} AS FLOAT8), 'NaN')"
        for sentinel in self._schema.sentinels_of(feature):
            value = f"nullif({value}, {self.double(sentinel)})"
        return value

    def time(self, feature: Feature, column: str) -> str:
        if self._dialect == "sqlite":
            value = f"strftime('{'' if feature.time_only else '%Y-%m-%d '}%H:%M:%f', {column})"
        else:  # A plain cast would take the session's zone for UTC.
            kind, text = "TIME" if feature.time_only else "TIMESTAMP", f"CAST({column} AS TEXT)"
            in_utc = f"CAST(CAST({text} AS {kind}TZ) AT TIME ZONE 'UTC' AS {kind})"
            value = (
                f"CASE WHEN {text} ~ {_ENDS_IN_A_ZONE} THEN {in_utc} "
                f"ELSE CAST(nullif({text}, '') AS {kind}) END"
            )
        value = self._unless_listed(feature, column, value)
        markers = map(category_key, self._schema.markers_of(feature))
        for seconds in times_among(markers, feature.time_only, feature.date_order):
            value = f"nullif({value}, {self.moment(feature, seconds)})"
        return value

    def date_part(self, part: DatePart, time: str) -> str:
        """Counted from 0, which for weekdays is Monday."""
        if self._dialect != "sqlite":
            field, first = {"weekday": ("isodow", 1), "month": ("month", 1), "hour": ("hour", 0)}[
                part
            ]
            return f"(extract({field} FROM {time}) - {first})"
        code, shift, count = {"weekday": ("w", 6, 7), "month": ("m", 11, 12), "hour": ("H", 0, 24)}[
            part
        ]
        return f"((CAST(strftime('%{code}', {time}) AS INTEGER) + {shift}) % {count})"

    def _trimmed(self, column: str) -> str:
        return f"trim(CAST({column} AS TEXT), {_SPACES[self._dialect]})"

    def _unless_listed(self, feature: Feature, column: str, value: str) -> str:
        words = {
            each for each in missing_spellings(self._schema, feature) if not numbers_among([each])
        }
        if words == {""}:
            return value
        listed = ", ".join(self.spellings(words, folded=True))
        return f"CASE WHEN lower({self._trimmed(column)}) NOT IN ({listed}) THEN {value} END"

    def moment(self, feature: Feature, seconds: float) -> str:
        exact = "milliseconds" if self._dialect == "sqlite" else "auto"
        when = moment(seconds)
        text = when.time().isoformat(exact) if feature.time_only else when.isoformat(" ", exact)
        kind = "" if self._dialect == "sqlite" else "TIME " if feature.time_only else "TIMESTAMP "
        return f"{kind}'{text}'"

    def text(self, text: str) -> str:
        doubled = text.replace("'", "''")
        if self._dialect == "postgresql" and "\\" in text:
            # Means the same whatever `standard_conforming_strings` is.
            return "E'" + doubled.replace("\\", "\\\\") + "'"
        return f"'{doubled}'"

    def double(self, value: float) -> str:
        if self._dialect != "sqlite":
            return f"CAST('{value!r}' AS FLOAT8)"
        # SQLite can read a decimal one bit off. Division of exact integers is always right.
        for top, bottom in (Decimal(repr(value)).as_integer_ratio(), value.as_integer_ratio()):
            if max(abs(top), bottom) <= 2**53:
                return f"{top}.0" if bottom == 1 else f"({top}.0 / {bottom})"
        shift = max(0, abs(top).bit_length() - 53)
        sign, bits = ("*", shift) if bottom == 1 else ("/", bottom.bit_length() - 1)
        powers = [min(62, bits - done) for done in range(0, bits, 62)]
        return f"({top >> shift} * 1.0" + "".join(f" {sign} {1 << p}" for p in powers) + ")"


def without_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text and text.endswith("0") else text


def drops_zeros(feature: Feature) -> bool:
    """Whether some categories are numbers, and none differ only in their last zeros."""
    shortened = set(map(without_zeros, feature.categories))
    return bool(numbers_among(feature.categories)) and len(shortened) == len(feature.categories)
