"""Typed rows to learn from, with the schema that they were read by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label
from cartserve.model.schema import Schema
from cartserve.reports.findings import Finding
from cartserve.reports.warnings import ReportedWarning

FEWEST_ROWS_TO_TUNE = 20
"""A table with fewer rows is taken as it is: no column is left out, and no size is chosen."""
FEWEST_PARTS = 5
"""How many groups, or different times, it takes to split a table by them."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. `features` has the shape (n_rows, n_features).

    `targets` holds numbers or class indexes. `weights` is None where all are 1.
    """

    features: Floats
    targets: Floats
    weights: Floats | None = None
    groups: Ints | None = None
    """Codes from 0, equal for rows that belong together."""
    times: Floats | None = None
    """What orders the rows in time. NaN where that is not known."""
    repeats: Floats | None = None
    """How many like rows each one stands for."""

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def n_real_rows(self) -> int:
        return len(self) if self.repeats is None else round(float(self.repeats.sum()))

    def take(self, rows: Ints) -> "Examples":
        arrays: dict[str, Any] = {
            name: None if array is None else array[rows] for name, array in vars(self).items()
        }
        return Examples(**arrays)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table that has been read, and any tables to score on or to prune on."""

    schema: Schema
    training: Examples
    warnings: list[ReportedWarning]
    findings: Sequence[Finding] = ()
    test: Examples | None = None
    test_classes: list[Label] | None = None
    """The training classes, then any that only the test table has."""
    validation: Examples | None = None


def as_groups(codes: Ints) -> Ints:
    """A row without a value is a group of its own."""
    groups, is_missing = codes.copy(), codes < 0
    groups[is_missing] = codes.max() + 1 + np.arange(np.count_nonzero(is_missing))
    return groups
