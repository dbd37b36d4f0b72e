"""Test whether a way to hold rows out is harder than random folds, with a quick tree."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.datasets.dataset import Dataset
from cartserve.params.tree import TreeParams
from cartserve.reports.score import Score
from cartserve.training.cart.fitted_tree import FittedTree
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.evaluation.scoring import score_parts
from cartserve.training.relations.candidates import Candidate

_LEAVES, _LEAF_SIZE, _SHRINKAGE = 256, 3, 8
"""The quick tree is the same whatever the caller asked for, so parameters cannot sway a finding."""
_MOST_ROWS = 20_000
_SMALL_SUBJECT = 50
"""A sample of rows would leave too few of such a subject's together, so whole ones are sampled."""
_HARDER, _DEVIATIONS = 1.1, 2
"""A split is clearly harder if it raises the loss by this factor, and by more than luck would."""
_HARDER_IN_ORDER = 1.5
"""Most tables were put together in batches, so their order counts only where it matters more."""
_NEGLIGIBLE = 0.005
"""As a share of the target's variance. Where a tree is all but perfect, a ratio says nothing."""
_MOST_OUTPUTS = 10
_ALIKE_NEIGHBOURS, _DEVIATIONS_OF_NEIGHBOURS = 0.1, 3


@dataclass(frozen=True, eq=False)
class Probed:
    """How the quick tree did on a candidate's folds."""

    candidate: Candidate
    fold_maker: FoldMaker
    score: Score
    loss: float
    """Its mean squared error there."""
    is_harder: bool


class Probe:
    """`random` makes the folds that each candidate is set against."""

    def __init__(self, dataset: Dataset, random: FoldMaker) -> None:
        self._dataset, self._random = dataset, random

    def test_each(self, candidates: list[Candidate]) -> list[Probed]:
        """Skip any candidate that leaves nothing to hold out."""
        return [probed for probed in map(self._test, candidates) if probed is not None]

    def _test(self, candidate: Candidate) -> Probed | None:
        fold_maker = candidate.applied_to(self._random)
        is_sampled, on_random = self._in_sample, None
        n_rows, n_groups = len(is_sampled), fold_maker.count_independent(fold_maker.all_rows)
        if (
            n_rows > _MOST_ROWS
            and candidate.groups is not None
            and n_rows / n_groups <= _SMALL_SUBJECT
        ):
            is_sampled = _first_rows_of(fold_maker)
            on_random = self._predict(self._random, is_sampled)
        held_out, on_random = self._predict(fold_maker, is_sampled), on_random or self._on_random
        if not held_out.parts:
            return None
        rows = np.concatenate([part.rows for part in held_out.parts])
        weights = np.concatenate([part.weights for part in held_out.parts])
        hard, easy = (self._losses(each)[rows] for each in (held_out, on_random))
        ratio = float(hard @ weights / max(easy @ weights, np.finfo(np.float64).tiny))
        # The roots of the losses keep a few wild rows from hiding the rest.
        rises = (np.sqrt(hard) - np.sqrt(easy)) * weights
        is_clear = rises.mean() * sqrt(len(rows)) > _DEVIATIONS * rises.std()
        score = score_parts(held_out.parts, held_out.method, fold_maker, self._dataset.schema)
        is_large = ratio > (_HARDER_IN_ORDER if candidate.column is None else _HARDER)
        loss = float(np.average(hard, weights=weights))
        is_large &= loss > _NEGLIGIBLE * self._variance
        return Probed(candidate, fold_maker, score, loss, bool(is_large and is_clear))

    def are_neighbours_alike(self) -> bool:
        """Whether rows that follow each other agree in the target, beyond what features explain."""
        rows = np.flatnonzero(self._in_sample)
        targets = self._as_outputs(self._dataset.training.targets[rows])
        if not _runs_in_waves(targets - targets.mean(axis=0)):
            return False  # This spares most tables the quick trees.
        return _runs_in_waves(self._residuals(self._on_random)[rows])

    @cached_property
    def _variance(self) -> float:
        targets = self._dataset.training.targets[self._random.all_rows[:_MOST_ROWS]]
        return float(self._as_outputs(targets).var(axis=0).sum())

    @cached_property
    def _in_sample(self) -> Flags:
        return _first_rows_of(self._random)

    @cached_property
    def _on_random(self) -> HeldOutPredictions:
        return self._predict(self._random, self._in_sample)

    def _predict(self, fold_maker: FoldMaker, is_sampled: Flags) -> HeldOutPredictions:
        folds = fold_maker.probing_folds(fold_maker.all_rows[is_sampled[fold_maker.all_rows]])
        trees = map_on_threads(self._quick_tree, folds, fold_maker.data.columns.most_threads)
        return HeldOutPredictions.by_folds(trees, folds, fold_maker, self._dataset.training)

    def _quick_tree(self, fold: Fold) -> FittedTree:
        data, rows = self._random.data, fold.train
        copies = len(data) / self._random.count_independent(self._random.all_rows)
        params = TreeParams(
            criterion="squared_error" if data.targets.is_regression else "gini",
            max_leaf_nodes=_LEAVES,
            min_samples_leaf=round(_LEAF_SIZE * copies),
            category_penalty=copies,
        )
        tree = grow_on_rows(data, params, rows, threads=1)
        shrinkage = _SHRINKAGE * copies * (data.weight_of(rows) / len(rows) or 1.0)
        return FittedTree(shrink(tree, shrinkage), params, None, tree.values)

    def _losses(self, held_out: HeldOutPredictions) -> Floats:
        """By row of the table: the squared error of its number or its probabilities."""
        losses = np.zeros(len(self._random.data))
        for part in held_out.parts:
            losses[part.rows] = part.squared_errors()
        return losses

    def _residuals(self, held_out: HeldOutPredictions) -> Floats:
        """By row of the table: the truth less the prediction, for the commonest outputs."""
        residuals = np.zeros((len(self._random.data), len(self._outputs)))
        for part in held_out.parts:
            truth = self._as_outputs(part.examples.targets[part.rows])
            residuals[part.rows] = truth - part.predictions.probabilities()[:, self._outputs]
        return residuals

    @cached_property
    def _outputs(self) -> Ints:
        sizes = np.bincount(self._random.data.targets.classes)
        return (-sizes).argsort(kind="stable")[:_MOST_OUTPUTS]

    def _as_outputs(self, targets: Floats) -> Floats:
        if self._dataset.schema.classes is None:
            return targets[:, None]
        return np.array(targets[:, None] == self._outputs, dtype=np.float64)


def _first_rows_of(fold_maker: FoldMaker) -> Flags:
    is_first = np.zeros(len(fold_maker.data), dtype=np.bool_)
    is_first[fold_maker.all_rows[:_MOST_ROWS]] = True
    return is_first


def _runs_in_waves(deviations: Floats) -> bool:
    """Whether a row tends to lie on the same side of 0 as the row before it."""
    sides = np.sign(deviations) * np.sqrt(np.abs(deviations))  # So that no outlier decides.
    sides -= sides.mean(axis=0)
    correlation = (sides[1:] * sides[:-1]).sum() / (np.square(sides).sum() or 1.0)
    least = max(_ALIKE_NEIGHBOURS, _DEVIATIONS_OF_NEIGHBOURS / sqrt(len(sides)))
    return bool(correlation > least)
