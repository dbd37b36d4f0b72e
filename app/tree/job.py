"""What a model is learned from: typed rows, and what the caller asked for."""

from dataclasses import dataclass

from app.tree.arrays import Floats
from app.tree.hyperparameters import Hyperparameters
from app.tree.model import Schema
from app.tree.report import Notice
from app.tree.schema import Frozen, Label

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
