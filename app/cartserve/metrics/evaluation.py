"""A tree's answers beside the truth, and their score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cartserve.metrics.classification import score_classes
from cartserve.metrics.regression import score_numbers
from cartserve.model.arrays import Floats, Ints, offsets
from cartserve.model.report import Score, ScoreMethod
from cartserve.model.schema import Label
from cartserve.model.tree import Tree
from cartserve.model.values import NodeValues


@dataclass(frozen=True, eq=False)
class Trial:
    """Row `i` got the answer `values[nodes[i]]`. Without a tree, it would get `guesses[i]`."""

    values: NodeValues
    nodes: Ints
    targets: Floats
    weights: Floats
    guesses: Floats

    @classmethod
    def of(
        cls, tree: Tree, leaves: Ints, targets: Floats, weights: Floats | None, guess: float
    ) -> "Trial":
        weights = np.ones(len(targets)) if weights is None else weights
        return cls(tree.values, leaves, targets, weights, np.full(len(targets), guess))

    @classmethod
    def pooled(cls, trials: Sequence["Trial"]) -> "Trial":
        firsts = offsets(np.array([len(trial.values) for trial in trials]))
        return cls(
            NodeValues.stacked([trial.values for trial in trials]),
            np.concatenate([trial.nodes + firsts[i] for i, trial in enumerate(trials)]),
            np.concatenate([trial.targets for trial in trials]),
            np.concatenate([trial.weights for trial in trials]),
            np.concatenate([trial.guesses for trial in trials]),
        )

    def score(self, method: ScoreMethod, classes: list[Label] | None) -> Score:
        if classes is None:
            answers = self.values.numbers[self.nodes]
            return score_numbers(method, self.targets, answers, self.guesses, self.weights)
        truth = self.targets.astype(np.int64)
        return score_classes(
            method, classes, truth, self.values, self.nodes, self.guesses, self.weights
        )


def plain_guess(targets: Floats, weights: Floats | None, regression: bool) -> float:
    """The answer to beat: the mean, or the commonest class."""
    if regression:
        return float(targets[0] + np.average(targets - targets[0], weights=weights))
    return float(np.bincount(targets.astype(np.int64), weights).argmax())
