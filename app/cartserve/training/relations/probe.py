"""Test a way to hold rows out with a quick tree: is it harder, and worth a model of its own?

The quick tree is the same whatever the caller asked for, so parameters cannot sway a finding.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from math import sqrt

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import with_columns
from cartserve.compiled.threads import map_on_threads
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.params.tree import TreeParams
from cartserve.reports.score import Score, SplitKind
from cartserve.training.cart.fitted_tree import FittedTree
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.evaluation.scoring import score_parts, units_of
from cartserve.training.relations.copies import joined_groups
from cartserve.training.sorting.training_rows import TrainingRows

MOST_TESTED = 3
"""So many subjects, and so many times. Each test takes three quick trees."""
_LEAVES, _LEAF_SIZE, _SHRINKAGE = 256, 3, 8
"""The quick tree is deep enough to learn a subject by heart, as the model could."""
_SHRINKAGES = _SHRINKAGE * 4.0 ** np.arange(-1, 6)
"""Choosing among these stands in for choosing a model's size."""
_MOST_ROWS, _MOST_OUTPUTS = 20_000, 10
_SMALL_SUBJECT = 50
"""A sample of rows would leave too few of such a subject's together, so whole ones are sampled."""
_CLEARLY, _DEVIATIONS = 1.1, 2
"""One loss is clearly above another if by this factor, and by more than luck would make it."""
_CLEARLY_IN_ORDER = 1.5
"""Most tables were put together in batches, so their order counts only where it matters more."""
_NEGLIGIBLE = 0.005
"""As a share of the target's variance. Where a tree is all but perfect, a ratio says nothing."""
_ALIKE_NEIGHBOURS, _DEVIATIONS_OF_NEIGHBOURS = 0.1, 3
"""The least correlation of a row with the next, and how far beyond luck it must be."""


