"""Try each use that the table's layout suggests: new subjects, and later rows.

A use that is found changes the score and the intervals. It changes the model only if that clearly
helps, and is then treated as if the caller had named it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from cartserve.datasets.dataset import Dataset
from cartserve.reports.score import SplitKind
from cartserve.training.prepare import Prepared
from cartserve.training.relations.layout import Layout, comes_in_runs
from cartserve.training.relations.probe import Evidence, Probe, Probed
from cartserve.training.relations.subjects import subject_candidates
from cartserve.training.relations.times import order_of_rows, time_candidates

_FEWEST_ROWS = 30
"""With fewer independent rows, no split is harder than another by more than luck."""


class Uses:
    """The uses beside the one that the `prepared` rows are learned for."""

    def __init__(self, prepared: Prepared, probed: list[Probed]) -> None:
        self.prepared, self.probed = prepared, probed

    @cached_property
    def worth_measuring(self) -> list[Probed]:
        """Those that the model itself is scored on."""
        is_for_later_rows = self.prepared.fold_maker.kind == "time"
        named_panel = next(filter(self._is_named_panel, self.probed), None)
        subject = _hardest(self.probed, "group") or named_panel
        found = [subject, None if is_for_later_rows else _hardest(self.probed, "time")]
        return [each for each in found if each is not None]

    def is_key(self, column: str) -> bool:
        """Whether this column says when a row was, or whose it is in a panel.

        That is known before any target, and so is no leak, however much it tells.
        """
        index, random = self.prepared.dataset.schema.index_of(column), self.prepared.random
        return column == self.prepared.relations.date or any(
            found.groups is None or Layout(found.groups, index, random).has_occasions
            for found in (each.candidate for each in _harder(self.probed))
            if found.column == column
        )

    def _is_named_panel(self, probed: Probed) -> bool:
        """A small panel can escape the quick tree, so with an identifier the model is asked too."""
        found = probed.candidate
        return found.evidence > Evidence.NONE and found.column in self.prepared.dataset.identifiers


def find_uses(dataset: Dataset, prepare: Callable[[Dataset], Prepared]) -> Uses:
    """Prepare the dataset, for the use that leads if that clearly helps, and try the others."""
    return _uses_of(dataset, prepare(dataset), prepare)


def hide_needless_levels(prepared: Prepared) -> None:
    """Of each category that has words, try whether those will do."""
    random, features = prepared.random, prepared.dataset.schema.features
    if with_words := [i for i, each in enumerate(features) if each.words and each.is_nominal]:
        copies = len(random.data) / random.count_independent(random.all_rows)
        probe = Probe(prepared.dataset, random, copies)
        for index in sorted(with_words, key=lambda index: features[index].name):
            probe.hide_if_words_will_do(index)


def _uses_of(dataset: Dataset, prepared: Prepared, prepare: Callable[[Dataset], Prepared]) -> Uses:
    own, random = prepared.fold_maker, prepared.random
    n_independent = random.count_independent(random.all_rows)
    is_settled = dataset.schema.independent_rows or own.times is not None
    if is_settled or prepared.relations.is_frequency_table or n_independent < _FEWEST_ROWS:
        return Uses(prepared, [])
    probe = Probe(prepared.dataset, own, copies=len(own.data) / n_independent)
    probed = _try_candidates(prepared, probe)
    # The order of the rows must not change the model, so only the counts have a say here.
    planned = [each for each in probed if each.candidate.evidence == Evidence.COUNTS]
    found = filter(None, (_hardest(planned, "group"), _hardest(planned, "time")))
    leading = max(found, key=lambda each: each.loss, default=None)
    if leading is None or (column := leading.candidate.column) is None:
        return Uses(prepared, probed)

    if column in dataset.identifiers and column not in prepared.params.named_columns:
        with_group = dataset.with_group(column)
        grouped = prepare(with_group)
        if probe.does_naming_help(leading, grouped.fold_maker.data):
            return _uses_of(with_group, grouped, prepare)
    is_date = dataset.schema.features[dataset.schema.index_of(column)].type == "datetime"
    if is_date and probe.does_naming_help(leading, own.data):
        relations = replace(prepared.relations, date=column)
        prepared = prepared._replace(fold_maker=leading.fold_maker, relations=relations)
        probed.remove(leading)
    return Uses(prepared, probed)


def _try_candidates(prepared: Prepared, probe: Probe) -> list[Probed]:
    dataset, own = prepared.dataset, prepared.fold_maker
    times = time_candidates(dataset, own)
    probed = probe.test_each([*subject_candidates(dataset, own, times), *times])
    # Where the rows are listed by subject, later rows are just other subjects.
    held_out = [dataset.training.groups, *(each.candidate.groups for each in _harder(probed))]
    if not any(groups is not None and comes_in_runs(groups) for groups in held_out):
        order = order_of_rows(dataset, own.data.columns, times)
        if order is not None and probe.are_neighbours_alike():
            probed += probe.test_each([order])
    return probed


def _hardest(probed: list[Probed], split: SplitKind) -> Probed | None:
    """One that the layout shows comes first, and a date before a counter, such as a year's days."""

    def rank(each: Probed) -> tuple[bool, bool, float]:
        return each.candidate.evidence > Evidence.NONE, each.candidate.is_calendar, each.loss

    of_kind = (each for each in _harder(probed) if each.candidate.split == split)
    return max(of_kind, key=rank, default=None)


def _harder(probed: Iterable[Probed]) -> list[Probed]:
    return [each for each in probed if each.is_harder]
