"""The arrays that kernels grow a tree in, since they allocate none themselves."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import MOST_ROWS
from cartserve.params.tree import ExactTreeParams
from cartserve.training.cart.kernels import layout
from cartserve.training.cart.kernels.layout import ClassTally, Growth, Levels, MedianSpace, Scratch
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
    if len(columns.kept_ranks.by_row):
        settings["small_node_rows"] = 0
    n_leaves = min(params.max_leaf_nodes or n_samples, most_leaves(n_samples, 0, settings))
    is_entropy = params.criterion == "entropy"
    if params.criterion == "absolute_error":
        samples = samples[targets.values[samples].argsort()]
    return Growth(
        settings=settings,
        nodes=np.empty(2 * n_leaves, dtype=layout.NODE),
        columns=columns.info,
        entries=entries,
        ranks=columns.kept_ranks,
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
        "seed": params.random_state,
        "entropy_scale": targets.entropy_table.scale if criterion == "entropy" else 0.0,
    }
    return np.array([tuple(values[name] for name in layout.SETTINGS.names or ())], layout.SETTINGS)


def new_scratch(columns: SortedColumns, targets: Targets, by_median: bool = False) -> Scratch:
    """The columns must have been sorted."""
    n_classes = max(2, targets.n_classes)
    n_levels = columns.most_levels + 1  # Missing is one more.
    n_ranked = columns.n_rows if by_median else 0
    n_listed = columns.n_rows + 1 if len(columns.kept_ranks.by_row) else 0
    n_bins = min(columns.n_rows, n_levels * n_classes)

    def zeros(size: int) -> Ints:
        return np.zeros(size, dtype=np.int64)

    def by_class() -> Ints:
        # Padded, so that two threads' tallies never share a cache line.
        return zeros(n_classes + _CACHE_LINE_PADDING)[:n_classes]

    return Scratch(
        right_side=np.empty(columns.n_rows + 1, dtype=np.int64),
        features=np.empty(columns.n_features, dtype=np.int64),
        entries=np.empty(n_listed, dtype=np.int64),
        digit_counts=np.empty(1 << WIDEST_DIGIT, dtype=np.int32),
        marks=zeros(n_listed),
        tally=ClassTally(total=by_class(), left=by_class(), present=by_class()),
        levels=Levels(
            n_samples=zeros(n_levels),
            int_weight=zeros(n_levels),
            bin_starts=zeros(n_levels + 1),
            bin_class=zeros(n_bins),
            bin_sum=zeros(n_bins),
            latest_bin=by_class(),
            moves=zeros(max(n_levels, 1 << layout.EXHAUSTIVE_LEVELS)),
            on_left=np.zeros(n_levels, dtype=np.bool_),
            best_on_left=np.zeros(n_levels, dtype=np.bool_),
            direction=np.zeros(n_classes),
        ),
        sort=new_sort_space(n_levels),
        medians=MedianSpace(
            rungs=np.empty((2, n_ranked + 2), dtype=layout.RUNG),
            rung_of_row=np.empty(n_ranked, dtype=np.int32),
            sides=np.empty((2, n_ranked), dtype=layout.SIDE),
        ),
    )
