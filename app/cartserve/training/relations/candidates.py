"""A way to hold rows out that the table's shape suggests."""

from dataclasses import dataclass, replace

from cartserve.basics.arrays import Floats, Ints
from cartserve.reports.score import SplitKind
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.copies import joined_groups


@dataclass(frozen=True, eq=False)
class Candidate:
    """Either new subjects, by their `groups`, or later rows, by their `times`."""

    column: str | None
    """None for the order of the rows."""
    groups: Ints | None = None
    times: Floats | None = None

    @property
    def split(self) -> SplitKind:
        return "group" if self.times is None else "time"

    def applied_to(self, random: FoldMaker) -> FoldMaker:
        """Make folds in this way. Any copies that `random` keeps together stay together."""
        if self.groups is None:
            return replace(random, times=self.times)
        if random.groups is None:
            return replace(random, groups=self.groups)
        return replace(random, groups=joined_groups(self.groups, random.groups))
