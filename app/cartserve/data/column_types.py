"""Decide what a training column holds: numbers, times, categories or text."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import EXACT_UP_TO, name_key
from cartserve.data.cells.categories import learn_categories
from cartserve.data.cells.dates import Times, holds_times, scan_times
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.numbers import Numbers, scan_numbers
from cartserve.data.cells.texts import read_presence
from cartserve.data.inference.groups import PossibleGroup
from cartserve.data.inference.identifiers import (
    holds_text,
    number_identifier,
    pandas_index,
    serial_dates,
    text_identifier,
    unread_categories,
)
from cartserve.data.inference.sentinels import find_sentinel
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.data.precedent import as_earlier
from cartserve.data.table import Column
from cartserve.errors import quoted
from cartserve.model.clocks import Clock, is_zone
from cartserve.model.date_forms import USUAL_LAST_YEAR, read_time
from cartserve.model.schema import DURATION, FRACTION, ColumnType, Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

_MOST_LEVELS_OF_A_SCALE = 10
_FEW_WORDS = 3
_FEWEST_USES_OF_A_STEP = 3
# The shares of a column's cells up to which odd ones are slips, rather than its nature.
_STRAY_ZEROS, _STRAY_WORDS_IN_A_SCALE, _STRAY_WORDS = 0.025, 0.05, 0.2
_SAMPLED_TEXTS, _MOST_SAMPLED_ROWS = 100, 5_000
_DAY = 86_400
_PADDED = r"^ *0[0-9]+ *$"
_CODE = r"^[\p{L}0-9/-]*(?:\p{L}[/-]?[0-9]|[0-9][/-]?\p{L})[\p{L}0-9/-]*$"
_QUANTITY = r"^(?:[0-9]{1,4}\p{Ll}+|[0-9]{1,3}(?:[KMB]|\p{L}{2,})|(?:EUR|USD|GBP|CHF)[0-9]+)$"
STRAY_REMEDY = (
    " Correct it, list it in `missing_values`, or set the column to `category` in `column_types`."
)


@dataclass(eq=False, slots=True)
class LearnedColumn:
    """A column with its meaning. `feature` is None if it is left out."""

    feature: Feature | None
    values: Floats
    findings: list[Finding] = field(default_factory=list)
    sentinel: float | None = None
    """A number in it that looks like a sentinel for missing."""
    possible_group: PossibleGroup | None = None


def learn_column(
    column: Column,
    missing: Missing,
    options: ReadOptions,
    declared: ColumnType | None,
    case_sensitive: bool | None,
    keep: bool = False,
) -> LearnedColumn:
    """Unless it is `declared` or to `keep`, a column that would mislead a tree is left out."""
    if declared == "text":
        return _text(column, missing)
    may_leave_out = not (declared or keep)
    if may_leave_out and (reason := pandas_index(column)):
        # Dates stay, since they may be all that tells the order of the rows in time.
        return _times(column, missing, options, False) or LearnedColumn(None, np.empty(0), [reason])
    findings = []
    is_typed_time = holds_times(column, time_only=False) or holds_times(column, time_only=True)
    were_codes = column.table.precedent.value(Topic.CODES, column.name) and declared is None
    if were_codes:  # They stay codes, though this table may have none with a zero or a letter.
        findings.append(as_earlier(Topic.CODES, True, column.name))
    elif declared == "number" or (declared is None and not is_typed_time):
        numbers = scan_numbers(column, missing, options.decimal)
        if declared or holds_numbers(column, numbers):
            return _numbers(column, numbers, may_leave_out)
        are_mostly_numbers = (~np.isnan(numbers.values)).sum() > len(numbers.words)
        if not len(numbers.words) or (are_mostly_numbers and _words_are_codes(column, numbers)):
            sign = "letters among its digits" if len(numbers.words) else "leading zeros"
            message = (
                f"{quoted(column.name)} has {sign}, so it is read as codes. Set it to "
                "`number` in `column_types` if it is a quantity."
            )
            findings.append(column.finding(Topic.CODES, True, message, WarningCode.READ_AS_CODES))
        elif are_mostly_numbers:
            findings.append(
                column.finding(
                    Topic.TYPE,
                    "category",
                    f"{quoted(column.name)} mixes numbers with text such as "
                    f"{quoted(column.shown(int(numbers.words[0])))}, and is read as categories.",
                    WarningCode.MIXED_COLUMN,
                )
            )
    if declared != "category" and (times := _times(column, missing, options, bool(declared))):
        return times
    if may_leave_out and holds_text(column, missing):
        why = "Its cells are phrases, rather than the levels of a category."
        return _text(column, missing, column.finding(Topic.TYPE, "text", why))
    if may_leave_out and column.kinds and (reason := text_identifier(column)):
        return LearnedColumn(None, np.empty(0), [reason])
    found = learn_categories(column, missing, case_sensitive)
    if may_leave_out and not findings:
        findings += unread_categories(column, found.feature)
    return LearnedColumn(found.feature, found.codes, findings + found.findings)


def _text(column: Column, missing: Missing, *findings: Finding) -> LearnedColumn:
    """Its words are learned later, once all columns are read."""
    feature = Feature(name=column.name, type="text")
    return LearnedColumn(feature, read_presence(column, missing), list(findings))


def holds_numbers(column: Column, numbers: Numbers, is_target: bool = False) -> bool:
    """True also where a few words stray among numbers, which the caller must then refuse."""
    if len(numbers.words) == len(column) or (len(numbers.words) and np.isnan(numbers.values).all()):
        return False
    if numbers.unit == DURATION:
        return True
    if _holds_codes(column, numbers.values) or _words_are_codes(column, numbers):
        return False
    return not len(numbers.words) or _words_are_strays(
        column, numbers.values, numbers.words, is_target
    )


def _holds_codes(column: Column, values: Floats) -> bool:
    """Leading zeros mark codes, since 007 is not 7. A rare one that hides no other is a slip."""
    if str not in column.kinds:
        return False
    texts = column.distinct_texts if column.is_dictionary else column.texts
    starts_so = texts.filter(texts.str.starts_with("0") | texts.str.starts_with(" "))
    if not starts_so.str.contains(_PADDED).any():
        return False
    padded = column.texts.str.contains(_PADDED).fill_null(False).to_numpy()
    return bool(padded.mean() > _STRAY_ZEROS or np.isin(values[padded], values[~padded]).any())


def _words_are_codes(column: Column, numbers: Numbers) -> bool:
    """Slips are all unlike. Many different words of one shape, such as 84569B, are codes."""
    if not len(numbers.words) or (np.floor(numbers.values) < numbers.values).any():
        return False
    words = column.texts.gather(numbers.words).unique().str.strip_chars()
    codes = words.filter(words.str.contains(_CODE) & ~words.str.contains(_QUANTITY))
    shapes = codes.str.replace_all(r"\p{L}+", "A").str.replace_all("[0-9]+", "9")
    return bool((shapes.unique_counts() > _FEW_WORDS).any())


def _words_are_strays(column: Column, values: Floats, words: Ints, is_target: bool) -> bool:
    present = values[~np.isnan(values)]
    share, levels = len(words) / (len(words) + len(present)), len(np.unique(present))
    uses = column.texts.gather(words).unique_counts().to_numpy()
    if levels <= _MOST_LEVELS_OF_A_SCALE:
        # A scale such as 4, 6, 8, rotary repeats its steps, and loses little as categories.
        is_scale = len(present) >= _FEWEST_USES_OF_A_STEP * levels and not is_target
        is_scale &= bool((present * 2 == (present * 2).round()).all())
        has_lone_word = bool(uses.min() == 1) and len(uses) <= _FEW_WORDS
        is_rare = share < _STRAY_WORDS_IN_A_SCALE or (has_lone_word and len(words) < len(present))
        return is_rare and not is_scale
    return len(uses) <= _FEW_WORDS or share < _STRAY_WORDS


def _numbers(column: Column, numbers: Numbers, may_leave_out: bool) -> LearnedColumn:
    if may_leave_out and (reason := number_identifier(column, numbers.values)):
        return LearnedColumn(None, np.empty(0), [reason])
    values = numbers.checked(column, STRAY_REMEDY)
    feature = Feature(name=column.name, type="number", decimal=numbers.decimal, unit=numbers.unit)
    feature = with_range(feature, values)
    findings = [numbers.finding] if numbers.finding else []
    if feature.low is None or feature.high is None:
        findings.append(
            column.finding(
                Topic.TYPE,
                "number",
                f"{quoted(column.name)} has no values.",
                WarningCode.EMPTY_COLUMN,
            )
        )
    elif max(-feature.low, feature.high) >= EXACT_UP_TO:
        _refuse_merged_integers(column, values)
    if column.table.holds_durations(column.name):
        findings.append(column.finding(Topic.UNIT, DURATION, "Its type says so."))
    elif numbers.unit == DURATION:
        message = f"{quoted(column.name)} is read as durations in seconds, where 31:25 is 1,885."
        findings.append(
            column.finding(Topic.UNIT, numbers.unit, message, WarningCode.READ_AS_SECONDS)
        )
    elif numbers.unit:
        message = f"{quoted(column.name)} is read as the numbers beside {quoted(numbers.unit)}."
        if numbers.unit == FRACTION:
            message = f"{quoted(column.name)} is read as the sheet holds it: 12% is 0.12."
        findings.append(column.finding(Topic.UNIT, numbers.unit, message, WarningCode.UNIT_DROPPED))
    elif finding := serial_dates(column, feature):
        findings.append(finding)
    return LearnedColumn(feature, values, findings, find_sentinel(values))


def _refuse_merged_integers(column: Column, values: Floats) -> None:
    first_with: dict[float, str] = {}
    for index in np.flatnonzero(np.abs(values) >= EXACT_UP_TO).tolist():
        text = str(column.cells[index]).strip()
        if text.lstrip("-").isdigit() and first_with.setdefault(values[index], text) != text:
            raise column.refuse(
                index,
                f"has too many digits to tell from {first_with[values[index]]} as a number. "
                "Subtract an offset, or set the column to `category` in `column_types`.",
            )


def _times(
    column: Column, missing: Missing, options: ReadOptions, declared: bool
) -> LearnedColumn | None:
    named = options.timezone if isinstance(options, DatasetOptions) else None
    earlier = column.table.precedent.value(Topic.CLOCK, column.name)
    zone = named or (earlier if isinstance(earlier, str) and is_zone(earlier) else None)
    time_only, are_short = holds_times(column, time_only=True), False
    if not (column.kinds and (time_only or holds_times(column, time_only=False))):
        sample = _sample_of(column, missing)
        dates, clocks = (
            sum(not np.isnan(read_time(key, as_clock)[:2]).all() for key in sample)
            for as_clock in (False, True)
        )
        if not declared and 2 * max(dates, clocks) <= len(sample):
            return None
        time_only, are_short = clocks > dates, all(len(key) <= len("2019-20") for key in sample)
    times = scan_times(column, missing, time_only, options.date_order, zone=zone)
    if not declared and len(times.words) and are_short:
        return None  # Seasons such as 2011-12 and 2012-13, or scores such as 1:10.
    values = times.checked(column, STRAY_REMEDY)
    feature = Feature(
        name=column.name,
        type="datetime",
        time_only=time_only,
        date_order=times.order,
        clock=times.clock,
    )
    feature = with_range(feature, values)
    findings = _time_findings(column, feature, times)
    if named is None and zone is not None and times.clock == Clock(zone=zone):
        return LearnedColumn(
            feature, values, [*findings, as_earlier(Topic.CLOCK, zone, column.name)]
        )
    return LearnedColumn(feature, values, findings + _clock_findings(column, times.clock, named))


def _sample_of(column: Column, missing: Missing) -> list[str]:
    """Pick some of the different cells by their hashes, whatever the order of rows."""
    texts = (column.distinct_texts if column.is_dictionary else column.texts).drop_nulls()
    hashes = texts.hash().to_numpy()
    # Thinning by hash first spares a long column of different cells from being made a set.
    thinned = texts.filter(
        hashes < np.uint64(2**64 // max(2, len(texts) // _MOST_SAMPLED_ROWS) - 1)
    ).unique()
    chosen = thinned if len(thinned) >= _SAMPLED_TEXTS else texts.unique()
    keys = map(name_key, chosen.gather(chosen.hash().arg_sort()))
    return list(islice((key for key in keys if key not in missing.among_numbers), _SAMPLED_TEXTS))


def _time_findings(column: Column, feature: Feature, times: Times) -> list[Finding]:
    findings, name = list(times.findings), quoted(column.name)
    if times.last_year != USUAL_LAST_YEAR:
        first, last = (
            np.datetime64(int(end or 0), "s").astype("M8[Y]") for end in (feature.low, feature.high)
        )
        message = (
            f"{name} has years of two digits, which are read as {first} to {last}. If that is the "
            "wrong century, write them with four."
        )
        findings.append(
            column.finding(Topic.CENTURY, times.last_year, message, WarningCode.CENTURY_ASSUMED)
        )
    return findings


def _clock_findings(column: Column, clock: Clock | None, named: str | None) -> list[Finding]:
    if clock is None or clock.zone in (None, named):
        return []
    name, code = quoted(column.name), None
    evidence = "Its times show this clock, or one with the same offsets."
    if named is not None:
        evidence = (
            f"{name} shows the clock of {clock.label} or one like it, so it is not read on that of "
            "`timezone`."
        )
        code = WarningCode.OWN_CLOCK
    elif clock.open_seasons:
        evidence = (
            f"{name} does not show whether its clock changes with the season. In another season, "
            "a time in UTC can be read an hour off. Set `timezone` to settle that."
        )
        code = WarningCode.CLOCK_UNKNOWN
    return [column.finding(Topic.CLOCK, clock.label, evidence, code)]


def with_range(feature: Feature, values: Floats) -> Feature:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if low != low:
        return feature
    steps = values / _DAY if feature.type == "datetime" else values
    whole = not (np.floor(steps) < steps).any()
    return feature.model_copy(update={"low": low + 0.0, "high": high + 0.0, "whole": whole})
