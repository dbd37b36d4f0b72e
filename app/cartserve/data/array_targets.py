"""Labels and weights that come beside a table, as arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.basics.bounds import LARGEST_NUMBER
from cartserve.basics.labels import Label, category_key, label_text
from cartserve.errors import BadInput, quoted
from cartserve.model.schema import Feature


class Classes(NamedTuple):
    array: NDArray[Any]
    """Sorted, and of the labels' own dtype."""
    labels: list[Label]
    """The same, as JSON has them."""


def learn_classes(labels: NDArray[Any]) -> tuple[Classes, Floats]:
    """Also gives each row's class index."""
    if labels.dtype == object:
        return _learn_object_classes(labels)
    if (labels != labels).any():
        raise _missing_label()
    classes = np.unique(labels)
    return _checked(classes), classes.searchsorted(labels).astype(np.float64)


def _learn_object_classes(labels: NDArray[Any]) -> tuple[Classes, Floats]:
    cells = labels.tolist()
    distinct = set(cells)
    if not all(map(_is_present, distinct)):
        raise _missing_label()
    classes = sorted(distinct, key=lambda label: (isinstance(label, str), label))
    index_of = {label: index for index, label in enumerate(classes)}
    indexes = np.fromiter(map(index_of.__getitem__, cells), np.float64, len(cells))
    return _checked(np.fromiter(classes, object)), indexes


def _is_present(label: object) -> bool:
    # NaN and NaT differ from themselves, and for pandas' NA the comparison gives NA.
    is_itself = label == label
    return label is not None and isinstance(is_itself, bool | np.bool_) and bool(is_itself)


def _missing_label() -> BadInput:
    return BadInput("`y` has a missing label (NaN or None). Leave its row out.", field="y")


def _checked(classes: NDArray[Any]) -> Classes:
    items = [label.item() if isinstance(label, np.generic) else label for label in classes]
    for label in items:
        if isinstance(label, float) and not label.is_integer():
            raise BadInput(
                f"Unknown label type: continuous. `y` holds {quoted(label)}. Use a regressor, or "
                "give the classes as text.",
                field="y",
            )
    labels = [label if isinstance(label, int | float | str) else str(label) for label in items]
    return Classes(classes, labels)


def class_feature(name: str, labels: list[Label]) -> Feature:
    differ_in_case_only = len(set(map(category_key, labels))) < len(labels)
    texts = list(map(label_text, labels))
    return Feature(name=name, type="category", categories=texts, case_sensitive=differ_in_case_only)


def read_number_targets(labels: NDArray[Any]) -> Floats:
    problem = f"`y` must hold numbers no larger than {LARGEST_NUMBER}, and no NaN or infinity."
    try:
        targets = np.asarray(labels, dtype=np.float64)
    except (TypeError, ValueError):
        raise BadInput(problem, field="y") from None
    if not (np.abs(targets) <= LARGEST_NUMBER).all():
        raise BadInput(problem, field="y")
    return targets


def read_sample_weights(sample_weight: Any, n_rows: int) -> Floats | None:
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
