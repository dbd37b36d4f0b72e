"""A tree's arrays in the forms that kernels take."""

from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.layout import TreeArrays, ValueArrays


def as_tree_arrays(tree: Tree) -> TreeArrays:
    return TreeArrays(*(getattr(tree, name) for name in TreeArrays._fields))


def as_value_arrays(values: ValueTable) -> ValueArrays:
    return ValueArrays(values.starts, values.columns, values.numbers)
