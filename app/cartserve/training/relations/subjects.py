"""Find the columns that look like subjects, such as states or patients, with some rows each.

Holding out the levels of any useful category makes a table harder, so that alone proves nothing.
A subject also leaves a mark on the table's shape, and only such columns are worth a test.
"""

from math import sqrt

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.datasets.dataset import FEWEST_PARTS, Dataset, as_groups
from cartserve.metrics.likeness import Likeness, by_chance, is_smooth
from cartserve.model.date_parts import calendar_order
from cartserve.model.schema import Feature
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.candidates import Candidate

_MOST_TESTED = 3
_MOST_SCREENED, _MOST_COMPARED = 200, 40
"""Columns. They keep a wide table's screening well below the time of its training."""
_SAMPLE_ROWS, _SAMPLE_ROWS_OF_A_SUBJECT = 600, 60
_MOST_RUNS_OF_A_SUBJECT = 2
_DEALT_OUT = 0.5
"""The share of the numbers in their span that subjects have."""
_LARGEST_SUBJECT = 0.5
"""As a share of the rows. A commoner value is a usual one, such as 0, and names nobody."""
_EVEN = 0.1
"""Counts are even by design if they vary this much less than drawn ones would."""
_FEWEST_EXPECTED_MEETINGS, _RARE_MEETINGS = 10, 0.1
_FIXED, _FEWEST_FIXED_COLUMNS = 0.98, 2
"""A column is fixed if it gets this close to always agreeing within a subject."""


def subject_candidates(
    dataset: Dataset, fold_maker: FoldMaker, times: list[Candidate]
) -> list[Candidate]:
    """Give the likeliest subjects, by how much their rows agree in the target."""
    schema, columns = dataset.schema, fold_maker.data.columns
    possible = [
        index
        for index in columns.in_tie_order(columns.is_input)
        if FEWEST_PARTS <= columns.info["n_distinct"][index] <= columns.n_rows / 2
        and _may_name_subjects(schema.features[index])
    ][:_MOST_SCREENED]
    if not possible:
        return []
    target, found = Likeness(dataset.training.targets, schema.classes is not None), []
    for index in possible:
        feature, n_subjects = schema.features[index], int(columns.info["n_distinct"][index])
        codes = columns.ranks(index)
        codes[codes == n_subjects] = -1
        likeness = target.within(codes)
        # Rows that agree in the target give something away about each other. So do those of an
        # amount, but there the rows of neighbouring values agree too.
        is_telling = likeness > by_chance(columns.n_rows, n_subjects) and not (
            feature.type == "number" and is_smooth(target.within, codes)
        )
        has_shape = _is_listed_in_turn(codes, feature) or (
            is_telling and _has_shape_of_subjects(codes, index, fold_maker)
        )
        if has_shape and not any(_comes_round(codes, time) for time in times):
            found.append((likeness, Candidate(feature.name, groups=as_groups(codes))))
    found.sort(key=lambda each: -each[0])
    return [candidate for _, candidate in found[:_MOST_TESTED]]


def _may_name_subjects(feature: Feature) -> bool:
    """Fractions and grades are measurements, and months and weekdays will come again."""
    if feature.type == "category":
        return not feature.ordered and calendar_order(feature.categories) is None
    return feature.type == "number" and feature.whole


def _is_listed_in_turn(codes: Ints, feature: Feature) -> bool:
    """Whether names, or numbers that were dealt out one after another, each have a run of rows."""
    span = (feature.high or 0) - (feature.low or 0) + 1
    is_name = feature.type == "category" or codes.max() + 1 >= _DEALT_OUT * span
    return bool(is_name) and comes_in_runs(codes)


def _comes_round(codes: Ints, time: Candidate) -> bool:
    """Whether each time has one value, and the values take turns, as numbered weekdays do."""
    assert time.times is not None
    order = np.lexsort((codes, time.times))
    is_change = np.diff(codes[order]) != 0
    if (is_change & (np.diff(time.times[order]) == 0)).any():
        return False
    turns, period = codes[order][np.append(True, is_change)], int(codes.max()) + 1
    return len(turns) > period and bool(np.mean(turns[period:] == turns[:-period]) > 0.5)


