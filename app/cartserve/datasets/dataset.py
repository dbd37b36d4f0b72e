"""Typed rows to learn from, with the schema that they were read by."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label
from cartserve.basics.sparse import Matrix, SparseMatrix, take_columns
from cartserve.errors import quoted
from cartserve.model.schema import Schema
from cartserve.reports.findings import Finding, Topic, warnings_of
from cartserve.reports.warnings import ReportedWarning, WarningCode

FEWEST_ROWS_TO_TUNE = 20
"""A table with fewer rows is taken as it is: no column is left out, and no size is chosen."""
FEWEST_PARTS = 5
"""How many groups, or different times, it takes to split a table by them."""
IDENTIFIER = "identifier"
"""The role of a feature that may turn out to be the `group`."""
_HASHED_CELLS, _FEWEST_HASHED_ROWS = 1 << 15, 16
"""A change to these would change every fingerprint."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. `features` is an encoded matrix, until training splits it into parts.

    `targets` holds numbers or class indexes. `weights` is None where all are 1.
    """

    features: Matrix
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

    @property
    def identifiers(self) -> list[str]:
        """The features that seem to identify a subject. One of them may become the `group`."""
        roles = (each for each in self.findings if each.topic == Topic.ROLE)
        found = [each.column or "" for each in roles if each.value == IDENTIFIER]
        return found if self.schema.group is None else []

    def fingerprint(self) -> str:
        """The SHA-256 of the training rows, and of what their columns and codes stand for."""
        rows, columns = self.training, [*self.schema.features, self.schema.target]
        # A flag is `true` in a frame, and `True` in the file that pandas saves of it.
        meanings = [
            (each.name, each.type, json.dumps(each.categories).lower(), each.words)
            for each in columns
        ]
        digest, matrix = sha256(json.dumps(meanings).encode()), rows.features
        arrays: list[Any] = [rows.targets, rows.weights]
        if isinstance(matrix, SparseMatrix):
            arrays += [
                matrix.starts.astype(np.int64),
                matrix.columns.astype(np.int32),
                matrix.values,
            ]
        else:
            # Blocks that fit a cache are quick to lay out in one way, however the matrix lies.
            step = max(_FEWEST_HASHED_ROWS, _HASHED_CELLS // matrix.shape[1])
            arrays += [matrix[start : start + step].T for start in range(0, len(rows), step)]
        for array in arrays:
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def with_features(self, change: Callable[[Matrix], Matrix]) -> "Dataset":
        """Make the same change to the matrix of each table."""

        def changed(examples: Examples) -> Examples:
            return replace(examples, features=change(examples.features))

        return replace(
            self,
            training=changed(self.training),
            test=self.test and changed(self.test),
            validation=self.validation and changed(self.validation),
        )

    def keeping(self, is_kept: Sequence[bool]) -> "Dataset":
        """Keep only these split features, once the tables have a column for each."""
        columns = np.flatnonzero(is_kept)
        narrowed = self.with_features(lambda matrix: take_columns(matrix, columns))
        return replace(narrowed, schema=self.schema.keeping(is_kept))

    def with_group(self, column: str) -> "Dataset":
        """Take this feature as the `group`, as if the caller had named it."""
        codes = codes_of(self.training.features[:, self.schema.index_of(column)])
        finding = taken_as_group(column, codes, "that clearly helps for new values")
        without_it = self.keeping([each.name != column for each in self.schema.split_features])
        return replace(
            without_it,
            schema=without_it.schema.changed(group=column),
            training=replace(without_it.training, groups=as_groups(codes)),
            warnings=[each for each in self.warnings if each.column != column]
            + warnings_of([finding]),
            findings=[*(each for each in self.findings if each.column != column), finding],
        )


def taken_as_group(column: str, codes: Ints, why: str) -> Finding:
    message = (
        f"{quoted(column)} has {codes.max() + 1:,} values with some rows each, and is taken as the "
        f"`group`, since {why}. It is no feature, and its rows stay together when the model is "
        "chosen and scored. Name it in `column_types` to keep it as a feature."
    )
    return Finding(
        topic=Topic.ROLE,
        value="group",
        evidence=message,
        column=column,
        warning=WarningCode.GROUPED_ROWS,
    )


def codes_of(values: Floats) -> Ints:
    """Number the different values from 0, in their order. A missing one gets -1."""
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def as_groups(codes: Ints) -> Ints:
    """A row without a value is a group of its own."""
    groups, is_missing = codes.copy(), codes < 0
    groups[is_missing] = codes.max() + 1 + np.arange(np.count_nonzero(is_missing))
    return groups
