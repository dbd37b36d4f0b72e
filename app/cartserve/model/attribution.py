"""What a model's columns add to its predictions, in compiled loops. This brings in Numba."""

from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.threads import available_threads, map_on_threads
from cartserve.model.compiled_ensemble import CompiledEnsemble
from cartserve.model.ensemble import Ensemble, Method
from cartserve.model.kernels.contributions import sum_contributions
from cartserve.model.kernels.expectations import sum_expectations
from cartserve.model.kernels.shapley import STEP, Descent, sum_shapley_values
from cartserve.model.links import log_mean_exp, log_odds_factors, log_odds_of, share_above_zero
from cartserve.model.packing import FEWEST_SWEPT_ROWS, FEWEST_SWEPT_TREES
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees

_BLOCK_ROWS, _MOST_BLOCK_CELLS = 64, 1 << 20


class Attribution:
    """It takes the matrix that `compiled` takes. `columns` gives each feature's column."""

    def __init__(self, compiled: CompiledEnsemble, columns: Ints, depth: int) -> None:
        """`depth` is the trees' greatest."""
        self._compiled, self._ensemble, self._columns = compiled, compiled.ensemble, columns
        self._n_columns, self._depth = int(columns.max(initial=-1)) + 1, depth
        self._n_averaged = len(self._ensemble.trees) if self._ensemble.average else 1

    def contributions(
        self, matrix: Floats, outputs: Ints, method: Method, raw_scores: bool = False
    ) -> tuple[Floats, Floats]:
        """For one output of each row: the base value, and what each column adds to it.

        A column adds to the scores. Unless `raw_scores` are asked for, factors carry that through
        the link, with no remainder.
        """
        is_path = method == "path"
        add_up = self._path_changes if is_path else self._shapley_values
        bases, factors = self._bases_and_factors(
            matrix, outputs, self._root_sums if is_path else self._expected_sums, raw_scores
        )
        return bases, add_up(matrix, factors)

    def expectations(self, matrix: Floats, is_known: Flags) -> Floats:
        """The trees' sums or means, averaged over the other features. Shape (n_rows, n_outputs)."""
        sums = np.zeros((len(matrix), len(self._ensemble.base_scores)))
        reach = np.empty(np.diff(self._ensemble.trees.roots).max())
        cells = np.array(matrix, order="C")
        sum_expectations(self._compiled.packed, self._left_shares, cells, is_known, reach, sums)
        return sums / self._n_averaged

    def _bases_and_factors(
        self, matrix: Floats, outputs: Ints, start_sums: Floats, raw_scores: bool
    ) -> tuple[Floats, Floats]:
        base_scores, link = self._ensemble.base_scores, self._ensemble.link
        sums = np.tile(start_sums, (len(matrix), 1))
        starts, n_outputs = base_scores + sums, len(base_scores)
        if link == "identity" or raw_scores:
            factors = (outputs[:, None] == np.arange(n_outputs)) / self._n_averaged
            return starts[np.arange(len(matrix)), outputs], factors
        scores = base_scores + self._compiled.sums(matrix)
        if n_outputs > 1:
            return log_odds_of(starts, outputs), log_odds_factors(starts, scores, outputs)
        bases = self._compiled.linked(sums)[:, 0]
        if link == "log":
            return bases, np.exp(log_mean_exp(starts, scores))
        if link == "non_negative":
            return bases, share_above_zero(starts, scores)
        return bases, np.zeros(scores.shape)  # Nothing changes the probability of an only class.

    def _path_changes(self, matrix: Floats, factors: Floats) -> Floats:
        sums = np.zeros((len(matrix), self._n_columns))
        cells, factors = np.array(matrix, order="C"), np.ascontiguousarray(factors)
        sum_contributions(self._compiled.packed, self._columns, cells, factors, sums)
        return sums

    def _shapley_values(self, matrix: Floats, factors: Floats) -> Floats:
        values, quadrature = np.empty((len(matrix), self._n_columns)), self._quadrature
        n_cells = (self._depth + 1) * len(quadrature[0])
        step = min(_BLOCK_ROWS, max(1, _MOST_BLOCK_CELLS // n_cells))

        def fill(start: int) -> None:
            part = slice(start, start + step)
            values[part] = self._descend(matrix[part], factors[part], *quadrature)[0]

        starts = range(0, len(matrix), step)
        map_on_threads(fill, starts, self._compiled.threads or available_threads())
        return values

    def _descend(
        self, matrix: Floats, factors: Floats, points: Floats, weights: Floats
    ) -> tuple[Floats, int]:
        """Give these rows' Shapley values, and the most columns on any path."""
        n_levels, n_rows = self._depth + 1, len(matrix)
        descent = Descent(
            steps=np.zeros(n_levels, dtype=STEP),
            latest=np.zeros(self._n_columns, dtype=np.int64),
            follows=np.ones((n_levels, n_rows)),
            products=np.ones((n_levels, len(points), n_rows)),
            totals=np.zeros((n_levels, len(points), n_rows)),
            values=np.empty(n_rows),
            points=points,
            point_weights=weights,
        )
        descent.steps["kept"][0] = 1.0
        cells, factors = (np.array(each.T, order="C") for each in (matrix, factors))
        packed, sums = self._compiled.packed, np.zeros((self._n_columns, n_rows))
        most_columns = sum_shapley_values(
            packed, self._left_shares, self._columns, cells, factors, descent, sums
        )
        return sums.T, most_columns

    @cached_property
    def _quadrature(self) -> tuple[Floats, Floats]:
        """The fewest points from 0 to 1 that are exact for these trees, and their weights."""
        no_rows = np.empty((0, len(self._columns))), np.empty((0, len(self._ensemble.base_scores)))
        most_columns = self._descend(*no_rows, np.empty(0), np.empty(0))[1]
        points, weights = leggauss(max(1, -(-most_columns // 2)))
        return (points + 1) / 2, weights / 2

    @cached_property
    def _left_shares(self) -> Floats:
        return self._ensemble.left_shares()

    @cached_property
    def _root_sums(self) -> Floats:
        trees = self._ensemble.trees
        roots = trees.nodes.values.take(trees.roots[:-1])
        sums = np.bincount(roots.columns, roots.numbers, roots.n_outputs).astype(np.float64)
        return sums / self._n_averaged

    @cached_property
    def _expected_sums(self) -> Floats:
        n_features = len(self._columns)
        sums: Floats = self.expectations(np.zeros((1, n_features)), np.zeros(n_features, bool))[0]
        return sums


def load_kernels() -> None:
    """Load or compile all kernels that predict and explain, by using them on trees of one leaf."""
    compiled = CompiledEnsemble(Ensemble.mean_of(Trees.only(Tree.leaf())), features=[])
    row, attribution = np.zeros((1, 0)), Attribution(compiled, np.zeros(0, np.int64), 0)
    compiled.predict(row)
    attribution.contributions(row, np.zeros(1, dtype=np.int64), "path")
    attribution.contributions(row, np.zeros(1, dtype=np.int64), "shapley")
    many = Ensemble.mean_of(Trees.joined([Tree.leaf()] * FEWEST_SWEPT_TREES))
    CompiledEnsemble(many, features=[]).predict(np.zeros((FEWEST_SWEPT_ROWS, 0)))
