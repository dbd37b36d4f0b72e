"""The one way from a table to a model's predictions: check limits, encode, predict.

Whatever a table was decoded from (records, rows, a file, tensors or a data frame), it comes here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix, dense
from cartserve.data.encoding import Encoder
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.precedent import Precedent
from cartserve.data.row_kinds import KindReader
from cartserve.data.table import Table
from cartserve.errors import BadCells
from cartserve.explain.unusual_inputs import UnusualInputs
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.reports.warnings import ReportedWarning


@dataclass(eq=False, slots=True)
class PredictedTable:
    """A table, and what became of it."""

    table: Table
    _cells: Matrix | Callable[[], Matrix]
    predictions: Predictions
    warnings: list[ReportedWarning]
    rows: Ints | None = None
    """The table's rows that `matrix` and `predictions` are of, if others could not be read."""

    @property
    def cells(self) -> Matrix:
        """Shape (n_rows, model.width). It may be made only now."""
        if callable(self._cells):
            self._cells = self._cells()
        return self._cells

    @property
    def matrix(self) -> Floats:
        """The `cells` as an array, even if the table is sparse."""
        return dense(self.cells)


class Predictor:
    def __init__(self, model: Model, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.encoder = Encoder(model.schema, model.used_features, model.algorithm == "additive")
        self.precedent = Precedent(model.schema.features, model.report.findings)
        self._unusual_inputs = UnusualInputs(model)

    def predict(
        self, table: Table, options: ReadOptions, with_probabilities: bool = True
    ) -> PredictedTable:
        """`with_probabilities` says that the caller will list them, which takes room."""
        self.limits.check_table(len(table), len(table.names))
        if with_probabilities:
            self.limits.check_predictions(len(table), self.model.schema.n_outputs)
        predictions, walker = None, self.model.walker
        if walker.takes_raw(len(table)) and (raw := self.encoder.raw_rows(table, options)):
            predictions, is_unusual = walker.predict_raw(
                raw._replace(usual=self._unusual_inputs.usual)
            )
            if not is_unusual:
                return PredictedTable(
                    table, lambda: self.encoder.encode(table, options)[0], predictions, []
                )
        matrix, warnings = self.encoder.encode(table, options)
        warnings += self._unusual_inputs.about(matrix)
        return PredictedTable(table, matrix, predictions or self.model.predict(matrix), warnings)

    def predict_readable(self, table: Table, options: ReadOptions) -> PredictedTable:
        """A row that cannot be read is left without a prediction, rather than refusing all."""
        try:
            return self.predict(table, options)
        except BadCells:
            matrix, rows, warnings = self.encoder.encode_readable(table, options)
        for warning in self._unusual_inputs.about(matrix):
            warnings.append(warning.model_copy(update={"rows": rows[warning.rows].tolist()}))
        return PredictedTable(table, matrix, self.model.predict(matrix), warnings, rows)

    def texts_in(self, table: Table) -> dict[str, list[str | None]]:
        """Give the cells of each text that the model uses."""
        names = (each.name for each in self.model.used_features if each.type == "text")
        return {name: table.column(table.find(name, "a feature")).texts.to_list() for name in names}

    def intervals(self, predicted: PredictedTable, options: ReadOptions, coverage: float) -> Floats:
        """Shape (n_rows, 2). An interval always holds its prediction, if a target could be that."""
        errors = self.model.errors_for("interval")
        errors.check_coverage(coverage)
        shares = [(1 - coverage) / 2, (1 + coverage) / 2]
        lows, highs = self.quantiles(predicted, options, shares).T
        numbers = predicted.predictions.numbers().clip(min=0 if errors.never_negative else -np.inf)
        return np.column_stack([np.minimum(lows, numbers), np.maximum(highs, numbers)])

    def quantiles(
        self, predicted: PredictedTable, options: ReadOptions, shares: Sequence[float]
    ) -> Floats:
        """Shape (n_rows, len(shares)). Each row gets the errors that rows of its kind had."""
        self.model.errors_for("quantiles").check_shares(shares)
        self.limits.check_predictions(len(predicted.table), len(shares))
        kinds = self.kind_reader.read(predicted.table, options)
        if predicted.rows is not None:
            kinds = kinds.take(predicted.rows)
        return self._unusual_inputs.quantiles(predicted.cells, predicted.predictions, kinds, shares)

    @cached_property
    def kind_reader(self) -> KindReader:
        return KindReader(self.model.schema, self.model.errors_for("quantiles"))
