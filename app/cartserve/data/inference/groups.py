"""Identifiers whose equal values mark rows that belong together, such as a customer's.

Only such a feature can leave the model and become its `group`, and only if training finds that
this clearly helps. Any other subject stays a feature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.data.cells.missing import Missing
from cartserve.data.inference.identifiers import is_called_id, names_an_identifier
from cartserve.data.table import Column
from cartserve.datasets.dataset import FEWEST_PARTS, IDENTIFIER, as_groups
from cartserve.errors import BadInput, quoted
from cartserve.metrics.likeness import NEARLY_EQUAL, Likeness, by_chance, is_smooth
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding, Topic

_FEWEST_GROUPS = 40
"""A column with fewer values is a feature, however it is named: new rows will have them too."""
_FEW_ROWS, _MANY_ROWS = 15, 200
_LEAST_SHARING = 0.02
_DENSE = 0.8
_LARGEST_GROUP = 0.1
"""As a share of the rows. A value that is commoner than this is a usual amount, not a name."""
_SOMEWHAT_ALIKE = 0.25
_MOST_COMPARED_FEATURES = 20


@dataclass(frozen=True, eq=False)
class PossibleGroup:
    """A column with many values and some rows for each. `codes` has -1 for missing."""

    name: str
    codes: Ints
    is_number: bool

    @cached_property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def has_few_rows_each(self) -> bool:
        return bool(np.count_nonzero(self.codes >= 0) <= _FEW_ROWS * self.n_groups)

    def finding(self) -> Finding:
        message = (
            f"{quoted(self.name)} has {self.n_groups:,} values with some rows each, as an "
            "identifier has. It stays a feature, unless held-out rows show that it does harm."
        )
        return Finding(topic=Topic.ROLE, value=IDENTIFIER, evidence=message, column=self.name)


def spans_groups(span: float, n_rows: int) -> bool:
    """Whether whole numbers over this span could have been dealt out to groups of a few rows."""
    return max(n_rows / _FEW_ROWS, _FEWEST_GROUPS) <= span < n_rows


def possible_group(
    column: Column, feature: Feature | None, values: Floats, missing: Missing
) -> PossibleGroup | None:
    """Go by the column's shape. `feature` is None for one that was left out as an identifier."""
    is_named = names_an_identifier(column.name)
    if feature is None or (feature.type == "number" and feature.whole and is_named):
        codes = _text_codes(column, missing)
    elif feature.type == "category" and len(feature.categories) >= _FEWEST_GROUPS:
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
    sizes = np.bincount(codes[codes >= 0])
    most_rows = _MANY_ROWS if is_named else _FEW_ROWS
    if len(sizes) < _FEWEST_GROUPS or not 1 + _LEAST_SHARING <= sizes.mean() <= most_rows:
        return None
    if sizes.max() > _LARGEST_GROUP * len(codes):
        return None
    return PossibleGroup(column.name, codes, feature is not None and feature.type == "number")


def confirm_identifiers(
    possible: Sequence[PossibleGroup],
    features: Sequence[Feature],
    matrix: Matrix,
    target: Likeness | None,
) -> list[PossibleGroup]:
    """Give those that the rows show to be identifiers, with the widest first.

    Of nested ones, such as patients and their visits, the widest keeps all rows together.
    """
    by_name = sorted(range(len(features)), key=lambda index: features[index].name)
    compared = {
        features[index].name: Likeness(matrix[:, index], features[index].type == "category")
        for index in by_name[:_MOST_COMPARED_FEATURES]
    }
    confirmed = []
    for group in possible:
        others = [each for name, each in compared.items() if name != group.name and each.varies]
        if _is_identifier(group, others, target):
            confirmed.append(group)
    return sorted(
        confirmed, key=lambda each: (not names_an_identifier(each.name), each.n_groups, each.name)
    )


def _is_identifier(group: PossibleGroup, others: list[Likeness], target: Likeness | None) -> bool:
    def in_features(codes: Ints) -> float:
        return float(np.mean([each.within(codes) for each in others])) if others else 0.0

    alike, chance = in_features(group.codes), by_chance(len(group.codes), group.n_groups)
    if not names_an_identifier(group.name):
        # Only near copies will do. Those of one other column could be its mere translation.
        if alike < NEARLY_EQUAL or len(others) < 2:
            return False
    elif alike < _SOMEWHAT_ALIKE and not group.has_few_rows_each:
        return False
    if not group.is_number or is_called_id(group.name):
        return True
    # Numbers can be amounts. Then neighbouring values are alike too, or not even equal ones are.
    if target is not None and target.within(group.codes) > chance:
        return not is_smooth(target.within, group.codes)
    return alike > chance and not is_smooth(in_features, group.codes)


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


def group_codes(column: Column, missing: Missing) -> Ints:
    """However few groups there are."""
    return as_groups(_text_codes(column, missing))


def _text_codes(column: Column, missing: Missing) -> Ints:
    """From the cells' text, since long identifiers can round to one double."""
    texts = column.distinct_texts.str.strip_chars().str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    is_missing = texts.str.to_lowercase().is_in(list(missing.among_numbers))
    return _ranks(texts.set(is_missing.fill_null(False), None))[column.dictionary[1]]


def _ranks(cells: pl.Series) -> Ints:
    ranks: Ints = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    return ranks
