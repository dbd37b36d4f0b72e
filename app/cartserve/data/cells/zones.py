"""Find the clock of a column whose times show their offsets from UTC."""

from collections import Counter, defaultdict

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.clocks import (
    Clock,
    Season,
    offset_at,
    offset_changes,
    offsets_in,
    zones_by_key,
)
from cartserve.model.date_parts import DAY

_MOST_TRIED = 200
_LATEST = 4e9
_WEEKS_AHEAD = range(0, 400 * DAY, 7 * DAY)
_SHORTEST_SEASON, _YEARS_AROUND = 90 * DAY, 20 * 365 * DAY


def learn_clock(written: Floats, offsets: Floats, named: str | None) -> Clock | None:
    """Give the clock that has these offsets at these times. None is UTC.

    The `named` zone holds unless the times show one other clock. UTC shows none, since programs
    write times of any place in it.
    """
    has_offset = ~np.isnan(offsets + written)
    if not offsets[has_offset].any():
        is_utc = named == "UTC" or (named is None and has_offset.any())
        return None if is_utc else Clock(zone=named)
    instants, offsets = (written - offsets)[has_offset], offsets[has_offset]
    telling = _telling_times(instants, offsets)

    def fits(zone: str) -> bool:
        return all(offset_at(zone, instant) == offset for instant, offset in telling)

    fitting = [] if named and fits(named) else list(filter(fits, zones_by_key().values()))
    return _clock_among(fitting, max(telling)[0]) if fitting else Clock(zone=named)


def _telling_times(instants: Floats, offsets: Floats) -> list[tuple[float, float]]:
    """Pick times from all over the column, and from either side of each change of offset."""
    # Writers disagree about the offsets of the distant past, and of dates that mean "never".
    if (is_modern := (instants >= 0) & (instants < _LATEST)).any():
        instants, offsets = instants[is_modern], offsets[is_modern]
    order = np.lexsort((offsets, instants))
    changes = np.flatnonzero(np.diff(offsets[order]))[-_MOST_TRIED:]
    spread = np.linspace(0, len(order) - 1, _MOST_TRIED).astype(np.int64)
    rows = order[np.unique(np.concatenate([changes, changes + 1, spread]))]
    return list(
        zip(instants[rows].clip(-_LATEST, _LATEST).tolist(), offsets[rows].tolist(), strict=True)
    )


def _clock_among(zones: list[str], latest: float) -> Clock:
    """All these zones fit the table. Where they will differ, the clock is left open.

    Until then it is the plainest of them, which for one offset is just that offset.
    """
    by_future = defaultdict(list)
    for zone in zones:
        by_future[tuple(offset_at(zone, latest + ahead) for ahead in _WEEKS_AHEAD)].append(zone)
    plainest = max(by_future, key=lambda future: (len(set(future)) == 1, len(by_future[future])))
    zone, *rivals = map(_one_of, [by_future.pop(plainest), *by_future.values()])
    seasons = {season for rival in rivals for season in _other_seasons(zone, rival, latest)}
    return Clock(zone=zone, open_seasons=sorted(seasons))


def _one_of(alike: list[str]) -> str:
    """Name zones that have the same rules, if possible by no place."""
    areas = Counter(zone.partition("/")[0] for zone in alike)
    area = "Etc" if "Etc" in areas else max(areas, key=areas.__getitem__)
    return next(zone for zone in alike if zone.startswith(area))


def _other_seasons(zone: str, rival: str, latest: float) -> list[Season]:
    """Find the long spans in which the rival has another offset, in the years around the table."""
    edges = np.union1d(offset_changes(zone)[0], offset_changes(rival)[0])
    edges = edges[np.abs(edges - latest) < _YEARS_AROUND]
    own, other = offsets_in(zone, edges), offsets_in(rival, edges)
    return [
        Season(int(offset), int(start), int(end))
        for start, end, offset, usual in zip(edges, edges[1:], other, own, strict=False)
        if offset != usual and end - start >= _SHORTEST_SEASON
    ]
