"""What the features say about a doubtful target: whether its values are amounts, or a sentinel."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.schema import Feature

FEWEST_AMOUNTS = 7
"""Fewer whole numbers are classes, whatever their order: a rating of 1 to 5 loses little so."""
_MOST_FEATURES, _BINS, _MOST_LEVELS = 50, 5, 8
_SHUFFLES, _RARELY, _OFTEN = 999, 0.02, 0.25
"""An order is no accident if shuffled orders do as well only rarely."""
_DISTINCT_CLASSES = 3
"""Classes differ clearly if they do so this many times as much as chance would have it."""
_DEVIATIONS, _LEAST_DIVERGENCE = 5, 0.25
"""That divergence is about that of a column with a ROC AUC of 0.64."""


def are_amounts(classes: Ints, features: Sequence[Feature], matrix: Matrix) -> bool:
    """Whether neighbouring values belong together, as those of a count do, and digits do not.

    `classes` numbers the values in rising order.
    """
    sizes = np.bincount(classes)
    counts = [_cross_count(classes, len(sizes), bins) for bins in _binned(features, matrix)]
    orders = np.random.RandomState(0).rand(_SHUFFLES, len(sizes)).argsort(axis=1)
    orders = np.vstack([np.arange(len(sizes)), orders])

    def share_as_good(goodness: Floats) -> float:
        return float(np.mean(goodness >= goodness[0] - 1e-9 * abs(goodness[0])))

    by_features, contrast = 1.0, 0.0
    if counts:
        # How far each bin's mean place in the order lies from the mean of all rows.
        residuals = np.hstack([_standardised_residuals(each) for each in counts])
        places = orders - (orders @ sizes / sizes.sum())[:, None]
        places *= np.sqrt(sizes) / np.sqrt(np.square(places) @ sizes)[:, None]
        by_features = share_as_good(np.square(places @ residuals).sum(axis=1))
        freedom = sum((len(sizes) - 1) * (each.shape[1] - 1) for each in counts)
        contrast = float(np.square(residuals).sum() / max(1, freedom))
    if by_features <= _RARELY:
        return True
    if by_features > _OFTEN and contrast > _DISTINCT_CLASSES:
        return False
    # The features leave it open. Amounts have a smooth histogram.
    return share_as_good(-np.square(np.diff(np.log(sizes)[orders])).sum(axis=1)) <= _RARELY


def is_predicted(is_flagged: Flags, features: Sequence[Feature], matrix: Matrix) -> bool:
    """Whether some feature's values tell the flagged rows from the others."""
    for bins in _binned(features, matrix):
        counts = _cross_count(is_flagged.astype(np.int64), 2, bins)
        if not counts.sum(axis=1).all():
            continue
        chi_squared, freedom = np.square(_standardised_residuals(counts)).sum(), counts.shape[1] - 1
        excess = chi_squared - freedom
        is_large = excess > _LEAST_DIVERGENCE * counts.sum(axis=1).min()
        if is_large and excess > _DEVIATIONS * sqrt(2 * max(freedom, 2)):
            return True
    return False


def _binned(features: Sequence[Feature], matrix: Matrix) -> Iterator[Ints]:
    """Put each feature's values in a few bins, and missing ones in -1.

    Dates are left out, since a period says when a sensor failed, but not what a value is.
    """
    by_name = sorted(range(len(features)), key=lambda index: features[index].name)
    for index in [each for each in by_name if features[each].type != "datetime"][:_MOST_FEATURES]:
        is_present = ~np.isnan(matrix[:, index])
        values, bins = matrix[is_present, index], np.full(len(matrix), -1)
        if not len(values):
            continue
        if features[index].type == "category":
            codes = values.astype(np.int64)
            places = (-np.bincount(codes)).argsort(kind="stable").argsort()
            bins[is_present] = np.minimum(places, _MOST_LEVELS)[codes]
        else:
            edges = np.quantile(values, np.arange(1, _BINS) / _BINS)
            bins[is_present] = edges.searchsorted(values) + edges.searchsorted(values, "right")
        yield bins


def _cross_count(classes: Ints, n_classes: int, bins: Ints) -> Floats:
    """Shape (n_classes, n_bins): the rows of each class in each bin that has any."""
    is_present, n_bins = bins >= 0, int(bins.max()) + 1
    pairs = classes[is_present] * n_bins + bins[is_present]
    counts = np.bincount(pairs, minlength=n_classes * n_bins).reshape(n_classes, n_bins)
    return counts[:, counts.any(axis=0)].astype(np.float64)


def _standardised_residuals(counts: Floats) -> Floats:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    residuals: Floats = (counts - expected) / np.sqrt(np.where(expected > 0, expected, 1))
    return residuals
