"""One CART tree: grown, pruned and shrunk as the hyperparameters say."""

from collections.abc import Callable
from dataclasses import dataclass

from cartserve.basics.arrays import Floats, Ints
from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.training import CurvePoint
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.pruning.cost_complexity import prune_by_cost
from cartserve.training.cart.pruning.monotonic import made_monotonic
from cartserve.training.cart.pruning.reduced_error import prune_by_errors
from cartserve.training.cart.pruning.refitting import refit
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.cart.residual_scales import node_spreads
from cartserve.training.cart.selection import Selection, select_tree
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sorting.training_rows import TrainingRows

_PARTS_FOR_REDUCED_ERROR = 4


@dataclass(frozen=True, eq=False)
class LearnedTree:
    tree: Tree
    settings: Hyperparameters
    """The values used, with those that were chosen."""
    curve: list[CurvePoint] | None
    unshrunk_values: ValueTable

    def predict(self, matrix: Floats, rows: Ints) -> Predictions:
        return self.tree.predict(matrix, rows)

    def spreads(self, matrix: Floats, rows: Ints, predictions: Predictions) -> Floats:
        return self.node_spreads()[predictions.chosen]

    def node_spreads(self) -> Floats:
        return node_spreads(self.tree, self.unshrunk_values.numbers, self.settings.criterion)


class CartLearner:
    def __init__(
        self,
        fold_maker: FoldMaker,
        asked: Hyperparameters,
        validation: HeldOut | None = None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """`asked.pruning` must be settled. `on_progress` hears shares of each call of `learn`."""
        self._fold_maker, self._data = fold_maker, fold_maker.data
        self._validation, self._on_progress = validation, on_progress
        self._settings = _with_defaults(asked, fold_maker.data)

    def learn(self, rows: Ints | None = None) -> LearnedTree:
        """A tree of all rows. Or of some, for scoring, with a quicker search for its size."""
        grown = self._grow(rows)
        tree = prune_by_cost(grown.tree, grown.settings.ccp_alpha or 0.0)
        if self._validation is not None:
            tree = self._prune_on(tree, self._validation)
        shrunk = made_monotonic(
            shrink(tree, grown.settings.shrinkage or 0.0), self._data.directions
        )
        return LearnedTree(shrunk, grown.settings, grown.curve, tree.values)

    def _grow(self, rows: Ints | None) -> Selection:
        fold_maker, data, settings = self._fold_maker, self._data, self._settings
        can_hold_out = (len(data) if rows is None else len(rows)) > 1
        if settings.pruning in ("auto", "cross_validation") and can_hold_out:
            shuffled = fold_maker.all_rows if rows is None else rows
            return select_tree(fold_maker, shuffled, settings, rows is None, self._on_progress)
        if settings.pruning == "reduced_error" and self._validation is None and can_hold_out:
            tree = self._prune_on_holdout(fold_maker.all_rows if rows is None else rows)
        else:
            tree = data.grow(settings, rows)
        self._on_progress(1)
        return Selection(settings, tree)

    def _prune_on_holdout(self, rows: Ints) -> Tree:
        data, settings = self._data, self._settings
        fold = self._fold_maker.holdout(rows, _PARTS_FOR_REDUCED_ERROR)
        tree = data.grow(settings, fold.train)
        return refit(self._prune_on(tree, data.held_out(fold.test)), data, rows, settings.criterion)

    def _prune_on(self, tree: Tree, held: HeldOut) -> Tree:
        return prune_by_errors(tree, held, self._settings.criterion, self._data.rule)


def _with_defaults(asked: Hyperparameters, data: TrainingRows) -> Hyperparameters:
    """What `auto` will choose is left open."""
    pruning = (
        "none" if asked.pruning == "auto" and len(data) < FEWEST_ROWS_TO_TUNE else asked.pruning
    )
    criterion = asked.criterion or ("squared_error" if data.targets.is_regression else "gini")
    return asked.changed(
        criterion=asked.criterion if pruning == "auto" else criterion,
        max_depth=asked.max_depth or -1,
        min_samples_split=asked.min_samples_split or 2,
        min_samples_leaf=asked.min_samples_leaf or 1,
        min_impurity_decrease=asked.min_impurity_decrease or 0.0,
        ccp_alpha=asked.ccp_alpha or 0.0,
        shrinkage=asked.shrinkage if pruning == "auto" else asked.shrinkage or 0.0,
        pruning=pruning,
    )
