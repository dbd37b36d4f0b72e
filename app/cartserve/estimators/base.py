"""What all estimators do: fit a table, predict one, and tell of the model."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from cartserve.audit.comparison import ComparisonOptions, Contender, compare_models
from cartserve.audit.drift import measure_drift
from cartserve.audit.scores import ScoreOptions, predict_labelled, score_table
from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.data.dataset import read_dataset
from cartserve.data.fields import Fields, as_plain_value, validated
from cartserve.data.formats.frames import RecordList, memory_table
from cartserve.data.formats.json_tables import numbered_names
from cartserve.data.inference.rows import without_totals
from cartserve.data.limits import NO_LIMITS
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed, quoted, warn_of
from cartserve.estimators import parameters
from cartserve.estimators.conventions import Estimator, not_fitted
from cartserve.estimators.fitted import FittedState
from cartserve.estimators.keywords import with_keywords
from cartserve.estimators.labels import attach_labels, classes_like
from cartserve.explain.contributions import EnsembleExplanation
from cartserve.explain.counterfactuals import find_counterfactuals
from cartserve.explain.explanations import explanations_of
from cartserve.explain.goals import Goal, Moves, RowSuggestions
from cartserve.explain.partial_dependence import PartialDependence, partial_dependence
from cartserve.explain.paths import Explanation
from cartserve.explain.questions import Question
from cartserve.exports.formats import Format, export_for_python
from cartserve.exports.reading import About
from cartserve.exports.scorecard import PointScale
from cartserve.exports.sql import SqlOptions
from cartserve.exports.sql_dialects import Dialect
from cartserve.metrics.regression import score_numbers
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.ensemble import Method
from cartserve.model.model import Model
from cartserve.model.schema import ColumnType, DateOrder, DatePart, DecimalMark
from cartserve.params.base import Algorithm, Criterion, MaxFeatures
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.predictor import PredictedTable
from cartserve.training.resources import Resources
from cartserve.training.train import train


@with_keywords
class TableEstimator(Estimator):
    """Learns from a table, with the keywords that every algorithm takes."""

    _algorithm: ClassVar[Algorithm]

    criterion: Criterion | Literal["log_loss"] | None = None
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int | None = None
    max_leaf_nodes: int | None = None
    max_features: MaxFeatures | Literal["auto"] | None = None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None
    monotonic: Mapping[int | str, int] | Sequence[int] | None = None
    date_parts: bool = True
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    costs: Mapping[Any, Mapping[Any, float]] | None = None
    threshold: float | None = None
    positive_class: Label | None = None
    group: str | None = None
    time: str | None = None
    independent_rows: bool | None = None
    categorical: Sequence[int | str] = ()
    column_types: Mapping[str, ColumnType] | None = None
    ordered: Mapping[str, Sequence[Label]] | None = None
    case_sensitive: Mapping[str, bool] | None = None
    missing_values: Sequence[Label] | Mapping[str, Sequence[Label]] | None = None
    guess_missing: bool | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    threads: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the model that the service would learn from this table.

        `X` is a pandas, polars or Arrow frame, a 2-D array, a sparse matrix, or a list of rows or
        records. None, NaN and `pd.NA` are missing. `y` and `sample_weight` have a value per row.
        """
        table = memory_table(X, numbered_names)
        params, settings = parameters.params_of(self, table), parameters.settings_of(self)
        if 0 in (shape := (len(table), len(table.names))):
            what = "sample(s)" if shape[0] == 0 else "feature(s)"
            raise BadInput(f"Found 0 {what} (shape={shape}) while a minimum of 1 is required.")
        labels = attach_labels(table, X, y, sample_weight, self._task)
        options = parameters.options_of(self, table, _target_name(y, table))
        dataset = read_dataset(table, options, NO_LIMITS)
        dataset = parameters.with_implied_positive_class(dataset, params)

        holds_rows_out = params.holds_rows_out or bool(settings.intervals)
        # It would add an eighth to the time of a tree that is fitted only once.
        fingerprint = dataset.fingerprint() if holds_rows_out else None
        training = train(dataset, params, Resources(settings.threads), holds_rows_out)
        self._state = FittedState(
            source=training.model() if holds_rows_out else training,
            has_names=table.has_names,
            classes=classes_like(labels, dataset.schema) if dataset.schema.classes else None,
            about=About.of(options, fingerprint, None),
        )
        # Whoever gives a size has asked for no score, and need not hear that it flatters.
        found = self.model_.report.warnings if holds_rows_out else training.warnings_beside_score()
        warn_of(warning.message for warning in found)
        return self

    def explain(
        self,
        X: Any,
        for_class: Any = None,
        method: Method | None = None,
        raw_scores: bool = False,
    ) -> list[Explanation | EnsembleExplanation]:
        """Say what each column added to each row's prediction and, in a single tree, its path.

        `for_class` fixes the class that is explained. `method` is `shapley` or `path`. With
        `raw_scores`, it is the sum of boosted trees or of terms that is explained, before the link.
        """
        question = Question.of(self.model_, self._label_of(for_class), method, raw_scores)
        return list(explanations_of(self.model_, self._predict(X).matrix, question))

    def dependence(
        self, column: str | int, for_class: Any = None, part: DatePart | None = None
    ) -> PartialDependence:
        """Give the mean prediction at each value of a column, named by its name or its place."""
        names = self._fitted.column_names
        if not isinstance(column, str) and column in range(len(names)):
            column = names[column]
        return partial_dependence(self.model_, str(column), self._label_of(for_class), part)

    def evaluate(
        self,
        X: Any,
        y: Any,
        by: str | None = None,
        *,
        by_edges: Sequence[float] | None = None,
        reference: Any = None,
        sample_weight: Any = None,
    ) -> dict[str, Any]:
        """Give the service's whole score on these rows.

        `by` names any column of `X`, to score its groups apart. `by_edges` bands a number, and
        `reference` is the group that ratios are to.
        """
        table = self._labelled_table(X, y, sample_weight)
        options = self._options(ScoreOptions, by=by, by_edges=by_edges, reference=reference)
        score = score_table(self._fitted.predictor, table, options)
        return score.model_dump(mode="json", exclude_none=True)

    def compare(
        self,
        other: "TableEstimator",
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        **fields: Any,
    ) -> dict[str, Any]:
        """Give the service's comparison, in which the two models are called `self` and `other`.

        It takes `metric`, `limit`, `by`, `by_edges` and `reference` too.
        """
        table = self._table_of(X) if y is None else self._labelled_table(X, y, sample_weight)
        first, second = (
            Contender("self", self._fitted.predictor),
            Contender("other", other._fitted.predictor),
        )
        comparison = compare_models(
            first, second, table, self._options(ComparisonOptions, **fields)
        )
        return comparison.model_dump(mode="json", exclude_none=True)

    def drift(self, X: Any) -> dict[str, Any]:
        """Measure how far the columns of `X`, and its predictions, lie from the training rows."""
        state = self._fitted
        table = without_totals(self._table_of(X), state.options)
        return measure_drift(state.predictor, table, state.options).model_dump(mode="json")

    def export(
        self,
        format: Format = "json",  # noqa: A002 - the service's name for it
        dialect: Dialect = "sqlite",
        table: str = "data",
        tree: int | None = None,
        probabilities: bool = False,
        leaf: bool = False,
        *,
        points: float | None = None,
        odds: float | None = None,
        points_to_double: float | None = None,
    ) -> str | bytes:
        """Give text, or bytes for `onnx`.

        `tree` picks one of many, the last three are for `scorecard`, and the rest is for `sql`.
        """
        given = {"points": points, "odds": odds, "points_to_double": points_to_double}
        scale = validated(PointScale, given)
        about = self._fitted.about.model_dump(exclude_none=True)
        if format == "report":
            about.setdefault("request", self._changed_parameters())
        sql = SqlOptions(dialect, table, probabilities, leaf)
        return export_for_python(self.model_, format, sql, tree, about, scale)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the `json` export, which `cartserve.load` and every later version can read."""
        Path(path).expanduser().write_text(str(self.export("json")), encoding="utf-8")

    @property
    def model_(self) -> Model:
        return self._fitted.predictor.model

    @property
    def hyperparameters_(self) -> Hyperparameters:
        """The values that were used, with those that were chosen."""
        return self.model_.report.hyperparameters

    @property
    def score_(self) -> dict[str, Any]:
        """The score from training. Its `method` says which rows it is on."""
        return self.model_.report.score.model_dump(mode="json", exclude_none=True)

    @property
    def warnings_(self) -> list[dict[str, Any]]:
        """The model's warnings, as the service lists them."""
        return [warning.model_dump(mode="json") for warning in self.model_.report.warnings]

    @property
    def findings_(self) -> list[dict[str, Any]]:
        """What was decided while the training table was read, and why."""
        return [finding.model_dump(mode="json") for finding in self.model_.report.findings]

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
        """Shares of what the splits gain. Shape (n_features_in_,), with 0 for a column left out."""
        return self._by_input_column(self.model_.importances().tolist())

    @property
    def held_out_importances_(self) -> Floats | None:
        """The rise in held-out loss when each column is shuffled, as a share of the baseline's.

        Shape (n_features_in_,). It is None if no rows were held out.
        """
        found = self.model_.report.held_out_importances
        return None if found is None else self._by_input_column([each.share for each in found])

    def _by_input_column(self, numbers: list[float]) -> Floats:
        names = [feature.name for feature in self.model_.schema.features]
        by_name = dict(zip(names, numbers, strict=True))
        return np.array([by_name.get(name, 0.0) for name in self._fitted.column_names])

    def _options(self, kind: type[Fields], **fields: Any) -> Fields:
        return validated(kind, dict(self._fitted.options) | as_plain_value(fields))

    def _label_of(self, own_class: Any) -> Label | None:
        """The model's label for one of `classes_`."""
        classes, labels = self._fitted.classes, self.model_.schema.classes or []
        pairs = zip([] if classes is None else classes.tolist(), labels, strict=False)
        plain = own_class.item() if isinstance(own_class, np.generic) else own_class
        return next((label for each, label in pairs if each == plain), plain)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    @property
    def _fitted(self) -> FittedState:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(self)
        return self._state

    def _predict(self, X: Any) -> PredictedTable:
        predicted = self._fitted.predictor.predict(self._table_of(X), self._fitted.options)
        warn_of(warning.message for warning in predicted.warnings)
        return predicted

    def _scored_rows(self, X: Any, y: Any, sample_weight: Any) -> ScoredRows:
        state, table = self._fitted, self._labelled_table(X, y, sample_weight)
        rows, labelled = predict_labelled(state.predictor, table, state.options)
        warn_of(warning.message for warning in labelled.warnings)
        return rows

    def _labelled_table(self, X: Any, y: Any, sample_weight: Any) -> Table:
        table = self._table_of(X)
        attach_labels(table, X, y, sample_weight, self._task)
        classes = self.model_.schema.classes or []
        kinds = {isinstance(label, str) for label in classes}
        if classes and table.labels is not None and isinstance(table.labels[0], str) not in kinds:
            raise BadInput(
                f"The labels of `y` are not of the same type as the classes {listed(classes)}."
            )
        return without_totals(table, self._fitted.options)

    def _table_of(self, X: Any) -> Table:
        """Columns match by name where both this table and the training table have names."""
        state = self._fitted

        def names_for(width: int) -> list[str]:
            if width != self.n_features_in_:
                raise BadInput(
                    f"X has {width} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input.",
                    field="X",
                )
            return state.column_names

        table = memory_table(X, names_for)
        table.precedent = state.predictor.precedent
        if not (state.has_names or set(table.names) >= set(state.column_names)):
            if isinstance(table, RecordList):
                raise BadInput("This estimator was fitted without names, so it takes no records.")
            warn_of(["This estimator was fitted without names, so columns go by their position."])
            table.names = names_for(len(table.names))
        return table


