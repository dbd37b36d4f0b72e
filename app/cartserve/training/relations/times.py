"""Find what looks like the time of a row: dates, years, counters and the order of the rows."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.datasets.dataset import FEWEST_PARTS, Dataset, codes_of
from cartserve.metrics.likeness import Likeness, is_smooth
from cartserve.model.date_parts import calendar_order
from cartserve.model.schema import Feature
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.layout import FEWEST_VALUES, Layout
from cartserve.training.relations.probe import MOST_TESTED, Candidate, Evidence
from cartserve.training.sorting.kernels.layout import ROW_MASK
from cartserve.training.sorting.sorted_columns import SortedColumns

_MOST_MISSING = 0.1
"""A record has its time. A date with more gaps is that of some event, which may not have come."""
_FIRST_YEAR, _LAST_YEAR = 1600, 2100
_SECONDS_PER_YEAR = 365.25 * 86_400
_EPOCH_SECONDS = (6e8, 2.2e9)
"""From 1989 to 2039."""
_YEARS_OF_A_GENERATION = 25
_FEWEST_UNSORTED_STEPS = 20
"""A column with fewer even steps, in no order, is more likely a dose or a grade than a counter."""
_LONGEST_USUAL_STEP = 4
"""Against the shortest usual one. It allows for weekends."""
_FEW_TURNS = 0.15
"""The share of steps against the usual direction. A series that wanders has about half."""
_SMOOTH, _MOST_COMPARED_COLUMNS = 0.97, 40
"""A measurement moves smoothly if its rank has this correlation with the next row's."""


def time_candidates(dataset: Dataset, fold_maker: FoldMaker) -> list[Candidate]:
    """Give the likeliest times: dates before numbers, and finer ones before coarser ones."""
    features, columns, found = dataset.schema.features, fold_maker.data.columns, []
    for index in columns.in_tie_order(columns.is_input):
        feature, info = features[index], columns.info[index]
        if feature.type == "category" or feature.time_only or info["n_distinct"] < 2:
            continue
        if feature.name in dataset.identifiers:
            continue
        if info["n_missing"] <= _MOST_MISSING * columns.n_rows and (
            candidate := _as_time(index, dataset, fold_maker)
        ):
            found.append((feature.type == "number", -len(np.unique(_times(candidate))), candidate))
    candidates: list[Candidate] = []
    for *_, candidate in sorted(found, key=lambda each: each[:2]):
        if len(candidates) < MOST_TESTED and not any(
            _follows(_times(candidate), each) for each in candidates
        ):
            candidates.append(candidate)
    return candidates


def order_of_rows(
    dataset: Dataset, columns: SortedColumns, times: list[Candidate]
) -> Candidate | None:
    """Give the rows' own order, unless they were sorted by one of these times or by the target."""
    order = np.arange(columns.n_rows, dtype=np.float64)
    if any(_follows(each, time) for time in times for each in (order, -order)):
        return None
    # New rows will not go on from the end of a table that was sorted afterwards. A series that
    # only grows looks sorted too, but then other measurements move smoothly along with it.
    steps = np.diff(dataset.training.targets)
    n_turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    if n_turns < _FEW_TURNS * len(steps) and not _has_smooth_measurement(columns):
        return None
    return Candidate(None, Evidence.ORDER, times=order)


def as_times(values: Floats) -> Floats:
    """A row without a time counts as the earliest, and so is never held out."""
    return np.where(np.isnan(values), np.nanmin(values), values)


def _times(candidate: Candidate) -> Floats:
    assert candidate.times is not None
    return candidate.times


def _follows(times: Floats, candidate: Candidate) -> bool:
    """Whether these times put the rows in the candidate's order, and so would test the same."""
    return bool((np.diff(_times(candidate)[np.lexsort((_times(candidate), times))]) >= 0).all())


def _as_time(index: int, dataset: Dataset, fold_maker: FoldMaker) -> Candidate | None:
    feature, columns = dataset.schema.features[index], fold_maker.data.columns
    low, high = float(columns.info["low"][index]), float(columns.info["high"][index])
    is_year = feature.type == "number" and low >= _FIRST_YEAR and high <= _LAST_YEAR
    entries, stand_in = columns.in_order(index)
    if stand_in is not None and feature.type == "number" and low < _FIRST_YEAR:
        return None  # It is no date, and a counter does not mostly stand still.
    values = dataset.training.features[:, index]
    years = values if is_year else _dates_in_years(feature, low, high, values)
    if is_year and feature.whole:
        years = values + _month_of_year(dataset)
    if years is None and columns.info["n_distinct"][index] < FEWEST_VALUES:
        return None
    # Of a number that is no date, and of a year with fractions, only the steps tell a time.
    needs_even_steps = years is None or (is_year and not feature.whole)
    if needs_even_steps and not _has_even_steps(values, entries):
        return None
    times = values if years is None else years
    layout, present = Layout(codes_of(times), index, fold_maker), times[~np.isnan(times)]
    if layout.n_values < FEWEST_PARTS:
        return None
    if years is None:
        evidence = _evidence_for_counter(layout, present, dataset)
        is_time = evidence > Evidence.NONE
    else:
        evidence = _evidence_for_calendar(layout, present, is_date=not is_year)
        # Births and building years span decades, and follow no plan.
        is_recent = float(np.ptp(present)) < _YEARS_OF_A_GENERATION
        is_in_order = feature.type == "number" and _is_sorted(present)
        is_time = is_recent or is_in_order or (layout.has_even_counts and _fills_range(present))
    if not is_time:
        return None
    return Candidate(feature.name, evidence, times=as_times(times), is_calendar=years is not None)


