"""A random forest: exact trees that share one sort, each grown under bootstrap weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.model.ensemble import Skips
from cartserve.model.forest import Forest, count_skips
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.training.cart.pruning.cost_complexity import prune_by_cost
from cartserve.training.cart.pruning.monotonic import made_monotonic
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sizes import bytes_of, check_size
from cartserve.training.sorting.training_rows import TrainingRows

_TREES, _TREES_WHEN_SMALL, _SMALL_TABLE = 100, 300, 10_000
_ROWS_FOR_SHARES, _LEAST_LEAF_FOR_SHARES = 500, 3
"""From that many rows on, leaves of a few rows give better probabilities than pure ones."""
_ROWS_OF_ALL_TREES = 1_250_000
"""Past this, leaves hold more rows, so that the forest stays near half a million leaves."""
_LEAF_FACTORS, _TRIAL_TREES, _ROWS_TO_JUDGE = (1, 3, 9, 27), 15, 20_000
_MOST_GROWING_CELLS = 120_000_000
"""Each growing tree copies most of the sort, so this keeps many cores within a gigabyte."""
_FIRST_TRIAL_TREE = 1 << 20
"""Past every real tree's number, so that the out-of-bag score rests on other draws."""


@dataclass(frozen=True, eq=False)
class LearnedForest:
    forest: Forest
    settings: Hyperparameters
    in_bag: Skips
    """The training rows that each tree drew."""
    skips_own_rows: bool = False

    def out_of_bag(self, rows: Ints) -> tuple["LearnedForest", Ints]:
        """A forest that answers a training row only with the trees that did not draw it.

        It comes with those of `rows` for which there are such trees.
        """
        n_drawn = count_skips(self.in_bag, int(rows.max()) + 1)[rows]
        return replace(self, skips_own_rows=True), rows[n_drawn < len(self.in_bag)]

    def skipped(self, rows: Ints) -> Flags:
        """Shape (n_trees, len(rows)): where a tree does not answer a row."""
        if not self.skips_own_rows:
            return np.zeros((len(self.in_bag), len(rows)), dtype=np.bool_)
        return (self.in_bag[:, rows >> 3] >> (~rows & 7) & 1).astype(np.bool_)

    def means(self, matrix: Floats, rows: Ints) -> Floats:
        return self.forest.means(matrix, rows, self._skips)

    def predict(self, matrix: Floats, rows: Ints) -> Predictions:
        return Predictions.from_dense(self.means(matrix, rows))

    def spreads(self, matrix: Floats, rows: Ints, predictions: Predictions) -> Floats:
        return self.forest.spreads(matrix, predictions.numbers(), rows, self._skips)

    @property
    def _skips(self) -> Skips:
        return self.in_bag if self.skips_own_rows else self.in_bag[:0]


