"""A grown tree's node records to a `Tree`."""

import numpy as np

from cartserve.compiled.threads import on_threads
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.flattening import (
    order_nodes,
    read_splits,
    read_thresholds,
    read_values,
)
from cartserve.training.cart.kernels.layout import (
    Growth,
    NodeStatistics,
    TreeArrays,
    ValueArrays,
)
from cartserve.training.sorting.kernels.arguments import new_sort_space
from cartserve.training.sorting.sorted_columns import SortedColumns


def flatten(
    growth: Growth,
    n_nodes: int,
    n_outputs: int,
    columns: SortedColumns,
    threads: int = 1,
) -> Tree:
    records, right = np.empty(n_nodes, dtype=np.int32), np.empty(n_nodes, dtype=np.int32)
    waiting_records, waiting_parents = np.empty((2, n_nodes + 1), dtype=np.int32)
    n_values, n_categories = order_nodes(
        growth.nodes, columns.info, records, right, waiting_records, waiting_parents
    )
    splits = TreeArrays(
        right=right,
        split_kind=np.empty(n_nodes, dtype=np.int8),
        feature=np.empty(n_nodes, dtype=np.int32),
        threshold=np.empty(n_nodes),
        missing_left=np.empty(n_nodes, dtype=np.bool_),
        category_starts=np.empty(n_nodes + 1, dtype=np.int64),
        categories=np.empty(n_categories, dtype=np.int32),
    )
    statistics = NodeStatistics(
        samples=np.empty(n_nodes, dtype=np.int32),
        weight=np.empty(n_nodes),
        impurity=np.empty(n_nodes),
        gain=np.empty(n_nodes),
    )
    values = ValueArrays(
        starts=np.empty(n_nodes + 1, dtype=np.int64),
        columns=np.empty(n_values, dtype=np.int32),
        numbers=np.empty(n_values),
    )
    n_levels = columns.most_levels + 1
    is_listed, space = np.zeros(n_levels, dtype=np.int8), new_sort_space(n_levels)

    def read_some(thread: int) -> None:
        part = slice(n_nodes * thread // threads, n_nodes * (thread + 1) // threads)
        read_thresholds(
            growth.nodes, columns.info, columns.matrix, records[part], splits.threshold[part]
        )

    on_threads(read_some, threads)
    table = growth.nodes, columns.info, growth.samples, columns.matrix
    read_splits(*table, records, splits, statistics, is_listed, space)
    read_values(growth, records, values, np.zeros(n_outputs, dtype=np.int64))
    return Tree(**splits._asdict(), **statistics._asdict(), values=ValueTable(*values, n_outputs))
