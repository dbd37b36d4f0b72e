"""Count the training rows into the coarse bins that a model keeps of them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import midpoint, round_numbers
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Feature
from cartserve.reports.profile import Bins, ClassBins, Profile, WordBins, pooled
from cartserve.training.sorting.sorted_columns import CUT_SHARES, Cuts, SortedColumns

_FEWEST_ROWS = 10
"""On each side of an edge, or at its very value, so that no edge tells of a single row."""
_FREQUENT = 0.02
"""A number with this share of the rows is like a level, and gets a bin to itself."""
_MOST_LEVELS = 12
_MOST_POOLS, _ROWS_PER_POOL = 8, 50


class Tallies(NamedTuple):
    """All that the bins are made from, which is quick to take from sorted columns."""

    n_rows: int
    n_missing: Ints
    cuts: Cuts
    level_counts: dict[int, Ints]
    """By category column."""
    words: list[WordBins]

    @classmethod
    def of(cls, columns: SortedColumns, features: list[Feature], ensemble: Ensemble) -> Self:
        counts = {}
        for index in (i for i, feature in enumerate(features) if feature.type == "category"):
            codes = columns.features[:, index]
            counts[index] = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
        others = slice(sum(each.word is None for each in features))
        n_missing = np.array(columns.info["n_missing"][others])
        cuts = Cuts._make(each[others] for each in columns.cuts)
        return cls(columns.n_rows, n_missing, cuts, counts, _word_bins(columns, features, ensemble))


def _word_bins(
    columns: SortedColumns, features: list[Feature], ensemble: Ensemble
) -> list[WordBins]:
    bins = []
    for name in (each.name for each in features if each.words):
        own = [i for i, each in enumerate(features) if each.word and each.name == name]
        for index in ensemble.strongest_features(own, _MOST_LEVELS):
            n_rows = int(np.count_nonzero(columns.features[:, index]))
            counts, word = [columns.n_rows - n_rows, n_rows, 0], features[index].word or ""
            bins.append(WordBins(column=name, word=word, edges=[0.5], counts=counts))
    return bins


class TypicalPredictions(NamedTuple):
    """Like those that fresh rows will get."""

    predictions: Predictions
    sizes: Ints | None = None
    """How many rows each stands for, unless that is one."""
    others: Predictions | None = None
    """A second estimate. Held-out rows were predicted by other trees than the model's own, while
    the model's own know the training rows too well."""
    has_true_probabilities: bool = True
    """Whether fresh rows will get such probabilities too, and not only such classes."""


def profile_of(
    tallies: Tallies, n_features: int, typical: TypicalPredictions, rule: DecisionRule | None
) -> Profile:
    """The tallies' columns after the first `n_features` are parts of dates."""
    columns, cuts = [], list(zip(*_as_lists(tallies.cuts), strict=True))
    for index, n_missing in enumerate(tallies.n_missing.tolist()):
        if index in tallies.level_counts:
            columns.append(_level_bins(tallies.level_counts[index], n_missing))
        else:
            columns.append(_number_bins(cuts[index], tallies.n_rows - n_missing, n_missing))
    answers = (
        _answer_bins(typical, Predictions.numbers) if rule is None else _class_bins(typical, rule)
    )
    return Profile(
        features=columns[:n_features],
        answers=answers,
        date_parts=columns[n_features:] or None,
        words=tallies.words or None,
        probabilities=_probability_bins(typical, rule) or None,
    )


def count_classes(given: Predictions, sizes: Ints | None, rule: DecisionRule) -> list[int]:
    """How many rows are given each class."""
    counts = np.bincount(given.decided_by(rule).class_indexes(), sizes, rule.n_classes)
    return list(map(int, counts))


def _class_bins(typical: TypicalPredictions, rule: DecisionRule) -> Bins:
    others = typical.others
    return Bins(
        levels=list(range(rule.n_classes)),
        counts=[*count_classes(typical.predictions, typical.sizes, rule), 0, 0],
        other_counts=None if others is None else [*count_classes(others, None, rule), 0, 0],
    )


