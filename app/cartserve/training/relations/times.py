"""Find the columns that look like the time of a row: dates, years and counters."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.datasets.dataset import FEWEST_PARTS, Dataset
from cartserve.metrics.likeness import Likeness, is_smooth
from cartserve.model.date_parts import calendar_order
from cartserve.model.schema import ColumnType, Feature
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.candidates import Candidate
from cartserve.training.relations.subjects import has_even_counts
from cartserve.training.sorting.kernels.layout import ROW_MASK

_MOST_TESTED = 3
_MOST_MISSING = 0.1
_FIRST_YEAR, _LAST_YEAR = 1600, 2100
_SECONDS_PER_YEAR = 365.25 * 86_400
_EPOCH_SECONDS = (6e8, 2.2e9)
"""From 1989 to 2039."""
_YEARS_OF_A_GENERATION = 25
_FEWEST_STEPS_IF_SORTED, _FEWEST_STEPS = 10, 20
"""A column with fewer even steps is more likely a dose or a grade than a counter."""
_LONGEST_USUAL_STEP = 4
"""Against the shortest usual one. It allows for weekends."""
_MOST_UNEVEN_SPANS = 2


def date_candidates(dataset: Dataset, fold_maker: FoldMaker) -> list[Candidate]:
    return _candidates("datetime", dataset, fold_maker, tried=[])


def number_candidates(
    dataset: Dataset, fold_maker: FoldMaker, tried: list[Candidate]
) -> list[Candidate]:
    """Give years, counters and dates as numbers, unless they order the rows as a `tried` one."""
    return _candidates("number", dataset, fold_maker, tried)


def _candidates(
    column_type: ColumnType, dataset: Dataset, fold_maker: FoldMaker, tried: list[Candidate]
) -> list[Candidate]:
    """Give the likeliest times, with finer ones before coarser ones."""
    features, columns, found = dataset.schema.features, fold_maker.data.columns, []
    for index in columns.in_tie_order(columns.is_input):
        feature, info = features[index], columns.info[index]
        if feature.type != column_type or feature.time_only or info["n_distinct"] < 2:
            continue
        if info["n_missing"] > _MOST_MISSING * columns.n_rows:
            continue
        times = _times_by(index, dataset, fold_maker)
        if times is not None and (n_times := len(np.unique(times))) >= FEWEST_PARTS:
            found.append((n_times, Candidate(feature.name, times=times), times))
    candidates = list(tried)
    for _, candidate, times in sorted(found, key=lambda each: -each[0]):
        if len(candidates) < _MOST_TESTED and not any(follows(times, each) for each in candidates):
            candidates.append(candidate)
    return candidates[len(tried) :]


def follows(times: Floats, candidate: Candidate) -> bool:
    """Whether these times put the rows in the candidate's order, and so would test the same."""
    assert candidate.times is not None
    return bool((np.diff(candidate.times[np.lexsort((candidate.times, times))]) >= 0).all())


def as_times(values: Floats) -> Floats:
    """A row without a time counts as the earliest, and so is never held out."""
    return np.where(np.isnan(values), np.nanmin(values), values)


def _times_by(index: int, dataset: Dataset, fold_maker: FoldMaker) -> Floats | None:
    feature, values = dataset.schema.features[index], dataset.training.features[:, index]
    info = fold_maker.data.columns.info[index]
    low, high = float(info["low"]), float(info["high"])
    is_year = low >= _FIRST_YEAR and high <= _LAST_YEAR
    per_year = _units_per_year(feature, low, high, values)
    if per_year is None and (
        info["n_distinct"] < _FEWEST_STEPS_IF_SORTED
        or not _may_be_counter(values, fold_maker.data.columns.in_order(index))
    ):
        return None
    present = values[~np.isnan(values)]
    distinct, counts = np.unique(present, return_counts=True)
    if per_year is None:
        is_time = _is_counter(present, distinct, counts) and (
            len(distinct) > len(present) / 2 or _moves_smoothly(index, dataset, fold_maker)
        )
    elif is_year and not feature.whole and not _has_even_steps(distinct):
        is_time = False  # A measurement that happens to lie among the years.
    else:
        # Births and building years span decades, and thin out. Records come at a steady pace.
        is_recent = high - low < _YEARS_OF_A_GENERATION * per_year
        is_in_order = feature.type == "number" and _is_sorted(present)
        is_time = is_recent or is_in_order or _is_steady(distinct, counts)
    if not is_time:
        return None
    return as_times(values + _month_of_year(dataset) if is_year and feature.whole else values)


