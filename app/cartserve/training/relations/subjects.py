"""Find the columns that look like subjects, such as states or patients, with some rows each.

Holding out the levels of any useful category makes a table harder, so that alone proves nothing.
A subject also leaves a mark on the table's layout, and only such columns are worth a test.
"""

from dataclasses import dataclass

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.datasets.dataset import FEWEST_PARTS, Dataset, as_groups
from cartserve.metrics.likeness import NEARLY_EQUAL, Likeness, by_chance, is_smooth
from cartserve.model.date_parts import calendar_order
from cartserve.model.schema import Feature
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.layout import FEWEST_VALUES, Layout, comes_in_runs
from cartserve.training.relations.probe import MOST_TESTED, Candidate, Evidence

_MOST_SCREENED = 200
"""Columns. It keeps a wide table's screening well below the time of its training."""


@dataclass(frozen=True, eq=False)
class _Subject:
    feature: Feature
    layout: Layout
    likeness: float
    """How much its rows agree in the target."""
    is_identifier: bool

    @property
    def is_name(self) -> bool:
        """Whether it holds text, or numbers that were dealt out in turn, rather than amounts."""
        span = (self.feature.high or 0) - (self.feature.low or 0) + 1
        fills_span = 2 * self.layout.n_values >= span
        return self.is_identifier or self.feature.type == "category" or fills_span

    @property
    def evidence(self) -> Evidence:
        # Nobody needs a prediction for a subject whose one label is known.
        has_one_label = self.is_identifier and self.likeness >= NEARLY_EQUAL
        if has_one_label or self.layout.is_planned:
            return Evidence.COUNTS
        return Evidence.ORDER if self.layout.is_listed_in_turn else Evidence.NONE

    def is_named_better_by(self, other: "_Subject") -> bool:
        """Whether this is an amount that goes with the other subject, or about the same subject."""
        is_same = 2 * self.layout.n_values > other.layout.n_values
        return (is_same or not self.is_name) and other.layout.fixes(self.layout)


def subject_candidates(
    dataset: Dataset, fold_maker: FoldMaker, times: list[Candidate]
) -> list[Candidate]:
    """Give the likeliest subjects: by their layout, and then by how much their rows agree."""
    schema, columns = dataset.schema, fold_maker.data.columns
    calendars = {each.column for each in times if each.is_calendar}
    possible = [
        index
        for index in columns.in_tie_order(columns.is_input)
        if FEWEST_PARTS <= columns.info["n_distinct"][index] <= columns.n_rows / 2
        and _may_name_subjects(schema.features[index])
        and schema.features[index].name not in calendars
    ][:_MOST_SCREENED]
    if not possible:
        return []
    target, found = Likeness(dataset.training.targets, schema.classes is not None), []
    for index in possible:
        feature, codes = schema.features[index], columns.ranks(index)
        codes[codes == columns.info["n_distinct"][index]] = -1
        layout, is_identifier = (
            Layout(codes, index, fold_maker),
            feature.name in dataset.identifiers,
        )
        subject = _Subject(feature, layout, target.within(codes), is_identifier)
        if schema.group is not None and not subject.is_name:
            continue  # Such an amount mostly goes with the group.
        if _is_worth_a_test(subject, target) and not any(
            _comes_round(codes, time) for time in times
        ):
            found.append(subject)
    found.sort(key=lambda each: (-each.evidence, -each.likeness))
    return [
        Candidate(each.feature.name, each.evidence, groups=as_groups(each.layout.codes))
        for each in _best_named(found[: MOST_TESTED**2])[:MOST_TESTED]
    ]


def _may_name_subjects(feature: Feature) -> bool:
    """Fractions and grades are measurements, and months and weekdays will come again."""
    if feature.type == "category":
        return not feature.ordered and calendar_order(feature.categories) is None
    return feature.type == "number" and feature.whole


def _is_worth_a_test(subject: _Subject, target: Likeness) -> bool:
    layout = subject.layout
    if layout.n_values < FEWEST_VALUES and subject.evidence == Evidence.NONE:
        return False
    if subject.is_identifier or (subject.is_name and comes_in_runs(layout.codes)):
        return True
    # Rows that agree in the target give something away about each other. So do those of an
    # amount, but there the rows of neighbouring values agree too.
    if subject.likeness <= by_chance(len(layout.codes), layout.n_values) or (
        subject.feature.type == "number" and is_smooth(target.within, layout.codes)
    ):
        return False
    if 2 * layout.counts.max() > layout.counts.sum():
        return False  # So common a value is a usual one, such as 0, and names nobody.
    if subject.evidence > Evidence.NONE:
        return True
    return subject.is_name and (layout.has_few_rows_each or layout.fixes_others)


def _best_named(subjects: list[_Subject]) -> list[_Subject]:
    """Of the columns that name one subject, keep the one that a person would call it by."""

    def preference(each: _Subject) -> tuple[bool, bool, int, bool]:
        is_number = each.feature.type == "number"
        return not each.is_identifier, not each.is_name, -each.layout.n_values, is_number

    kept: list[_Subject] = []
    for subject in sorted(subjects, key=preference):
        if not any(map(subject.is_named_better_by, kept)):
            kept.append(subject)
    return [each for each in subjects if each in kept]


def _comes_round(codes: Ints, time: Candidate) -> bool:
    """Whether each time has one value, and the values take turns, as numbered weekdays do."""
    assert time.times is not None
    order = np.lexsort((codes, time.times))
    is_change = np.diff(codes[order]) != 0
    if (is_change & (np.diff(time.times[order]) == 0)).any():
        return False
    turns, period = codes[order][np.append(True, is_change)], int(codes.max()) + 1
    return len(turns) > period and bool(np.mean(turns[period:] == turns[:-period]) > 0.5)
