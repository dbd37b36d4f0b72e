"""What scikit-learn asks of an estimator. It is imported only where a caller is using it."""

import inspect
import sys
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.labels import Task
from cartserve.errors import BadInput, CartserveWarning, NotFitted, listed, quoted


class Estimator:
    """Its parameters are the keywords of `__init__`, kept as they came, and checked by `fit`."""

    _task: ClassVar[Task]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        _, *parameters = inspect.signature(cls.__init__).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **parameters: Any) -> Self:
        known = self._defaults()
        for name in parameters.keys() - known.keys():
            raise BadInput(
                f"{type(self).__name__} has no parameter {quoted(name)}, only "
                f"{listed(known, most=len(known))}.",
                field=name,
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._task == "classification"
        return Tags(
            estimator_type="classifier" if classifies else "regressor",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True),
        )


def not_fitted(estimator: Estimator) -> Exception:
    kind: type[Exception] = _scikit_learns("NotFittedError", otherwise=NotFitted)
    return kind(f"This {type(estimator).__name__} is not fitted yet. Call `fit` first.")


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise BadInput("This requires y to be passed, but the target y is None.", field="y")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        cells = np.asarray(y, dtype=object)
        if set(map(type, cells.flat)) != {str}:  # NumPy has made text of a number or a NaN.
            labels = cells
    if labels.ndim == 2 and labels.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. It is flattened.",
            _scikit_learns("DataConversionWarning", otherwise=CartserveWarning),
            stacklevel=3,
        )
        labels = labels[:, 0]
    if labels.shape != (n_rows,):
        raise BadInput(
            f"`y` needs one value for each of the {n_rows:,} rows of `X`, but its shape is "
            f"{labels.shape}.",
            field="y",
        )
    if labels.dtype.kind == "c":
        raise BadInput("Complex data not supported.", field="y")
    return labels


def _scikit_learns(name: str, otherwise: type) -> Any:
    """Whoever catches one of its errors has imported it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)
