"""Count the training rows into the coarse bins that a model keeps of them."""

from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import round_numbers
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.reports.profile import Bins, Profile
from cartserve.training.sorting.sorted_columns import CUT_SHARES, Cuts, SortedColumns

_FEWEST_ROWS = 10
"""In a bin, so that none tells of a single row."""
_MOST_LEVELS = 12


class Tallies(NamedTuple):
    """All that the bins are made from, which is quick to take from sorted columns."""

    n_rows: int
    n_missing: Ints
    cuts: Cuts
    level_counts: dict[int, Ints]
    """By category column."""

    @classmethod
    def of(cls, columns: SortedColumns) -> Self:
        counts = {}
        for index in np.flatnonzero(columns.info["is_category"] & columns.is_input).tolist():
            codes = columns.features[:, index]
            counts[index] = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
        return cls(columns.n_rows, np.array(columns.info["n_missing"]), columns.cuts, counts)


def profile_of(tallies: Tallies, n_features: int, predictions: Bins) -> Profile:
    features = []
    for index, n_missing in enumerate(tallies.n_missing[:n_features].tolist()):
        if index in tallies.level_counts:
            features.append(_level_bins(tallies.level_counts[index], n_missing))
        else:
            cuts = Cuts(*(array[index] for array in tallies.cuts))
            features.append(_number_bins(cuts, tallies.n_rows - n_missing, n_missing))
    return Profile(features=features, answers=predictions)


def prediction_bins(given: Predictions, sizes: Ints | None, rule: DecisionRule | None) -> Bins:
    """`sizes` says how many training rows are `given` each prediction, unless that is one."""
    if rule is not None:
        counts = np.bincount(given.decided_by(rule).class_indexes(), sizes, rule.n_classes)
        return Bins(
            levels=list(range(len(counts))), counts=[*counts.astype(np.int64).tolist(), 0, 0]
        )
    predictions, levels = np.unique(given.numbers(), return_inverse=True)
    passed = np.bincount(levels, sizes).cumsum().astype(np.int64)
    lasts = passed.searchsorted(passed[-1] * CUT_SHARES)
    cuts = Cuts(
        passed[lasts], predictions[lasts], predictions[np.minimum(lasts + 1, len(predictions) - 1)]
    )
    return _number_bins(cuts, int(passed[-1]), n_missing=0)


def _number_bins(cuts: Cuts, n_present: int, n_missing: int) -> Bins:
    kept, passed = [], [0]
    for index, n_below in enumerate(cuts.n_below.tolist()):
        if passed[-1] + _FEWEST_ROWS <= n_below <= n_present - _FEWEST_ROWS:
            kept.append(index)
            passed.append(n_below)
    below, above = cuts.below[kept], cuts.above[kept]
    middles: Floats = below / 2 + above / 2
    edges = round_numbers(np.where(middles < above, middles, below), below, above)
    return Bins(edges=edges.tolist(), counts=[*np.diff([*passed, n_present]).tolist(), n_missing])


def _level_bins(counts: Ints, n_missing: int) -> Bins:
    commonest = (-counts).argsort(kind="stable")[:_MOST_LEVELS]
    levels = np.sort(commonest[counts[commonest] >= _FEWEST_ROWS])
    others = int(counts.sum() - counts[levels].sum())
    return Bins(levels=levels.tolist(), counts=[*counts[levels].tolist(), others, n_missing])
