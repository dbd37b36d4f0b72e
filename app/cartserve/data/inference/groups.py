"""The column whose equal values mark rows that belong together, such as a customer's."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.data.cells.missing import Missing
from cartserve.data.inference.identifiers import may_name_an_identifier, names_an_identifier
from cartserve.data.table import Column, as_text
from cartserve.errors import BadInput, quoted
from cartserve.jobs.dataset import FEWEST_PARTS
from cartserve.model.schema import Feature
from cartserve.reports.warnings import ReportedWarning, WarningCode

_FEWEST_GROUPS = 40
"""A column with fewer values is a feature, however it is named: new rows will have them too."""
_FEW_ROWS, _SOME_ROWS, _MANY_ROWS = 15, 50, 200
_LEAST_SHARING = 0.02
_DENSE = 0.8
_ALIKE, _SOMEWHAT_ALIKE = 0.5, 0.25
_NEIGHBOURS = 8
_MOST_COMPARED_FEATURES = 20


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column with many values and some rows for each. `codes` has -1 for missing."""

    name: str
    codes: Ints
    may_be_quantity: bool

    @property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def is_plainly_an_identifier(self) -> bool:
        return names_an_identifier(self.name) and self._rows_per_group <= _FEW_ROWS

    @property
    def likeness_needed(self) -> float:
        """The less its name and size say, the more its rows must."""
        if self.is_plainly_an_identifier:
            return -np.inf
        is_likely = may_name_an_identifier(self.name) and self._rows_per_group <= _SOME_ROWS
        return _SOMEWHAT_ALIKE if is_likely else _ALIKE

    @property
    def _rows_per_group(self) -> float:
        return np.count_nonzero(self.codes >= 0) / self.n_groups


def read_groups(column: Column, missing: Missing) -> Ints:
    """For the column that the caller named."""
    codes = _text_codes(column, missing)
    if codes.max() + 1 < FEWEST_PARTS:
        raise BadInput(
            f"The `group` {quoted(column.name)} has {codes.max() + 1} different values, too few "
            f"groups to split by. It takes {FEWEST_PARTS}.",
            field="group",
            column=column.name,
        )
    return as_groups(codes)


def as_groups(codes: Ints) -> Ints:
    """A row without a value is a group of its own."""
    groups, is_missing = codes.copy(), codes < 0
    groups[is_missing] = codes.max() + 1 + np.arange(np.count_nonzero(is_missing))
    return groups


def spans_groups(span: float, n_rows: int) -> bool:
    """Whether whole numbers over this span could have been dealt out to groups of a few rows."""
    return max(n_rows / _FEW_ROWS, _FEWEST_GROUPS) <= span < n_rows


def candidate_of(
    column: Column, feature: Feature | None, values: Floats, missing: Missing
) -> Candidate | None:
    """`feature` is None for a column that was left out as an identifier."""
    is_named = may_name_an_identifier(column.name)
    most_rows = _MANY_ROWS if is_named else _FEW_ROWS
    if feature is None or (feature.type == "number" and feature.whole and is_named):
        codes = _text_codes(column, missing)
    elif feature.type == "category":
        codes = np.nan_to_num(values, nan=-1).astype(np.int64)
    elif feature.type == "number" and feature.whole and feature.low is not None:
        # Without a name to go by, only numbers that were dealt out one after another will do.
        span = (feature.high or 0) - feature.low + 1
        if not spans_groups(span, len(values)):
            return None
        codes = _ranks(pl.Series(values, nan_to_null=True))
        if codes.max() + 1 < _DENSE * span:
            return None
    else:
        return None
    n_groups, n_present = codes.max() + 1, np.count_nonzero(codes >= 0)
    has_some_rows_each = (1 + _LEAST_SHARING) * n_groups <= n_present <= most_rows * n_groups
    if n_groups < _FEWEST_GROUPS or not has_some_rows_each:
        return None
    is_number = feature is not None and feature.type == "number"
    return Candidate(column.name, codes, is_number and not names_an_identifier(column.name))


def choose_group(
    candidates: Sequence[Candidate], features: Sequence[Feature], matrix: Floats
) -> Candidate | None:
    """A plain identifier needs no proof. Any other must have rows that are much alike.

    Of nested ones, such as patients and their visits, the widest keeps all rows together.
    """
    by_name = sorted(range(len(features)), key=lambda index: features[index].name)
    compared = [
        (features[index].name, _Likeness(matrix[:, index], features[index].type == "category"))
        for index in (by_name[:_MOST_COMPARED_FEATURES] if candidates else [])
    ]

    def likeness(name: str, codes: Ints) -> float:
        found = [each.within(codes) for other, each in compared if other != name and each.varies]
        return float(np.mean(found)) if found else 0.0

    accepted = []
    for candidate in sorted(candidates, key=lambda each: each.name):
        alike = likeness(candidate.name, candidate.codes)
        if alike < candidate.likeness_needed:
            continue
        # Neighbouring years or ages are alike too, but neighbouring identifiers are not.
        neighbours = candidate.codes // _NEIGHBOURS
        if candidate.may_be_quantity and likeness(candidate.name, neighbours) > alike / 2:
            continue
        is_named = may_name_an_identifier(candidate.name)
        accepted.append(((is_named, alike >= _SOMEWHAT_ALIKE, -candidate.n_groups), candidate))
    return max(accepted, key=itemgetter(0))[1] if accepted else None


def group_warning(group: Candidate) -> ReportedWarning:
    message = (
        f"{quoted(group.name)} has {group.n_groups:,} values with some rows each, and is taken as "
        "the `group`. It is no feature, and its rows stay together when the tree is chosen and "
        "scored. Name it in `column_types` to keep it as a feature."
    )
    return ReportedWarning(code=WarningCode.GROUPED_ROWS, column=group.name, message=message)


class _Likeness:
    """How much less one column differs within groups than between any two rows: from 0 to 1."""

    def __init__(self, values: Floats, is_category: bool) -> None:
        # On ranks, so that no outlier decides. Missing is a value of its own.
        self._ranks, self._is_category = np.unique(values, return_inverse=True)[1], is_category
        self.varies = bool(self._ranks.max() > 0)
        self._overall = self._difference(np.zeros(len(values), dtype=np.int64), self._ranks)

    def within(self, codes: Ints) -> float:
        is_present = codes >= 0
        return 1 - self._difference(codes[is_present], self._ranks[is_present]) / self._overall

    def _difference(self, groups: Ints, ranks: Ints) -> float:
        """The pooled variance within groups: of the ranks, or of a category's indicators."""
        sizes = np.bincount(groups)
        if self._is_category:
            pairs, counts = np.unique(groups * (self._ranks.max() + 1) + ranks, return_counts=True)
            explained = (counts**2 / sizes[pairs // (self._ranks.max() + 1)]).sum()
            residual = len(groups) - explained
        else:
            means = np.bincount(groups, ranks) / np.maximum(sizes, 1)
            residual = np.square(ranks - means[groups]).sum()
        return float(residual / max(1, len(groups) - np.count_nonzero(sizes)))


def _text_codes(column: Column, missing: Missing) -> Ints:
    """From the cells' text, since long identifiers can round to one double."""
    texts = as_text(column.cells).str.strip_chars().str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    is_missing = texts.str.to_lowercase().is_in(list(missing.among_numbers))
    return _ranks(texts.set(is_missing.fill_null(False), None))


def _ranks(cells: pl.Series) -> Ints:
    ranks: Ints = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    return ranks