class ForestLearner:
    def __init__(
        self,
        fold_maker: FoldMaker,
        features: Floats,
        asked: Hyperparameters,
        on_progress: Callable[[float], None] = lambda share: None,
        most_bytes: float = math.inf,
    ) -> None:
        """`on_progress` hears shares of each call of `learn`. `most_bytes` limits a forest."""
        self._data, self._on_progress = fold_maker.data, on_progress
        self._settings, self._most_bytes = _with_defaults(asked, fold_maker.data), most_bytes
        self._features, self._all_rows = features, fold_maker.all_rows
        fold_maker.data.columns.compact()
        self._chooses_leaf = not (
            asked.min_samples_leaf or asked.controls_size or asked.criterion == "absolute_error"
        )

    def learn(self, rows: Ints | None = None) -> LearnedForest:
        """Draws go by the splitter's order, which follows from what the rows hold."""
        rows = self._all_rows if rows is None else rows
        settings = self._with_best_leaf(rows) if self._chooses_leaf else self._settings
        n_trees = settings.n_estimators or 1

        def on_tree(tree: Tree) -> None:
            # Trees are much alike in size.
            n_bytes = n_trees * bytes_of(len(tree), len(tree.values.numbers), len(tree.categories))
            check_size(n_bytes, self._most_bytes)
            self._on_progress(1 / n_trees)

        return self._grow_forest(rows, settings, range(n_trees), on_tree)

    def _with_best_leaf(self, rows: Ints) -> Hyperparameters:
        """Noisy targets want larger leaves. They grow for as long as that lowers the error."""
        best, least_error = self._settings, math.inf
        for factor in _LEAF_FACTORS if len(rows) >= FEWEST_ROWS_TO_TUNE else ():
            leaf = factor * (self._settings.min_samples_leaf or 1)
            settings = self._settings.changed(min_samples_leaf=leaf)
            if not (error := self._error_of(rows, settings)) < least_error:
                break
            best, least_error = settings, error
        return best

    def _error_of(self, rows: Ints, settings: Hyperparameters) -> float:
        """The squared error, out of bag, that a forest of endless trees would have.

        Two small forests miss by that forest's miss plus luck of their own. In the product of
        their misses, the luck averages out.
        """
        data, judged, forests = self._data, rows[:_ROWS_TO_JUDGE], []
        for first in (_FIRST_TRIAL_TREE, _FIRST_TRIAL_TREE + _TRIAL_TREES):
            numbers = range(first, first + _TRIAL_TREES)
            grown = self._grow_forest(rows, settings, numbers, lambda tree: self._on_progress(0))
            unseen, judged = grown.out_of_bag(judged)
            forests.append(unseen)
        one, other = (each.means(self._features, judged) for each in forests)
        targets = data.targets.values[judged]
        for means in (one, other):
            if data.targets.is_regression:
                means[:, 0] -= targets
            else:
                means[np.arange(len(judged)), targets.astype(np.int64)] -= 1
        weights = 1.0 if data.weights is None else data.weights[judged]
        return float(np.mean(weights * (one * other).sum(axis=1)))

    def _grow_forest(
        self, rows: Ints, settings: Hyperparameters, numbers: range, on_tree: Callable[[Tree], None]
    ) -> LearnedForest:
        def grow(number: int) -> tuple[Tree, Skips]:
            tree, in_bag = _grow_tree(self._data, rows, settings, number)
            on_tree(tree)
            return tree, in_bag

        columns = self._data.columns
        threads = min(columns.most_threads, max(2, _MOST_GROWING_CELLS // columns.features.size))
        trees, in_bag = zip(*map_on_threads(grow, numbers, threads), strict=True)
        forest = Forest(Trees.joined(trees), range(columns.n_features), columns.most_threads)
        return LearnedForest(forest, settings, np.array(in_bag))


def _grow_tree(
    data: TrainingRows, rows: Ints, settings: Hyperparameters, number: int
) -> tuple[Tree, Skips]:
    chance = np.random.RandomState([settings.random_state or 0, number])
    if data.weights is not None and data.weights[rows].any():
        rows = rows[data.weights[rows] > 0]  # Or a bag might hold nothing but weightless rows.
    counts = np.zeros(len(data))
    counts[rows] = np.bincount(chance.randint(len(rows), size=len(rows)), minlength=len(rows))
    bag = replace(data, weights=counts if data.weights is None else counts * data.weights)
    own_settings = settings.changed(random_state=int(chance.randint(2**31)))
    tree = bag.grow(own_settings, np.flatnonzero(counts), threads=1)
    tree = made_monotonic(prune_by_cost(tree, settings.ccp_alpha or 0.0), data.directions)
    return tree, np.packbits(counts > 0)


def _with_defaults(asked: Hyperparameters, data: TrainingRows) -> Hyperparameters:
    is_regression = data.targets.is_regression
    n_trees = asked.n_estimators or (_TREES_WHEN_SMALL if len(data) < _SMALL_TABLE else _TREES)
    least_leaf = 1 if is_regression or len(data) < _ROWS_FOR_SHARES else _LEAST_LEAF_FOR_SHARES
    least_leaf = max(
        least_leaf, math.ceil(len(data) * min(n_trees, _TREES_WHEN_SMALL) / _ROWS_OF_ALL_TREES)
    )
    defaults = {
        "criterion": "squared_error" if is_regression else "gini",
        "n_estimators": n_trees,
        "max_features": 0.34 if is_regression else "sqrt",
        "min_samples_leaf": 1 if asked.controls_size else least_leaf,
        "random_state": 0,
    }
    unset = {name: value for name, value in defaults.items() if getattr(asked, name) is None}
    return asked.changed(pruning=None, **unset)
