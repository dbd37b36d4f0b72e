"""Cells to times: seconds since 1970-01-01 on the column's clock or, for a time of day, since
midnight."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from math import nan
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import label_text, name_key
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.zones import learn_clock
from cartserve.data.precedent import as_earlier
from cartserve.data.table import Column, no_rows
from cartserve.model.clocks import Clock, offsets_in
from cartserve.model.date_forms import USUAL_LAST_YEAR, read_time, split_place, times_among
from cartserve.model.date_parts import DAY
from cartserve.model.schema import DateOrder, Feature
from cartserve.reports.findings import Finding, Topic

_ORDERS: tuple[DateOrder, DateOrder] = ("day_first", "month_first")
_FUTURE_COST = 3
"""Tables reach much further into the past than into the future."""
_PAST_THE_HOUR = r":[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
_FEWEST_TO_CUT = 10_000


@dataclass(frozen=True, eq=False)
class Times:
    """`values` has NaN for missing cells, and for `words`: those that are no time."""

    values: Floats
    time_only: bool
    clock: Clock | None
    words: Ints
    order: DateOrder | None
    two_ways: Ints
    """The cells that read differently in each order, if nothing settles which."""
    last_year: int
    """Years of two digits were read as the hundred up to this."""
    findings: list[Finding]
    in_doubt: Ints
    """The times whose hour rests on a summer time that training did not show."""

    def checked(self, column: Column, remedy: str = "") -> Floats:
        if len(self.words):
            kind = "a time of day" if self.time_only else "a date"
            if self.order:
                kind += f" with the {self.order.replace('_', ' ')}"
                remedy += " If the whole table has the other order, set `date_order`."
            raise column.refuse_word(self.words, kind, remedy)
        if len(self.two_ways):
            raise column.refuse(
                self.two_ways,
                "is ambiguous: the day or the month could come first. "
                'Set `date_order` to "day_first" or "month_first".',
            )
        return self.values


@dataclass(frozen=True, eq=False)
class _Written:
    """Each row's time on the clock that it was written in."""

    seconds: Floats
    offsets: Floats | None = None
    """How far each row's clock is ahead of UTC. NaN, or None for all rows, where it is not said."""
    zone: str | None = None
    words: Ints = field(default_factory=no_rows)
    order: DateOrder | None = None
    two_ways: Ints = field(default_factory=no_rows)
    last_year: int = USUAL_LAST_YEAR
    finding: Finding | None = None


def scan_times(
    column: Column,
    missing: Missing,
    time_only: bool,
    order: DateOrder | None,
    feature: Feature | None = None,
    zone: str | None = None,
) -> Times:
    """`order` and `zone` are the caller's word. With a model's `feature`, nothing is learned."""
    zone = zone if feature is None or feature.clock is None else feature.clock.zone
    if isinstance(column.cells, pl.Series) and holds_times(column, time_only):
        written = _read_typed(column.cells)
    else:
        written = _read_texts(column, missing, time_only, order, feature, zone)
    seconds, offsets = written.seconds, written.offsets
    # A marker such as 1900-01-01 holds however that day is written.
    if markers := times_among(missing.listed, time_only, order or written.order):
        in_utc = seconds if offsets is None else seconds - offsets
        seconds = np.where(np.isin(seconds, markers) | np.isin(in_utc, markers), nan, seconds)
    clock = _clock_of(written, seconds, time_only, zone) if feature is None else feature.clock
    in_doubt = no_rows()
    if offsets is not None:
        if clock and feature is not None:  # Only rows that are sent to a model are told of.
            in_doubt = np.flatnonzero(clock.is_in_doubt(seconds, offsets))
        seconds = clock.read(seconds, offsets) if clock else seconds - np.nan_to_num(offsets)
        seconds = seconds % DAY if time_only else seconds
    return Times(
        seconds,
        time_only,
        clock,
        written.words,
        written.order,
        written.two_ways,
        written.last_year,
        [written.finding] if written.finding else [],
        in_doubt,
    )


