"""Count rows into a model's drift bins. Counts can be added up, and tell nothing of any one row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import add
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.errors import Conflict
from cartserve.model.model import Model
from cartserve.model.parts import Splitter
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
    other_training: list[int] | None = None
    """The `other_counts` of the bins."""
    more: list["ColumnCounts"] = field(default_factory=list)
    """Of what else is known of the same column: its parts, or the answers' probabilities."""

    @classmethod
    def of(cls, aspects: Iterable[tuple[Bins, Floats]], n_new: int = 0) -> "ColumnCounts":
        """Each aspect of the column has its own bins and values."""
        first, *more = (
            cls(bins.counts, bins.count(values).tolist(), other_training=bins.other_counts)
            for bins, values in aspects
        )
        return replace(first, n_new=n_new, more=list(more))

    def plus(self, other: "ColumnCounts") -> Self:
        seen = list(map(add, self.seen, other.seen))
        more = list(map(ColumnCounts.plus, self.more, other.more))
        return replace(self, seen=seen, n_new=self.n_new + other.n_new, more=more)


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
            name: ColumnCounts.of(aspects, n_new.get(name, 0))
            for name, aspects in _aspects_by_column(model, profile, matrix).items()
        }
        bins = [profile.answers, *(profile.probabilities or [])]
        by_row = answers.reshape(-1, len(bins))
        labels = None if classes is None else list(map(label_text, classes))
        return cls(features, ColumnCounts.of(zip(bins, by_row.T, strict=True)), labels)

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


def _aspects_by_column(
    model: Model, profile: Profile, matrix: Floats
) -> dict[str, list[tuple[Bins, Floats]]]:
    """What the trees ask of each column. Of a date, that may be only its weekday.

    Of a column with words, it is the column itself and its strongest words.
    """
    features, bins = model.schema.split_features, [*profile.features, *(profile.date_parts or [])]
    # An earlier format kept no bins of a date's parts.
    asked = {
        index if index < len(bins) else model.schema.column_of_feature[index]
        for index in model.used_split_features
    }
    watched = [(features[index], bins[index]) for index in sorted(asked)]
    of_words = {(each.column, each.word): each for each in profile.words or []}
    used = (features[index] for index in model.used_split_features) if of_words else ()
    watched += [(each, own) for each in used if (own := of_words.get((each.name, each.word or "")))]
    if any(feature.is_part for feature, _ in watched):
        matrix = Splitter(model.used_features, [each for each, _ in watched]).split_densely(matrix)
    aspects: dict[str, list[tuple[Bins, Floats]]] = {}
    for (feature, own_bins), values in zip(watched, matrix.T, strict=False):
        aspects.setdefault(feature.name, []).append((own_bins, values))
    return aspects


def answer_numbers(model: Model, predictions: Predictions) -> Floats:
    """Row by row: the number, or the index of the class and each probability that has bins."""
    if model.schema.classes is None:
        return predictions.numbers()
    indexes = [each.class_index for each in training_bins(model).probabilities or []]
    if len(predictions) == 1:  # NumPy's cost per call would outweigh the work.
        shares = predictions.options.row(predictions.chosen[0])
        return np.array([predictions.class_indexes()[0], *map(shares.__getitem__, indexes)], float)
    blocks = [block.probabilities()[:, indexes] for block in predictions.blocks()]
    return np.column_stack([predictions.class_indexes(), np.concatenate(blocks)]).ravel()


def rows_with_new_levels(warnings: list[ReportedWarning]) -> dict[str, list[int]]:
    """By column, as encoding reported them."""
    return {
        warning.column or "": warning.rows or []
        for warning in warnings
        if warning.code == WarningCode.UNSEEN_CATEGORY
    }