def _units_per_year(feature: Feature, low: float, high: float, values: Floats) -> float | None:
    """What a year adds to the column, if it holds dates or numbers that read as dates."""
    if feature.type == "datetime":
        return _SECONDS_PER_YEAR
    for unit in (1, 1_000):
        if feature.whole and _EPOCH_SECONDS[0] * unit <= low and high <= _EPOCH_SECONDS[1] * unit:
            return _SECONDS_PER_YEAR * unit
    if low >= _FIRST_YEAR and high <= _LAST_YEAR:
        return 1.0
    for unit in (100, 10_000):  # As in 202401 and 20240131.
        if feature.whole and _FIRST_YEAR * unit <= low and high <= _LAST_YEAR * unit:
            months = values % unit // (unit // 100)
            return None if ((months < 1) | (months > 12)).any() else float(unit)
    return None


def _month_of_year(dataset: Dataset) -> Floats | float:
    """Each row's part of its year, if some column holds just the twelve months or four quarters."""
    by_name = sorted(enumerate(dataset.schema.features), key=lambda each: each[1].name)
    for n_parts in (12, 4):
        for index, feature in by_name:
            values = np.nan_to_num(dataset.training.features[:, index])
            if (
                feature.type == "number"
                and feature.whole
                and (feature.low, feature.high) == (1, n_parts)
            ):
                return np.maximum(values - 1, 0) / n_parts
            if len(feature.categories) == n_parts and (
                places := calendar_order(feature.categories)
            ):
                return np.array(places, np.float64)[values.astype(np.int64)] / n_parts
    return 0.0


def _may_be_counter(values: Floats, entries: Ints) -> bool:
    """A quick look at a few neighbours in the column's sorted order rules measurements out."""
    middle = values[entries[len(entries) // 4 :][:200] & ROW_MASK]
    distinct = np.unique(middle[~np.isnan(middle)])
    return len(distinct) < _FEWEST_STEPS or _has_even_steps(distinct)


def _is_counter(present: Floats, distinct: Floats, counts: Ints) -> bool:
    if len(distinct) < _FEWEST_STEPS_IF_SORTED or not _has_even_steps(distinct):
        return False
    if _is_sorted(present):
        return _fills_its_range(present)
    return len(distinct) >= _FEWEST_STEPS and _is_steady(distinct, counts)


def _is_steady(distinct: Floats, counts: Ints) -> bool:
    """Whether the values come at even steps, with about as many rows at each."""
    return _has_even_steps(distinct) and has_even_counts(counts)


def _has_even_steps(distinct: Floats) -> bool:
    steps = np.sort(np.diff(distinct))
    # These are quantiles. `np.quantile` takes ten times as long, which a wide table feels.
    short, long = np.interp(np.array([0.25, 0.95]) * (len(steps) - 1), np.arange(len(steps)), steps)
    return bool(long <= _LONGEST_USUAL_STEP * short)


def _fills_its_range(present: Floats) -> bool:
    """Whether the rows are spread evenly, rather than thinning out towards the ends."""
    spans = np.diff(np.quantile(present, [0, 0.25, 0.5, 0.75, 1]))
    return bool(spans.max() <= _MOST_UNEVEN_SPANS * spans.min())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _moves_smoothly(index: int, dataset: Dataset, fold_maker: FoldMaker) -> bool:
    """Numbered subjects come at even steps too, but neighbouring ones are not alike."""
    target = Likeness(dataset.training.targets, dataset.schema.classes is not None)
    return is_smooth(target.within, fold_maker.data.columns.ranks(index))