def holds_times(column: Column, time_only: bool) -> bool:
    """Whether the column's own type is that of times of day, or else that of dates."""
    kinds = (pl.Time,) if time_only else (pl.Date, pl.Datetime)
    return isinstance(column.cells, pl.Series) and column.cells.dtype in kinds


def _clock_of(
    written: _Written, seconds: Floats, time_only: bool, named: str | None
) -> Clock | None:
    offsets = np.full(len(seconds), nan) if written.offsets is None else written.offsets
    if time_only:  # Without a date, no zone can be told or applied.
        return None if (offsets == 0).any() and not np.nan_to_num(offsets).any() else Clock()
    if written.zone is not None:
        return Clock(zone=written.zone)
    return learn_clock(seconds, offsets, named)


def _read_typed(cells: pl.Series) -> _Written:
    counts = cells.to_physical()
    if cells.dtype == pl.Date:
        return _Written(counts.cast(pl.Float64).to_numpy() * DAY)
    microseconds = counts // 1000 if cells.dtype == pl.Time else counts
    seconds = microseconds.cast(pl.Float64).to_numpy() / 1e6
    if (zone := getattr(cells.dtype, "time_zone", None)) is None:
        return _Written(seconds)
    offsets = offsets_in(zone, seconds)
    # A fixed offset is all that some writers keep of a zone.
    is_a_place = "/" in zone and not zone.startswith("Etc/")
    return _Written(seconds + offsets, offsets, zone if is_a_place else None)


def _read_texts(
    column: Column,
    missing: Missing,
    time_only: bool,
    order: DateOrder | None,
    feature: Feature | None,
    zone: str | None,
) -> _Written:
    hours, past_the_hour = _to_the_hour(column, missing)
    cells, cell_of_row = hours.distinct
    texts = ["" if cell is None else name_key(label_text(cell)) for cell in cells]
    blank = np.array([text in missing.among_numbers for text in texts], dtype=np.bool_)

    def read(last_year: int) -> Floats:
        readings = np.array(
            [read_time(text, time_only, last_year, zone) for text in texts]
        ).reshape(-1, 4)
        readings[blank] = nan
        return readings

    last_year = _last_year_near(feature)
    readings = read(last_year)
    if feature is None and (last_year := _learn_last_year(readings[:, 3])) != USUAL_LAST_YEAR:
        readings = read(last_year)
    both, offsets = readings[:, :2], readings[:, 2]
    valid = ~np.isnan(both)
    proofs = (valid & ~valid[:, ::-1]).sum(axis=0)
    doubtful = valid.all(axis=1) & (both[:, 0] != both[:, 1])
    finding = _learn_order(column, proofs, doubtful) if feature is None and not order else None
    if feature is not None:
        order = order or _follow_order(proofs, doubtful, feature, is_file=not column.table.typed)
    elif finding is not None:
        order = _ORDERS[finding.value == "month_first"]
    # A date that has one reading has it in any company.
    seconds = np.fmax(*both.T) if order is None else both[:, _ORDERS.index(order)]
    places = set() if time_only else _set_offsets_of_places(texts, seconds, offsets)
    by_row = seconds[cell_of_row]
    return _Written(
        seconds=by_row if past_the_hour is None else (by_row * 1e6 + past_the_hour) / 1e6,
        offsets=None if np.isnan(offsets).all() else offsets[cell_of_row],
        zone=places.pop() if len(places) == 1 else None,
        words=np.flatnonzero((np.isnan(seconds) & ~blank)[cell_of_row]),
        order=order if proofs.any() or doubtful.any() else None,
        two_ways=np.flatnonzero(doubtful[cell_of_row]) if order is None else no_rows(),
        last_year=last_year,
        finding=finding,
    )


