"""A tree's arrays in the forms that kernels take, and the leaves that those find."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.basics.sparse import Matrix
from cartserve.compiled.threads import on_threads
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.layout import HeldOut, TreeArrays, ValueArrays
from cartserve.training.cart.kernels.routing import find_leaves
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector
from cartserve.training.sorting.training_rows import TrainingRows


def as_tree_arrays(tree: Tree) -> TreeArrays:
    return TreeArrays(*(getattr(tree, name) for name in TreeArrays._fields))


def as_value_arrays(values: ValueTable) -> ValueArrays:
    return ValueArrays(values.starts, values.columns, values.numbers)


def as_held_out(data: TrainingRows, rows: Ints) -> HeldOut:
    return HeldOut(data.columns.matrix, rows, data.targets.values, as_vector(data.weights))


def leaves_of(tree: Tree, matrix: Matrix, rows: Ints, threads: int = 1) -> Ints:
    """Find the leaf of each of these rows."""
    table, rows = (as_tree_arrays(tree), as_matrix(matrix)), np.array(rows, dtype=np.int64)
    leaves = np.empty_like(rows)

    def find(thread: int) -> None:
        part = slice(len(rows) * thread // threads, len(rows) * (thread + 1) // threads)
        find_leaves(*table, rows[part], leaves[part])

    on_threads(find, threads)
    return leaves
