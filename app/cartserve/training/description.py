"""What training found out about its table, for a model of any algorithm. It holds no rows."""

import time
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from cartserve.model.decisions import DecisionRule
from cartserve.model.model import Model
from cartserve.model.schema import Feature, Schema
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.intervals import Errors
from cartserve.reports.profile import Bins
from cartserve.reports.score import Score, SplitKind
from cartserve.reports.training import CurvePoint, TrainingReport
from cartserve.reports.warnings import ReportedWarning
from cartserve.training.dependence.findings import Findings
from cartserve.training.evaluation.diagnosis import diagnose
from cartserve.training.evaluation.drift_bins import Tallies, profile_of
from cartserve.training.preparation import Prepared
from cartserve.training.sorting.kernels.layout import Records

AnyModel = TypeVar("AnyModel", bound=Model)


@dataclass(frozen=True, eq=False)
class Description:
    settings: Hyperparameters
    """The values used, with those that were chosen."""
    tallies: Tallies
    rule: DecisionRule | None
    errors: Errors | None
    column_info: Records
    split: SplitKind
    findings: Findings
    seconds: float

    @classmethod
    def of(
        cls, prepared: Prepared, settings: Hyperparameters, errors: Errors | None, started: float
    ) -> Self:
        data = prepared.fold_maker.data
        return cls(
            settings=settings,
            tallies=Tallies.of(data.columns),
            rule=data.rule,
            errors=errors,
            column_info=np.array(data.columns.info),
            split=prepared.fold_maker.kind,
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

    def report(
        self,
        schema: Schema,
        warnings: list[ReportedWarning],
        score: Score,
        guess: float,
        predictions: Bins,
        curve: list[CurvePoint] | None = None,
    ) -> TrainingReport:
        split = {"split": self.split, "split_reason": self.findings.split_reason(schema)}
        was_split = score.method != "training" or self.settings.pruning not in (None, "none")
        return TrainingReport(
            hyperparameters=self.settings,
            score=score.model_copy(update=split) if was_split else score,
            pruning_curve=curve,
            warnings=warnings + self.findings.warnings(schema),
            guess=guess,
            training_seconds=self.seconds,
            errors=self.errors,
            profile=profile_of(self.tallies, len(schema.features), predictions),
        )

    def completed(self, schema: Schema) -> Schema:
        """With what only training finds out."""
        features = [
            feature.model_copy(update={"had_missing": n_missing > 0})
            for feature, n_missing in zip(
                schema.features, self.tallies.n_missing.tolist(), strict=False
            )
        ]
        time_order, positive = self.findings.time_order, self.rule.positive if self.rule else None
        return schema.changed(
            features=features,
            time=schema.time if time_order is None else time_order.feature_name,
            positive_class=None if positive is None else (schema.classes or [])[positive],
        )


def diagnosed(model: AnyModel) -> AnyModel:
    warnings = model.report.warnings + diagnose(model)
    return replace(model, report=model.report.model_copy(update={"warnings": warnings}))
