"""A learned tree with all that makes a model of it. That holds none of the rows."""

import time
from dataclasses import dataclass, replace
from functools import partial

from cartserve.basics.arrays import Floats
from cartserve.jobs.dataset import Examples
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.model.tree_model import TreeModel
from cartserve.model.values import ValueTable
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.score import Score
from cartserve.reports.warnings import ReportedWarning
from cartserve.training.cart.leaf_score import score_from_leaves
from cartserve.training.cart.learner import CartLearner, LearnedTree
from cartserve.training.cart.observed import Observer
from cartserve.training.cart.shown_thresholds import (
    ThresholdGaps,
    find_threshold_gaps,
    shown_thresholds,
)
from cartserve.training.description import Description, diagnosed
from cartserve.training.evaluation.drift_bins import answer_bins
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.intervals import Trial, measure_errors, own_spreads, trials_on
from cartserve.training.evaluation.scoring import FEWEST_ROWS_TO_HOLD_OUT
from cartserve.training.preparation import Prepared, Setup, prepare_rows


@dataclass(frozen=True, eq=False)
class Fit:
    """Making the model takes a small fit as long again, so the library does that on first use."""

    learned: LearnedTree
    observed: ValueTable
    weighted: ValueTable
    """Like `observed`, but under the weights that count in a score."""
    variances: Floats
    gaps: ThresholdGaps
    description: Description

    @classmethod
    def of(
        cls,
        learned: LearnedTree,
        prepared: Prepared,
        trials: list[Trial[LearnedTree]],
        started: float,
    ) -> "Fit":
        """With `trials`, a regression model gets prediction intervals."""
        data = prepared.fold_maker.data
        observer = Observer(learned, data, prepared.examples)
        errors = measure_errors(
            prepared, trials, partial(_trials_like, learned, prepared), own_spreads
        )
        return cls(
            learned=replace(learned, tree=observer.recounted_tree()),
            observed=observer.observed(),
            weighted=observer.under_score_weights(),
            variances=observer.variances(),
            gaps=find_threshold_gaps(learned.tree, data.columns),
            description=Description.of(prepared, learned.settings, errors, started),
        )

    def as_model(
        self, schema: Schema, warnings: list[ReportedWarning], score: Score, guess: float
    ) -> TreeModel:
        learned, tree, about = self.learned, self.learned.tree, self.description
        predictions = answer_bins(
            Predictions(tree.values, tree.leaves), tree.samples[tree.leaves], about.rule
        )
        report = about.report(schema, warnings, score, guess, predictions, learned.curve)
        shown = shown_thresholds(tree, self.gaps, schema)
        spreads = None if about.errors is None else learned.node_spreads()
        return diagnosed(
            TreeModel(about.completed(schema), report, tree, shown, self.observed, spreads)
        )

    def as_own_model(self, schema: Schema, warnings: list[ReportedWarning]) -> TreeModel:
        """For the library, with a score on the training rows."""
        tree, rule = self.learned.tree, self.description.rule
        scored = score_from_leaves(tree, self.weighted, self.variances, schema.classes, rule)
        return self.as_model(schema, warnings, *scored)


def _trials_like(
    final: LearnedTree, prepared: Prepared, fold_maker: FoldMaker
) -> list[Trial[LearnedTree]]:
    """Trees with the final one's settings, which are not chosen again."""
    settings = final.settings
    if settings.pruning != "reduced_error":
        settings = settings.changed(pruning="none")
    learn = CartLearner(fold_maker, settings).learn
    return trials_on(fold_maker.scoring_folds(), learn, prepared.examples)


def fit_tree(
    examples: Examples, setup: Setup, asked: Hyperparameters, intervals: bool | None = None
) -> Fit:
    """One tree, for the library. By default only one whose size is chosen has `intervals`."""
    started = time.perf_counter()
    asked = asked.with_pruning_settled(has_validation=False)
    chooses_size = asked.pruning != "none"
    intervals = setup.classes is None and (chooses_size if intervals is None else intervals)
    prepared = prepare_rows(
        examples, replace(setup, holds_rows_out=chooses_size or intervals), asked
    )
    learned = CartLearner(prepared.fold_maker, prepared.asked).learn()
    has_trials = intervals and len(examples) >= FEWEST_ROWS_TO_HOLD_OUT
    trials = _trials_like(learned, prepared, prepared.fold_maker) if has_trials else []
    return Fit.of(learned, prepared, trials, started)
