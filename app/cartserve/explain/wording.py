"""Values and conditions in plain words."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import groupby
from math import floor, inf, isnan

from cartserve.basics.labels import Label
from cartserve.basics.rounding import without_noise
from cartserve.explain.regions import Region
from cartserve.model.date_parts import all_values_of
from cartserve.model.schema import DURATION, UNSEEN, Feature, Schema

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = ((end - _EPOCH).total_seconds() for end in (datetime.min, datetime(9999, 12, 31)))
_MOST_NAMED = 8
_SHORTEST_RUN = 4
_GROUP_DIGITS_FROM = 10_000
"""Below this a number may be a year, which reads badly with a comma."""
_NEGATION = re.compile(r"(no|non|none|not|false)\b", re.IGNORECASE)
_PARTS_A_LIST = re.compile(", | n?or ")


def moment(seconds: float) -> datetime:
    """The latest whole microsecond that is not after `seconds`."""
    seconds = min(max(seconds, _FIRST), _LAST + 86_399)
    whole = floor(seconds)
    nearest = _EPOCH + timedelta(seconds=whole, microseconds=round((seconds - whole) * 1e6))
    return nearest - timedelta(microseconds=(nearest - _EPOCH).total_seconds() > seconds)


def time_text(feature: Feature, seconds: float, separator: str = " ") -> str:
    when = moment(seconds)
    if feature.time_only:
        return when.time().isoformat()
    if feature.whole and when.time() == datetime.min.time():
        return when.date().isoformat()
    return when.isoformat(separator)


def plain_value(feature: Feature, value: float) -> Label | None:
    """A typed value as a caller would send it. None for missing, a new category, and a text."""
    if isnan(value) or feature.type == "text" or (feature.type == "category" and value == UNSEEN):
        return None
    if feature.type == "category":
        return feature.categories[int(value)]
    if feature.type == "datetime":
        return time_text(feature, value, "T")
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)


def bound_text(feature: Feature, value: float) -> str:
    if feature.type == "datetime":
        return time_text(feature, value)
    if feature.unit == DURATION and abs(value) < 1e15:
        return _duration_text(value)
    number = plain_value(feature, value)
    return f"{number:,}" if abs(value) >= _GROUP_DIGITS_FROM else str(number)


def _duration_text(seconds: float) -> str:
    """As 31:25 or 24:01:40, which a request can hold too."""
    all_minutes, rest = divmod(abs(Decimal(repr(float(seconds)))), 60)
    hours, minutes = divmod(int(all_minutes), 60)
    before = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{'-' * (seconds < 0)}{before}:{'0' * (rest < 10)}{rest.normalize():f}"


def present_condition(feature: Feature, region: Region) -> str:
    """What the region asks of a value that is present, without the feature's name."""
    if feature.word is not None:
        return words_text([feature.word] * (0 not in region), [feature.word] * (1 not in region))
    if not region.present or region.only == frozenset():
        return "is missing"
    if feature.part is not None:
        return _part_condition(feature, region)
    if feature.ordered:
        return _rank_condition(feature, region)
    if region.only is not None:
        return "is " + _names(feature, region.only, "or")
    if region.never:
        opening = "is not " if len(region.never) == 1 else "is neither "
        return opening + _names(feature, region.never, "nor")
    bounds = [(">", region.shown_low), ("<=", region.shown_high)]
    parts = [f"{sign} {bound_text(feature, at)}" for sign, at in bounds if abs(at) != inf]
    return f" and {feature.name} ".join(parts) or "is present"


