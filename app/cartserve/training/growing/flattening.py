"""A grown tree's working records to a `Tree`."""

import numpy as np

from cartserve.model.tree import Tree
from cartserve.model.values import NodeValues
from cartserve.training.growing.sorted_columns import Dataset
from cartserve.training.kernels.flattening import order_nodes, read_splits, read_values
from cartserve.training.kernels.layout import Scratch, Work


def read_tree(data: Dataset, work: Work, scratch: Scratch, count: int) -> Tree:
    order, right = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32)
    value_count, category_count = order_nodes(
        work, order, right, np.empty((count + 1, 2), dtype=np.int32)
    )
    whole, real = np.empty((2, count), dtype=np.int32), np.empty((4, count))
    missing_left = np.empty(count, dtype=np.bool_)
    starts = np.empty((2, count + 1), dtype=np.int64)
    categories = np.empty(category_count, dtype=np.int32)
    last_seen = np.zeros(data.code_count, dtype=np.int32)
    read_splits(
        work, scratch, data.matrix, order, whole, real, missing_left, starts[0], categories,
        last_seen,
    )  # fmt: skip
    columns, numbers = np.empty(value_count, dtype=np.int32), np.empty(value_count)
    read_values(work, scratch, order, starts[1], columns, numbers)
    return Tree(
        right=right,
        feature=whole[0],
        threshold=real[0],
        missing_left=missing_left,
        category_starts=starts[0],
        categories=categories,
        samples=whole[1],
        weight=real[1],
        impurity=real[2],
        gain=real[3],
        values=NodeValues(starts[1], columns, numbers, max(1, data.class_count)),
    )
