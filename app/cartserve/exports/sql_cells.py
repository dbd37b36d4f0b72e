"""SQL that reads a column of any fitting type as the server reads its cells."""

from decimal import Decimal
from typing import Literal

from cartserve.basics.labels import category_key, numbers_among
from cartserve.errors import BadInput
from cartserve.explain.wording import moment
from cartserve.exports.spellings import missing_spellings
from cartserve.model.clocks import Season, offset_changes
from cartserve.model.date_forms import times_among
from cartserve.model.schema import DatePart, Feature, Schema

Dialect = Literal["sqlite", "postgresql", "duckdb"]

# Tabs, line ends, and no-break and wide spaces.
_SPACES = {
    "sqlite": "char(32, 9, 10, 13, 160, 8239, 12288)",
    "postgresql": r"E' \t\n\r\u00a0\u202f\u3000'",
    "duckdb": " || ".join(f"chr({code})" for code in (32, 9, 10, 13, 160, 8239, 12288)),
}
_ZONE = " ?([+-][0-9:]+|Z)"
_FEWEST_IN_AN_ARRAY = 3
"""DuckDB takes minutes to plan thousands of CASEs that look alike."""
_LONG_AGO = -1e12


class CellReader:
    """Each method gives an expression. NULL or, for a category, '' is missing."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self._schema, self._dialect = schema, dialect
        self._zone_tables: dict[str, str] = {}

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
        """Give the time on the feature's clock."""
        text = f"CAST({column} AS TEXT)"
        if self._dialect == "sqlite":
            form = f"'{'' if feature.time_only else '%Y-%m-%d '}%H:%M:%f'"
            in_utc = f"strftime({form}, {column})"
            ends_in_offset = f"{column} GLOB '*:*[+-][0-9][0-9]:[0-9][0-9]'"
            has_zone = f"({ends_in_offset} OR {column} LIKE '%Z')"
            cut = f"substr({column}, 1, length({column}) - 6)"
            bare = f"CASE WHEN {ends_in_offset} THEN {cut} ELSE {column} END"
            written = f"strftime({form}, {bare})"
        else:  # A plain cast would take the session's zone for UTC.
            kind = "TIME" if feature.time_only else "TIMESTAMP"
            has_zone = f"{text} ~ '.*:[0-9.]+{_ZONE}'"
            moved = f"CAST(CAST({text} AS {kind}TZ) AT TIME ZONE 'UTC' AS {kind})"
            plain = f"CAST(nullif({text}, '') AS {kind})"
            in_utc = f"CASE WHEN {has_zone} THEN {moved} ELSE {plain} END"
            bare = f"regexp_replace({text}, '{_ZONE}$', '')"
            written = f"CASE WHEN {has_zone} THEN CAST({bare} AS {kind}) ELSE {plain} END"

        value = in_utc if feature.clock is None else written
        if feature.clock is not None and feature.clock.zone is not None:
            moves = has_zone
            if seasons := feature.clock.open_seasons:
                moves += f" AND NOT {self._in_a_season(seasons, written, in_utc)}"
            in_zone = self._in_zone(column, feature.clock.zone)
            value = f"CASE WHEN {moves} THEN {in_zone} ELSE {written} END"

        markers = map(category_key, self._schema.markers_of(feature))
        if listed := times_among(markers, feature.time_only, feature.date_order):
            moments = ", ".join(self.moment(feature, seconds) for seconds in listed)
            is_real = " AND ".join(f"{each} NOT IN ({moments})" for each in (in_utc, written))
            value = f"CASE WHEN {is_real} THEN {value} END"
        return self._unless_listed(feature, column, value)

    def zone_tables(self) -> str:
        """Give the WITH clause for the times read so far. SQLite knows no zones of its own."""
        tables = []
        for zone, name in self._zone_tables.items():
            changes, offsets = offset_changes(zone)
            rows = ", ".join(
                f"({start:.0f}, {offset:.0f})"
                for start, offset in zip([_LONG_AGO, *changes], offsets, strict=True)
            )
            tables.append(f"{name}(start, seconds) AS (VALUES {rows})")
        return f"WITH {', '.join(tables)}\n" if tables else ""

    def _in_a_season(self, seasons: list[Season], written: str, in_utc: str) -> str:
        """Test whether a time lies in one of the seasons, and has its offset."""
        rows = ", ".join(f"({offset}, {start}, {end})" for offset, start, end in seasons)
        instant = self._seconds(in_utc)
        return (
            f"EXISTS (WITH cartserve_season(cartserve_offset, cartserve_start, cartserve_end) AS "
            f"(VALUES {rows}) SELECT 1 FROM cartserve_season WHERE cartserve_offset = "
            f"{self._seconds(written)} - {instant} AND {instant} BETWEEN cartserve_start AND "
            "cartserve_end - 1)"
        )

    def _seconds(self, time: str) -> str:
        if self._dialect == "sqlite":
            return f"CAST(strftime('%s', {time}) AS INTEGER)"
        return f"floor(extract(epoch FROM {time}))"

    def _in_zone(self, column: str, zone: str) -> str:
        if self._dialect != "sqlite":
            return f"(CAST(CAST({column} AS TEXT) AS TIMESTAMPTZ) AT TIME ZONE {self.text(zone)})"
        table = self._zone_tables.setdefault(zone, f"cartserve_zone_{len(self._zone_tables)}")
        offset = (
            f"SELECT seconds FROM {table} WHERE start <= {self._seconds(column)} "
            "ORDER BY start DESC LIMIT 1"
        )
        return f"strftime('%Y-%m-%d %H:%M:%f', {column}, ({offset}) || ' seconds')"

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

    def look_up(self, place: str, numbers: dict[int, float]) -> str:
        """Give the number at this place, or 0 if it has none."""
        if self._dialect == "sqlite" or len(numbers) < _FEWEST_IN_AN_ARRAY:
            whens = " ".join(
                f"WHEN {key} THEN {self.double(each)}" for key, each in numbers.items()
            )
            return f"CASE {place} {whens} ELSE {self.double(0.0)} END"
        items = ",".join(repr(numbers.get(key, 0)) for key in range(max(numbers) + 1))
        array = f"{{{items}}}" if self._dialect == "postgresql" else f"[{items}]"
        return f"coalesce((CAST('{array}' AS FLOAT8[]))[{place} + 1], 0)"

    def held_between(self, value: str, low: float, high: float) -> str:
        least, greatest = extremes(self._dialect)
        return f"{least}({greatest}({value}, {self.double(low)}), {self.double(high)})"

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


def identifier(name: str) -> str:
    if not name:
        raise BadInput("SQL cannot hold an empty name.", field="table")
    return '"' + name.replace('"', '""') + '"'


def extremes(dialect: Dialect) -> tuple[str, str]:
    """The functions that give the least and the greatest of their arguments."""
    return ("min", "max") if dialect == "sqlite" else ("least", "greatest")
