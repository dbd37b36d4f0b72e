"""What all estimators do: fit a table, answer one, and tell of the model."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cartserve.audit.drift import measure_drift
from cartserve.audit.scores import score_table
from cartserve.basics.arrays import Floats
from cartserve.data.array_targets import learn_classes, read_number_targets, read_sample_weights
from cartserve.data.fields import as_plain_value
from cartserve.data.formats.frames import RecordList, memory_table
from cartserve.data.formats.json_tables import numbered_names
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed, quoted, warn_of
from cartserve.estimators import parameters
from cartserve.estimators.conventions import Estimator, as_labels, not_fitted
from cartserve.estimators.fitted import Fitted, Labelling, fit_table
from cartserve.explain.contributions import EnsembleExplanation
from cartserve.explain.explanations import explanations_of
from cartserve.explain.paths import Explanation
from cartserve.exports.formats import Format, export_for_python
from cartserve.exports.sql_cells import Dialect
from cartserve.metrics.regression import score_numbers
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.model import Model
from cartserve.params.hyperparameters import (
    Algorithm,
    Hyperparameters,
)
from cartserve.predictor import PredictedTable


class TableEstimator(Estimator):
    """Learns from a table.

    `X` is a pandas or polars frame, a 2-D array, or a list of rows or records. None, NaN and
    `pd.NA` are missing. `categorical` lists columns, by name or position, whose numbers are codes.
    The options after it are the service's own.
    """

    _algorithm: ClassVar[Algorithm]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = memory_table(X, numbered_names)
        asked, own = parameters.hyperparameters_of(self, table), parameters.own_settings_of(self)
        asked.check_task(self._task)
        asked.check_algorithm(self._algorithm)
        shape = len(table), len(table.names)
        if 0 in shape:
            what = "sample(s)" if shape[0] == 0 else "feature(s)"
            raise BadInput(f"Found 0 {what} (shape={shape}) while a minimum of 1 is required.")
        labels, classes = as_labels(y, len(table)), None
        if self._task == "classification":
            classes, targets = learn_classes(labels)
        else:
            targets = read_number_targets(labels)
        labelling = Labelling(
            name=_target_name(y, table),
            classes=None if classes is None else classes.labels,
            targets=targets,
            weights=read_sample_weights(sample_weight, len(table)),
        )
        options = parameters.options_of(self, table)
        self._fitted_table = fit_table(table, labelling, options, asked, own, self._algorithm)
        self._class_array = None if classes is None else classes.array
        warn_of(warning.message for warning in self._fitted_table.all_warnings)
        return self

    def explain(self, X: Any) -> list[Explanation | EnsembleExplanation]:
        """What each column added to each row's answer and, in a single tree, its path."""
        return list(explanations_of(self.model_, self._predict(X).matrix))

    def evaluate(self, X: Any, y: Any, by: str | None = None) -> dict[str, Any]:
        """All of the service's score. `by` names a column of `X`, which need not be a feature."""
        fitted, table = self._fitted, self._table_of(X)
        table.labels = list(map(as_plain_value, as_labels(y, len(table))))
        score = score_table(fitted.predictor, table, fitted.options, by=by)
        return score.model_dump(exclude_none=True)

    def drift(self, X: Any) -> dict[str, Any]:
        """How far the columns of `X`, and its answers, have moved from the training rows."""
        fitted = self._fitted
        return measure_drift(fitted.predictor, self._table_of(X), fitted.options).model_dump()

    def export(
        self,
        format: Format = "json",  # noqa: A002 - the service's name for it
        dialect: Dialect = "sqlite",
        table: str = "data",
        tree: int | None = None,
    ) -> str | bytes:
        """Text, but bytes for `onnx`. `dialect` and `table` are for `sql`, `tree` picks one."""
        return export_for_python(self.model_, format, dialect, table, tree)

    @property
    def model_(self) -> Model:
        return self._fitted.predictor.model

    @property
    def hyperparameters_(self) -> Hyperparameters:
        """The values used, with those that were chosen."""
        return self._fitted.fit.description.settings

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.column_names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if not self._fitted.has_names:
            raise AttributeError("This estimator was fitted on columns without names.")
        return np.array(self._fitted.column_names, dtype=object)

    @property
    def feature_importances_(self) -> Floats:
        """Shape (n_features_in_,). A column that was left out has 0."""
        names = [feature.name for feature in self.model_.schema.features]
        by_name = dict(zip(names, self.model_.importances(), strict=True))
        return np.array([by_name.get(name, 0.0) for name in self._fitted.column_names])

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_table" in vars(self)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(self)
        return self._fitted_table

    def _predict(self, X: Any) -> PredictedTable:
        predicted = self._fitted.predictor.predict(self._table_of(X), self._fitted.options)
        warn_of(warning.message for warning in predicted.warnings)
        return predicted

    def _table_of(self, X: Any) -> Table:
        """Columns match by name where both this table and the training table have names."""
        fitted = self._fitted

        def names_for(width: int) -> list[str]:
            if width != self.n_features_in_:
                raise BadInput(
                    f"X has {width} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input.",
                    field="X",
                )
            return fitted.column_names

        table = memory_table(X, names_for)
        if not (fitted.has_names or set(table.names) >= set(fitted.column_names)):
            if isinstance(table, RecordList):
                raise BadInput("This estimator was fitted without names, so it takes no records.")
            warn_of(["This estimator was fitted without names, so columns go by their position."])
            table.names = names_for(len(table.names))
        return table


class Classifier(TableEstimator):
    _task = "classification"

    @property
    def classes_(self) -> NDArray[Any]:
        if not self.__sklearn_is_fitted__() or self._class_array is None:
            raise not_fitted(self)
        return self._class_array

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self._predict(X).predictions.class_indexes()]

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n_rows, len(classes_))."""
        return self._predict(X).predictions.probabilities()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        predicted = self.predict(X)
        labels = as_labels(y, len(predicted))
        kinds = {isinstance(label, str) for label in self.classes_}
        if len(labels) and isinstance(labels[0], str) not in kinds:
            classes = listed(self.classes_.tolist())
            raise BadInput(f"The labels of `y` are not of the same type as the classes {classes}.")
        hits = predicted == labels
        return float(np.average(hits, weights=read_sample_weights(sample_weight, len(hits))))


class Regressor(TableEstimator):
    _task = "regression"

    def predict(self, X: Any) -> Floats:
        return self._predict(X).predictions.numbers()

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Shape (n_rows, 2). A model whose size was given, not chosen, needs `intervals=True`."""
        return self._fitted.predictor.intervals(self._predict(X), self._fitted.options, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        predictions = self._predict(X).predictions
        targets = read_number_targets(as_labels(y, len(predictions)))
        weights = read_sample_weights(sample_weight, len(predictions))
        rows = ScoredRows.of(predictions, targets, weights, self.model_.report.guess)
        return score_numbers(rows, "test").score


def _target_name(y: Any, table: Table) -> str:
    """A series' own name. It must differ from every column's."""
    name = getattr(y, "name", None)
    if not (isinstance(name, str) and name):
        name = "y"
    elif name in table.names and list(table.cells(name, required=False)) == list(y):
        warn_of([f"`X` holds the target {quoted(name)} too, which gives every answer away."])
    while name in table.names:
        name += "_"
    return name
