"""Lengths of time, such as 31:25, 1 days 05:00:00, 2h 50m and PT1H30M, as seconds."""

import polars as pl

from cartserve.basics.arrays import Floats

_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_UNITS = {
    "days": (86_400, "d|days?"),
    "hours": (3_600, "h|hrs?|hours?"),
    "minutes": (60, "m|mins?|minutes?"),
    "seconds": (1, "s|secs?|seconds?"),
}
_IN_WORDS = (
    r"(?i)^(?<sign>-)?p?"
    + "".join(
        f"(?:(?<{name}>{_AMOUNT}) ?(?:{words}),? ?)?" + "t?" * (name == "days")
        for name, (_, words) in _UNITS.items()
    )
    + "$"
)
_WITH_COLONS = (
    r"(?i)^(?:(?<signed_days>-?[0-9]+) ?(?:d|days?),? \+?)?(?<sign>-)?(?:(?<hours>[0-9]+):)?"
    r"(?<minutes>[0-9]+):(?<seconds>[0-5][0-9](?:[.,][0-9]+)?)$"
)
_TIME_OF_DAY = r"^(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?$"
_SEVERAL_UNITS = r"(?i)^-?p|[a-z],? ?[0-9]"
_FEWEST_BESIDE_STRAYS, _MOST_STRAYS = 20, 0.2


def are_durations(texts: pl.Series) -> bool:
    """Whether a column's different cells are durations, and neither times of day nor amounts.

    A few strays among many do not change that. The caller refuses them.
    """
    texts = texts.drop_nulls()
    found = texts.filter(texts.str.contains(_WITH_COLONS) | _is_in_words(texts))
    has_colon = found.str.contains(":", literal=True)
    if not (
        (has_colon & ~found.str.contains(_TIME_OF_DAY)) | found.str.contains(_SEVERAL_UNITS)
    ).any():
        return False
    n_strays = len(texts) - len(found)
    return not n_strays or (
        len(found) >= _FEWEST_BESIDE_STRAYS and n_strays < _MOST_STRAYS * len(texts)
    )


def read_durations(texts: pl.Series) -> Floats:
    """Two parts are minutes and seconds, and a plain number is seconds. Other text gives NaN."""
    with_colons = _seconds(texts, _WITH_COLONS)
    in_words = _seconds(texts, _IN_WORDS).set(~_is_in_words(texts).fill_null(False), None)
    plain = texts.cast(pl.Float64, strict=False)
    return with_colons.fill_null(in_words).fill_null(plain).to_numpy(writable=True)


def _is_in_words(texts: pl.Series) -> pl.Series:
    # Without its T, ISO's P1M is a month.
    is_months = texts.str.contains(r"(?i)^-?p[^t]*[hms]")
    return texts.str.contains(_IN_WORDS) & texts.str.contains("[0-9]") & ~is_months


def _seconds(texts: pl.Series, pattern: str) -> pl.Series:
    parts = texts.str.extract_groups(pattern).struct.unnest()
    amounts = [
        pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64) * seconds
        for name, (seconds, _) in _UNITS.items()
        if name in parts
    ]
    total = pl.sum_horizontal(amounts) * pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    if "signed_days" in parts:  # In -1 days -09:13:21, and in -1 days +14:46:39, each has its sign.
        total += pl.col("signed_days").cast(pl.Float64).fill_null(0) * _UNITS["days"][0]
    return parts.select(pl.when(pl.coalesce(amounts).is_not_null()).then(total)).to_series()
