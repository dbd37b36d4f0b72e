"""Examples to the rows that a learner takes."""

import numpy as np

from cartserve.errors import BadInput
from cartserve.model.arrays import Flags, Ints
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import Examples
from cartserve.model.schema import Label
from cartserve.training.class_weights import training_weights
from cartserve.training.growing.sorted_columns import SortedColumns
from cartserve.training.growing.targets import Targets
from cartserve.training.growing.training_rows import TrainingRows


def prepare_rows(
    examples: Examples,
    classes: list[Label] | None,
    asked: Hyperparameters,
    is_category: Flags,
    tie_ranks: Ints | None = None,
    threads: int | None = None,
) -> tuple[Examples, TrainingRows]:
    """The examples that have a weight, and the same rows for growing."""
    weights = training_weights(asked, classes, examples.targets, examples.weights)
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise BadInput("No row has both a weight and a class weight above zero.")
        examples, weights = examples.take(kept), weights[kept]
    columns = SortedColumns(examples.features, is_category, tie_ranks, threads)
    return examples, TrainingRows(columns, Targets(examples.targets, len(classes or [])), weights)
