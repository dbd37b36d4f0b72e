"""The links from boosted trees' scores to a prediction, and how a change passes through them."""

from typing import Literal

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints

Link = Literal["identity", "non_negative", "log", "softmax"]
"""`non_negative` is the identity, cut off at 0. Of two classes, the first one's score is 0."""
LARGEST_LOG = 300.0
"""A `log` score is cut off here, so that a prediction and its square stay finite."""


def log_sum_exp(scores: Floats) -> Floats:
    """Along the last axis."""
    highest = scores.max(axis=-1)
    sums: Floats = highest + np.log(np.exp(scores - highest[..., None]).sum(axis=-1))
    return sums


def log_mean_exp(ones: Floats, others: Floats) -> Floats:
    """The logarithm of the mean slope of `exp` between two numbers."""
    gaps = np.maximum(np.abs(ones - others), 1e-300)
    means: Floats = np.maximum(ones, others) + np.log(-np.expm1(-gaps) / gaps)
    return means


def share_above_zero(ones: Floats, others: Floats) -> Floats:
    """The mean slope of `max(x, 0)` between two numbers."""
    rises, runs = np.maximum(others, 0) - np.maximum(ones, 0), others - ones
    shares: Floats = np.divide(rises, runs, out=(ones >= 0) * 1.0, where=runs != 0)
    return shares


def log_odds_of(scores: Floats, classes: Ints) -> Floats:
    """Of one class in each row, against all others."""
    own: Floats = scores[np.arange(len(scores)), classes]
    return own - log_sum_exp(_of_others(scores, classes))


def log_odds_factors(before: Floats, after: Floats, classes: Ints) -> Floats:
    """Each score's change times its factor, summed, is the change in that class's log odds.

    The class's own factor is 1. The others' add up to -1, in proportion to the logarithmic mean
    of their shares before and after, which is the one split that leaves no remainder.
    """
    others = (_of_others(scores, classes) for scores in (before, after))
    log_shares = [scores - log_sum_exp(scores)[:, None] for scores in others]
    factors = np.ones(before.shape)
    means = log_mean_exp(*log_shares)
    shares = np.exp(means - log_sum_exp(means)[:, None])
    factors[_is_other(before, classes)] = -shares.ravel()
    return factors


def _is_other(scores: Floats, classes: Ints) -> Flags:
    is_other: Flags = np.arange(scores.shape[1]) != classes[:, None]
    return is_other


def _of_others(scores: Floats, classes: Ints) -> Floats:
    return scores[_is_other(scores, classes)].reshape(len(scores), -1)
