"""Gradient boosting on some rows of a table, round by round, with its loss along the way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.compiled_ensemble import CompiledEnsemble, Swapped
from cartserve.model.ensemble import Ensemble
from cartserve.model.predictions import Predictions
from cartserve.params.boosting import BoostingParams
from cartserve.training.boosting.binning import BinnedTable
from cartserve.training.boosting.booster import Booster
from cartserve.training.boosting.level_means import RankedTable, ranked_features
from cartserve.training.boosting.losses import link_for, loss_for
from cartserve.training.boosting.workspace import count_cells
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.resources import Resources, bytes_of
from cartserve.training.sorting.binning import binned_columns

_CELLS_PER_THREAD, _MOST_THREADS = 25_000, 16
_ROWS_FOR_TRAINING_LOSS = 2_000
_STAGE_GROWTH = 6
"""Each stage adds a sixth of the rounds so far. Near its lowest point, the loss is that flat."""


@dataclass(frozen=True, eq=False)
class FittedBoosting:
    compiled: CompiledEnsemble

    @property
    def n_trees(self) -> int:
        return len(self.compiled.ensemble.trees)

    def predict_swapped(self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints) -> Swapped:
        return self.compiled.predict_swapped(matrix, rows, others, columns)

    def predict(self, matrix: Matrix, rows: Ints) -> Predictions:
        return Predictions.from_dense(self.compiled.predict(matrix[rows]))

    def residual_scales(self, matrix: Matrix, rows: Ints, predictions: Predictions) -> None:
        """Boosted trees know nothing of the errors that they leave."""


def stages(n_rounds: int) -> Iterator[int]:
    """The numbers of rounds at which the loss is measured."""
    stage = 1
    while stage < n_rounds:
        yield stage
        stage += max(1, stage // _STAGE_GROWTH)
    yield n_rounds


class Runner:
    """Starts runs on one binned table.

    Its rows lie in the fold maker's order, which follows from what they hold, and so do draws.
    """

    def __init__(
        self, fold_maker: FoldMaker, candidates: list[BoostingParams], resources: Resources
    ) -> None:
        data, order, objective = fold_maker.data, fold_maker.all_rows, candidates[0].objective
        self.columns, self.resources = data.columns, resources
        self.n_outputs = max(1, data.targets.n_classes)
        self.loss = loss_for(objective, data.targets.n_classes)
        self.link = link_for(self.loss, data.targets.values)
        made = binned_columns(data.columns, data.targets.values)
        needs = {each.level_means and bool(ranked_features(data)) for each in candidates}
        self._ranked = RankedTable.of(made, fold_maker) if True in needs else None
        columns = [column for own in made for column in own]
        self._table = BinnedTable.of(columns, data.columns, order) if False in needs else None
        data.columns.release()
        self.targets = data.targets.values[order]
        self.weights = data.weights_at(order)
        self._order = order

    def start(self, params: BoostingParams, fold: Fold | None, n_at_once: int = 1) -> "Run":
        """On a fold, or on all rows. It shares the threads with `n_at_once` runs in all."""
        everything = np.arange(len(self.targets))
        own = Fold(everything, everything[:0])
        if fold is not None:
            own = Fold(*(self._places[rows] for rows in fold))
        return Run(self, params, own, self.columns.most_threads // n_at_once)

    def table_for(self, params: BoostingParams, weights: Floats) -> BinnedTable:
        """`weights` are 0 for the rows that the run does not learn from."""
        if params.level_means and self._ranked is not None:
            return self._ranked.learned_from(weights)
        assert self._table is not None
        return self._table

    def run(
        self,
        params: BoostingParams,
        fold: Fold | None = None,
        on_progress: Callable[[float], None] = lambda share: None,
        n_at_once: int = 1,
    ) -> "Run":
        """Boost a fold, or all rows, for exactly `params.n_estimators` rounds."""
        run, n_rounds, n_done = self.start(params, fold, n_at_once), params.n_estimators, 0
        # Sampled or smoothed steps let the total drift, and a power above 1 does not aim at it.
        # Other steps are left as in other libraries.
        needs_balance = params.subsample < 1 or params.path_smoothing > 0 or self.loss.power > 1
        for stage in stages(n_rounds):
            run.advance(stage, balances=needs_balance and stage == n_rounds)
            self.resources.check_size(run.n_bytes * n_rounds / stage)
            on_progress((stage - n_done) / n_rounds)
            n_done = stage
        return run

    @cached_property
    def _places(self) -> Ints:
        """Of each of the table's rows in that order."""
        places = np.empty_like(self._order)
        places[self._order] = np.arange(len(places))
        return places


class Run:
    """One booster, with its losses after each stage. The `fold` goes by the runner's order."""

    def __init__(
        self, runner: Runner, params: BoostingParams, fold: Fold, most_threads: int
    ) -> None:
        weights = fold.training_weights(runner.weights)
        self._runner = runner
        table = runner.table_for(params, weights)
        worthwhile = min(count_cells(table.bins) // _CELLS_PER_THREAD, _MOST_THREADS)
        threads = max(1, min(most_threads, worthwhile))
        self._booster = Booster(table, runner.targets, weights, runner.loss, params, threads)
        own_rows = np.flatnonzero(weights)[:_ROWS_FOR_TRAINING_LOSS]
        self._watched, self._n_own = np.concatenate([own_rows, fold.test]), len(own_rows)
        self._own_shares = weights[own_rows] / weights[own_rows].sum()
        self._held_shares = runner.weights[fold.test] / runner.weights.max()
        self.held_out_weight = float(self._held_shares.sum())
        self.stages: list[int] = []
        self.training_losses: list[float] = []
        self.held_out_sums: list[float] = []
        """Of the held-out rows' weighted losses."""

    @property
    def n_bytes(self) -> int:
        return bytes_of(self._booster.n_nodes, self._booster.n_nodes, self._booster.n_categories)

    def advance(self, stage: int, balances: bool = False) -> None:
        self._booster.boost_to(stage)
        if balances:
            self._booster.balance()
        losses = self._booster.losses(self._watched)
        self.stages.append(stage)
        self.training_losses.append(float((losses[: self._n_own] * self._own_shares).sum()))
        self.held_out_sums.append(float((losses[self._n_own :] * self._held_shares).sum()))

    def fitted(self, n_rounds: int | None = None) -> FittedBoosting:
        """Give the model of its first rounds, or of all."""
        runner, booster = self._runner, self._booster
        trees = booster.trees(n_rounds or booster.n_rounds, runner.n_outputs)
        features, threads = range(runner.columns.n_features), runner.columns.most_threads
        base_scores = np.pad(booster.base_scores, (runner.n_outputs - runner.loss.n_scores, 0))
        row_weights = booster.row_weights(len(trees.nodes))
        ensemble = Ensemble(trees, False, base_scores, runner.link, row_weights=row_weights)
        return FittedBoosting(CompiledEnsemble(ensemble, features, threads))
