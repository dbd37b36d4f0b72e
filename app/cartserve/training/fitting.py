"""A learned tree with all that makes a model of it. That holds none of the rows."""

import time
from dataclasses import dataclass, replace

import numpy as np

from cartserve.model.hyperparameters import Hyperparameters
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
from cartserve.training.shown_thresholds import ThresholdGaps, find_threshold_gaps, shown_thresholds
from cartserve.training.validation.findings import Findings
from cartserve.training.validation.leaf_score import score_from_leaves


@dataclass(frozen=True, eq=False)
class Fit:
    """Making the model takes a small fit as long again, so the library does that on first use."""

    learned: LearnedTree
    observed: ValueTable
    weighted: ValueTable
    """Like `observed`, but under the weights that count in a score."""
    gaps: ThresholdGaps
    column_info: Records
    split: SplitKind
    findings: Findings
    seconds: float

    @classmethod
    def of(cls, learned: LearnedTree, prepared: Prepared, started: float) -> "Fit":
        data, examples = prepared.splitter.data, prepared.examples
        observer = Observer(learned, data, examples)
        return cls(
            learned=replace(learned, tree=observer.recounted_tree()),
            observed=observer.observed(),
            weighted=observer.under_score_weights(),
            gaps=find_threshold_gaps(learned.tree, data.columns),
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
            warnings=notices + findings.notices(schema) + diagnose(schema, tree, score),
            guess=baseline_answer,
            training_seconds=self.seconds,
        )
        features = [
            feature.model_copy(update={"had_missing": n_missing > 0})
            for feature, n_missing in zip(
                schema.features, self.column_info["n_missing"].tolist(), strict=True
            )
        ]
        time_column = schema.time if findings.drift is None else findings.drift.feature_name
        schema = schema.model_copy(update={"features": features, "time": time_column})
        return Model(
            schema, outcome, tree, shown_thresholds(tree, self.gaps, schema), self.observed
        )

    def as_model_scored_on_own_rows(self, schema: Schema, notices: list[Notice]) -> Model:
        scored = score_from_leaves(self.learned.tree, self.weighted, schema.classes)
        return self.as_model(schema, notices, *scored)


def fit_tree(examples: Examples, setup: Setup, asked: Hyperparameters) -> Fit:
    """One tree and no more, for the library."""
    started = time.perf_counter()
    if examples.weights is not None and not examples.weights.all():
        examples = examples.take(np.flatnonzero(examples.weights))
    asked = asked.with_pruning_settled(has_validation=False)
    prepared = prepare_rows(examples, replace(setup, holds_rows_out=asked.pruning != "none"), asked)
    return Fit.of(CartLearner(prepared.splitter, prepared.asked).learn(), prepared, started)
