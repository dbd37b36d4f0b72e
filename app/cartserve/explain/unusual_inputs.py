"""Predictions that rest on something that training never met: a missing value, or one far out."""

from collections.abc import Sequence
from functools import cached_property
from operator import le

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.sparse import Matrix, SparseMatrix, dense
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.errors import quoted
from cartserve.explain.typical_values import typical_rows
from cartserve.explain.wording import bound_text
from cartserve.model.model import Model
from cartserve.model.parts import column_of_cell
from cartserve.model.predictions import Predictions
from cartserve.model.schema import UNSEEN, Feature
from cartserve.reports.intervals import RowKinds
from cartserve.reports.warnings import ReportedWarning, WarningCode

_ANY = (-np.inf, np.inf)
_ROUNDING = 1e-6
_FAR = 0.5
"""A value is far out if it lies beyond the training range by this share of that range."""
_TRIALS_PER_MISS, _MOST_TRIALS = 2, 800
_BLOCK_CELLS = 1_000_000


class UnusualInputs:
    def __init__(self, model: Model) -> None:
        self._model = model
        has_range = model.n_training_rows >= FEWEST_ROWS_TO_TUNE
        bounds = [_usual_range(feature) if has_range else _ANY for feature in model.used_features]
        self._lows, self._highs = [low for low, _ in bounds], [high for _, high in bounds]

    @cached_property
    def usual(self) -> Floats:
        """As `RawRows` has it, and drawn in a little to allow for a float32's rounding."""
        largest, features = np.finfo(np.float64).max, self._model.used_features
        lows, highs = (np.clip(ends, -largest, largest) for ends in (self._lows, self._highs))
        may_be_missing = [feature.had_missing is not False for feature in features]
        return np.column_stack(
            [lows + abs(lows) * _ROUNDING, highs - abs(highs) * _ROUNDING, may_be_missing]
        )

    def about(self, matrix: Matrix) -> list[ReportedWarning]:
        """`matrix` has the shape (n_rows, model.width)."""
        if len(matrix) == 1:  # NumPy's cost per call would outweigh the work.
            (row,) = dense(matrix).tolist()  # The comparisons stop before the words' cells.
            if all(map(le, self._lows, row)) and all(map(le, row, self._highs)):
                return []
        warnings = []
        for column in np.flatnonzero(self._may_be_odd(matrix)).tolist():
            feature, values = self._model.used_features[column], matrix[:, column]
            is_missing = np.isnan(values)
            if feature.had_missing is False and (
                rows := self._depending(matrix, column, is_missing, by_parts=True)
            ):
                warnings.append(_unseen_missing(self._model, feature, rows))
            is_far = (values < self._lows[column]) | (values > self._highs[column])
            if rows := self._depending(matrix, column, is_far):
                warnings.append(_out_of_range(feature, rows))
        return warnings

    def _may_be_odd(self, matrix: Matrix) -> Flags:
        """For each column. It is true wherever a cell is missing or far out."""
        lows, highs = np.array(self._lows), np.array(self._highs)
        if not isinstance(matrix, SparseMatrix):
            own = matrix[:, : len(lows)]
            return np.asarray(~((own >= lows) & (own <= highs)).all(axis=0))
        columns, values, is_odd = matrix.columns, matrix.values, (lows > 0) | (highs < 0)
        is_odd[columns[~((values >= lows[columns]) & (values <= highs[columns]))]] = True
        return is_odd

    def quantiles(
        self, matrix: Matrix, predictions: Predictions, kinds: RowKinds, shares: Sequence[float]
    ) -> Floats:
        """The model's quantiles. Where a cell is unknown, they span what it might have been.

        The measured errors say nothing of a gap in a column that had none, or of a new category.
        """
        found = self._model.quantiles(matrix, predictions, kinds, shares)
        if isinstance(matrix, SparseMatrix):
            if not (np.isnan(matrix.values).any() or self._has_fixed_levels.any()):
                return found
            matrix = dense(matrix)
        own = matrix[:, : len(self._lows)]
        is_unknown = (np.isnan(own) & self._never_missing) | (
            (own == UNSEEN) & self._has_fixed_levels
        )
        if not is_unknown.any():
            return found
        rows, asked = np.flatnonzero(is_unknown.any(axis=1)), np.array(shares)
        n_trials = np.array([count_trials(share) for share in shares])
        for count in np.unique(n_trials[asked != 0.5]).tolist():
            places = np.flatnonzero((n_trials == count) & (asked != 0.5))
            for some in np.array_split(
                rows, 1 + len(rows) * count * matrix.shape[1] // _BLOCK_CELLS
            ):
                tried = self._tried(matrix, is_unknown, some, count, kinds, asked[places].tolist())
                cells = np.ix_(some, places)
                lowest = np.minimum(found[cells], tried.min(axis=1))
                highest = np.maximum(found[cells], tried.max(axis=1))
                found[cells] = np.where(asked[places] < 0.5, lowest, highest)
        # Each share has its own trials, so two could have crossed.
        found[np.ix_(rows, asked.argsort())] = np.sort(found[rows], axis=1)
        return found

    def _tried(
        self,
        matrix: Floats,
        is_unknown: Flags,
        rows: Ints,
        n_trials: int,
        kinds: RowKinds,
        shares: list[float],
    ) -> Floats:
        """Shape (len(rows), n_trials, len(shares)), with typical values in the unknown cells."""
        model, is_unknown = self._model, is_unknown[rows]
        trials = typical_rows(model, n_trials, np.flatnonzero(is_unknown.any(axis=0)))
        is_unknown = is_unknown[:, column_of_cell(model.used_features)]
        filled = np.where(is_unknown[:, None], trials, matrix[rows, None])
        filled, kinds = filled.reshape(-1, matrix.shape[1]), kinds.take(rows.repeat(n_trials))
        found = model.quantiles(filled, model.predict(filled), kinds, shares)
        return found.reshape(len(rows), n_trials, len(shares))

    @cached_property
    def _never_missing(self) -> Flags:
        return np.array([each.had_missing is False for each in self._model.used_features], np.bool_)

    @cached_property
    def _has_fixed_levels(self) -> Flags:
        """All categories but a subject, whose errors were measured on new ones."""
        report = self._model.report
        harder = (each for each in report.score.checks or [] if each.harder)
        subjects = {check.column for check in harder if check.split == "group"}
        if report.errors is not None and report.errors.subjects is not None:
            subjects = set(report.errors.subjects)
        features = self._model.used_features
        return np.array(
            [each.is_nominal and each.name not in subjects for each in features], np.bool_
        )

    def _depending(
        self, matrix: Matrix, column: int, is_candidate: Flags, by_parts: bool = False
    ) -> list[int]:
        """Those of the candidate rows whose path asks about this column, or its parts."""
        rows: Ints = np.flatnonzero(is_candidate)
        if not len(rows):
            return []
        candidates = matrix if len(rows) == len(matrix) else matrix[rows]
        return list(rows[self._model.depends_on(candidates, column, by_parts)].tolist())


