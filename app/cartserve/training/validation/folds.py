"""Stratified folds that depend on what rows hold, never on their order."""

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.training.growing.sorted_columns import Dataset

FOLDS = 5
Fold = tuple[Ints, Ints]
"""The rows to learn from, and the rows held out."""


def deal(data: Dataset, rows: Ints, folds: int = FOLDS, take: int | None = None) -> list[Fold]:
    """Deal shuffled rows out like cards, in order of target. Returns the first `take` folds."""
    folds = min(folds, len(rows))
    hand = np.empty(len(rows), dtype=np.int64)
    order = data.targets[rows].argsort(kind="stable")
    # Starting mid-way keeps the lowest and the highest targets from always sharing fold 0.
    hand[order] = (np.arange(len(rows)) + folds // 2) % folds
    return [(rows[hand != fold], rows[hand == fold]) for fold in range(min(folds, take or folds))]


def reshuffled(rows: Ints, round_number: int) -> Ints:
    return rows[np.random.RandomState(round_number).permutation(len(rows))]