def comes_in_runs(codes: Ints) -> bool:
    """Whether the rows of a value mostly follow each other."""
    present = codes[codes >= 0]
    n_values = np.count_nonzero(np.bincount(present))
    return bool(np.count_nonzero(np.diff(present)) < _MOST_RUNS_OF_A_SUBJECT * n_values)


def _has_shape_of_subjects(codes: Ints, index: int, fold_maker: FoldMaker) -> bool:
    sizes = np.bincount(codes[codes >= 0])
    if sizes.max() > _LARGEST_SUBJECT * sizes.sum():
        return False
    has_few_rows_each = len(sizes) >= 2 * sqrt(sizes.sum())
    if has_few_rows_each or comes_in_runs(codes) or has_even_counts(sizes):
        return True
    meetings = _Meetings(codes, index, fold_maker)
    return meetings.has_occasions() or meetings.fixes_others()


def has_even_counts(sizes: Ints) -> bool:
    """Whether every value has about as many rows, as in a table that was laid out."""
    return bool(sizes.var() <= _EVEN * sizes.mean())


def is_panel_subject(index: int, fold_maker: FoldMaker) -> bool:
    """Whether this column and another one name each row, as a subject and an occasion do."""
    return _Meetings(fold_maker.data.columns.ranks(index), index, fold_maker).has_occasions()


class _Meetings:
    """How often two rows are equal in each other column: within a subject, and across subjects.

    It looks at a sample of the rows that does not depend on their order.
    """

    def __init__(self, codes: Ints, index: int, fold_maker: FoldMaker) -> None:
        columns, rows = fold_maker.data.columns, _sample_of_subjects(codes, fold_maker.all_rows)
        others = [each for each in columns.in_tie_order(columns.is_input) if each != index]
        others = [each for each in others if columns.has_repeats()[each]][:_MOST_COMPARED]
        subjects = codes[rows]
        n_within = _equal_pairs(subjects)
        n_across = max(1, len(rows) * (len(rows) - 1) // 2 - n_within)
        within, across = np.zeros((2, len(others)))
        for place, other in enumerate(others):
            values = np.unique(columns.features[rows, other], return_inverse=True)[1]
            within[place] = _equal_pairs(subjects * len(rows) + values)
            across[place] = _equal_pairs(values) - within[place]
        self._n_pairs, self._seen, self._expected = n_within, within, across / n_across * n_within

    def has_occasions(self) -> bool:
        """Some column hardly ever repeats within a subject, as a year or a visit does not."""
        is_telling = self._expected >= _FEWEST_EXPECTED_MEETINGS
        return bool((is_telling & (self._seen <= _RARE_MEETINGS * self._expected)).any())

    def fixes_others(self) -> bool:
        """Several columns that vary are constant within a subject, as sex and birthplace are."""
        room = self._n_pairs - self._expected
        is_fixed = (room >= _FEWEST_EXPECTED_MEETINGS) & (
            self._seen - self._expected >= _FIXED * room
        )
        return bool(is_fixed.sum() >= _FEWEST_FIXED_COLUMNS)


def _sample_of_subjects(codes: Ints, shuffled_rows: Ints) -> Ints:
    """Take some subjects from all over the column, with the first shuffled rows of each."""
    sizes = np.minimum(np.bincount(codes[codes >= 0]), _SAMPLE_ROWS_OF_A_SUBJECT)
    step = max(1, int(sizes.sum()) // _SAMPLE_ROWS)
    rows = shuffled_rows[(codes[shuffled_rows] >= 0) & (codes[shuffled_rows] % step == 0)]
    rows = rows[codes[rows].argsort(kind="stable")]
    place_in_subject = np.arange(len(rows)) - codes[rows].searchsorted(codes[rows])
    sample: Ints = rows[place_in_subject < _SAMPLE_ROWS_OF_A_SUBJECT]
    return sample


def _equal_pairs(values: Ints) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
