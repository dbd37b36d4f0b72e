"""Compare a table with the rows that a model was trained on."""

import numpy as np
from pydantic import BaseModel, Field

from cartserve.audit.bin_counts import (
    BinCounts,
    ColumnCounts,
    answer_numbers,
    rows_with_new_levels,
    training_bins,
)
from cartserve.basics.labels import label_text
from cartserve.data.encoding import Encoder
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, quoted
from cartserve.metrics.stability import has_drifted, nearest_between, stability_index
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
    model, profile = predictor.model, training_bins(predictor.model)
    predicted = predictor.predict(table, options, with_probabilities=False)
    new_rows, warnings = rows_with_new_levels(predicted.warnings), list(table.warnings)
    counts = BinCounts.of(
        model,
        predicted.matrix,
        answer_numbers(model, predicted.predictions),
        {name: len(rows) for name, rows in new_rows.items()},
    )
    unused = {}
    for feature, bins in zip(model.schema.features, profile.features, strict=True):
        if feature.name in counts.features:
            continue
        try:
            matrix, found = Encoder(model.schema, [feature]).encode_by_column(table, options)
        except BadInput as error:
            warnings.append(not_compared(feature.name, error.detail))
        else:
            new_rows |= rows_with_new_levels(found)
            n_new = len(new_rows.get(feature.name, []))
            if feature.type == "datetime" and not feature.time_only:
                # Time moves on, which is no news to a model that does not ask. Gaps still are.
                bins = Bins(counts=[sum(bins.counts[:-1]), bins.counts[-1]])
            unused[feature.name] = ColumnCounts.of([(bins, matrix[:, 0])], n_new)
    drift = drift_of(counts, unused, warnings + _unlabelled_rows(predictor, table, options))
    for each in drift.features:
        if each.name in new_rows:
            each.new_levels = _commonest_cells(table, each.name, new_rows[each.name])
    return drift


def _unlabelled_rows(
    predictor: Predictor, table: Table, options: ReadOptions
) -> list[ReportedWarning]:
    """Training left those out, so its own table can differ from the rows that it learned from."""
    schema, code = predictor.model.schema, WarningCode.MISSING_LABELS
    if not any(each.code == code for each in predictor.model.report.warnings):
        return []
    try:
        labelled = Encoder(schema, []).encode_labelled(table, options)
    except BadInput:  # Drift needs no labels, so most tables have none.
        return []
    if not any(each.code == code for each in labelled.warnings):
        return []
    message = (
        f"Only {len(labelled.examples):,} of these {len(table):,} rows have a label in "
        f"{quoted(schema.target.name)}. Training left out the rows without one, and they count "
        "here. So even the model's own table can show drift."
    )
    return [ReportedWarning(code=code, column=schema.target.name, message=message)]


def drift_of(
    counts: BinCounts, unused: dict[str, ColumnCounts], warnings: list[ReportedWarning]
) -> Drift:
    """`unused` has the counts of any columns that the model does not use."""
    compared = [*counts.features.values(), *unused.values(), counts.answers]
    n_compared = sum(1 + len(each.more) for each in compared)
    features = [
        _feature_drift(name, own, name in counts.features, n_compared)
        for name, own in (counts.features | unused).items()
    ]
    answers = _answer_drift(counts, n_compared)
    return Drift(
        rows=counts.n_rows,
        drifted=answers.drifted or any(each.drifted for each in features),
        features=sorted(features, key=lambda each: -each.psi),
        answers=answers,
        warnings=warnings,
    )


def no_drift() -> Drift:
    """The report on no rows at all."""
    answers = AnswerDrift(psi=0, drifted=False, shares=None, training_shares=None)
    return Drift(rows=0, drifted=False, features=[], answers=answers, warnings=[])


def not_compared(column: str, reason: str) -> ReportedWarning:
    message = f"{quoted(column)} is not compared. {reason}"
    return ReportedWarning(code=WarningCode.NOT_COMPARED, column=column, message=message)


def _worst_aspect(counts: ColumnCounts, n_compared: int) -> tuple[bool, float]:
    """Whether it has drifted, and its index."""
    found = []
    for each in (counts, *counts.more):
        after = np.array(each.seen, dtype=np.float64)
        before = nearest_between(each.training, each.other_training or each.training, after)
        found.append((has_drifted(before, after, n_compared), stability_index(before, after)))
    return max(found)


def _feature_drift(name: str, counts: ColumnCounts, is_used: bool, n_compared: int) -> FeatureDrift:
    before, after = np.array(counts.training), np.array(counts.seen)
    drifted, psi = _worst_aspect(counts, n_compared)
    return FeatureDrift(
        name=name,
        psi=psi,
        drifted=drifted,
        used=is_used,
        missing=after[-1] / after.sum(),
        training_missing=before[-1] / before.sum(),
        new_levels=[],
        new_share=counts.n_new / after.sum(),
    )


def _commonest_cells(table: Table, name: str, rows: list[int]) -> list[str]:
    cells, cell_of_row = table.column(table.find(name, "a feature")).distinct
    counts = np.bincount(cell_of_row[rows])
    commonest = (-counts).argsort(kind="stable")[:_MOST_NEW_LEVELS]
    return [label_text(cells[index]) for index in commonest if counts[index]]


def _answer_drift(counts: BinCounts, n_compared: int) -> AnswerDrift:
    before, after = np.array(counts.answers.training), np.array(counts.answers.seen)
    training_shares, shares = (
        counts.classes and dict(zip(counts.classes, (each / each.sum()).tolist(), strict=False))
        for each in (before, after)
    )
    drifted, psi = _worst_aspect(counts.answers, n_compared)
    return AnswerDrift(
        psi=psi,
        drifted=drifted,
        shares=shares or None,
        training_shares=training_shares or None,
    )
