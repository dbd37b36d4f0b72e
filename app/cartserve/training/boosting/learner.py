"""Gradient boosting, whose rounds and tree size are chosen by early stopping."""

from cartserve.compiled.threads import map_on_threads
from cartserve.params.boosting import BoostingParams
from cartserve.reports.training import LearningPoint
from cartserve.training.boosting.defaults import candidates_for, stops_early
from cartserve.training.boosting.early_stopping import FoldRuns
from cartserve.training.boosting.runs import FittedBoosting, Run, Runner
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.learner import Fit, Learner


class BoostingLearner(Learner[BoostingParams, FittedBoosting]):
    """It predicts held-out rows with the runs that early stopping made on the scoring folds."""

    _runner: Runner
    _final_params: BoostingParams
    _curve: list[LearningPoint]
    _share_of_a_run: float
    _by_folds: HeldOutPredictions | None = None

    def fit(self) -> None:
        fold_maker, on_progress = self.fold_maker, self.resources.on_progress
        candidates = candidates_for(self.params, fold_maker)
        self._runner = Runner(fold_maker, candidates, self.resources)
        is_chosen = stops_early(self.params, len(self.data))
        scoring_folds = fold_maker.scoring_folds() if is_chosen else self.scoring_folds
        folds = scoring_folds + (fold_maker.folds_beside_scoring() if is_chosen else [])
        n_other_runs = sum(len(each.scoring_folds()) for each in self.other_fold_makers)
        self._share_of_a_run = 1 / (1 + len(folds) + n_other_runs)
        self._final_params, curve = candidates[0], None
        if folds:
            runs = FoldRuns(self._runner, candidates, folds, is_chosen)
            runs.run(lambda share: on_progress(share * len(folds) * self._share_of_a_run))
            choice, curve = runs.choice(), runs.curve()
            self._final_params = candidates[choice.candidate].changed(n_estimators=choice.n_rounds)
            fitted = [runs.fitted_on(fold) for fold in range(len(scoring_folds))]
            self._by_folds = HeldOutPredictions.by_folds(
                fitted, scoring_folds, fold_maker, self.examples
            )
            del runs  # Each holds a score for every row.
        run = self._runner.run(self._final_params, on_progress=self._on_progress_of_a_run)
        self.final, self._curve = run.fitted(), curve or _training_curve(run)

    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        if fold_maker is self.fold_maker and self._by_folds is not None:
            return self._by_folds
        folds = fold_maker.scoring_folds()
        n_at_once = min(len(folds), self.data.columns.most_threads)

        def fit_fold(fold: Fold) -> FittedBoosting:
            on_progress = self._on_progress_of_a_run
            return self._runner.run(self._final_params, fold, on_progress, n_at_once).fitted()

        # Runs side by side never wait for each other, as the threads of one run must.
        fitted = map_on_threads(fit_fold, folds, n_at_once)
        return HeldOutPredictions.by_folds(fitted, folds, fold_maker, self.examples)

    def _on_progress_of_a_run(self, share: float) -> None:
        self.resources.on_progress(share * self._share_of_a_run)

    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        return Fit(
            params=self._final_params,
            ensemble=self.final.compiled.ensemble,
            typical=self.typical_predictions(self._by_folds),
            learning_curve=self._curve,
        )


def _training_curve(run: Run) -> list[LearningPoint]:
    return [
        LearningPoint(rounds=stage, loss=None, training_loss=loss, chosen=stage == run.stages[-1])
        for stage, loss in zip(run.stages, run.training_losses, strict=True)
    ]
