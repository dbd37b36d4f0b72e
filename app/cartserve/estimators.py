"""The core as a plain Python library."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cartserve.errors import BadInput
from cartserve.metrics.regression import score_numbers
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.hyperparameters import LARGEST_NUMBER, Hyperparameters
from cartserve.model.schema import UNSEEN, Label, Task
from cartserve.model.tree import Tree
from cartserve.training.class_weights import training_weights
from cartserve.training.growing.sorted_columns import SortedColumns
from cartserve.training.growing.targets import Targets
from cartserve.training.growing.training_rows import TrainingRows
from cartserve.training.learners.cart import CartLearner


class _Estimator:
    """Takes the service's hyperparameters as keywords, but grows the full tree by default.

    `categorical` lists the columns that hold categories. None and NaN are missing values.
    """

    _task: ClassVar[Task]
    tree_: Tree
    hyperparameters_: Hyperparameters
    feature_importances_: Floats

    def __init__(
        self, *, categorical: Sequence[int] = (), threads: int | None = None, **settings: Any
    ) -> None:
        if isinstance(by_class := settings.get("class_weight"), dict):
            settings["class_weight"] = {str(label): by_class[label] for label in by_class}
        self._asked = Hyperparameters(**{"pruning": "none", **settings})
        self._asked.check_task(self._task)
        self._categorical, self._threads = list(categorical), threads
        self._codes: dict[int, dict[Any, int]] = {}

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, labels = self._features(X, learn=True), np.asarray(y)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if {labels.shape, labels.shape if weights is None else weights.shape} != {(len(features),)}:
            raise BadInput("y and sample_weight need one value for each row of X.")
        if weights is not None and not ((weights >= 0) & (weights <= LARGEST_NUMBER)).all():
            raise BadInput("Weights must be finite, and not negative.")
        targets, classes = self._targets(labels)
        weights = training_weights(self._asked, classes, targets, weights)
        if weights is not None and not (kept := weights > 0).all():
            features, targets, weights = features[kept], targets[kept], weights[kept]
        if not features.size:
            raise BadInput("There is nothing to learn from: no column, or no row with a weight.")
        is_category = np.zeros(features.shape[1], dtype=np.bool_)
        is_category[self._categorical] = True
        columns = SortedColumns(features, is_category, threads=self._threads)
        data = TrainingRows(columns, Targets(targets, len(classes or [])), weights)
        choice = CartLearner(data, self._asked).learn()
        self.tree_, self.hyperparameters_ = choice.tree, choice.settings
        self.feature_importances_ = choice.tree.importances(features.shape[1])
        return self

    def apply(self, X: ArrayLike) -> Ints:
        """The leaf of each row."""
        features = self._features(X, learn=False)
        if features.shape[1] != len(self.feature_importances_):
            raise BadInput(f"X needs {len(self.feature_importances_)} columns, as in `fit`.")
        return self.tree_.leaves_of(features)

    def _targets(self, labels: NDArray[Any]) -> tuple[Floats, list[Label] | None]:
        raise NotImplementedError

    def _features(self, X: ArrayLike, learn: bool) -> Floats:
        numeric = not self._categorical or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")
        cells = np.asarray(X, dtype=None if numeric else object)
        if cells.ndim != 2:
            raise BadInput("X must have two dimensions: rows and columns.")
        if self._categorical:
            coded = [self._coded(column, cells[:, column], learn) for column in self._categorical]
            cells = cells.astype(np.float64 if numeric else object)
            cells[:, self._categorical] = np.transpose(coded)
        return np.asarray(cells, dtype=np.float64)

    def _coded(self, column: int, cells: NDArray[Any], learn: bool) -> Floats:
        distinct = cells if cells.dtype == object else np.unique(cells)
        values = [cell if cell == cell else None for cell in distinct.tolist()]
        if learn:
            levels = sorted(set(values) - {None}, key=lambda level: (isinstance(level, str), level))
            self._codes[column] = {level: code for code, level in enumerate(levels)}
        known = self._codes[column]
        codes = np.array([np.nan if v is None else known.get(v, UNSEEN) for v in values], float)
        return codes if distinct is cells else codes[distinct.searchsorted(cells)]


class TreeClassifier(_Estimator):
    _task = "classification"
    classes_: NDArray[Any]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self.classes_[self.tree_.values.likeliest[self.apply(X)]]

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.tree_.values.dense(self.apply(X))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(X) == np.asarray(y).reshape(-1)))

    def _targets(self, labels: NDArray[Any]) -> tuple[Floats, list[Label] | None]:
        if (labels != labels).any() or (labels.dtype == object and None in labels):
            raise BadInput("y has a missing label.")
        self.classes_ = np.unique(labels)
        return self.classes_.searchsorted(labels).astype(np.float64), self.classes_.tolist()


class TreeRegressor(_Estimator):
    _task = "regression"

    def predict(self, X: ArrayLike) -> Floats:
        return self.tree_.values.numbers[self.apply(X)]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R²."""
        truth, answers = np.asarray(y, dtype=np.float64).reshape(-1), self.predict(X)
        return score_numbers(
            ScoredRows.of(Answers.from_dense(answers[:, None]), truth, None, 0), "test"
        ).score

    def _targets(self, labels: NDArray[Any]) -> tuple[Floats, list[Label] | None]:
        targets = np.asarray(labels, dtype=np.float64)
        if not (np.abs(targets) <= LARGEST_NUMBER).all():
            raise BadInput(f"y must hold numbers no larger than {LARGEST_NUMBER}, and no NaN.")
        return targets, None
