"""Compile every kernel, or load it from the cache, before the first real job needs it."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from cartserve.estimators import TreeClassifier
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.training.growing.flattening import read_tree
from cartserve.training.growing.grower import Grower
from cartserve.training.growing.sorted_columns import Dataset
from cartserve.training.growing.workspace import new_scratch, new_work
from cartserve.training.kernels.compiling import cache_lacks
from cartserve.training.kernels.layout import NO_SPLIT, Work
from cartserve.training.pruning.losses import NO_SHRINKAGE, held_out, loss_curve, prune_by_errors
from cartserve.training.threads import available_threads

_FEATURES, _LABELS = np.arange(80.0).reshape(40, 2), np.arange(40) // 20


def warm_up() -> None:
    with ExitStack() as stack:
        # Numba compiles on one core, so a second process takes all kernels but the largest.
        if cache_lacks("measure_losses") and available_threads() > 1:
            command = [sys.executable, "-P", "-m", "cartserve.training.warm_up", "--all-but-growth"]
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2))
            data = _small_dataset()
            Grower(data).grow_in(_one_row(data))
        for pruning in ("auto", "reduced_error"):
            TreeClassifier(pruning=pruning, threads=2).fit(_FEATURES, _LABELS)


def _small_dataset() -> Dataset:
    return Dataset(_FEATURES, _LABELS, 2, np.zeros(2, dtype=np.bool_))


def _one_row(data: Dataset) -> Work:
    return new_work(data, Hyperparameters(), np.zeros((1, 1), dtype=np.int64))


def _compile_all_but_growth() -> None:
    data = _small_dataset()
    data.lists(data.shuffled_rows, threads=1)
    work = _one_row(data)
    work.nodes[0] = 0
    work.nodes[["child", "classes", "weight"]][0] = (NO_SPLIT, 1, 1.0)
    leaf = read_tree(data, work, new_scratch(data), 1)
    held = held_out(data.matrix, np.arange(len(data)), data.targets, data.weights)
    loss_curve(leaf, held, False, np.zeros(1), NO_SHRINKAGE)
    prune_by_errors(leaf, held, False)


if __name__ == "__main__":
    _compile_all_but_growth() if "--all-but-growth" in sys.argv else warm_up()
