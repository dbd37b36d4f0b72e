"""Learn a table's features: each column by itself, then what only the columns together show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, whole_if_can
from cartserve.data import sentinels
from cartserve.data.column_types import LearnedColumn, with_range
from cartserve.data.groups import Candidate, as_groups, choose_group, group_warning
from cartserve.data.identifiers import identifier_warning
from cartserve.model.schema import Feature
from cartserve.reports.warnings import ReportedWarning


@dataclass(eq=False)
class LearnedFeatures:
    features: list[Feature]
    matrix: Floats
    """Shape (n_rows, n_features)."""
    reasons_to_leave_out: list[ReportedWarning] = field(default_factory=list)
    warnings: list[ReportedWarning] = field(default_factory=list)
    suspects: dict[str, float] = field(default_factory=dict)
    """By column, a number that looks like a stand-in for missing."""
    group_candidates: list[Candidate] = field(default_factory=list)

    @classmethod
    def collect(
        cls, names: Sequence[str], n_rows: int, learn: Callable[[str], LearnedColumn]
    ) -> "LearnedFeatures":
        learned = cls([], np.empty((n_rows, len(names)), order="F"))
        for name in names:
            column = learn(name)
            learned.group_candidates += filter(None, [column.group_candidate])
            if column.feature is None:
                learned.reasons_to_leave_out += column.warnings
                continue
            learned.matrix[:, len(learned.features)] = column.values
            learned.features.append(column.feature)
            learned.warnings += column.warnings
            if column.sentinel is not None:
                learned.suspects[name] = column.sentinel
        learned.matrix = learned.matrix[:, : len(learned.features)]
        return learned

    def read_as_missing(self, number: float) -> list[str]:
        """In every column where it stands out, or would. Returns those that hold it."""
        holders = []
        for index, feature in enumerate(self.features):
            values = self.matrix[:, index]
            if feature.type != "number" or not sentinels.stands_out(number, values):
                continue
            is_sentinel = values == number
            holders += [feature.name] if is_sentinel.any() else []
            values[is_sentinel] = np.nan
            markers: list[Label] = [*(feature.missing_values or []), whole_if_can(number)]
            self.features[index] = with_range(
                feature.model_copy(update={"missing_values": markers}), values
            )
        self.suspects = {name: each for name, each in self.suspects.items() if each != number}
        return holders

    def suspect_warnings(self) -> list[ReportedWarning]:
        return [
            sentinels.suspect_warning(feature.name, self.suspects[feature.name], values)
            for feature, values in zip(self.features, self.matrix.T, strict=True)
            if feature.name in self.suspects
        ]

    def take_group(self) -> tuple[str, Ints] | None:
        """Find the group, if any. It and every other plain identifier stop being features."""
        group = choose_group(self.group_candidates, self.features, self.matrix)
        if group is None:
            return None
        names = {each.name for each in self.group_candidates if each.is_plainly_an_identifier}
        kept = [
            index
            for index, each in enumerate(self.features)
            if each.name not in names | {group.name}
        ]
        if not kept:
            return None
        for feature in self.features:
            if feature.name in names - {group.name}:
                self.reasons_to_leave_out.append(identifier_warning(feature.name))
        for position, index in enumerate(kept):  # In place, since the matrix may be large.
            if position != index:
                self.matrix[:, position] = self.matrix[:, index]
        self.features, self.matrix = [self.features[i] for i in kept], self.matrix[:, : len(kept)]
        self.warnings = [each for each in self.warnings if each.column not in names | {group.name}]
        self.warnings.append(group_warning(group))
        return group.name, as_groups(group.codes)
