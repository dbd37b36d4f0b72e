"""Try each way to hold rows out that the table's shape suggests."""

from functools import cached_property

import numpy as np

from cartserve.datasets.dataset import Dataset
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.candidates import Candidate
from cartserve.training.relations.probe import Probe, Probed
from cartserve.training.relations.subjects import (
    comes_in_runs,
    is_panel_subject,
    subject_candidates,
)
from cartserve.training.relations.times import date_candidates, follows, number_candidates
from cartserve.training.sorting.sorted_columns import SortedColumns

FEWEST_ROWS_TO_PROBE = 30
_FEW_TURNS = 0.15
"""The share of steps against the usual direction. A series that wanders has about half."""
_FEWEST_LEVELS, _SMOOTH, _MOST_COMPARED = 20, 0.97, 40


class Uses:
    """Tests splits against the `random` folds, and keeps the results in `probed`."""

    def __init__(self, dataset: Dataset, random: FoldMaker) -> None:
        self._dataset, self._random, self._probe = dataset, random, Probe(dataset, random)
        self.probed: list[Probed] = []

    def try_dates(self) -> Candidate | None:
        """Give the date by which later rows are hardest, if any is harder.

        The order of the rows has no say in this, so the model's size may be chosen by it.
        """
        self.probed += self._probe.test_each(self._dates)
        harder = [each for each in self.probed if each.is_harder]
        return max(harder, key=lambda each: each.loss).candidate if harder else None

    def try_subjects(self) -> None:
        subjects = subject_candidates(self._dataset, self._random, self._dates + self._numbers)
        self.probed += self._probe.test_each(subjects)

    def try_other_times(self) -> None:
        """Try years, counters and the order of the rows, once the dates and subjects are tried."""
        dataset, random = self._dataset, self._random
        times = list(self._numbers)
        order = np.arange(len(random.data), dtype=np.float64)
        if (
            not any(follows(each, time) for time in self._dates + times for each in (order, -order))
            and not self._is_laid_out_by_subject()
            and not is_sorted_by_target(dataset, random.data.columns)
            and self._probe.are_neighbours_alike()
        ):
            times.append(Candidate(column=None, times=order))
        self.probed += self._probe.test_each(times)

    def keys(self) -> list[str]:
        """Name the columns that turned out to be times, or the subjects of a panel."""
        names = [feature.name for feature in self._dataset.schema.features]
        return [
            found.column
            for found in (each.candidate for each in self.probed if each.is_harder)
            if found.column is not None
            and (found.split == "time" or is_panel_subject(names.index(found.column), self._random))
        ]

    @cached_property
    def _dates(self) -> list[Candidate]:
        return date_candidates(self._dataset, self._random)

    @cached_property
    def _numbers(self) -> list[Candidate]:
        return number_candidates(self._dataset, self._random, self._dates)

    def _is_laid_out_by_subject(self) -> bool:
        """Then later rows in the table are just other subjects, and those are held out already."""
        held_out = [self._dataset.training.groups]
        held_out += [each.candidate.groups for each in self.probed if each.is_harder]
        return any(groups is not None and comes_in_runs(groups) for groups in held_out)


def is_sorted_by_target(dataset: Dataset, columns: SortedColumns) -> bool:
    """Whether the rows were sorted by the target afterwards, in whole or in long stretches.

    New rows will not go on from the end of such a table. A series that only grows looks sorted
    too, but then other measurements move smoothly along with it.
    """
    steps = np.diff(dataset.training.targets)
    n_turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return bool(n_turns < _FEW_TURNS * len(steps)) and not _has_smooth_measurement(columns)


def _has_smooth_measurement(columns: SortedColumns) -> bool:
    info = columns.info
    is_measured = columns.is_input & ~info["is_category"] & (info["n_distinct"] >= _FEWEST_LEVELS)
    for index in columns.in_tie_order(is_measured)[:_MOST_COMPARED]:
        ranks = columns.ranks(index).astype(np.float64)
        correlation_with_next = 1 - np.square(np.diff(ranks)).mean() / (2 * ranks.var())
        if correlation_with_next > _SMOOTH:
            return True
    return False