def count_trials(share: float) -> int:
    """How many values a quantile tries for an unknown cell: forty, if a twentieth lie beyond."""
    return min(round(_TRIALS_PER_MISS / min(share, 1 - share)), _MOST_TRIALS)


def _usual_range(feature: Feature) -> tuple[float, float]:
    if feature.low is None or feature.high is None or feature.time_only:
        return _ANY
    margin = _FAR * feature.high - _FAR * feature.low
    return feature.low - margin, feature.high + margin


def _unseen_missing(model: Model, feature: Feature, rows: list[int]) -> ReportedWarning:
    answer = "follows the larger child at each split"
    if feature.words:
        answer = "contains none of the words"
    elif model.algorithm == "additive":
        answer = "takes a middling line of the scorecard"
    message = (
        f"{quoted(feature.name)} is missing where the answer depends on it, and it never was in "
        f"training. Such a row {answer}, which is only a guess."
    )
    return ReportedWarning(
        code=WarningCode.UNSEEN_MISSING, column=feature.name, rows=rows, message=message
    )


def _out_of_range(feature: Feature, rows: list[int]) -> ReportedWarning:
    low, high = (bound_text(feature, end or 0.0) for end in (feature.low, feature.high))
    message = (
        f"{quoted(feature.name)} lies far outside its training range, {low} to {high}, where the "
        "answer depends on it. Such a value is answered as the nearer end of that range would be."
    )
    return ReportedWarning(
        code=WarningCode.OUT_OF_RANGE, column=feature.name, rows=rows, message=message
    )
