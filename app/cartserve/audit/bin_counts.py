"""Count rows into a model's drift bins. Counts can be added up, and tell nothing of any one row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import add
from typing import Self

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.errors import Conflict
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.reports.profile import Bins, Profile
from cartserve.reports.warnings import ReportedWarning, WarningCode


@dataclass(frozen=True)
class ColumnCounts:
    """By bin, of which the last is for missing values."""

    training: list[int]
    seen: list[int]
    n_new: int = 0
    """The rows with a category that training never met."""

    @classmethod
    def of(cls, bins: Bins, values: Floats, n_new: int = 0) -> Self:
        return cls(bins.counts, bins.count(values).tolist(), n_new)

    def plus(self, other: Self) -> Self:
        seen = list(map(add, self.seen, other.seen))
        return replace(self, seen=seen, n_new=self.n_new + other.n_new)


@dataclass(frozen=True)
class BinCounts:
    """All that a drift report needs, so that one can be made without loading the model."""

    features: dict[str, ColumnCounts]
    """Those that the model uses."""
    answers: ColumnCounts
    classes: list[str] | None

    @classmethod
    def of(cls, model: Model, matrix: Floats, answers: Floats, n_new: Mapping[str, int]) -> Self:
        """`matrix` is what the model was given, and `answers` are from `answer_numbers`."""
        profile, classes = training_bins(model), model.schema.classes
        features = {
            feature.name: ColumnCounts.of(
                profile.features[index], values, n_new.get(feature.name, 0)
            )
            for index, feature, values in zip(
                model.used_columns, model.used_features, matrix.T, strict=True
            )
        }
        labels = None if classes is None else list(map(label_text, classes))
        return cls(features, ColumnCounts.of(profile.answers, answers), labels)

    @property
    def n_rows(self) -> int:
        return sum(self.answers.seen)

    def plus(self, other: Self) -> Self:
        features = {name: own.plus(other.features[name]) for name, own in self.features.items()}
        return replace(self, features=features, answers=self.answers.plus(other.answers))


def training_bins(model: Model) -> Profile:
    if model.report.profile is None:
        raise Conflict(
            "This model has no bins of its training rows to measure drift by, since an earlier "
            "version stored it. Train it again."
        )
    return model.report.profile


def answer_numbers(model: Model, predictions: Predictions) -> Floats:
    """Each row's predicted number, or the index of its class."""
    if model.schema.classes is None:
        return predictions.numbers()
    return predictions.class_indexes().astype(float)


def rows_with_new_levels(warnings: list[ReportedWarning]) -> dict[str, list[int]]:
    """By column, as encoding reported them."""
    return {
        warning.column or "": warning.rows or []
        for warning in warnings
        if warning.code == WarningCode.UNSEEN_CATEGORY
    }
