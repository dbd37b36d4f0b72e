"""Learn a table's features: each column by itself, then what only the columns together show."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label, whole_if_can
from cartserve.basics.sparse import Matrix, take_columns, with_columns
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
    matrix: Matrix
    """Shape (n_rows, n_features)."""
    reasons_to_leave_out: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    suspects: dict[str, float] = field(default_factory=dict)
    """By column, a number that looks like a sentinel."""
    possible_groups: list[PossibleGroup] = field(default_factory=list)

    @classmethod
    def collect(
        cls, columns: Iterable[LearnedColumn | Feature], shape: tuple[int, int], sent: Matrix | None
    ) -> "LearnedFeatures":
        """Gather the columns into a matrix of at most this shape.

        A bare feature has the numbers that were `sent`. If all have, those are not copied.
        """
        learned, kept = cls([], np.empty((shape[0], 0))), []

        def read_anew() -> Iterator[tuple[int, Floats]]:
            for place, column in enumerate(columns):
                if isinstance(column, Feature):
                    learned.features.append(column)
                elif not learned._add(column):
                    continue
                elif sent is None or not np.array_equal(sent[:, place], column.values, True):
                    yield place, column.values
                kept.append(place)

        if sent is None:
            matrix = np.empty(shape, order="F")
            for _, values in read_anew():
                matrix[:, len(kept)] = values
            learned.matrix = matrix[:, : len(kept)]
        else:
            learned.matrix = take_columns(with_columns(sent, read_anew(), overwrite=True), kept)
        return learned

    def _add(self, column: LearnedColumn) -> bool:
        """Keep what was found in the column, and tell whether it is a feature."""
        if column.possible_group is not None:
            self.possible_groups.append(column.possible_group)
        if column.feature is None:
            self.reasons_to_leave_out += column.findings
            return False
        self.features.append(column.feature)
        self.findings += column.findings
        if column.sentinel is not None:
            self.suspects[column.feature.name] = column.sentinel
        return True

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

    def _read_as_missing(self, number: float, may_guess: Callable[[str], bool]) -> list[str]:
        """In every column where it stands out, or would. Returns those that hold it."""
        holders = []

        def changes() -> Iterator[tuple[int, Floats]]:
            for index, feature in enumerate(self.features):
                if feature.type != "number" or not may_guess(feature.name):
                    continue
                if not sentinels.stands_out(number, values := self.matrix[:, index]):
                    continue
                if (is_sentinel := values == number).any():
                    holders.append(feature.name)
                    yield index, (values := np.where(is_sentinel, np.nan, values))
                markers: list[Label] = [*(feature.missing_values or []), whole_if_can(number)]
                self.features[index] = with_range(
                    feature.model_copy(update={"missing_values": markers}), values
                )

        self.matrix = with_columns(self.matrix, changes(), overwrite=True)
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
