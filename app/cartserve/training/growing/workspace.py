"""The arrays that kernels work in, since they allocate none themselves."""

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.model.hyperparameters import MOST_ROWS, Hyperparameters
from cartserve.training.growing.sorted_columns import Dataset, sort_space
from cartserve.training.kernels import layout
from cartserve.training.kernels.layout import Levels, Records, Scratch, Tally, Work

_CRITERIA = {"gini": layout.GINI, "entropy": layout.ENTROPY, "squared_error": layout.SQUARED_ERROR}


def new_work(data: Dataset, settings: Hyperparameters, lists: Ints) -> Work:
    """Has a record for every node that there could be. Pages never touched cost no memory."""
    rules, size, none = _rules(data, settings), lists.shape[1], np.empty(0, dtype=np.int64)
    leaves = min(settings.max_leaf_nodes or size, leaf_bound(size, 0, rules))
    return Work(
        rules=rules,
        nodes=np.empty(2 * leaves, dtype=layout.NODE),
        lists=lists,
        targets=data.targets,
        weights=data.weights,
        units=np.empty(len(data.weights), dtype=np.int64),
        sums=none if data.class_count else np.empty(len(data), dtype=np.int64),
        goes_left=np.empty(len(data), dtype=np.bool_),
        is_category=data.is_category,
        distinct=data.distinct,
        places=data.places,
        entropy_terms=data.entropy_terms[0] if settings.criterion == "entropy" else none,
    )


def leaf_bound(rows: int, depth: int, rules: Records) -> int:
    by_depth = 1 << min(int(rules["max_depth"][0]) - depth, 31)
    return max(1, min(rows // int(rules["min_leaf"][0]), by_depth))


def _rules(data: Dataset, settings: Hyperparameters) -> Records:
    criterion = settings.criterion or ("gini" if data.class_count else "squared_error")
    depth = settings.max_depth or -1
    values = {
        "criterion": _CRITERIA[criterion],
        "by_mean": criterion != "entropy" and data.class_count <= 2,
        "weighted": len(data.weights) > 0,
        "max_depth": depth if depth > 0 else MOST_ROWS,
        "min_split": settings.min_samples_split or 2,
        "min_leaf": settings.min_samples_leaf or 1,
        "min_gain": settings.min_impurity_decrease or 0.0,
        "penalty": min(settings.category_penalty or 0.0, 1e100),
        "entropy_scale": data.entropy_terms[1] if criterion == "entropy" else 0.0,
    }
    return np.array([tuple(values[name] for name in layout.RULES.names or ())], layout.RULES)


def new_scratch(data: Dataset) -> Scratch:
    classes, levels = max(2, data.class_count), data.code_count + 2
    cells = min(len(data), levels * classes)

    def ints(size: int) -> Ints:
        return np.zeros(size, dtype=np.int64)

    return Scratch(
        spare=np.empty(len(data) + 1, dtype=np.int64),
        # Padded, so that two threads' tallies never share a cache line.
        tally=Tally(*(ints(classes + 16)[:classes] for _ in Tally._fields)),
        levels=Levels(
            rows=ints(levels),
            units=ints(levels),
            starts=ints(levels),
            cell_class=ints(cells),
            cell_amount=ints(cells),
            plan=ints(max(levels, 1 << layout.EXHAUSTIVE_LEVELS)),
            on_left=np.zeros(levels, dtype=np.bool_),
            best_left=np.zeros(levels, dtype=np.bool_),
            direction=np.zeros(classes),
        ),
        sort=sort_space(levels),
    )
