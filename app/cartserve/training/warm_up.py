"""Compile kernels, or load them from the cache, before the first real job needs them."""

import logging
import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from cartserve.compiled.cache import cache_lacks
from cartserve.compiled.threads import available_threads
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.model.attribution import load_kernels
from cartserve.model.compiled_ensemble import CompiledEnsemble
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.params.boosting import BoostingParams
from cartserve.params.forest import ForestParams
from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing.flattening import flatten
from cartserve.training.cart.growing.grower import split_all
from cartserve.training.cart.growing.workspace import new_growth, new_scratch
from cartserve.training.cart.kernels.arguments import as_held_out, as_tree_arrays
from cartserve.training.cart.kernels.layout import LOG_LOSS, NO_NODE
from cartserve.training.cart.kernels.losses import measure_shrunk_losses
from cartserve.training.cart.kernels.routing import find_leaves, sum_subtrees
from cartserve.training.cart.pruning.levels import Levels
from cartserve.training.cart.pruning.losses import loss_curve
from cartserve.training.cart.pruning.monotonic import made_monotonic
from cartserve.training.cart.pruning.reduced_error import prune_by_errors
from cartserve.training.cart.tree_fit import find_threshold_gaps
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.resources import Resources
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from cartserve.training.sorting.training_rows import TrainingRows
from cartserve.training.train import train

_ALL_BUT_GROWTH = "--all-but-growth"
_FEATURES, _LABELS = np.arange(80.0).reshape(40, 2), np.repeat([0.0, 1.0], 20)
_RULE = DecisionRule(n_classes=2)
_IS_CATEGORY = np.zeros(2, dtype=np.bool_)


def warm_up() -> None:
    """Load the kernels of a single tree."""
    with ExitStack() as stack:
        # Numba compiles on one core, so a second process takes all kernels but the largest.
        if cache_lacks(measure_shrunk_losses) and available_threads() > 1:
            command = [sys.executable, "-P", "-m", "cartserve.training.warm_up", _ALL_BUT_GROWTH]
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2))
            _compile_growth()
        for pruning in ("auto", "reduced_error"):
            params = TreeParams(class_weight={"0": 2.0}).changed(pruning=pruning)
            train(_small_dataset(), params, Resources(threads=2), holds_rows_out=False)
        _walk(Tree.leaf())


def warm_up_the_rest() -> None:
    """A trainer does not wait for these at its start, but leaves them to the first such job."""
    for params in (ForestParams(n_estimators=1), BoostingParams(n_estimators=1)):
        train(_small_dataset(), params).model().prepare_to_predict()
    train(_small_dataset(), TreeParams(leaf_budget=3), holds_rows_out=False)
    constrained = TreeParams(leaf_budget=3, monotonic={"a": 1})
    train(_small_dataset(of_numbers=True), constrained, holds_rows_out=False)
    train(_small_dataset(of_numbers=True), TreeParams(leaf_model="linear"), holds_rows_out=False)
    load_kernels()


def _small_dataset(of_numbers: bool = False) -> Dataset:
    schema = Schema(
        task="classification",
        target=Feature(name="y", type="category", categories=["0", "1"]),
        classes=[0, 1],
        features=[Feature(name=name, type="number") for name in "ab"],
        input_columns=["a", "b"],
    )
    if of_numbers:
        target = Feature(name="y", type="number")
        schema = schema.changed(task="regression", target=target, classes=None)
    return Dataset(schema, Examples(_FEATURES, _LABELS), warnings=[])


def _small_table() -> TrainingRows:
    columns = SortedColumns(_FEATURES, _IS_CATEGORY)
    return TrainingRows(columns, Targets(_LABELS, n_classes=2), weights=None)


def _compile_growth() -> None:
    """On one row, whose entry is 0, so that the sort need not be compiled here too."""
    data = _small_table()
    entries = np.zeros((data.columns.n_features, 1), dtype=np.int64)
    growth = new_growth(entries, data.columns, data.targets, None, TreeParams(), np.arange(1))
    split_all(growth, [new_scratch(data.columns, data.targets)], best_first=False)


def _compile_all_but_growth() -> None:
    """On a leaf that is made by hand."""
    data = _small_table()
    rows = FoldMaker(data).all_rows[:1]
    entries = data.columns.entries_for_tree(data.targets.classes, rows, threads=1)
    growth = new_growth(entries, data.columns, data.targets, None, TreeParams(), rows)
    growth.nodes[0] = 0
    growth.nodes[["left_child", "n_classes", "weight"]][0] = (NO_NODE, 1, 1.0)
    leaf = flatten(growth, 1, 2, data.columns, new_scratch(data.columns, data.targets))
    loss_curve(
        leaf,
        as_held_out(data, rows),
        LOG_LOSS,
        np.ones(2),
        levels=Levels.by_size(1),
        shrinkages=np.zeros(1),
    )
    prune_by_errors(leaf, as_held_out(data, rows), "gini", _RULE)
    made_monotonic(leaf, np.ones(2, dtype=np.int64))
    find_threshold_gaps(leaf, data.columns)
    find_leaves(as_tree_arrays(leaf), data.columns.matrix, 0, 0, rows)
    sum_subtrees(leaf.right, np.zeros(1))
    _walk(leaf)


def _walk(leaf: Tree) -> None:
    """Use the kernels that predict rows, as they are and with a column swapped."""
    compiled, rows = CompiledEnsemble(Ensemble.mean_of(Trees.only(leaf)), range(2)), np.arange(1)
    compiled.predict_swapped(_FEATURES, rows, rows, np.arange(2))
    compiled.predict(_FEATURES)


if __name__ == "__main__":
    if _ALL_BUT_GROWTH in sys.argv:
        logging.disable()  # The parent has said what the wait is for.
        _compile_all_but_growth()
    else:
        warm_up()
        warm_up_the_rest()
