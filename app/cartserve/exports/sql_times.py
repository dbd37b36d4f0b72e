"""SQL that reads a time from its ISO text, as the seconds that a tree compares.

Engines differ in which zones they know, and in how a session's settings bend a time. So the query
takes the text apart itself, and carries the offsets of the model's zone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

from cartserve.basics.labels import category_key
from cartserve.exports.sql_cells import CellReader, Stage
from cartserve.exports.sql_dialects import Syntax
from cartserve.model.clocks import Clock, Season, offset_changes
from cartserve.model.date_forms import times_among
from cartserve.model.date_parts import DAY, HOUR, part_values
from cartserve.model.schema import DatePart, Feature, Schema

_DIGITS = "0123456789"
_CLOCKS = [
    f"{hour}:[0-5]#{seconds}"
    for hour in ("[01]#", "2[0-3]")
    for seconds in ("", ":[0-5]#", ":[0-5]#[.]")
]
_ZONES = ["", "Z", "UTC", "GMT", "[+-]##", "[+-]####", "[+-]######"]
"""Without colons. Before there were zones, an offset had seconds."""


class TimeReader:
    """Reads one column in four `stages`. The last one has its seconds under `name`."""

    def __init__(self, feature: Feature, name: str, schema: Schema, syntax: Syntax) -> None:
        self._feature, self._name, self._schema, self._syntax = feature, name, schema, syntax
        self._cells = CellReader(schema, syntax)
        self._text, self._clock, self._zone, self._written, self._offset = (
            f"{name}_{piece}" for piece in ("text", "clock", "zone", "written", "offset")
        )

    def stages(self) -> list[Stage]:
        syntax, feature = self._syntax, self._feature
        to_text = syntax.to_text if feature.time_only else syntax.time_to_text
        after_day = self._text if feature.time_only else f"substr({self._text}, 12)"
        zone = syntax.without_leading.format(after_day, f"{_DIGITS}:.")
        return [
            {self._text: f"trim({to_text.format(self._cells.column(feature))})"},
            {
                self._text: self._text,
                self._clock: f"substr({after_day}, 1, length({after_day}) - length({zone}))",
                self._zone: f"upper(replace(trim({zone}), ':', ''))",
            },
            {self._written: self._seconds_as_written(), self._offset: self._seconds_ahead()},
            {self._name: self._unless_marked(self._on_its_clock())},
        ]

    def _seconds_as_written(self) -> str:
        syntax, feature, text, clock = self._syntax, self._feature, self._text, self._clock
        tests = [
            syntax.has_form(
                f"substr({clock}, 1, 9)", *_CLOCKS, *([] if feature.time_only else [""])
            ),
            syntax.without_leading.format(f"substr({clock}, 10)", _DIGITS) + " = ''",
            syntax.has_form(self._zone, *_ZONES),
        ]
        terms = [f"{self._digits(clock, 1)} * {HOUR}", f"{self._digits(clock, 4)} * 60"]
        if not feature.time_only:
            tests.append(syntax.has_form(f"substr({text}, 1, 11)", "####-##-##", "####-##-##[Tt ]"))
            days = syntax.days.format(f"substr({text}, 1, 10)")
            terms.insert(0, f"{days} * {syntax.double(float(DAY))}")
        seconds = " + ".join([*terms, self._digits(clock, 7, length=20)])
        read = f"CASE WHEN {' AND '.join(tests)} THEN {seconds} END"
        fail = self._cells.failure(feature, text, "time in ISO form")
        is_missing = f"{text} IS NULL OR {self._cells.is_missing(feature, text)}"
        return f"CASE WHEN {is_missing} THEN NULL ELSE coalesce({read}, {fail}) END"

    def _seconds_ahead(self) -> str:
        """Of UTC. It is NULL for a time that does not say."""
        zone, has_form = self._zone, self._syntax.has_form
        hours, minutes, seconds = (self._digits(zone, start) for start in (2, 4, 6))
        sign = f"CASE substr({zone}, 1, 1) WHEN '-' THEN -1 ELSE 1 END"
        size = f"{sign} * ({hours} * {HOUR} + {minutes} * 60 + {seconds})"
        is_number = has_form(zone, *_ZONES[4:])
        return f"CASE WHEN {is_number} THEN {size} WHEN {zone} <> '' THEN 0 END"

    def _digits(self, text: str, start: int, length: int = 2) -> str:
        """Read the number at this place of a text, or 0 if the text ends before it."""
        return self._syntax.to_double.format(f"'0' || substr({text}, {start}, {length})")

    def _on_its_clock(self) -> str:
        clock, written, offset = self._feature.clock, self._written, self._offset
        if clock is None:
            in_utc = f"({written} - coalesce({offset}, 0))"
            return (
                f"{in_utc} - floor({in_utc} / {DAY}) * {DAY}" if self._feature.time_only else in_utc
            )
        return written if clock.zone is None else self._in_zone(clock, clock.zone)

    def _in_zone(self, clock: Clock, zone: str) -> str:
        instant, stays = f"{self._written} - {self._offset}", [f"{self._offset} IS NULL"]
        for offset in sorted({season.offset for season in clock.open_seasons}):
            own = [season for season in clock.open_seasons if season.offset == offset]
            stays.append(f"({self._offset} = {offset} AND {_in_any(instant, own)})")
        moved = f"{instant} + {_steps(instant, *(each.tolist() for each in offset_changes(zone)))}"
        return f"CASE WHEN {' OR '.join(stays)} THEN {self._written} ELSE {moved} END"

    def _unless_marked(self, seconds: str) -> str:
        """Make a time such as 1900-01-01 missing, if it was listed in `missing_values`."""
        feature, markers = self._feature, map(category_key, self._schema.markers_of(self._feature))
        if not (listed := times_among(markers, feature.time_only, feature.date_order)):
            return seconds
        marks = ", ".join(map(self._syntax.double, listed))
        readings = (self._written, f"{self._written} - coalesce({self._offset}, 0)")
        is_real = " AND ".join(f"{each} NOT IN ({marks})" for each in readings)
        return f"CASE WHEN {is_real} THEN {seconds} END"


def date_part(part: DatePart, seconds: str) -> str:
    """As `part_values` counts it."""
    return str(part_values(part, _Traced(seconds), lambda each: _Traced(f"floor({each.bare})")).sql)


@dataclass(frozen=True)
class _Traced:
    """A double, whose arithmetic is written down. A sum gets brackets only where it needs them."""

    bare: str
    is_sum: bool = False

    @property
    def sql(self) -> str:
        return f"({self.bare})" if self.is_sum else self.bare

    def __add__(self, other: "_Traced | int") -> "_Traced":
        return _Traced(f"{self.bare} + {_operand(other)}", is_sum=True)

    def __sub__(self, other: "_Traced | int") -> "_Traced":
        return _Traced(f"{self.bare} - {_operand(other)}", is_sum=True)

    def __mul__(self, other: int) -> "_Traced":
        return _Traced(f"{self.sql} * {other}")

    def __truediv__(self, other: int) -> "_Traced":
        return _Traced(f"{self.sql} / {other}")


def _operand(value: _Traced | int) -> str:
    return value.sql if isinstance(value, _Traced) else str(value)


def _in_any(instant: str, seasons: list[Season]) -> str:
    edges = sorted({edge for season in seasons for edge in (season.start, season.end)})
    is_open = [any(each.start <= edge < each.end for each in seasons) for edge in edges]
    return f"{_steps(instant, edges, [0, *map(int, is_open)])} = 1"


def _steps(number: str, edges: Sequence[float], values: Sequence[float]) -> str:
    """Give the first of the `values` below the first of the `edges`, and so on. All are whole.

    Two levels of CASE take few comparisons, and are not too deep for SQLite's parser.
    """

    def case(own_edges: Sequence[float], results: Sequence[str]) -> str:
        whens = [
            f"WHEN {number} < {edge:.0f} THEN {each}"
            for edge, each in zip(own_edges, results, strict=False)
        ]
        return f"CASE {' '.join(whens)} ELSE {results[-1]} END" if whens else results[-1]

    size, texts = isqrt(len(values)) + 1, [f"{value:.0f}" for value in values]
    starts = range(0, len(values), size)
    blocks = [
        case(edges[start : start + size - 1], texts[start : start + size]) for start in starts
    ]
    return case(edges[size - 1 :: size], blocks)
