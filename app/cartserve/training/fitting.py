"""Fit one tree and no more, for the library. What is kept holds none of the rows."""

import time
from dataclasses import dataclass

import numpy as np

from cartserve.model.arrays import Flags, Floats
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import Examples
from cartserve.model.model import Model
from cartserve.model.report import Notice, Outcome
from cartserve.model.schema import Feature, Label, Schema
from cartserve.training.class_weights import class_weights
from cartserve.training.diagnosis import diagnose
from cartserve.training.kernels.layout import Records
from cartserve.training.learners.cart import CartLearner, LearnedTree
from cartserve.training.preparation import prepare_rows
from cartserve.training.shown_thresholds import ThresholdGaps, find_threshold_gaps, shown_thresholds
from cartserve.training.validation.leaf_score import score_from_leaves


@dataclass(frozen=True, eq=False)
class Fit:
    """Enough to make a model of. That takes a small fit as long again, so it is a step apart."""

    learned: LearnedTree
    gaps: ThresholdGaps
    column_info: Records
    class_weights: Floats | None
    seconds: float

    def number_features(self, names: list[str]) -> list[Feature]:
        """For columns that were all taken as numbers, with the ranges that the sort found."""
        return [
            Feature(name=name, type="number", low=low + 0.0, high=high + 0.0, whole=is_whole)
            if low == low
            else Feature(name=name, type="number")
            for name, (low, high, is_whole) in zip(
                names, self.column_info[["low", "high", "is_whole"]].tolist(), strict=True
            )
        ]

    def as_model(self, schema: Schema, notices: list[Notice]) -> Model:
        learned, tree = self.learned, self.learned.tree
        score, baseline_answer = score_from_leaves(
            tree, learned.unshrunk_values, schema.classes, self.class_weights
        )
        outcome = Outcome(
            hyperparameters=learned.settings,
            score=score,
            pruning_curve=learned.curve,
            warnings=notices + diagnose(schema, tree, score),
            guess=baseline_answer,
            training_seconds=self.seconds,
        )
        return Model(schema, outcome, tree, shown_thresholds(tree, self.gaps, schema))


def fit_tree(
    examples: Examples,
    classes: list[Label] | None,
    asked: Hyperparameters,
    is_category: Flags,
    threads: int | None,
) -> Fit:
    started = time.perf_counter()
    _, data = prepare_rows(examples, classes, asked, is_category, threads=threads)
    learned = CartLearner(data, asked).learn()
    factors = None
    if classes is not None and asked.class_weight is not None:
        factors = class_weights(asked, classes, examples.targets, examples.weights)
    gaps = find_threshold_gaps(learned.tree, data.columns)
    return Fit(learned, gaps, np.array(data.columns.info), factors, time.perf_counter() - started)