def _evidence_for_calendar(layout: Layout, times: Floats, is_date: bool) -> Evidence:
    """Records come at a steady pace. A year also needs a plan, since it can be a car's."""
    is_log = is_date and layout.n_values >= FEWEST_VALUES
    if (is_log or layout.has_even_counts or layout.is_planned) and _fills_range(times):
        return Evidence.COUNTS
    is_listed = is_log or layout.is_listed_in_turn
    return Evidence.ORDER if is_listed and _is_sorted(times) else Evidence.NONE


def _evidence_for_counter(layout: Layout, counter: Floats, dataset: Dataset) -> Evidence:
    if not _fills_range(counter):
        return Evidence.NONE
    if layout.n_values >= _FEWEST_UNSORTED_STEPS and layout.has_even_counts:
        evidence = Evidence.COUNTS
    elif _is_sorted(counter) and layout.is_listed_in_turn:
        evidence = Evidence.ORDER
    else:
        return Evidence.NONE
    if 2 * layout.n_values > len(counter):
        return evidence
    # Numbered subjects come at even steps too, but neighbouring ones are not alike.
    target = Likeness(dataset.training.targets, dataset.schema.classes is not None)
    return evidence if is_smooth(target.within, layout.codes) else Evidence.NONE


def _dates_in_years(feature: Feature, low: float, high: float, values: Floats) -> Floats | None:
    """Give the column in years, if it holds dates or whole numbers that read as dates."""
    if feature.type == "datetime":
        return values / _SECONDS_PER_YEAR
    if not feature.whole:
        return None
    for unit in (1, 1_000):
        if _EPOCH_SECONDS[0] * unit <= low and high <= _EPOCH_SECONDS[1] * unit:
            return values / (_SECONDS_PER_YEAR * unit)
    for unit in (1, 100):  # As in 202401 and 20240131.
        if _FIRST_YEAR * 100 * unit <= low and high <= _LAST_YEAR * 100 * unit:
            years, months, days = values // (100 * unit), values // unit % 100, values % unit
            is_wrong = (months < 1) | (months > 12) | (days > 31)
            return None if is_wrong.any() else years + (months + days / 32) / 12
    return None


def _month_of_year(dataset: Dataset) -> Floats | float:
    """Each row's part of its year, if some column holds just the twelve months or four quarters."""

    def values_of(index: int) -> Floats:
        return np.nan_to_num(dataset.training.features[:, index])

    by_name = sorted(enumerate(dataset.schema.features), key=lambda each: each[1].name)
    for n_parts in (12, 4):
        for index, feature in by_name:
            if (
                feature.type == "number"
                and feature.whole
                and (feature.low, feature.high) == (1, n_parts)
            ):
                return np.maximum(values_of(index) - 1, 0) / n_parts
            if len(feature.categories) == n_parts and (
                places := calendar_order(feature.categories)
            ):
                return np.array(places, np.float64)[values_of(index).astype(np.int64)] / n_parts
    return 0.0


def _has_even_steps(values: Floats, entries: Ints) -> bool:
    """A few neighbours in the column's sorted order rule most measurements out, and come first."""
    for some in (entries[len(entries) // 4 :][:200], entries):
        in_order = values[some & ROW_MASK]
        steps = np.diff(in_order[~np.isnan(in_order)])
        steps = np.sort(steps[steps > 0])
        if len(steps) >= _FEWEST_UNSORTED_STEPS or some is entries:
            # These are quantiles. `np.quantile` takes ten times as long, which a wide table feels.
            places = np.array([0.25, 0.95]) * (len(steps) - 1)
            short, long = np.interp(places, np.arange(len(steps)), steps)
            if long > _LONGEST_USUAL_STEP * short:
                return False
    return True


def _fills_range(times: Floats) -> bool:
    """Whether no quarter of the rows spans over twice as long as another one."""
    spans = np.diff(np.quantile(times, [0, 0.25, 0.5, 0.75, 1]))
    return bool(spans.max() <= 2 * spans.min())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _has_smooth_measurement(columns: SortedColumns) -> bool:
    info = columns.info
    has_many_values = info["n_distinct"] >= _FEWEST_UNSORTED_STEPS
    is_measured = columns.is_input & ~info["is_category"] & has_many_values
    for index in columns.in_tie_order(is_measured)[:_MOST_COMPARED_COLUMNS]:
        ranks = columns.ranks(index).astype(np.float64)
        correlation_with_next = 1 - np.square(np.diff(ranks)).mean() / (2 * ranks.var())
        if correlation_with_next > _SMOOTH:
            return True
    return False
