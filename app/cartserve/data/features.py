"""Learn a table's features: each column by itself, then what only the columns together show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label, whole_if_can
from cartserve.data.column_types import LearnedColumn, with_range
from cartserve.data.inference import sentinels
from cartserve.data.inference.groups import PossibleGroup, confirm_identifiers
from cartserve.data.inference.sentinels import Sentinel
from cartserve.metrics.likeness import Likeness
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding


@dataclass(eq=False)
class LearnedFeatures:
    features: list[Feature]
    matrix: Floats
    """Shape (n_rows, n_features)."""
    reasons_to_leave_out: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    suspects: dict[str, float] = field(default_factory=dict)
    """By column, a number that looks like a sentinel."""
    possible_groups: list[PossibleGroup] = field(default_factory=list)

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
            if column.possible_group is not None:
                learned.possible_groups.append(column.possible_group)
            if column.feature is None:
                learned.reasons_to_leave_out += column.findings
                continue
            if numbers is None:
                learned.matrix[:, len(learned.features)] = column.values
            learned.features.append(column.feature)
            learned.findings += column.findings
            if column.sentinel is not None:
                learned.suspects[column.feature.name] = column.sentinel
        learned.matrix = learned.matrix[:, : len(learned.features)]
        return learned

    def take_sentinels(
        self, known: list[Sentinel], may_guess: Callable[[str], bool]
    ) -> list[Sentinel]:
        """Read as missing the `known` sentinels, and any that several columns share."""
        holders = {each.number: each.column_names for each in known}
        suspects = (number for name, number in self.suspects.items() if may_guess(name))
        return [
            Sentinel(number, holders.get(number, []) + self._read_as_missing(number, may_guess))
            for number in dict.fromkeys([*holders, *sentinels.shared_sentinels(suspects)])
        ]

    def _own_matrix(self) -> None:
        """Copy the matrix before its first change, if it is the caller's."""
        if not self.matrix.flags.writeable:
            self.matrix = self.matrix.copy(order="F")

    def _read_as_missing(self, number: float, may_guess: Callable[[str], bool]) -> list[str]:
        """In every column where it stands out, or would. Returns those that hold it."""
        self._own_matrix()
        holders = []
        for index, feature in enumerate(self.features):
            values = self.matrix[:, index]
            if feature.type != "number" or not may_guess(feature.name):
                continue
            if not sentinels.stands_out(number, values):
                continue
            is_sentinel = values == number
            holders += [feature.name] if is_sentinel.any() else []
            values[is_sentinel] = np.nan
            markers: list[Label] = [*(feature.missing_values or []), whole_if_can(number)]
            self.features[index] = with_range(
                feature.model_copy(update={"missing_values": markers}), values
            )
        self.suspects = {
            name: each
            for name, each in self.suspects.items()
            if each != number or not may_guess(name)
        }
        return sorted(holders)

    def suspect_findings(self) -> list[Finding]:
        return [
            sentinels.kept_as_number(feature.name, self.suspects[feature.name], self.matrix[:, i])
            for i, feature in enumerate(self.features)
            if feature.name in self.suspects
        ]

    def find_identifiers(self, targets: Floats | None, is_class: bool) -> list[PossibleGroup]:
        """Give those of the possible groups that the rows confirm, with the widest first."""
        if not self.possible_groups:
            return []
        target = None if targets is None else Likeness(targets, is_class)
        return confirm_identifiers(self.possible_groups, self.features, self.matrix, target)
