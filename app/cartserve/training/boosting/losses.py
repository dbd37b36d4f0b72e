"""What boosting lowers. Each loss says where scores start, and how good some scores are.

Its gradients are in `kernels/gradients.py`.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.metrics.evaluation import baseline_prediction
from cartserve.metrics.own_loss import half_deviance
from cartserve.model.links import LARGEST_LOG, Link, log_sum_exp
from cartserve.params.base import Objective
from cartserve.training.boosting.kernels import layout

_LEAST_SHARE = 1e-9
"""Of a class or a count that the rows lack, whose logarithm must stay finite."""
_BALANCING_ROUNDS = 10


class Loss(ABC):
    code: ClassVar[int]
    link: ClassVar[Link]
    longest_step: ClassVar[float] = np.inf
    """Where hessians can be tiny, a full Newton step would overshoot."""
    n_scores = 1
    """How many scores a row has, and so how many trees a round adds."""
    power = 0.0
    """A row's variance grows with this power of its mean."""

    @abstractmethod
    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        """The best scores that are the same for all rows. Shape (n_scores,)."""

    @abstractmethod
    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        """`scores` has the shape (n_scores, n_rows)."""

    def balancing_shifts(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        """What to add to each score, so that the predictions add up to the targets' total."""
        return np.zeros(self.n_scores)


class SquaredError(Loss):
    code, link = layout.SQUARED_ERROR, "identity"

    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        return np.array([baseline_prediction(targets, weights, regression=True)])

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        losses: Floats = (scores[0] - targets) ** 2
        return losses

    def balancing_shifts(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        return np.array([np.average(targets - scores[0], weights=weights)])


class AbsoluteError(Loss):
    code, link = layout.ABSOLUTE_ERROR, "identity"

    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        return np.quantile(targets, [0.5], weights=weights, method="inverted_cdf")

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        losses: Floats = np.abs(scores[0] - targets)
        return losses


class Tweedie(Loss):
    """Half the deviance. With the power 1 it is Poisson's, and with 2 the gamma distribution's."""

    code, link, longest_step = layout.TWEEDIE, "log", 2.0

    def __init__(self, power: float) -> None:
        self.power = power

    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        return np.log([np.average(targets, weights=weights) or _LEAST_SHARE])

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        return half_deviance(targets, np.exp(np.minimum(scores[0], LARGEST_LOG)), self.power)

    def balancing_shifts(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        predictions = np.exp(np.minimum(scores[0], LARGEST_LOG))
        return self.base_scores(targets, weights) - self.base_scores(predictions, weights)


class LogLoss(Loss):
    """For two classes. The one score is the log odds of the second."""

    code, link, longest_step = layout.LOG_LOSS, "softmax", 10.0

    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        return np.diff(_log_shares(targets, weights, n_classes=2))

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        losses: Floats = np.logaddexp(0, scores[0] * (1 - 2 * targets))
        return losses

    def balancing_shifts(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        return np.diff(_class_shifts(np.pad(scores, ((1, 0), (0, 0))), targets, weights))


class MultinomialLoss(Loss):
    """For any other number of classes, with a score for each."""

    code, link, longest_step = layout.MULTINOMIAL_LOSS, "softmax", 10.0

    def __init__(self, n_classes: int) -> None:
        self.n_scores = n_classes

    def base_scores(self, targets: Floats, weights: Floats) -> Floats:
        return _log_shares(targets, weights, self.n_scores)

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        own: Floats = scores[targets.astype(np.int64), np.arange(len(targets))]
        return log_sum_exp(scores.T) - own

    def balancing_shifts(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        return _class_shifts(scores, targets, weights)


def _class_shifts(scores: Floats, targets: Floats, weights: Floats) -> Floats:
    """By iterative scaling: each round multiplies a class's odds by how far its total is short."""
    odds, factors = np.exp(scores - scores.max(axis=0)), np.ones(len(scores))
    wanted, shares = np.exp(_log_shares(targets, weights, len(scores))), weights / weights.sum()
    for _ in range(_BALANCING_ROUNDS):
        # Unlike `@`, `einsum` gives the same bits on any number of threads.
        found = factors * np.einsum("kn,n->k", odds, shares / np.einsum("kn,k->n", odds, factors))
        factors *= wanted / np.maximum(found, _LEAST_SHARE)
    return np.log(factors)


def _log_shares(targets: Floats, weights: Floats, n_classes: int) -> Floats:
    totals = np.bincount(targets.astype(np.int64), weights, n_classes)
    shares: Floats = np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))
    return shares


def link_for(loss: Loss, targets: Floats) -> Link:
    """Steps that add up can overshoot the lowest target, so they stop at 0 if all targets do."""
    return "non_negative" if loss.link == "identity" and targets.min() >= 0 else loss.link


def loss_for(objective: Objective, n_classes: int) -> Loss:
    if n_classes:
        return LogLoss() if n_classes == 2 else MultinomialLoss(n_classes)
    if objective.power is not None:
        return Tweedie(objective.power)
    return AbsoluteError() if objective.criterion == "absolute_error" else SquaredError()
