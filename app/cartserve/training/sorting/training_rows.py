"""The rows that one model learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.decisions import DecisionRule
from cartserve.training.sorting.binning import CoarseBins, coarse_bins
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_LEAST_CLASS_COST = 1e-3
"""At 0, as with a threshold of 1, no tree would seem better than a single leaf."""
_RARE_AGAINST_EVEN = 0.34
"""A class is rare under this part of an even share: of two classes, under 17%."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    columns: SortedColumns
    targets: Targets
    weights: Floats | None
    """Row weights times class weights. None where all are 1."""
    rule: DecisionRule | None = None
    """None in regression."""

    def __len__(self) -> int:
        return len(self.targets.values)

    @cached_property
    def row_hashes(self) -> Ints:
        """They follow from what each row holds, and not from where it lies or from any unit."""
        targets = _ranks(self.targets.values) if self.targets.is_regression else self.targets.values
        weights = None if self.weights is None else 1 + _ranks(self.weights)
        return self.columns.row_hashes(targets, weights)

    @cached_property
    def has_rare_class(self) -> bool:
        if self.targets.is_regression:
            return False
        totals = np.bincount(self.targets.classes, self.weights)
        totals = totals[totals > 0]
        return bool(totals.min() < _RARE_AGAINST_EVEN * totals.mean())

    @cached_property
    def class_costs(self) -> Floats:
        """By class: how much more a wrong prediction costs than the right one, on average."""
        if self.rule is None or self.rule.is_plain:
            return np.ones(self.targets.n_classes)
        costs = self.rule.error_costs()
        regrets: Floats = costs.sum(axis=1) - len(costs) * costs.diagonal()
        return np.maximum(regrets / (regrets.mean() or 1.0), _LEAST_CLASS_COST)

    @cached_property
    def coarse(self) -> CoarseBins:
        return coarse_bins(self.columns)

    @property
    def directions(self) -> Ints:
        """By feature: its monotonic constraint on the number, or on the second of two classes."""
        directions: Ints = self.columns.info["direction"]
        return directions

    def weights_at(self, rows: Ints) -> Floats:
        """Each of these rows' weight, also where all are 1."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def weight_of(self, rows: Ints) -> float:
        return len(rows) if self.weights is None else float(self.weights[rows].sum())


def _ranks(values: Floats) -> Floats:
    return np.unique(values, return_inverse=True)[1].astype(np.float64)
