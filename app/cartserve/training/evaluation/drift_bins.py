"""Count the training rows into the coarse bins that a model keeps of them."""

import math
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import round_numbers
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Feature
from cartserve.reports.profile import Bins, Profile
from cartserve.training.sorting.sorted_columns import CUT_SHARES, Cuts, SortedColumns

_FEWEST_ROWS = 10
"""On each side of an edge, or at its very value, so that no edge tells of a single row."""
_FREQUENT = 0.02
"""A number with this share of the rows is like a level, and gets a bin to itself."""
_MOST_LEVELS = 12


class Tallies(NamedTuple):
    """All that the bins are made from, which is quick to take from sorted columns."""

    n_rows: int
    n_missing: Ints
    cuts: Cuts
    level_counts: dict[int, Ints]
    """By category column."""

    @classmethod
    def of(cls, columns: SortedColumns, features: list[Feature]) -> Self:
        counts = {}
        for index in (i for i, feature in enumerate(features) if feature.type == "category"):
            codes = columns.features[:, index]
            counts[index] = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
        return cls(columns.n_rows, np.array(columns.info["n_missing"]), columns.cuts, counts)


def profile_of(tallies: Tallies, n_features: int, predictions: Bins) -> Profile:
    features, middles = [], _edges_between(tallies.cuts)
    for index, n_missing in enumerate(tallies.n_missing[:n_features].tolist()):
        if index in tallies.level_counts:
            features.append(_level_bins(tallies.level_counts[index], n_missing))
        else:
            cuts = Cuts(*(array[index] for array in tallies.cuts))
            features.append(
                _number_bins(cuts, middles[index], tallies.n_rows - n_missing, n_missing)
            )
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
    above = predictions[np.minimum(lasts + 1, len(predictions) - 1)]
    # These can come from the folds' models, so the very same prediction need not come again.
    cuts = Cuts(passed[lasts], np.zeros_like(lasts), predictions[lasts], above)
    return _number_bins(cuts, _edges_between(cuts), int(passed[-1]), n_missing=0)


def _number_bins(cuts: Cuts, middles: Floats, n_present: int, n_missing: int) -> Bins:
    edges: list[float] = []
    passed = [0]

    def cut_at(edge: float, n_below: int) -> None:
        if edge > (edges[-1] if edges else -math.inf):
            edges.append(edge)
            passed.append(n_below)

    for index in range(len(cuts.below) if n_present else 0):
        n_below, n_equal = int(cuts.n_below[index]), int(cuts.n_equal[index])
        if n_equal >= max(_FEWEST_ROWS, _FREQUENT * n_present):
            value = float(cuts.below[index])
            cut_at(math.nextafter(value, -math.inf), n_below - n_equal)
            cut_at(value, n_below)
        elif passed[-1] + _FEWEST_ROWS <= n_below <= n_present - _FEWEST_ROWS:
            cut_at(float(middles[index]), n_below)
    return Bins(edges=edges, counts=[*np.diff([*passed, n_present]).tolist(), n_missing])


def _edges_between(cuts: Cuts) -> Floats:
    """Give a short number at each cut. Where a cut has nothing above it, that is of no use."""
    edges, is_cut = cuts.below.copy(), cuts.below < cuts.above
    below, above = cuts.below[is_cut], cuts.above[is_cut]
    middle = below / 2 + above / 2
    edges[is_cut] = round_numbers(np.where(middle < above, middle, below), below, above)
    return edges


def _level_bins(counts: Ints, n_missing: int) -> Bins:
    commonest = (-counts).argsort(kind="stable")[:_MOST_LEVELS]
    levels = np.sort(commonest[counts[commonest] >= _FEWEST_ROWS])
    others = int(counts.sum() - counts[levels].sum())
    return Bins(levels=levels.tolist(), counts=[*counts[levels].tolist(), others, n_missing])
