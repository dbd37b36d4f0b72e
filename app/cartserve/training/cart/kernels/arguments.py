"""A tree's arrays in the forms that kernels take."""

from cartserve.basics.arrays import Ints
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.layout import HeldOut, TreeArrays, ValueArrays
from cartserve.training.sorting.kernels.arguments import as_vector
from cartserve.training.sorting.training_rows import TrainingRows


def as_tree_arrays(tree: Tree) -> TreeArrays:
    return TreeArrays(*(getattr(tree, name) for name in TreeArrays._fields))


def as_value_arrays(values: ValueTable) -> ValueArrays:
    return ValueArrays(values.starts, values.columns, values.numbers)


def as_held_out(data: TrainingRows, rows: Ints) -> HeldOut:
    return HeldOut(data.columns.matrix, rows, data.targets.values, as_vector(data.weights))
