"""The labels and weights that come beside a table, checked as scikit-learn's users expect."""

import warnings
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.basics.bounds import LARGEST_NUMBER
from cartserve.basics.labels import Label, Task
from cartserve.data.formats.frames import array_cells
from cartserve.data.table import Cells, Table, exact_cell
from cartserve.errors import BadInput, CartserveWarning, quoted
from cartserve.estimators.conventions import scikit_learns
from cartserve.model.schema import Schema


def attach_labels(table: Table, X: Any, y: Any, sample_weight: Any, task: Task) -> NDArray[Any]:
    """Put the labels and weights beside the table of `X`. Returns the labels as an array."""
    for field, beside in (("y", y), ("sample_weight", sample_weight)):
        _check_same_order(X, beside, field)
    labels = _as_array(y, len(table))
    is_series = hasattr(y, "name")
    table.labels = _class_cells(labels) if task == "classification" else _numbers(labels, is_series)
    table.weights = _weights(sample_weight, len(table))
    return labels


def classes_like(labels: NDArray[Any], schema: Schema) -> NDArray[Any]:
    """The model's classes as the caller's own objects, in the labels' own dtype."""
    if labels.dtype.kind in "biuf":
        return np.array(schema.classes, dtype=labels.dtype)
    originals = list(set(labels.tolist()) if labels.dtype.kind in "OU" else np.unique(labels))
    classes = np.empty(schema.n_outputs, dtype=labels.dtype)
    # Of several spellings, the one that the model shows is set last.
    for original in sorted(originals, key=lambda each: _plain(each) in (schema.classes or [])):
        if (index := schema.class_index(_plain(original))) is not None:
            classes[index] = original
    return classes


def _check_same_order(X: Any, beside: Any, field: str) -> None:
    """Two pandas indexes with the same rows in another order can be meant in two ways."""
    if not (hasattr(X, "iloc") and hasattr(beside, "iloc")):
        return
    ours, theirs = X.index, beside.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and set(ours) == set(theirs):
        raise BadInput(
            f"`X` and `{field}` have the same index in another order, so their rows may not "
            f"match. Pass `{field}.loc[X.index]` to match them by index, or `{field}.to_numpy()` "
            "to match them by position.",
            field=field,
        )


def _as_array(y: Any, n_rows: int) -> NDArray[Any]:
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
            scikit_learns("DataConversionWarning", otherwise=CartserveWarning),
            stacklevel=4,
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


def _class_cells(labels: NDArray[Any]) -> Cells:
    if labels.dtype == object:
        cells = labels.tolist()
        distinct = set(cells)
        if not all(map(_is_present, distinct)):
            raise _missing_label()
        plain = {label: _plain(label) for label in distinct}
        _check_whole(np.array([each for each in plain.values() if isinstance(each, float)]))
        if all(type(label) is str for label in distinct):
            return pl.Series(cells, dtype=pl.String)
        return list(map(plain.__getitem__, cells))
    if (labels != labels).any():
        raise _missing_label()
    if labels.dtype.kind == "f":
        _check_whole(labels)
        return pl.Series(labels.astype(np.float64))
    if labels.dtype.kind in "biu":
        return pl.Series(labels)
    classes, indexes = np.unique(labels, return_inverse=True)
    return pl.Series(list(map(_plain, classes))).gather(indexes)


def _plain(label: Any) -> Label:
    """A label as JSON has it."""
    if isinstance(label, np.generic) and label.dtype.kind not in "Mm":
        label = label.item()
    if type(label) is int:
        return exact_cell(label)
    return label if type(label) in (bool, float, str) else str(label)


def _is_present(label: object) -> bool:
    # NaN and NaT differ from themselves, and for pandas' NA the comparison gives NA.
    is_itself = label == label
    return label is not None and isinstance(is_itself, bool | np.bool_) and bool(is_itself)


def _missing_label() -> BadInput:
    return BadInput("`y` has a missing label (NaN or None). Leave its row out.", field="y")


def _check_whole(labels: Floats) -> None:
    if len(odd := labels[(np.floor(labels) != labels) | np.isinf(labels)]):
        raise BadInput(
            f"Unknown label type: continuous. `y` holds {quoted(float(odd[0]))}. Use a regressor, "
            "or give the classes as text.",
            field="y",
        )


def _numbers(labels: NDArray[Any], is_series: bool) -> Cells:
    """Read a regression's targets. A duration is its seconds, as it is in a column of `X`."""
    if labels.dtype.kind == "M":
        raise BadInput(
            "`y` holds dates. Subtract a start date, to predict a duration in seconds.", field="y"
        )
    has_durations = labels.dtype.kind == "m" or (
        labels.dtype == object and isinstance(labels[0], timedelta | np.timedelta64)
    )
    is_narrow = is_series and labels.dtype in (np.float16, np.float32)
    problem = f"`y` must hold numbers no larger than {LARGEST_NUMBER}, and no NaN or infinity."
    try:
        cells = array_cells(labels) if has_durations or is_narrow else labels
        targets = np.asarray(cells, dtype=np.float64)
    except (TypeError, ValueError):
        raise BadInput(problem, field="y") from None
    if not (np.abs(targets) <= LARGEST_NUMBER).all():
        raise BadInput(problem, field="y")
    return pl.Series(targets)


def _weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise BadInput(
            "`sample_weight` needs one value for each row of `X`.", field="sample_weight"
        )
    if not ((weights >= 0) & (weights <= LARGEST_NUMBER)).all():
        raise BadInput("Weights must be finite, and not negative.", field="sample_weight")
    if not weights.any():
        raise BadInput("Every sample weight is zero.", field="sample_weight")
    return weights
