"""A learned tree with all that makes a model of it. That holds none of the rows."""

import time
from dataclasses import dataclass, replace

import numpy as np

from cartserve.model.arrays import Floats
from cartserve.model.decisions import DecisionRule
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.intervals import Errors
from cartserve.model.job import Examples
from cartserve.model.model import Model
from cartserve.model.report import Notice, Outcome, Score, SplitKind
from cartserve.model.schema import Feature, Schema
from cartserve.model.values import ValueTable
from cartserve.training.diagnosis import diagnose
from cartserve.training.kernels.layout import Records
from cartserve.training.learners.cart import CartLearner, LearnedTree
from cartserve.training.observed import Observer
from cartserve.training.preparation import Prepared, Setup, prepare_rows
from cartserve.training.profiles import Tallies, profile_of
from cartserve.training.shown_thresholds import ThresholdGaps, find_threshold_gaps, shown_thresholds
from cartserve.training.spreads import Trial, measure_errors, spreads_of, trials_of
from cartserve.training.validation.findings import Findings
from cartserve.training.validation.leaf_score import score_from_leaves
from cartserve.training.validation.scoring import FEWEST_ROWS_TO_HOLD_OUT


@dataclass(frozen=True, eq=False)
class Fit:
    """Making the model takes a small fit as long again, so the library does that on first use."""

    learned: LearnedTree
    observed: ValueTable
    weighted: ValueTable
    """Like `observed`, but under the weights that count in a score."""
    variances: Floats
    gaps: ThresholdGaps
    tallies: Tallies
    rule: DecisionRule | None
    errors: Errors | None
    column_info: Records
    split: SplitKind
    findings: Findings
    seconds: float

    @classmethod
    def of(
        cls, learned: LearnedTree, prepared: Prepared, trials: list[Trial], started: float
    ) -> "Fit":
        """With `trials`, a regression model gets prediction intervals."""
        data, examples = prepared.splitter.data, prepared.examples
        has_errors = trials and data.targets.is_regression
        observer = Observer(learned, data, examples)
        return cls(
            learned=replace(learned, tree=observer.recounted_tree()),
            observed=observer.observed(),
            weighted=observer.under_score_weights(),
            variances=observer.variances(),
            gaps=find_threshold_gaps(learned.tree, data.columns),
            tallies=Tallies.of(data.columns),
            rule=data.rule,
            errors=measure_errors(learned, prepared, trials) if has_errors else None,
            column_info=np.array(data.columns.info),
            split=prepared.splitter.kind,
            findings=prepared.findings,
            seconds=time.perf_counter() - started,
        )

    def number_features(self, names: list[str]) -> list[Feature]:
        """For columns that were all taken as numbers, with the ranges that the sort found."""
        ranges = self.column_info[["low", "high", "is_whole"]].tolist()
        return [
            Feature(name=name, type="number", low=low + 0.0, high=high + 0.0, whole=is_whole)
            if low == low
            else Feature(name=name, type="number")
            for name, (low, high, is_whole) in zip(names, ranges, strict=True)
        ]

    def as_model(
        self, schema: Schema, notices: list[Notice], score: Score, baseline_answer: float
    ) -> Model:
        tree, findings = self.learned.tree, self.findings
        split = {"split": self.split, "split_reason": findings.split_reason(schema)}
        was_split = score.method != "training" or self.learned.settings.pruning != "none"
        outcome = Outcome(
            hyperparameters=self.learned.settings,
            score=score.model_copy(update=split) if was_split else score,
            pruning_curve=self.learned.curve,
            warnings=notices + findings.notices(schema),
            guess=baseline_answer,
            training_seconds=self.seconds,
            errors=self.errors,
        )
        schema = self._completed(schema)
        spreads = None if self.errors is None else spreads_of(self.learned)
        shown = shown_thresholds(tree, self.gaps, schema)
        model = Model(schema, outcome, tree, shown, self.observed, spreads)
        found = {
            "warnings": outcome.warnings + diagnose(model),
            "profile": profile_of(model, self.tallies),
        }
        return replace(model, outcome=outcome.model_copy(update=found))

    def _completed(self, schema: Schema) -> Schema:
        """With what only training finds out."""
        features = [
            feature.model_copy(update={"had_missing": n_missing > 0})
            for feature, n_missing in zip(
                schema.features, self.tallies.n_missing.tolist(), strict=False
            )
        ]
        drift, positive = self.findings.drift, self.rule.positive if self.rule else None
        return schema.changed(
            features=features,
            time=schema.time if drift is None else drift.feature_name,
            positive_class=None if positive is None else (schema.classes or [])[positive],
        )

    def as_model_scored_on_own_rows(self, schema: Schema, notices: list[Notice]) -> Model:
        scored = score_from_leaves(
            self.learned.tree, self.weighted, self.variances, schema.classes, self.rule
        )
        return self.as_model(schema, notices, *scored)


def fit_tree(
    examples: Examples, setup: Setup, asked: Hyperparameters, intervals: bool | None = None
) -> Fit:
    """One tree, for the library. By default only one whose size is chosen has `intervals`."""
    started = time.perf_counter()
    if examples.weights is not None and not examples.weights.all():
        examples = examples.take(np.flatnonzero(examples.weights))
    asked = asked.with_pruning_settled(has_validation=False)
    chooses_size = asked.pruning != "none"
    intervals = setup.classes is None and (chooses_size if intervals is None else intervals)
    prepared = prepare_rows(
        examples, replace(setup, holds_rows_out=chooses_size or intervals), asked
    )
    learned = CartLearner(prepared.splitter, prepared.asked).learn()
    has_trials = intervals and len(examples) >= FEWEST_ROWS_TO_HOLD_OUT
    trials = trials_of(learned, prepared, prepared.splitter) if has_trials else []
    return Fit.of(learned, prepared, trials, started)