def condition(
    schema: Schema,
    index: int,
    region: Region,
    among_others: bool = False,
    with_new_values: bool = True,
) -> str:
    """The shortest words for all that a region asks of one of the `split_features`.

    They say where missing values go, unless the column never had one. To stand `among_others`,
    words with an "or" for those are put in brackets. Without `with_new_values`, they are true
    only of the categories that training met.
    """
    feature = schema.split_features[index]
    text = f"{feature.name} {present_condition(feature, region)}"
    if feature.word is not None:  # A missing text contains no word, like any other.
        return text
    if feature.is_nominal and feature.part is None and region.never and region.present:
        rest = _levels(feature, set(range(len(feature.categories))) - region.never)
        named = [*rest, "a new value"] if with_new_values or not rest else rest
        other = f"{feature.name} is {_joined(named, 'or')}"
        is_plainer = len(rest) == 1 and not (with_new_values and _reads_well_negated(feature))
        text = other if is_plainer else min(text, other, key=len)
    elif feature.type != "category" and feature.part is None and _has_two_bounds(region):
        low, high = (bound_text(feature, end) for end in (region.shown_low, region.shown_high))
        text = f"{low} < {feature.name} <= {high}"
    had_missing = schema.features[schema.column_of_feature[index]].had_missing is not False
    if not (had_missing and region.missing and region.present and region.only != frozenset()):
        return text
    text += ", or is missing" if region.never or len(region.only or ()) > 1 else " or missing"
    return f"({text})" if among_others else text


def _reads_well_negated(feature: Feature) -> bool:
    """Of two levels, `is not married` is plain enough. `is not No` is not."""
    return len(feature.categories) == 2 and not any(map(_NEGATION.match, feature.categories))


def _has_two_bounds(region: Region) -> bool:
    return region.present and region.shown_low != -inf and region.shown_high != inf


def condition_met_by(feature: Feature, region: Region, value: float) -> str:
    """A short condition of this region that is true of the value."""
    if isnan(value):
        return f"{feature.name} is missing"
    if feature.is_part or feature.ordered:
        return f"{feature.name} {present_condition(feature, region)}"
    if feature.type != "category":
        exact = region.low, region.high
        for low, high in (map(without_noise, exact), exact):
            if not region.shown_low < value <= region.shown_high:
                region = replace(region, shown_low=low, shown_high=high)
        return f"{feature.name} {present_condition(feature, region)}"
    if (
        region.never
        and value != UNSEEN
        and len(feature.categories) - len(region.never) <= _MOST_NAMED
    ):
        region = Region(only=frozenset(range(len(feature.categories))) - region.never)
    if len(region.only or region.never) > _MOST_NAMED:
        own = "a new category" if value == UNSEEN else _levels(feature, [int(value)])[0]
        return f"{feature.name} is {own}"
    return f"{feature.name} {present_condition(feature, region)}"


def words_text(contained: list[str], lacked: list[str]) -> str:
    """Say, without the column's name, that it has all of some words and none of others."""
    both = ((contained, "contains", "and"), (lacked, "does not contain", "or"))
    return " and ".join(
        verb + " " + _joined([f'"{word}"' for word in words], last_word)
        for words, verb, last_word in both
        if words
    )


def _part_condition(feature: Feature, region: Region) -> str:
    assert feature.part is not None
    possible = all_values_of(feature.part)
    codes = [code for code in possible if code in region]
    if len(codes) in (0, len(possible)):
        return "is present" if codes else "is missing"
    if feature.part == "hour":
        return f"is between {codes[0]:02}:00 and {codes[-1]:02}:59"
    if feature.part == "week":
        return f"is in week {codes[0]}" + f" to {codes[-1]}" * (len(codes) > 1)
    names = []
    for _, members in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]):
        run = [feature.categories[code] for _, code in members]
        names += run if len(run) < _SHORTEST_RUN else [f"{run[0]} to {run[-1]}"]
    return f"is {'a' if feature.part == 'weekday' else 'in'} {_joined(names, 'or')}"


def _rank_condition(feature: Feature, region: Region) -> str:
    levels = [level for code, level in enumerate(feature.categories) if code in region]
    if len(levels) in (0, len(feature.categories)):
        return "is present" if levels else "is missing"
    if region.low == -inf:
        return f"is at most {levels[-1]}"
    if region.high == inf:
        return f"is at least {levels[0]}"
    return f"is {levels[0]}" if len(levels) == 1 else f"is from {levels[0]} to {levels[-1]}"


def _joined(names: list[str], last_word: str) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last_word} {names[-1]}"


def _names(feature: Feature, codes: Collection[int], last_word: str) -> str:
    return _joined(_levels(feature, codes), last_word)


def _levels(feature: Feature, codes: Collection[int]) -> list[str]:
    """A level that would read as several, such as `Cafe, Pizza`, stands in quotes."""
    names = (feature.categories[code] for code in sorted(codes))
    return [f'"{name}"' if _PARTS_A_LIST.search(name) else name for name in names]
