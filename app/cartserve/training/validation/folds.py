"""Stratified folds that depend on what rows hold, never on their order."""

from typing import NamedTuple

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.training.growing.training_rows import TrainingRows

N_FOLDS = 5
LARGE_TABLE = 50_000
"""From this many rows on, fewer folds and candidates are enough."""


class Fold(NamedTuple):
    train: Ints
    test: Ints


def make_folds(
    data: TrainingRows, rows: Ints, n_folds: int = N_FOLDS, most: int | None = None
) -> list[Fold]:
    """Deal shuffled rows out like cards, in order of target. Returns the first `most` folds."""
    n_folds = min(n_folds, len(rows))
    fold_of_row = np.empty(len(rows), dtype=np.int64)
    order = data.targets.values[rows].argsort(kind="stable")
    # Starting mid-way keeps the lowest and the highest targets from always sharing fold 0.
    fold_of_row[order] = (np.arange(len(rows)) + n_folds // 2) % n_folds
    return [
        Fold(train=rows[fold_of_row != fold], test=rows[fold_of_row == fold])
        for fold in range(min(n_folds, most or n_folds))
    ]


def reshuffled(rows: Ints, seed: int) -> Ints:
    return rows[np.random.RandomState(seed).permutation(len(rows))]
