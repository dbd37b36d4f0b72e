"""Early stopping: choose the rounds and the kind of trees by the loss on held-out rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.compiled.threads import map_on_threads
from cartserve.params.boosting import BoostingParams
from cartserve.reports.training import LearningPoint
from cartserve.training.boosting.runs import FittedBoosting, Run, Runner, stages
from cartserve.training.evaluation.folds import Fold

_PATIENCE, _PATIENT_DISTANCE = 1.2, 1.5
"""Boosting goes on to this many times the best rounds, and this far on in rate times rounds."""
_TOLERANCE, _TOLERANCE_OF_FIRST_LOSS = 5e-4, 5e-5
"""More rounds must lower the loss by more than these shares of it, and of where it began."""
_TOLERANCE_OF_GAIN = 5e-3
"""The most of the gain that is given up, since noise or a wild target can dwarf that gain."""
_PRICE_OF_LEVELS = 0.02
"""Words answer a new level too, so the levels behind them must save this share of the loss."""


class Choice(NamedTuple):
    candidate: int
    n_rounds: int


class FoldRuns:
    """Every candidate on every fold. Without `stops_early`, they run all their rounds."""

    def __init__(
        self,
        runner: Runner,
        candidates: list[BoostingParams],
        folds: list[Fold],
        stops_early: bool,
    ) -> None:
        self._runner, self._candidates, self._folds = runner, candidates, folds
        self._hides_levels = bool(runner.columns.info["is_hidden"].any())
        self._stops_early, n_runs = stops_early, len(candidates) * len(folds)
        self._runs = [[runner.start(each, fold, n_runs) for fold in folds] for each in candidates]

    def run(self, on_progress: Callable[[float], None]) -> None:
        """`on_progress` hears shares of the whole."""
        runner, going = self._runner, list(range(len(self._candidates)))
        all_stages = list(stages(self._candidates[0].n_estimators))
        # Where it stops early the end is not known, so every stage counts the same.
        ends = np.arange(1.0, len(all_stages) + 1) if self._stops_early else np.array(all_stages)
        for stage, share in zip(all_stages, np.diff(ends, prepend=0) / ends[-1], strict=True):
            runs = [run for candidate in reversed(going) for run in self._runs[candidate]]
            map_on_threads(partial(Run.advance, stage=stage), runs, runner.columns.most_threads)
            growth = 1 if self._stops_early else all_stages[-1] / stage
            runner.resources.check_size(growth * max((run.n_bytes for run in runs), default=0))
            if self._stops_early:
                n_left = len(all_stages) - all_stages.index(stage) - 1
                going = [candidate for candidate in going if self._has_hope(candidate, n_left)]
            on_progress(float(share))

    def choice(self) -> Choice:
        return self._choice_by(range(len(self._folds)))

    def fitted_on(self, fold: int) -> FittedBoosting:
        """Give a fold's model as the folds of other rows would choose it, for an honest score."""
        held = self._folds[fold].test
        others = [i for i, each in enumerate(self._folds) if not np.isin(each.test, held).any()]
        choice = self._choice_by(others or [fold])
        return self._runs[choice.candidate][fold].fitted(choice.n_rounds)

    def curve(self) -> list[LearningPoint]:
        """Return the held-out loss after each stage, for the tree size that was chosen."""
        choice = self.choice()
        runs = self._runs[choice.candidate]
        training_losses = np.mean([run.training_losses for run in runs], axis=0)
        return [
            LearningPoint(
                rounds=stage, loss=loss, training_loss=own, chosen=stage == choice.n_rounds
            )
            for stage, loss, own in zip(runs[0].stages, _pooled(runs), training_losses, strict=True)
        ]

    def _choice_by(self, folds: Sequence[int]) -> Choice:
        """Of candidates that do equally well, the first."""
        ends = []
        for candidate, runs in enumerate(self._runs):
            losses = _pooled([runs[fold] for fold in folds])
            best = _best_stage(losses) if self._stops_early else -1
            shows_levels = self._hides_levels and self._candidates[candidate].level_means
            loss = losses[best] + shows_levels * _PRICE_OF_LEVELS * abs(losses[best])
            ends.append((loss, Choice(candidate, runs[0].stages[best])))
        return min(ends)[1]

    def _has_hope(self, candidate: int, n_stages_left: int) -> bool:
        """Its loss still falls, and at that pace it could catch up with the best candidate's."""
        runs, rate = self._runs[candidate], self._candidates[candidate].learning_rate
        losses, done = _pooled(runs), runs[0].stages
        late_rounds = done[-1] - _PATIENT_DISTANCE / rate
        if late_rounds >= _PATIENCE * done[_best_stage(losses)]:
            return False
        if late_rounds * rate < _PATIENT_DISTANCE or len(losses) < 3:
            return True
        lowest_end = min(losses.min(), losses[-1] - n_stages_left * (losses[-3] - losses[-1]) / 2)
        return bool(lowest_end <= min(_pooled(each).min() for each in self._runs))


def _pooled(runs: list[Run]) -> Floats:
    """The mean held-out loss at each stage."""
    sums: Floats = np.sum([run.held_out_sums for run in runs], axis=0)
    return sums / (sum(run.held_out_weight for run in runs) or 1.0)


def _best_stage(losses: Floats) -> int:
    """The first that is within the tolerance of the lowest."""
    by_loss = _TOLERANCE * abs(losses.min()) + _TOLERANCE_OF_FIRST_LOSS * abs(losses[0])
    slack = min(by_loss, _TOLERANCE_OF_GAIN * (losses[0] - losses.min()))
    return int((losses <= losses.min() + slack).argmax())
