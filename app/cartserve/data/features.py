"""Learn a table's features: each column by itself, then what only the columns together show."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, numbers_among, whole_if_can
from cartserve.data.column_types import LearnedColumn, with_range
from cartserve.data.inference import sentinels
from cartserve.data.inference.groups import Candidate, as_groups, choose_group, group_warning
from cartserve.data.inference.identifiers import identifier_warning
from cartserve.data.inference.sentinels import Sentinel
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
    """By column, a number that looks like a sentinel."""
    group_candidates: list[Candidate] = field(default_factory=list)

    @classmethod
    def collect(
        cls, columns: Iterable[LearnedColumn], shape: tuple[int, int], numbers: Floats | None
    ) -> "LearnedFeatures":
        """Gather the columns into a matrix of at most this shape.

        If the table has them as a matrix of `numbers`, and all stay numbers, that is not copied.
        """
        if numbers is not None:
            columns = list(columns)
            if not all(each.feature and each.feature.type == "number" for each in columns):
                numbers = None
        learned = cls([], np.empty(shape, order="F") if numbers is None else numbers.view())
        learned.matrix.flags.writeable = numbers is None
        for column in columns:
            if column.group_candidate is not None:
                learned.group_candidates.append(column.group_candidate)
            if column.feature is None:
                learned.reasons_to_leave_out += column.warnings
                continue
            if numbers is None:
                learned.matrix[:, len(learned.features)] = column.values
            learned.features.append(column.feature)
            learned.warnings += column.warnings
            if column.sentinel is not None:
                learned.suspects[column.feature.name] = column.sentinel
        learned.matrix = learned.matrix[:, : len(learned.features)]
        return learned

    def take_sentinels(self, target: Feature | None) -> list[Sentinel]:
        """Read as missing the target's sentinel, and any that several columns share."""
        in_target = list(numbers_among(target.missing_values or [])) if target else []
        found = []
        for number in dict.fromkeys(in_target + sentinels.shared_sentinels(self.suspects.values())):
            holders = [target.name] if target and number in in_target else []
            found.append(Sentinel(number, holders + sorted(self._read_as_missing(number))))
        return found

    def _own_matrix(self) -> None:
        """Copy the matrix before its first change, if it is the caller's."""
        if not self.matrix.flags.writeable:
            self.matrix = self.matrix.copy(order="F")

    def _read_as_missing(self, number: float) -> list[str]:
        """In every column where it stands out, or would. Returns those that hold it."""
        self._own_matrix()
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
            sentinels.suspect_warning(feature.name, self.suspects[feature.name], self.matrix[:, i])
            for i, feature in enumerate(self.features)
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
        self._own_matrix()
        for position, index in enumerate(kept):  # In place, since the matrix may be large.
            if position != index:
                self.matrix[:, position] = self.matrix[:, index]
        self.features, self.matrix = [self.features[i] for i in kept], self.matrix[:, : len(kept)]
        self.warnings = [each for each in self.warnings if each.column not in names | {group.name}]
        self.warnings.append(group_warning(group))
        return group.name, as_groups(group.codes)