class Evidence(IntEnum):
    """What shows a table to be a panel or a series. Without any, a split never gives the score."""

    NONE = 0
    ORDER = 1
    """The order of the rows, which may change the score but never the model."""
    COUNTS = 2
    """How often each value comes, and with which others."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to hold rows out: new subjects, by their `groups`, or later rows, by their `times`."""

    column: str | None
    """None for the order of the rows."""
    evidence: Evidence
    groups: Ints | None = None
    times: Floats | None = None
    is_calendar: bool = False
    """Its times are dates or years, which are no subjects."""

    @property
    def split(self) -> SplitKind:
        return "group" if self.times is None else "time"

    def applied_to(self, plain: FoldMaker) -> FoldMaker:
        """Make folds in this way. The rows that `plain` keeps together stay together."""
        if self.groups is None:
            return replace(plain, times=self.times)
        if plain.groups is None:
            return replace(plain, groups=self.groups)
        return replace(plain, groups=joined_groups(self.groups, plain.groups))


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
    """`plain` makes the folds that each candidate is set against. `copies` rows count as one."""

    def __init__(self, dataset: Dataset, plain: FoldMaker, copies: float) -> None:
        self._dataset, self._plain, self._copies = dataset, plain, copies

    def test_each(self, candidates: list[Candidate]) -> list[Probed]:
        """Skip any candidate that leaves nothing to hold out."""
        return [probed for probed in map(self._test, candidates) if probed is not None]

    def does_naming_help(self, probed: Probed, named: TrainingRows) -> bool:
        """Whether a tree that is chosen for this use clearly beats the plain one at that use.

        `named` has the columns that would be learned from, had the caller named the use.
        """
        fold_maker = probed.fold_maker
        is_sampled = self._sample_for(fold_maker)
        shrinkage = self._grow(self._plain, is_sampled).best_shrinkage()
        plain = self._grow_for(probed.candidate, fold_maker, is_sampled).shrunk(shrinkage)
        trees = self._grow(fold_maker, is_sampled, named)
        weights, before, after = _paired_losses(plain, trees.shrunk(trees.best_shrinkage()))
        gains = [before - after]
        if probed.candidate.split == "time":
            # There are only a few periods, so a few wild rows must not be all of the gain.
            gains.append(np.sqrt(before) - np.sqrt(after))
        units = units_of(plain.parts, fold_maker)
        return all(_is_above_zero(each * weights, units) for each in gains)

    def hide_if_words_will_do(self, feature: int) -> None:
        """Hide a category from the splits, if a tree clearly does as well with its words alone.

        A split of levels would leave the words nothing to learn, and a new level no answer.
        """
        is_hidden = self._plain.data.columns.info["is_hidden"]
        with_levels = self._grow(self._plain, self._in_sample).shrunk(_SHRINKAGE)
        if not with_levels.parts:
            return
        is_hidden[feature] = True
        without = self._grow(self._plain, self._in_sample).shrunk(_SHRINKAGE)
        weights, after, before = _paired_losses(without, with_levels)
        room = _NEGLIGIBLE * self._variance + before - after
        is_hidden[feature] = _is_above_zero(room * weights, units_of(without.parts, self._plain))

    def are_neighbours_alike(self) -> bool:
        """Whether rows that follow each other agree in the target, beyond what features explain."""
        rows = np.flatnonzero(self._in_sample)
        targets = self._as_outputs(self._dataset.training.targets)
        if not _runs_in_waves(targets[rows] - targets[rows].mean(axis=0)):
            return False  # This spares most tables the quick trees.
        for part in self._on_plain.parts:
            targets[part.rows] -= part.predictions.probabilities()[:, self._outputs]
        return _runs_in_waves(targets[rows])

    def _test(self, candidate: Candidate) -> Probed | None:
        fold_maker = candidate.applied_to(self._plain)
        is_sampled = self._sample_for(fold_maker)
        held_out = self._grow_for(candidate, fold_maker, is_sampled).shrunk(_SHRINKAGE)
        if not held_out.parts:
            return None
        is_usual = is_sampled is self._in_sample
        on_plain = (
            self._on_plain if is_usual else self._grow(self._plain, is_sampled).shrunk(_SHRINKAGE)
        )
        loss = held_out.mean_squared_error()
        factor = _CLEARLY_IN_ORDER if candidate.column is None else _CLEARLY
        weights, hard, easy = _paired_losses(held_out, on_plain)
        is_large = loss > _NEGLIGIBLE * self._variance and hard @ weights > factor * easy @ weights
        # A few wild rows can hide the rise of the losses, and a rare class that of their roots.
        rises = (hard - easy, np.sqrt(hard) - np.sqrt(easy))
        is_harder = bool(is_large) and any(_is_above_zero(each * weights) for each in rises)
        score = score_parts(held_out.parts, held_out.method, fold_maker, self._dataset.schema)
        return Probed(candidate, fold_maker, score, loss, is_harder)

    def _sample_for(self, fold_maker: FoldMaker) -> Flags:
        n_rows = len(fold_maker.data)
        if n_rows > _MOST_ROWS and fold_maker.groups is not self._plain.groups:
            n_groups = fold_maker.count_independent(fold_maker.all_rows)
            if n_rows <= _SMALL_SUBJECT * n_groups:
                return _first_rows_of(fold_maker)
        return self._in_sample

    def _grow_for(
        self, candidate: Candidate, fold_maker: FoldMaker, is_sampled: Flags
    ) -> "_QuickTrees":
        """A new subject's number is arbitrary, even if those in the table went by the outcome."""
        trees, schema = self._grow(fold_maker, is_sampled), self._dataset.schema
        if candidate.groups is None or candidate.column not in self._dataset.identifiers:
            return trees
        index, groups = schema.index_of(candidate.column), candidate.groups
        if schema.features[index].type != "number":
            return trees  # A level that was held out is unknown as it is.
        numbers, features = np.empty(groups.max() + 1), trees.examples.features
        numbers[groups] = features[:, index]
        shuffled = np.random.RandomState(0).permutation(np.sort(numbers))[groups]
        features = with_columns(features, [(index, shuffled)])
        return replace(trees, examples=replace(trees.examples, features=features))

    def _grow(
        self, fold_maker: FoldMaker, is_sampled: Flags, data: TrainingRows | None = None
    ) -> "_QuickTrees":
        folds = fold_maker.probing_folds(fold_maker.all_rows[is_sampled[fold_maker.all_rows]])
        data = data or self._plain.data
        examples = replace(self._dataset.training, features=data.columns.features)
        trees = map_on_threads(partial(self._quick_tree, data), folds, data.columns.most_threads)
        return _QuickTrees(trees, folds, fold_maker, examples, self._copies)

    def _quick_tree(self, data: TrainingRows, fold: Fold) -> FittedTree:
        params = TreeParams(
            criterion="squared_error" if data.targets.is_regression else "gini",
            max_leaf_nodes=_LEAVES,
            min_samples_leaf=round(_LEAF_SIZE * self._copies),
            category_penalty=self._copies,
        )
        tree = grow_on_rows(data, params, fold.train, threads=1)
        return FittedTree(tree, params, None, tree.values)

    @cached_property
    def _in_sample(self) -> Flags:
        return _first_rows_of(self._plain)

    @cached_property
    def _on_plain(self) -> HeldOutPredictions:
        return self._grow(self._plain, self._in_sample).shrunk(_SHRINKAGE)

    @cached_property
    def _variance(self) -> float:
        targets = self._dataset.training.targets[self._in_sample]
        return float(self._as_outputs(targets).var(axis=0).sum())

    @cached_property
    def _outputs(self) -> Ints:
        """The commonest classes, or the one number."""
        sizes = np.bincount(self._plain.data.targets.classes)
        return (-sizes).argsort(kind="stable")[:_MOST_OUTPUTS]

    def _as_outputs(self, targets: Floats) -> Floats:
        is_number = self._dataset.schema.classes is None
        outputs = targets[:, None] if is_number else targets[:, None] == self._outputs
        return np.array(outputs, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class _QuickTrees:
    """A tree for each fold, not yet shrunk."""

    trees: list[FittedTree]
    folds: list[Fold]
    fold_maker: FoldMaker
    examples: Examples
    copies: float

    def shrunk(self, shrinkage: float) -> HeldOutPredictions:
        """Predict the held-out rows. `shrinkage` counts rows that are no copies of each other."""
        data, trees = self.fold_maker.data, []
        for fitted, fold in zip(self.trees, self.folds, strict=True):
            unit = self.copies * (data.weight_of(fold.train) / len(fold.train) or 1.0)
            trees.append(replace(fitted, tree=shrink(fitted.tree, shrinkage * unit)))
        return HeldOutPredictions.by_folds(trees, self.folds, self.fold_maker, self.examples)

    def best_shrinkage(self) -> float:
        return float(min(_SHRINKAGES, key=lambda each: self.shrunk(each).mean_squared_error()))


def _paired_losses(
    one: HeldOutPredictions, other: HeldOutPredictions
) -> tuple[Floats, Floats, Floats]:
    """For the rows that `one` holds out: their weights, and their squared errors under each."""
    of_other = np.zeros(len(other.parts[0].examples))
    for part in other.parts:
        of_other[part.rows] = part.squared_errors()
    return (
        np.concatenate([part.weights for part in one.parts]),
        np.concatenate([part.squared_errors() for part in one.parts]),
        np.concatenate([of_other[part.rows] for part in one.parts]),
    )


def _is_above_zero(terms: Floats, units: Ints | None = None) -> bool:
    """Whether their sum is, by more than luck. Terms with equal `units` go together."""
    deviations = terms - terms.mean()
    luck = np.linalg.norm(deviations if units is None else np.bincount(units, deviations))
    return bool(terms.sum() > _DEVIATIONS * luck)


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
