"""The clock on which a model reads a column of times."""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import AfterValidator, Field

from cartserve.basics.arrays import Floats
from cartserve.basics.frozen import Frozen

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (int((datetime(year, 1, 1) - _EPOCH).total_seconds()) for year in (1900, 2100))
_STEP = 6 * 86_400
"""No zone has changed its offset and changed it back in less time."""


def is_zone(name: str) -> bool:
    """Whether it is an IANA name. Those start with a capital, unlike a machine's own files."""
    try:
        return name[:1].isupper() and len(name) < 64 and bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _known_zone(name: str) -> str:
    if not is_zone(name):
        raise ValueError("must be the IANA name of a time zone, such as Europe/Berlin")
    return name


ZoneName = Annotated[str, AfterValidator(_known_zone)]


class Clock(Frozen):
    """A time without an offset is on this clock already. One with an offset is moved to it."""

    zone: ZoneName | None = None
    """None where each time stays on the clock that it was written in."""
    kept_offsets: list[Annotated[int, Field(gt=-86_400, lt=86_400)]] = Field(default_factory=list)
    """Where the zone is a guess, times with these offsets stay as they were written."""

    def read(self, written: Floats, offsets: Floats) -> Floats:
        """Move times, as seconds on their own clocks, to this one. An offset may be NaN."""
        if self.zone is None:
            return written
        stays = np.isnan(offsets) | np.isin(offsets, self.kept_offsets)
        instants = written - offsets
        return np.where(stays, written, instants + offsets_in(self.zone, instants))


def offset_at(zone: str, instant: float) -> int:
    """Say how many seconds the zone is ahead of UTC at this moment."""
    rules, in_utc = ZoneInfo(zone), _EPOCH + timedelta(seconds=instant)
    offset = rules.fromutc(in_utc.replace(tzinfo=rules)).utcoffset()
    return 0 if offset is None else int(offset.total_seconds())


def offsets_in(zone: str, instants: Floats) -> Floats:
    changes, offsets = offset_changes(zone)
    return offsets[changes.searchsorted(instants, "right")]


@lru_cache(maxsize=64)
def offset_changes(zone: str) -> tuple[Floats, Floats]:
    """Give the moments from 1900 to 2100 at which the offset changes, and the offsets around them.

    There is one more offset than there are moments.
    """
    changes, offsets = [], [offset_at(zone, _FIRST)]
    for after in range(_FIRST, _LAST, _STEP):
        if (offset := offset_at(zone, after)) == offsets[-1]:
            continue
        before = after - _STEP
        while after - before > 1:
            middle = (before + after) // 2
            is_old = offset_at(zone, middle) == offsets[-1]
            before, after = (middle, after) if is_old else (before, middle)
        changes.append(after)
        offsets.append(offset)
    return np.array(changes, np.float64), np.array(offsets, np.float64)
