"""The arrays that kernels grow a tree in, since they allocate none themselves."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import MOST_ROWS
from cartserve.params.tree import ExactTreeParams
from cartserve.training.cart.kernels import layout
from cartserve.training.cart.kernels.layout import (
    ClassTally,
    Extras,
    Growth,
    Levels,
    Listing,
    MedianSpace,
    Scratch,
)
from cartserve.training.cart.kernels.node_entries import WIDEST_DIGIT
from cartserve.training.sorting.kernels.arguments import as_vector, new_sort_space
from cartserve.training.sorting.kernels.layout import CLASS_SHIFT, Records
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_CRITERIA = {
    "gini": layout.GINI,
    "entropy": layout.ENTROPY,
    "squared_error": layout.SQUARED_ERROR,
    "poisson": layout.POISSON,
    "absolute_error": layout.ABSOLUTE_ERROR,
}
_SMALL_NODE_ROWS = 48
_LARGEST_PENALTY = 1e100
_CACHE_LINE_PADDING = 16
_COST_OF_A_LINK = 5
"""To link up and sort a cell, where a look at one of a column's entries costs 1."""


def new_growth(
    entries: Ints,
    columns: SortedColumns,
    targets: Targets,
    weights: Floats | None,
    params: ExactTreeParams,
    rows: Ints | None,
) -> Growth:
    """Has a record for every node that there could be. Pages never touched cost no memory."""
    settings = _settings(params, targets, columns.n_features, weights is not None)
    samples, unused = _samples(targets.classes, rows), np.empty(0, dtype=np.int64)
    n_samples = len(samples)
    if len(columns.kept_ranks) or not len(columns.dense_features):
        settings["small_node_rows"] = 0
    drawn_share = settings["max_features"][0] / columns.n_features
    settings["most_linked_rows"] = columns.n_rows * drawn_share / _COST_OF_A_LINK
    n_leaves = min(params.max_leaf_nodes or n_samples, most_leaves(n_samples, 0, settings))
    is_entropy = params.criterion == "entropy"
    if params.criterion == "absolute_error":
        samples = samples[targets.values[samples].argsort()]
    return Growth(
        settings=settings,
        nodes=np.empty(2 * n_leaves, dtype=layout.NODE),
        columns=columns.info,
        entries=entries,
        samples=samples,
        targets=targets.values,
        weights=as_vector(weights),
        int_weights=unused if weights is None else np.empty(columns.n_rows, dtype=np.int64),
        int_targets=np.empty(columns.n_rows, dtype=np.int64) if targets.is_regression else unused,
        goes_left=np.empty(columns.n_rows // 8 + 1, dtype=np.uint8),
        entropy_table=targets.entropy_table.terms if is_entropy else unused,
    )


def most_leaves(n_samples: int, depth: int, settings: Records) -> int:
    """Of a subtree whose root has this many rows, and lies at this depth."""
    by_size = n_samples // int(settings["min_samples_leaf"][0])
    levels_left = min(int(settings["max_depth"][0]) - depth, MOST_ROWS.bit_length())
    return max(1, min(by_size, 1 << levels_left))


def _samples(classes: Ints, rows: Ints | None) -> Ints:
    samples = classes.astype(np.int64)
    samples <<= CLASS_SHIFT
    samples += np.arange(len(classes), dtype=np.int32)
    if rows is None:
        return samples
    is_sample = np.zeros(len(classes), dtype=np.bool_)
    is_sample[rows] = True
    return samples[is_sample]  # In the table's order, which is kinder to the cache.


def _settings(
    params: ExactTreeParams, targets: Targets, n_features: int, is_weighted: bool
) -> Records:
    criterion, max_depth = params.criterion, params.max_depth
    assert targets.is_regression == (criterion not in ("gini", "entropy"))
    n_drawn = params.count_drawn_features(n_features)
    is_by_mean = criterion in ("gini", "squared_error") and targets.n_classes <= 2
    has_shortcut = is_by_mean and n_drawn == n_features and not params.min_weight_fraction_leaf
    values = {
        "criterion": _CRITERIA[criterion],
        "is_regression": targets.is_regression,
        "by_mean": criterion != "entropy" and targets.n_classes <= 2,
        "is_weighted": is_weighted,
        "max_depth": max_depth if max_depth > 0 else MOST_ROWS,
        "min_samples_split": params.min_samples_split,
        "min_samples_leaf": params.min_samples_leaf,
        "min_weight_fraction_leaf": params.min_weight_fraction_leaf,
        "min_impurity_decrease": params.min_impurity_decrease,
        "category_penalty": min(params.category_penalty, _LARGEST_PENALTY),
        "max_features": n_drawn,
        "small_node_rows": _SMALL_NODE_ROWS * has_shortcut,
        "most_linked_rows": 0,
        "seed": params.random_state,
        "entropy_scale": targets.entropy_table.scale if criterion == "entropy" else 0.0,
    }
    return np.array([tuple(values[name] for name in layout.SETTINGS.names or ())], layout.SETTINGS)


def new_scratch(columns: SortedColumns, targets: Targets) -> Scratch:
    total, left, present = (_by_class(targets) for _ in range(3))
    return Scratch(
        right_side=np.empty(columns.n_rows + 1, dtype=np.int64),
        features=columns.info["tie_rank"].argsort(),
        tally=ClassTally(total, left, present),
    )


def extras_needed(growth: Growth, columns: SortedColumns) -> frozenset[str]:
    """Name those of the `Extras` without which this tree cannot grow."""
    settings, has_sparse = growth.settings[0], len(columns.sparse.features) > 0
    criterion, is_constrained = settings["criterion"], columns.info["direction"].any()
    is_needed = {
        "levels": columns.info["is_category"].any(),
        "listing": has_sparse or len(columns.kept_ranks),
        "medians": criterion == layout.ABSOLUTE_ERROR,
        "means": settings["is_regression"] or (settings["by_mean"] and settings["is_weighted"]),
        "classes": not settings["by_mean"],
        "sums": has_sparse or is_constrained or criterion == layout.POISSON,
    }
    return frozenset(name for name in Extras._fields if is_needed[name])


def new_extras(
    growth: Growth, columns: SortedColumns, targets: Targets, parts: frozenset[str]
) -> Extras:
    """Make those that `parts` names. The columns must have been sorted."""
    n_ranked = columns.n_rows if growth.settings["criterion"][0] == layout.ABSOLUTE_ERROR else 0
    return Extras(
        levels=_new_levels(columns, targets) if "levels" in parts else None,
        listing=_new_listing(columns) if "listing" in parts else None,
        medians=_new_medians(n_ranked) if "medians" in parts else None,
        means="means" in parts or None,
        classes="classes" in parts or None,
        sums="sums" in parts or None,
    )


def _zeros(size: int) -> Ints:
    return np.zeros(size, dtype=np.int64)


def _by_class(targets: Targets) -> Ints:
    """Padded, so that two threads' tallies never share a cache line."""
    n_classes = max(2, targets.n_classes)
    return _zeros(n_classes + _CACHE_LINE_PADDING)[:n_classes]


def _new_levels(columns: SortedColumns, targets: Targets) -> Levels:
    n_classes, n_levels = max(2, targets.n_classes), columns.most_levels + 1  # Missing is one more.
    n_bins = min(columns.n_rows, n_levels * n_classes)
    return Levels(
        n_samples=_zeros(n_levels),
        int_weight=_zeros(n_levels),
        bin_starts=_zeros(n_levels + 1),
        bin_class=_zeros(n_bins),
        bin_sum=_zeros(n_bins),
        latest_bin=_by_class(targets),
        moves=_zeros(max(n_levels, 1 << layout.EXHAUSTIVE_LEVELS)),
        on_left=np.zeros(n_levels, dtype=np.bool_),
        best_on_left=np.zeros(n_levels, dtype=np.bool_),
        direction=np.zeros(n_classes),
        sort=new_sort_space(n_levels),
    )


def _new_listing(columns: SortedColumns) -> Listing:
    """Pages that are never touched cost no memory."""
    by_row = columns.sparse_cells
    return Listing(
        ranks=columns.kept_ranks,
        sparse_entries=columns.sparse.entries,
        by_row=by_row,
        entries=np.empty(2 * columns.n_rows + 4, dtype=np.int64),
        digit_counts=np.empty(1 << WIDEST_DIGIT, dtype=np.int32),
        marks=_zeros(columns.n_rows + 1),
        is_listed=np.zeros(columns.n_rows, dtype=np.bool_),
        links=np.empty(2 * len(by_row.cells), dtype=np.int64),
        last_links=_zeros(columns.n_features + 1),
    )


def _new_medians(n_rows: int) -> MedianSpace:
    return MedianSpace(
        rungs=np.empty((2, n_rows + 2), dtype=layout.RUNG),
        rung_of_row=np.empty(n_rows, dtype=np.int32),
        sides=np.empty((2, n_rows), dtype=layout.SIDE),
    )
