"""What a model is learned from: typed rows, and what the caller asked for."""

from dataclasses import dataclass

from cartserve.model.arrays import Floats
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.model import Schema
from cartserve.model.report import Notice
from cartserve.model.schema import Frozen, Label

FEWEST_ROWS_TO_TUNE = 20
"""A table with fewer rows is taken as it is: no column is left out, and no size is chosen."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. `features` is (rows, columns); `targets` holds numbers or class indexes."""

    features: Floats
    targets: Floats
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.targets)


class Plan(Frozen):
    table: Schema
    hyperparameters: Hyperparameters
    warnings: list[Notice]
    test_classes: list[Label] | None = None
    """The training classes, then any that only the test table has."""


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    training: Examples
    test: Examples | None = None
    validation: Examples | None = None
