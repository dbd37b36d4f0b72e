"""The trees that cross-validation chooses among, and how it judges them."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.rounding import rounded
from cartserve.params.base import Criterion
from cartserve.params.tree import MOST_LEAVES_AHEAD, TreeParams
from cartserve.training.cart.kernels.layout import (
    COST_WEIGHTED_LOSS,
    LOG_LOSS,
    SQUARED_LOSS_OF_NUMBERS,
    SQUARED_LOSS_OF_SHARES,
)
from cartserve.training.cart.pruning.levels import MOST_LEAVES
from cartserve.training.cart.pruning.losses import LOSS_OF_CRITERION
from cartserve.training.cart.unpruned import OVERGROWTH, can_grow_monotonic
from cartserve.training.evaluation.folds import LARGE_TABLE
from cartserve.training.sorting.kernels.levels import FREE_LEVELS
from cartserve.training.sorting.training_rows import TrainingRows

_FEWEST_LEAVES_OF_A_SIZE = 10
"""A leaf size is tried only if the rows could fill so many such leaves."""
_ROWS_OF_A_ROOMY_LEAF = 100
"""With so many rows for each leaf of a budget, the leaf size hardly matters, so one is tried."""


class Search(NamedTuple):
    """What is tried, and how it is judged.

    A tree is good enough within the `tolerance`, as a share of the best loss at most. Shrinkage
    doubles from one row's weight up to `most_shrinkage`.
    """

    criteria: tuple[Criterion, ...]
    leaf_sizes: tuple[int, ...]
    leaf_sizes_when_large: tuple[int, ...]
    most_shrinkage: int
    loss_kind: int
    tolerance: float


_FOR_NUMBERS = Search(
    criteria=("squared_error",),
    leaf_sizes=(1, 3, 10, 20),
    leaf_sizes_when_large=(1, 20),
    most_shrinkage=64,
    loss_kind=SQUARED_LOSS_OF_NUMBERS,
    tolerance=0.005,
)
# A leaf of one or two rows would hand a mistyped target on as a prediction.
_FOR_MEDIANS = _FOR_NUMBERS._replace(leaf_sizes=(3, 10, 20), leaf_sizes_when_large=(5, 20))
_FOR_CLASSES = _FOR_NUMBERS._replace(criteria=("gini",), loss_kind=SQUARED_LOSS_OF_SHARES)
# Squared loss hardly tells a risk of 0.1% from one of 2%, so it prunes the ranking away. A node
# holds few rows of the rare class, so its share needs more shrinkage.
_FOR_A_RARE_CLASS = Search(
    criteria=("entropy", "gini"),
    leaf_sizes=(1, 5, 20),
    leaf_sizes_when_large=(20,),
    most_shrinkage=1024,
    loss_kind=LOG_LOSS,
    tolerance=0.003,
)
# Under uneven costs the prediction turns at a small probability, which takes more rows to estimate.
_FOR_A_DECISION = _FOR_CLASSES._replace(
    leaf_sizes=(1, 10, 20, 40), most_shrinkage=1024, loss_kind=COST_WEIGHTED_LOSS
)


def search_for(data: TrainingRows, params: TreeParams) -> Search:
    if data.targets.is_regression:
        search = _FOR_MEDIANS if params.criterion == "absolute_error" else _FOR_NUMBERS
        return search._replace(loss_kind=LOSS_OF_CRITERION[params.criterion])
    search = _FOR_A_RARE_CLASS if data.has_rare_class else _FOR_CLASSES
    return (
        _FOR_A_DECISION._replace(criteria=search.criteria) if np.ptp(data.class_costs) else search
    )


def candidates_of(
    data: TrainingRows, n_rows: int, n_independent: int, params: TreeParams, search: Search
) -> list[TreeParams]:
    """Their sizes count groups, so they are scaled by the rows in one."""
    group_size = n_rows / n_independent
    sizes = search.leaf_sizes_when_large if n_independent >= LARGE_TABLE else search.leaf_sizes
    leaf_sizes = [
        1 if size == 1 else round(size * group_size)
        for size in sizes
        if size == search.leaf_sizes[0] or size * _FEWEST_LEAVES_OF_A_SIZE <= n_independent
    ]
    if params.leaf_budget is None:
        # A tree with constraints is pruned from its last split, so more leaves would lead nowhere.
        growth = 1 if can_grow_monotonic(data, params) else OVERGROWTH
        params = params.changed(max_leaf_nodes=growth * MOST_LEAVES)
    elif params.is_set("min_samples_leaf"):
        leaf_sizes = [params.min_samples_leaf]
    elif n_independent >= _ROWS_OF_A_ROOMY_LEAF * params.leaf_budget:
        leaf_sizes = leaf_sizes[:-1][-1:] or leaf_sizes
    candidates = [
        params.changed(criterion=criterion, min_samples_leaf=size)
        for criterion in ([params.criterion] if params.is_set("criterion") else search.criteria)
        for size in leaf_sizes
    ]
    info = data.columns.info
    has_many_levels = (info["n_distinct"][info["is_category"]] > FREE_LEVELS).any()
    if has_many_levels and not params.is_set("category_penalty"):
        candidates = [candidates[0].changed(category_penalty=0.0)] + [
            each.changed(category_penalty=rounded(group_size)) for each in candidates
        ]
    if params.leaf_budget is None or params.is_set("look_ahead"):
        return candidates
    greedy = [each.changed(look_ahead=False) for each in candidates]
    if not 2 < params.leaf_budget <= MOST_LEAVES_AHEAD or data.directions.any():
        return greedy
    # It takes as long as several greedy trees, so it is tried only with the most careful settings.
    return [*greedy, candidates[-1].changed(look_ahead=True)]
