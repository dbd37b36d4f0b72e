"""Grow a forest: exact trees that share one sort, each under bootstrap weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.compiled.threads import map_on_threads
from cartserve.model.compiled_ensemble import CompiledEnsemble, Swapped
from cartserve.model.ensemble import Ensemble
from cartserve.model.packing import Skips, count_skips, skipped
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.params.forest import ForestParams
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.pruning.cost_complexity import prune_by_cost
from cartserve.training.cart.pruning.monotonic import made_monotonic
from cartserve.training.sorting.training_rows import TrainingRows

Grown = tuple[Tree, Skips]
"""A tree, and the rows that it drew."""

_MOST_GROWING_CELLS = 120_000_000
"""Each growing tree copies most of the sort, so this keeps many cores within a gigabyte."""


@dataclass(frozen=True, eq=False)
class FittedForest:
    compiled: CompiledEnsemble
    params: ForestParams
    in_bag: Skips
    """The training rows that each tree drew."""
    skips_own_rows: bool = False

    def out_of_bag(self, rows: Ints) -> tuple["FittedForest", Ints]:
        """Give a forest that predicts a training row only with the trees that did not draw it.

        It comes with those of `rows` for which there are such trees.
        """
        n_drawn = count_skips(self.in_bag, rows)
        return replace(self, skips_own_rows=True), rows[n_drawn < len(self.in_bag)]

    def skipped(self, rows: Ints) -> Flags:
        """Shape (n_trees, len(rows)): where a tree does not predict a row."""
        if not self.skips_own_rows:
            return np.zeros((len(self.in_bag), len(rows)), dtype=np.bool_)
        return skipped(self.in_bag, rows)

    def means(self, matrix: Matrix, rows: Ints) -> Floats:
        return self.compiled.predict(matrix, rows, self.skips)

    def predict(self, matrix: Matrix, rows: Ints) -> Predictions:
        return Predictions.from_dense(self.means(matrix, rows))

    def residual_scales(self, matrix: Matrix, rows: Ints, predictions: Predictions) -> Floats:
        return self.compiled.disagreement(matrix, predictions.numbers(), rows, self.skips)

    @property
    def n_trees(self) -> int:
        return len(self.in_bag)

    def predict_swapped(self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints) -> Swapped:
        return self.compiled.predict_swapped(matrix, rows, others, columns, self.skips)

    @property
    def skips(self) -> Skips:
        return self.in_bag if self.skips_own_rows else self.in_bag[:0]


def grow_trees(
    data: TrainingRows,
    rows: Ints,
    params: ForestParams,
    numbers: range,
    on_tree: Callable[[Tree], None],
) -> list[Grown]:
    """Grow a tree for each of the `numbers`, which seed their draws from `rows`."""

    def grow(number: int) -> Grown:
        tree, in_bag = _grow_on_bootstrap(data, rows, params, number)
        on_tree(tree)
        return tree, in_bag

    columns = data.columns
    threads = min(columns.most_threads, max(2, _MOST_GROWING_CELLS // columns.n_entries))
    return map_on_threads(grow, numbers, threads) if numbers else []


def as_forest(data: TrainingRows, params: ForestParams, grown: list[Grown]) -> FittedForest:
    (trees, in_bag), columns = zip(*grown, strict=True), data.columns
    ensemble = Ensemble.mean_of(Trees.joined(trees))
    compiled = CompiledEnsemble(ensemble, range(columns.n_features), columns.most_threads)
    return FittedForest(compiled, params, np.array(in_bag))


def _grow_on_bootstrap(data: TrainingRows, rows: Ints, params: ForestParams, number: int) -> Grown:
    chance = np.random.RandomState([params.random_state, number])
    if data.weights is not None and data.weights[rows].any():
        rows = rows[data.weights[rows] > 0]  # Or a bag might hold nothing but weightless rows.
    counts = np.zeros(len(data))
    counts[rows] = np.bincount(chance.randint(len(rows), size=len(rows)), minlength=len(rows))
    bag = replace(data, weights=counts if data.weights is None else counts * data.weights)
    own_params = params.changed(random_state=int(chance.randint(2**31)))
    tree = grow_on_rows(bag, own_params, np.flatnonzero(counts), threads=1)
    tree = made_monotonic(prune_by_cost(tree, params.ccp_alpha), data.directions)
    tree = replace(tree, impurity=_to_seven_digits(tree.impurity), gain=_to_seven_digits(tree.gain))
    return tree, np.packbits(counts > 0)


def _to_seven_digits(numbers: Floats) -> Floats:
    """Round numbers that no prediction rests on, so that they are stored in half the room."""
    fractions, exponents = np.frexp(numbers)
    rounded: Floats = np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
    return rounded