def _probability_bins(typical: TypicalPredictions, rule: DecisionRule | None) -> list[ClassBins]:
    """Of two classes, one tells all. Of very many, those are taken that are predicted most."""
    if rule is None or not typical.has_true_probabilities:
        return []
    counts = np.array(count_classes(typical.predictions, typical.sizes, rule))
    commonest = sorted((-counts).argsort(kind="stable")[:_MOST_LEVELS].tolist())
    return [
        ClassBins(
            class_index=index,
            **dict(_answer_bins(typical, partial(Predictions.probability_of, class_indexes=index))),
        )
        for index in (commonest if rule.positive is None else [rule.positive])
    ]


def _answer_bins(typical: TypicalPredictions, numbers_of: Callable[[Predictions], Floats]) -> Bins:
    numbers, levels = np.unique(numbers_of(typical.predictions), return_inverse=True)
    passed = np.bincount(levels, typical.sizes).cumsum().astype(np.int64)
    lasts = passed.searchsorted(passed[-1] * CUT_SHARES)
    above = numbers[np.minimum(lasts + 1, len(numbers) - 1)]
    # These can come from the folds' models, so the very same prediction need not come again.
    cuts = Cuts(passed[lasts], np.zeros_like(lasts), numbers[lasts], above)
    bins = _number_bins(_as_lists(cuts), int(passed[-1]), n_missing=0)
    if typical.others is None:
        return bins
    return bins.model_copy(update={"other_counts": bins.count(numbers_of(typical.others)).tolist()})


def _as_lists(cuts: Cuts) -> list[list[Any]]:
    """Each cut's rows below, rows equal, value below, and edge. NumPy is slow with so few."""
    return [each.tolist() for each in (*cuts[:3], _edges_between(cuts))]


def _number_bins(cuts: Sequence[list[Any]], n_present: int, n_missing: int) -> Bins:
    edges: list[float] = []
    passed = [0]

    def cut_at(edge: float, n_below: int) -> None:
        if edge > (edges[-1] if edges else -math.inf):
            edges.append(edge)
            passed.append(n_below)

    for n_below, n_equal, value, middle in zip(*cuts, strict=True) if n_present else ():
        if n_equal >= max(_FEWEST_ROWS, _FREQUENT * n_present):
            cut_at(math.nextafter(value, -math.inf), n_below - n_equal)
            cut_at(value, n_below)
        elif passed[-1] + _FEWEST_ROWS <= n_below <= n_present - _FEWEST_ROWS:
            cut_at(middle, n_below)
    counts = [stop - start for start, stop in pairwise([*passed, n_present])]
    return Bins(edges=edges, counts=[*counts, n_missing])


def _edges_between(cuts: Cuts) -> Floats:
    """Give a short number at each cut. Where a cut has nothing above it, that is of no use."""
    edges, is_cut = cuts.below.copy(), cuts.below < cuts.above
    below, above = cuts.below[is_cut], cuts.above[is_cut]
    edges[is_cut] = round_numbers(midpoint(below, above), below, above)
    return edges


def _level_bins(counts: Ints, n_missing: int) -> Bins:
    """New levels come about as often as a row is the only one of its level (Good and Turing)."""
    commonest = (-counts).argsort(kind="stable")[:_MOST_LEVELS]
    levels = np.sort(commonest[counts[commonest] >= _FEWEST_ROWS]).tolist()
    own, n_others = counts[levels].tolist(), int(counts.sum() - counts[levels].sum())
    if not n_others:
        return Bins(levels=levels, counts=[*own, 0, n_missing])
    n_pools, is_lone = min(-(-n_others // _ROWS_PER_POOL), _MOST_POOLS), counts == 1
    if_new = [*own, *pooled(counts * ~is_lone, levels, n_pools), int(is_lone.sum()), n_missing]
    return Bins(
        levels=levels,
        pools=n_pools,
        counts=[*own, *pooled(counts, levels, n_pools), 0, n_missing],
        other_counts=if_new if is_lone.any() else None,
    )