class Classifier(TableEstimator):
    _task = "classification"

    @property
    def classes_(self) -> NDArray[Any]:
        classes = self._fitted.classes
        assert classes is not None
        return classes

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's class. Shape (n_rows,)."""
        return self.classes_[self._predict(X).predictions.class_indexes()]

    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probabilities. Shape (n_rows, len(classes_))."""
        return self._predict(X).predictions.probabilities()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy on these rows."""
        rows = self._scored_rows(X, y, sample_weight)
        hits = rows.predictions.class_indexes() == rows.targets
        return float(np.average(hits, weights=rows.weights))


class ReadableClassifier(Classifier):
    """One whose model is simple enough to say what would change a decision."""

    def counterfactuals(
        self,
        X: Any,
        wanted: Any,
        fixed: Collection[str] = (),
        limit: int = 3,
        *,
        only_up: Collection[str] = (),
        only_down: Collection[str] = (),
        allow_missing: bool = False,
    ) -> list[RowSuggestions]:
        """For each row, the fewest and smallest changes that lead to the `wanted` class."""
        moves = Moves(
            fixed=[*fixed], only_up=[*only_up], only_down=[*only_down], allow_missing=allow_missing
        )
        goal = Goal.of(self.model_, np.asarray(wanted).item(), moves)
        predicted = self._predict(X)
        texts = self._fitted.predictor.texts_in(predicted.table)
        return list(find_counterfactuals(self.model_, predicted.matrix, texts, goal, limit))


