"""A dataset to a model: the one driver, for every algorithm, in the service and in the library."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from cartserve.basics.sparse import dense
from cartserve.datasets.checks import checked_params
from cartserve.datasets.dataset import Dataset
from cartserve.model.decisions import DecisionRule
from cartserve.model.model import Model
from cartserve.model.schema import Feature, Schema
from cartserve.params.base import Algorithm, Params
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.params.tree import TreeParams
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.training import TrainingReport
from cartserve.reports.warnings import ReportedWarning
from cartserve.training.additive.learner import AdditiveLearner
from cartserve.training.boosting.learner import BoostingLearner
from cartserve.training.cart.learner import CartLearner
from cartserve.training.evaluation.diagnosis import (
    Suspect,
    class_warnings,
    leak_warnings,
    score_warnings,
    suspected_leak,
)
from cartserve.training.evaluation.drift_bins import Tallies, count_classes, profile_of
from cartserve.training.evaluation.folds import FEWEST_ROWS_TO_HOLD_OUT
from cartserve.training.evaluation.use_wording import harder_split_warning, identifier_warnings
from cartserve.training.forest.learner import ForestLearner
from cartserve.training.learner import Fit, Learner
from cartserve.training.linear.learner import LinearLearner
from cartserve.training.measuring import Evaluation, evaluate, other_fold_makers
from cartserve.training.parts import with_parts
from cartserve.training.prepare import prepare
from cartserve.training.resources import Resources
from cartserve.training.trimming import as_stored
from cartserve.training.uses import Uses, find_uses, hide_needless_levels
from cartserve.training.words import with_few_words

_LEARNERS: dict[Algorithm, type[Learner[Any, Any]]] = {
    "tree": CartLearner,
    "forest": ForestLearner,
    "boosting": BoostingLearner,
    "additive": AdditiveLearner,
}


def train(
    dataset: Dataset,
    params: Params,
    resources: Resources = Resources(),  # noqa: B008 - it is frozen
    holds_rows_out: bool = True,
) -> "Training":
    """Learn a model, and measure it.

    Without `holds_rows_out` the trees are the same, but their score is on the training rows.
    """
    started = time.perf_counter()
    params = checked_params(params, dataset)
    if dataset.schema.task == "regression":
        params = params.with_defaults(criterion="squared_error")
    offered, dataset = dataset.schema.features, with_parts(dataset, params, resources.threads)
    if _learner_for(params) is LinearLearner:  # Its formulas work on every cell.
        dataset = with_few_words(dataset).with_features(dense)
    prepare_rows = partial(
        prepare, params=params, holds_rows_out=holds_rows_out, threads=resources.threads
    )
    if holds_rows_out or dataset.identifiers:
        uses = find_uses(dataset, prepare_rows)
    else:  # Nothing that could be found would change the trees.
        uses = Uses(prepare_rows(dataset), [])
    hide_needless_levels(prepared := uses.prepared)
    dataset, params, fold_maker = prepared.dataset, prepared.params, prepared.fold_maker
    can_hold_out = len(dataset.training) >= FEWEST_ROWS_TO_HOLD_OUT and dataset.test is None
    folds = fold_maker.scoring_folds() if holds_rows_out and can_hold_out else []

    others = other_fold_makers(uses) if folds else []
    learner = _learner_for(params)(dataset, params, fold_maker, folds, resources, others)
    learner.fit()
    # A textbook tree's leaves know its training rows, so those need not be predicted.
    is_quick = params.is_textbook and not holds_rows_out
    evaluation, unseen = (None, None) if is_quick else evaluate(learner, uses)
    fit, is_held_out = learner.finish(unseen), unseen is not None
    suspect = suspected_leak(fit.ensemble, dataset, fold_maker, is_held_out)
    return Training(
        schema=dataset.schema,
        offered=offered,
        n_rows=dataset.training.n_real_rows,
        evaluation=evaluation,
        fit=fit,
        rule=fold_maker.data.rule,
        tallies=Tallies.of(fold_maker.data.columns, dataset.schema.split_features, fit.ensemble),
        warnings=dataset.warnings + prepared.relations.warnings(dataset.schema),
        findings=dataset.findings,
        suspect=None if suspect is None or uses.is_key(suspect.column) else suspect,
        used_identifiers=_used_identifiers(fit, dataset),
        seconds=time.perf_counter() - started,
    )


def _used_identifiers(fit: Fit, dataset: Dataset) -> list[str]:
    schema, names = dataset.schema, dataset.identifiers
    if not names:
        return []
    gains = fit.ensemble.importances(schema.column_of_feature, len(schema.features))
    return [name for name in names if gains[schema.index_of(name)] > 0]


def _learner_for(params: Params) -> type[Learner[Any, Any]]:
    is_linear = isinstance(params, TreeParams) and params.leaf_model == "linear"
    return LinearLearner if is_linear else _LEARNERS[params.algorithm]


@dataclass(frozen=True, eq=False)
class Training:
    """All that training made and found. It holds none of the rows.

    Making the `model` takes a small fit as long again, so an estimator waits until it is used.
    """

    schema: Schema
    offered: list[Feature]
    """The table's features, of which the schema may have lost some."""
    n_rows: int
    fit: Fit
    evaluation: Evaluation | None
    rule: DecisionRule | None
    tallies: Tallies
    warnings: list[ReportedWarning]
    """Of the table and its rows. The model has those about its score too."""
    findings: Sequence[Finding]
    suspect: Suspect | None
    used_identifiers: list[str]
    seconds: float

    def model(self) -> Model:
        report = self._report()
        details = self.fit.node_details(self.schema, has_intervals=report.errors is not None)
        algorithm, schema = self.fit.params.algorithm, self._completed_schema()
        model = Model(algorithm, schema, report, self.n_rows, self.fit.ensemble, details)
        return as_stored(model, self.offered)

    def warnings_beside_score(self) -> list[ReportedWarning]:
        """The warnings of a model that held no rows out, but for the one which says just that.

        They are known without making the model, and mostly without its score.
        """
        leaks = leak_warnings(self.suspect, self._evaluation.score) if self.suspect else []
        of_identifiers = identifier_warnings(self.used_identifiers, self.warnings)
        return self.warnings + of_identifiers + leaks + self._class_warnings()

    def _all_warnings(self) -> list[ReportedWarning]:
        score = self._evaluation.score
        of_rows = self.warnings + harder_split_warning(score, self.warnings)
        return [
            *of_rows,
            *identifier_warnings(self.used_identifiers, of_rows),
            *score_warnings(score),
            *leak_warnings(self.suspect, score),
            *self._class_warnings(),
        ]

    def _guessed_positive_class(self) -> list[Finding]:
        schema, positive = self.schema, self.rule.positive if self.rule else None
        if positive is None or schema.positive_class is not None:
            return []
        value, evidence = (schema.classes or [])[positive], "It is the rarer of the two classes."
        column = schema.target.name
        return [Finding(topic=Topic.POSITIVE_CLASS, value=value, evidence=evidence, column=column)]

    def _class_warnings(self) -> list[ReportedWarning]:
        if self.rule is None:
            return []
        typical = self.fit.typical
        return class_warnings(
            self.schema, count_classes(typical.predictions, typical.sizes, self.rule)
        )

    @cached_property
    def _evaluation(self) -> Evaluation:
        if self.evaluation is not None:
            return self.evaluation
        summary = self.fit.summary_of_training_rows()
        assert summary is not None
        return Evaluation.of_summary(summary, self.schema, self.rule)

    def _report(self) -> TrainingReport:
        fit, schema, evaluation = self.fit, self.schema, self._evaluation
        return TrainingReport(
            hyperparameters=Hyperparameters.of(fit.params),
            score=evaluation.score,
            pruning_curve=fit.pruning_curve,
            learning_curve=fit.learning_curve,
            warnings=self._all_warnings(),
            findings=[*self.findings, *self._guessed_positive_class()],
            guess=evaluation.baseline,
            training_seconds=self.seconds,
            errors=evaluation.errors,
            held_out_importances=evaluation.importances,
            importance_note=evaluation.importance_note,
            profile=profile_of(self.tallies, len(schema.features), fit.typical, self.rule),
        )

    def _completed_schema(self) -> Schema:
        """Add what only training finds out."""
        schema, found_time = self.schema, self.evaluation.time if self.evaluation else None
        features = [
            feature.model_copy(update={"had_missing": n_missing > 0})
            for feature, n_missing in zip(
                schema.features, self.tallies.n_missing.tolist(), strict=False
            )
        ]
        positive = self.rule.positive if self.rule else None
        return schema.changed(
            features=features,
            time=schema.time or found_time,
            positive_class=None if positive is None else (schema.classes or [])[positive],
        )