def _set_offsets_of_places(texts: list[str], seconds: Floats, offsets: Floats) -> set[str]:
    """Give each time that names its zone the offset that it had there. Returns those zones."""
    places = set()
    for index, text in enumerate(texts):
        if (place := split_place(text)[1]) and not np.isnan(written := seconds[index]):
            places.add(place)
            if np.isnan(offsets[index]):
                local = datetime(1970, 1, 1, tzinfo=ZoneInfo(place)) + timedelta(seconds=written)
                offsets[index] = (local.utcoffset() or timedelta()).total_seconds()
    return places


def _to_the_hour(column: Column, missing: Missing) -> tuple[Column, Floats | None]:
    """Set the minutes and seconds of a long column to 0, and give them as microseconds.

    Its times may all differ, but its hours are few, and so are read soon.
    """
    n_different = len(column.distinct_texts if column.is_dictionary else column)
    if n_different < _FEWEST_TO_CUT or column.kinds != {str}:
        return column, None
    texts = column.texts
    has_clocks = texts.drop_nulls().head(_FEWEST_TO_CUT).str.contains(":", literal=True).any()
    if not has_clocks or any(":" in marker for marker in missing.listed):
        return column, None
    # Only the first colon of a clock will do, and not that of an offset such as +05:30.
    is_cut = texts.str.contains(rf"^(?:[^:]*[ Tt])?[0-9]{{1,2}}{_PAST_THE_HOUR}(?:$|[^0-9:.,])")
    found = texts.str.extract_all(_PAST_THE_HOUR).list.first()
    minutes = found.str.slice(1, 2).cast(pl.Float64)
    seconds = found.str.slice(4, 9).cast(pl.Float64, strict=False).fill_null(0)
    microseconds = np.rint(((minutes * 60 + seconds) * is_cut).fill_null(0).to_numpy() * 1e6)
    hours = texts.str.replace(_PAST_THE_HOUR, ":00:00").zip_with(is_cut.fill_null(False), texts)
    return Column(column.name, hours, column.table), microseconds


def _learn_order(column: Column, proofs: Ints, doubtful: Flags) -> Finding | None:
    """`proofs` counts the cells that can be read only in each of the two orders."""
    if proofs.any():
        evidence = "Some of its dates can be read in no other order."
        return column.finding(Topic.DATE_ORDER, _ORDERS[proofs.argmax()], evidence)
    earlier = column.table.precedent.value(Topic.DATE_ORDER, column.name)
    if not doubtful.any() or earlier not in _ORDERS:
        return None
    return as_earlier(Topic.DATE_ORDER, earlier, column.name)


def _follow_order(
    proofs: Ints, doubtful: Flags, feature: Feature, is_file: bool
) -> DateOrder | None:
    shown = _ORDERS[proofs.argmax()] if proofs.any() else None
    # A table's own order counts only where it cannot change what the model would read.
    if doubtful.any():
        return feature.date_order or (shown if is_file and not proofs.all() else None)
    return shown if is_file or not feature.date_order else feature.date_order


def _learn_last_year(short_years: Floats) -> int:
    """Choose the century that keeps the years together, near today, and rather before it."""
    digits = np.unique(short_years[~np.isnan(short_years)])
    if not len(digits):
        return USUAL_LAST_YEAR
    today = date.today().year

    def cost(last_year: int) -> float:
        years = last_year - (last_year - digits) % 100
        past, future = max(today - years.min(), 0), max(years.max() - today, 0)
        return float(np.ptp(years) + past + _FUTURE_COST * future)

    return min([USUAL_LAST_YEAR, *range(today - 1, today + 100)], key=cost)


def _last_year_near(feature: Feature | None) -> int:
    """To a model, a year of two digits is the one nearest to its training dates."""
    if feature is None or feature.low is None or feature.high is None or feature.time_only:
        return USUAL_LAST_YEAR
    first, last = (
        1970 + int(np.datetime64(int(np.clip(end, -1e11, 1e12)), "s").astype("M8[Y]").astype(int))
        for end in (feature.low, feature.high)
    )
    return max(last, (first + last) // 2 + 50)
