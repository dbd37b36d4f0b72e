"""Compile kernels, or load them from the cache, before the first real job needs them."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import nullcontext

import numpy as np

from cartserve.basics.sparse import Matrix, SparseMatrix
from cartserve.compiled.cache import cache_lacks, note_parts
from cartserve.compiled.threads import available_threads
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.model.attribution import load_kernels
from cartserve.model.compiled_ensemble import CompiledEnsemble
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.packing import FEWEST_SWEPT_TREES
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.params.additive import AdditiveParams
from cartserve.params.boosting import BoostingParams
from cartserve.params.forest import ForestParams
from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing.flattening import flatten
from cartserve.training.cart.growing.grower import split_all
from cartserve.training.cart.growing.workspace import new_extras, new_growth, new_scratch
from cartserve.training.cart.kernels.arguments import as_held_out, leaves_of
from cartserve.training.cart.kernels.growth import split_nodes
from cartserve.training.cart.kernels.layout import LOG_LOSS, NO_NODE, Extras, Growth
from cartserve.training.cart.kernels.losses import measure_shrunk_losses
from cartserve.training.cart.kernels.routing import sum_subtrees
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

_AFTER_GROWTH, _GROWTH = "--after-growth", "--growth"
_FEATURES, _LABELS = np.arange(80.0).reshape(40, 2), np.repeat([0.0, 1.0], 20)
_SPARSE_FEATURES = SparseMatrix.of_cells(np.arange(2), np.arange(2), np.ones(2), _FEATURES.shape)
_RULE = DecisionRule(n_classes=2)
_IS_CATEGORY = np.zeros(2, dtype=np.bool_)


def warm_up() -> None:
    """Load the kernels of any single tree."""
    helper = _start_helper(_AFTER_GROWTH) if _is_worth_a_helper() else None
    with helper or nullcontext():
        _compile_all_growth()
        if helper:
            _small_table().columns.has_repeats()
            helper.wait()
    for pruning in ("auto", "reduced_error"):
        params = TreeParams(class_weight={"0": 2.0}).changed(pruning=pruning)
        train(_small_dataset(), params, Resources(threads=2), holds_rows_out=False)
    _walk(Tree.leaf())


def warm_up_for_first_job() -> None:
    """Do as `warm_up` does, unless the kernels must be compiled.

    Then only the sort is, which every job needs. The first job compiles just its own way of
    growing, while a second process compiles all the rest.
    """
    if not cache_lacks(measure_shrunk_losses):
        warm_up()
        return
    if _is_worth_a_helper():
        helper = _start_helper(_AFTER_GROWTH, _GROWTH)
        threading.Thread(target=helper.wait, daemon=True).start()
    FoldMaker(_small_table()).scoring_folds()


def _is_worth_a_helper() -> bool:
    """Numba compiles on one core, so a second process can take some of the kernels."""
    return cache_lacks(measure_shrunk_losses) and available_threads() > 1


def _start_helper(*steps: str) -> subprocess.Popen[bytes]:
    """It ends with this process at the latest."""
    command = [sys.executable, "-P", "-m", "cartserve.training.warm_up", *steps]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def warm_up_the_rest() -> None:
    """A trainer does not wait for these at its start, but leaves them to the first such job."""
    for params in (ForestParams(n_estimators=1), BoostingParams(n_estimators=1), AdditiveParams()):
        train(_small_dataset(), params).model().prepare_to_predict()
    train(_small_dataset(), TreeParams(leaf_budget=3), holds_rows_out=False)
    constrained = TreeParams(leaf_budget=3, monotonic={"a": 1})
    train(_small_dataset(of_numbers=True), constrained, holds_rows_out=False)
    train(_small_dataset(of_numbers=True), TreeParams(leaf_model="linear"), holds_rows_out=False)
    load_kernels()
    sparse = _small_dataset(of_numbers=True, features=_SPARSE_FEATURES)
    for params in (ForestParams(n_estimators=1), BoostingParams(n_estimators=FEWEST_SWEPT_TREES)):
        train(sparse, params)


def _small_dataset(of_numbers: bool = False, features: Matrix = _FEATURES) -> Dataset:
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
    return Dataset(schema, Examples(features, _LABELS), warnings=[])


def _small_table() -> TrainingRows:
    columns = SortedColumns(_FEATURES, _IS_CATEGORY)
    return TrainingRows(columns, Targets(_LABELS, n_classes=2), weights=None)


def _one_row_to_grow(data: TrainingRows) -> Growth:
    """Its entries are 0, so that the sort need not be compiled for them."""
    entries = np.zeros((data.columns.n_features, 1), dtype=np.int64)
    return new_growth(entries, data.columns, data.targets, None, TreeParams(), np.arange(1))


def _compile_all_growth() -> None:
    data, parts = _small_table(), frozenset(Extras._fields)
    growth, table = _one_row_to_grow(data), (data.columns, data.targets)
    split_all(growth, [(new_scratch(*table), new_extras(growth, *table, parts))], False, width=1)
    note_parts(split_nodes, parts)


def _compile_after_growth() -> None:
    """On a leaf that is made by hand, in the order in which a job comes to them."""
    data, rows = _small_table(), np.arange(1)
    growth = _one_row_to_grow(data)
    growth.nodes[0] = 0
    growth.nodes[["left_child", "n_classes", "weight"]][0] = (NO_NODE, 1, 1.0)
    leaf = flatten(growth, 1, 2, data.columns)
    loss_curve(
        leaf,
        as_held_out(data, rows),
        LOG_LOSS,
        np.ones(2),
        levels=Levels.by_size(1),
        shrinkages=np.zeros(1),
    )
    leaves_of(leaf, _FEATURES, rows)
    sum_subtrees(leaf.right, np.zeros(1))
    _walk(leaf)
    find_threshold_gaps(leaf, data.columns)
    prune_by_errors(leaf, as_held_out(data, rows), "gini", _RULE)
    made_monotonic(leaf, np.ones(2, dtype=np.int64))


def _walk(leaf: Tree) -> None:
    """Use the kernels that predict rows, as they are and with a column swapped."""
    compiled, rows = CompiledEnsemble(Ensemble.mean_of(Trees.only(leaf)), range(2)), np.arange(1)
    compiled.predict_swapped(_FEATURES, rows, rows, np.arange(2))
    compiled.predict(_FEATURES)


if __name__ == "__main__":
    if _AFTER_GROWTH in sys.argv:
        logging.disable()  # The parent has said what the wait is for.
        threading.Thread(target=_end_with_parent, daemon=True).start()
        _compile_after_growth()
        if _GROWTH in sys.argv:
            _compile_all_growth()
    else:
        warm_up()
        warm_up_the_rest()
