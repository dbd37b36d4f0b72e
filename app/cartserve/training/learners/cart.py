"""From hyperparameters to a finished tree: grown, pruned and shrunk as they say."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import FEWEST_ROWS_TO_TUNE
from cartserve.model.schema import Label
from cartserve.training.growing.grower import Grower
from cartserve.training.growing.sorted_columns import Dataset
from cartserve.training.kernels.pruning import HeldOut
from cartserve.training.pruning.losses import held_out, prune_by_cost, prune_by_errors, shrink
from cartserve.training.pruning.refitting import refit
from cartserve.training.validation.folds import deal, reshuffled
from cartserve.training.validation.selection import Choice, Selector

_PARTS_FOR_REDUCED_ERROR = 4


def training_weights(
    asked: Hyperparameters, classes: list[Label] | None, targets: Floats, weights: Floats | None
) -> Floats | None:
    """Row weights times class weights; None where all are 1."""
    if asked.class_weight is not None and classes is not None:
        labels = targets.astype(np.int64)
        factors = np.array(asked.listed_class_weights(classes))
        if asked.class_weight == "balanced":
            # Summed in sorted order, which is the same for any order of rows.
            order = slice(None) if weights is None else weights.argsort()
            totals = np.bincount(labels[order], None if weights is None else weights[order])
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        weights = factors[labels] if weights is None else factors[labels] * weights
    return None if weights is None or (weights == 1).all() else weights


def _settled(asked: Hyperparameters, data: Dataset, has_validation: bool) -> Hyperparameters:
    """Fill in the defaults, and apply the rule that decides whether `auto` chooses a size."""
    pruning = asked.pruning or "auto"
    if pruning == "auto" and has_validation:
        pruning = "reduced_error"
    elif pruning == "auto" and (asked.controls_size or len(data) < FEWEST_ROWS_TO_TUNE):
        pruning = "none"
    return asked.changed(
        criterion=asked.criterion or ("gini" if data.class_count else "squared_error"),
        max_depth=asked.max_depth or -1,
        min_samples_split=asked.min_samples_split or 2,
        min_samples_leaf=asked.min_samples_leaf or 1,
        min_impurity_decrease=asked.min_impurity_decrease or 0.0,
        ccp_alpha=asked.ccp_alpha or 0.0,
        shrinkage=asked.shrinkage if pruning == "auto" else asked.shrinkage or 0.0,
        pruning=pruning,
    )


class Learner:
    def __init__(
        self,
        data: Dataset,
        asked: Hyperparameters,
        validation: HeldOut | None = None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """`on_progress` hears shares that add up to 1 for each call of `learn`."""
        self._data, self._validation, self._on_progress = data, validation, on_progress
        self._settings = _settled(asked, data, validation is not None)

    def learn(self, rows: Ints | None = None) -> Choice:
        """A tree of all rows. Or of some, for scoring, with a quicker search for its size."""
        data, settings, some = self._data, self._settings, rows is not None
        divisible = (len(data) if rows is None else len(rows)) > 1
        if settings.pruning in ("auto", "cross_validation") and divisible:
            rows = data.shuffled_rows if rows is None else rows
            choice = self._selector.choose(settings, rows, thorough=not some)
        else:
            if settings.pruning == "reduced_error" and self._validation is None and divisible:
                choice = self._prune_on_holdout(data.shuffled_rows if rows is None else rows)
            else:
                choice = Choice(settings, Grower(data).grow(settings, rows))
            self._on_progress(1)
        tree = prune_by_cost(choice.tree, choice.settings.ccp_alpha or 0.0)
        if self._validation is not None:
            tree = prune_by_errors(tree, self._validation, not data.class_count)
        return replace(choice, tree=shrink(tree, choice.settings.shrinkage or 0.0))

    def _prune_on_holdout(self, rows: Ints) -> Choice:
        data, settings = self._data, self._settings
        learn, held = deal(data, reshuffled(rows, 1), _PARTS_FOR_REDUCED_ERROR, take=1)[0]
        unseen = held_out(data.matrix, held, data.targets, data.weights)
        tree = prune_by_errors(Grower(data).grow(settings, learn), unseen, not data.class_count)
        return Choice(settings, refit(tree, data, rows, settings.criterion == "entropy"))

    @cached_property
    def _selector(self) -> Selector:
        return Selector(self._data, self._on_progress)
