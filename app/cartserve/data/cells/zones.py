"""Find the clock of a column whose times show their offsets from UTC."""

from collections import Counter, defaultdict
from functools import cache
from zoneinfo import available_timezones

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.clocks import Clock, offset_at
from cartserve.model.date_parts import DAY

_MOST_TRIED = 200
_LATEST = 4e9
_WEEKS_AHEAD = range(0, 400 * DAY, 7 * DAY)


def learn_clock(written: Floats, offsets: Floats, named: str | None) -> Clock | None:
    """Give the zone that has these offsets at these times. None is UTC.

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

    fitting = [] if named and fits(named) else list(filter(fits, _zones()))
    return _likeliest(fitting, max(telling)[0]) if fitting else Clock(zone=named)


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


@cache
def _zones() -> list[str]:
    """List the zones of places, which every database knows, and those of one fixed offset."""
    areas = "Africa/ America/ Asia/ Atlantic/ Australia/ Europe/ Indian/ Pacific/ Etc/GMT".split()
    return sorted(name for name in available_timezones() if name.startswith(tuple(areas)))


def _likeliest(zones: list[str], latest: float) -> Clock:
    """Of zones that agree so far, take one that most of the others will go on agreeing with."""
    by_future = defaultdict(list)
    for zone in zones:
        by_future[tuple(offset_at(zone, latest + ahead) for ahead in _WEEKS_AHEAD)].append(zone)
    alike = max(by_future.values(), key=len)
    [(area, _)] = Counter(zone.partition("/")[0] for zone in alike).most_common(1)
    # A winter's times do not tell whether summer time will follow. Later ones show it themselves.
    possible = {offset for future in by_future for offset in future} - {0}
    return Clock(
        zone=next(zone for zone in alike if zone.startswith(area)),
        kept_offsets=sorted(possible) if len(by_future) > 1 else [],
    )
