"""Compare a table with the rows that a model was trained on."""

import numpy as np
from pydantic import BaseModel, Field

from cartserve.audit.groups import predicted_shares, shares_of
from cartserve.basics.labels import label_text
from cartserve.data.encoding import Encoder
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, Conflict, quoted
from cartserve.metrics.stability import has_drifted, stability_index
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.model.schema import UNSEEN, Feature
from cartserve.predictor import Predictor
from cartserve.reports.profile import Bins
from cartserve.reports.warnings import ReportedWarning, WarningCode

_MOST_NEW_LEVELS = 20


class FeatureDrift(BaseModel):
    name: str
    psi: float = Field(description="The population stability index.")
    drifted: bool = Field(description="The index is at least 0.1, and more than chance explains.")
    used: bool = Field(description="The model's answers depend on this column.")
    missing: float = Field(description="The share of rows that lack it.")
    training_missing: float
    new_levels: list[str] = Field(description="The commonest categories that training never met.")
    new_share: float = Field(description="The share of rows that have any such category.")


class AnswerDrift(BaseModel):
    psi: float
    drifted: bool
    shares: dict[str, float] | None = Field(description="Of each class. Null in regression.")
    training_shares: dict[str, float] | None


class Drift(BaseModel):
    rows: int
    drifted: bool = Field(description="Some feature has, or the answers have.")
    features: list[FeatureDrift] = Field(description="The largest index first.")
    answers: AnswerDrift
    warnings: list[ReportedWarning]


def measure_drift(predictor: Predictor, table: Table, options: ReadOptions) -> Drift:
    """A column that the model does not use may be absent or unreadable. A warning then says so."""
    model, profile = predictor.model, predictor.model.report.profile
    if profile is None:
        raise Conflict(
            "This model has no bins of its training rows to measure drift by, since an earlier "
            "version stored it. Train it again."
        )
    predicted = predictor.predict(table, options, with_probabilities=False)
    n_compared, features, warnings = len(profile.features) + 1, [], list(table.warnings)
    for index, (feature, bins) in enumerate(
        zip(model.schema.features, profile.features, strict=True)
    ):
        try:
            found = _feature_drift(model, index, bins, table, options, n_compared)
        except BadInput as error:
            message = f"{quoted(feature.name)} is not compared. {error.detail}"
            warnings.append(
                ReportedWarning(code=WarningCode.NOT_COMPARED, column=feature.name, message=message)
            )
        else:
            features.append(found)
    predictions = _prediction_drift(model, profile.answers, predicted.predictions, n_compared)
    return Drift(
        rows=len(table),
        drifted=predictions.drifted or any(each.drifted for each in features),
        features=sorted(features, key=lambda each: -each.psi),
        answers=predictions,
        warnings=warnings,
    )


def _feature_drift(
    model: Model, index: int, bins: Bins, table: Table, options: ReadOptions, n_compared: int
) -> FeatureDrift:
    feature = model.schema.features[index]
    values = Encoder(model.schema, [feature]).encode_by_column(table, options)[0][:, 0]
    before, after = np.array(bins.counts), bins.count(values)
    is_new = (values == UNSEEN) & (feature.type == "category")
    return FeatureDrift(
        name=feature.name,
        psi=stability_index(before, after),
        drifted=has_drifted(before, after, n_compared),
        used=index in model.used_columns,
        missing=after[-1] / after.sum(),
        training_missing=before[-1] / before.sum(),
        new_levels=_commonest_cells(table, feature, is_new) if is_new.any() else [],
        new_share=is_new.mean(),
    )


def _commonest_cells(table: Table, feature: Feature, is_chosen: np.ndarray) -> list[str]:
    cells, cell_of_row = table.column(table.find(feature.name, "a feature")).distinct
    counts = np.bincount(cell_of_row[is_chosen])
    commonest = (-counts).argsort(kind="stable")[:_MOST_NEW_LEVELS]
    return [label_text(cells[index]) for index in commonest if counts[index]]


def _prediction_drift(
    model: Model, bins: Bins, predictions: Predictions, n_compared: int
) -> AnswerDrift:
    classes, before = model.schema.classes, np.array(bins.counts)
    after = bins.count(
        predictions.numbers() if classes is None else predictions.class_indexes().astype(float)
    )
    indexes = np.arange(len(classes or []))
    return AnswerDrift(
        psi=stability_index(before, after),
        drifted=has_drifted(before, after, n_compared),
        shares=predicted_shares(model, predictions),
        training_shares=None
        if classes is None
        else shares_of(indexes, classes, before[indexes] + 0.0),
    )