class Regressor(TableEstimator):
    _task = "regression"

    def predict(self, X: Any) -> Floats:
        """Give each row's number. Shape (n_rows,)."""
        return self._predict(X).predictions.numbers()

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Give shape (n_rows, 2). A model whose size was given needs `intervals=True`."""
        return self._fitted.predictor.intervals(self._predict(X), self._fitted.options, coverage)

    def predict_quantiles(self, X: Any, quantiles: Sequence[float]) -> Floats:
        """Give the values that each row's target stays below with these chances, such as 0.9.

        Shape (n_rows, len(quantiles)). A model whose size was given needs `intervals=True`.
        """
        state, shares = self._fitted, np.ravel(quantiles).astype(np.float64).tolist()
        return state.predictor.quantiles(self._predict(X), state.options, shares)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give R² on these rows."""
        return score_numbers(self._scored_rows(X, y, sample_weight), "test").score


def _target_name(y: Any, table: Table) -> str:
    """A series' own name. It must differ from every column's."""
    name = getattr(y, "name", None)
    if not (isinstance(name, str) and name):
        name = "y"
    elif name in table.names and list(table.cells(name, required=False)) == list(y):
        warn_of([f"`X` holds the target {quoted(name)} too, which gives every answer away."])
    while table.has_column_like(name):
        name += "_"
    return name
