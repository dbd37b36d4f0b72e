"""An additive model, whose caution and number of pairs are chosen on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.compiled.threads import map_on_threads
from cartserve.model.compiled_ensemble import CompiledEnsemble
from cartserve.model.ensemble import Ensemble
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.model.values import ValueTable
from cartserve.params.additive import AdditiveParams
from cartserve.training.additive.flattening import FlatCard
from cartserve.training.additive.runs import CAUTIONS, Run, Runner
from cartserve.training.boosting.runs import FittedBoosting
from cartserve.training.cart.tree_fit import find_threshold_gaps, shown_thresholds
from cartserve.training.evaluation.folds import FEWEST_ROWS_TO_HOLD_OUT, Fold, FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.learner import Fit, Learner
from cartserve.training.resources import Stage, bytes_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_STANDARD_ERRORS = 1.0
"""More caution, or more pairs, must lower the held-out loss by so many."""
_PATIENCE = 3
"""The search ends once so many pairs in a row have not lowered it at all."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveFit(Fit):
    observed: ValueTable

    def node_details(self, schema: Schema, has_intervals: bool) -> NodeDetails:
        return NodeDetails(self.ensemble.trees.nodes.threshold, self.observed)


class AdditiveLearner(Learner[AdditiveParams, FittedBoosting]):
    """Each fold finds its own pairs, and takes the choices that the other folds would make."""

    _runner: Runner
    _progress: Stage
    _observed: ValueTable
    _n_stages, _n_pairs = len(CAUTIONS), 0
    _by_folds: HeldOutPredictions | None = None

    def fit(self) -> None:
        fold_maker, features = self.fold_maker, self.dataset.schema.split_features
        self._runner = Runner(fold_maker, self.params, features)
        folds, n_scored = [], 0
        if len(self.data) >= FEWEST_ROWS_TO_HOLD_OUT:
            n_scored = len(folds := fold_maker.scoring_folds())
            folds = folds + fold_maker.folds_beside_scoring()
        n_other_runs = sum(len(each.scoring_folds()) for each in self.other_fold_makers)
        self._progress = Stage(self.resources, 1.0)
        self._progress.expect(len(folds) * (2 + self.params.most_pairs) + 1 + n_other_runs)
        if folds:
            runs = self._choose(folds)
            self._progress.expect(n_scored + 1 + n_other_runs)
            fitted = self._each(self._fitted, runs[:n_scored])
            self._by_folds = HeldOutPredictions.by_folds(
                fitted, folds[:n_scored], fold_maker, self.examples
            )
            del runs  # Each holds a score for every row.
        self._fit_all_rows()
        self._progress.step()

    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        if fold_maker is self.fold_maker and self._by_folds is not None:
            return self._by_folds
        folds = fold_maker.scoring_folds()
        fitted = self._each(lambda fold: self._fitted(self._run_as_chosen(fold)), folds)
        return HeldOutPredictions.by_folds(fitted, folds, fold_maker, self.examples)

    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        return AdditiveFit(
            params=self.params.with_loss().with_defaults("interactions"),
            ensemble=self.final.compiled.ensemble,
            typical=self.typical_predictions(self._by_folds),
            observed=self._observed,
        )

    def _choose(self, folds: list[Fold]) -> list[Run]:
        """Make both choices, and leave each fold's run where the other folds would."""
        runs = [Run(self._runner, fold) for fold in folds]
        judges = [
            [run for run, other in zip(runs, folds, strict=True) if not _overlap(fold, other)]
            for fold in folds
        ]

        def go_back(choose: Callable[[list[Run]], int]) -> int:
            overall = choose(runs)
            stages = [choose(own) if own else overall for own in judges]
            for run, stage in zip(runs, stages, strict=True):
                run.go_back_to(stage)
            return overall

        self._each(Run.fit_columns, runs)
        last = len(CAUTIONS) - 1
        self._n_stages = 1 + go_back(lambda own: last - _first_as_good(_losses_of(own)[::-1]))
        for n_pairs in range(self.params.most_pairs):
            if n_pairs - _losses_of(runs).sum(axis=1).argmin() >= _PATIENCE:
                break
            self._each(Run.add_best_pair, runs)
        self._n_pairs = go_back(lambda own: _first_as_good(_losses_of(own)))
        return runs

    def _run_as_chosen(self, fold: Fold | None) -> Run:
        run = Run(self._runner, fold)
        run.fit_columns(self._n_stages)
        for _ in range(self._n_pairs):
            run.add_best_pair()
        return run

    def _fit_all_rows(self) -> None:
        """Its thresholds are short numbers, so that a card can print exactly those."""
        runner, repeats = self._runner, self.examples.repeats
        counts = np.ones(len(self.data)) if repeats is None else repeats[runner.order]
        card = self._run_as_chosen(None).finish()
        ensemble = self._ensemble(card, runner.weights, counts)
        nodes = ensemble.trees.nodes
        self.resources.check_size(bytes_of(len(nodes), len(nodes), len(nodes.categories)))
        gaps = find_threshold_gaps(nodes, self.data.columns)
        nodes.threshold[:] = shown_thresholds(nodes, gaps, self.dataset.schema)
        self.final = self._compiled(ensemble)
        self._observed = replace(nodes.values, numbers=self._observe(card, ensemble, counts))

    def _observe(self, card: FlatCard, ensemble: Ensemble, counts: Floats) -> Floats:
        """For each node, its real rows of its tree's class, or their weighted mean."""
        runner = self._runner
        if self.data.targets.is_regression:
            totals = card.sums(runner.weights * self.data.targets.values[runner.order])
            means: Floats = totals / np.where(ensemble.covers > 0, ensemble.covers, 1)
            return means
        by_tree = (
            card.sums_in(tree, counts * (runner.targets == ensemble.output_of(tree)))
            for tree in range(len(ensemble.trees))
        )
        return np.concatenate(list(by_tree)).round()

    def _fitted(self, run: Run) -> FittedBoosting:
        return self._compiled(self._ensemble(run.finish(), run.weights, np.sign(run.weights)))

    def _ensemble(self, card: FlatCard, weights: Floats, counts: Floats) -> Ensemble:
        return card.ensemble(weights, counts, self._runner.scale, self.dataset.schema.n_outputs)

    def _compiled(self, ensemble: Ensemble) -> FittedBoosting:
        columns = self.data.columns
        features = range(columns.n_features)
        return FittedBoosting(CompiledEnsemble(ensemble, features, columns.most_threads))

    def _each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Work on them side by side. Each is a step of the progress."""
        results = map_on_threads(work, items, self.data.columns.most_threads)
        for _ in items:
            self._progress.step()
        return results


def _overlap(fold: Fold, other: Fold) -> bool:
    return bool(np.isin(fold.test, other.test).any())


def _losses_of(runs: list[Run]) -> Floats:
    """Shape (n_stages, n_held_out_rows)."""
    return np.concatenate([run.losses for run in runs], axis=1)


def _first_as_good(losses: Floats) -> int:
    """Give the first stage that is not clearly worse than the best, on the same rows."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    errors = excess.std(axis=1) * np.sqrt(excess.shape[1])
    return int((excess.sum(axis=1) <= _STANDARD_ERRORS * errors).argmax())
