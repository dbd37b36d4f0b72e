"""The settings that boosting tries, where the caller left them open."""

from cartserve.jobs.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.params.hyperparameters import Hyperparameters

_RATE, _HIGHEST_RATE, _ROWS_AT_LOWEST_RATE, _RATE_GROWTH = 0.05, 0.25, 1_500, 0.3
"""A large table needs many more rounds, so its rate rises with this power of the rows."""
_LEAST_DISTANCE = 10
"""The rate times the rounds should reach this, or the model stays close to its base."""
_MOST_ROUNDS, _MOST_TREES, _ROUNDS_WITHOUT_CHOICE = 1_000, 10_000, 100
_LEAVES, _LEAVES_TO_TRY, _LEAVES_WHEN_LARGE, _MOST_LEAVES_BY_DEPTH = 31, (5, 32), (48,), 1024
_LARGE_TABLE = 50_000
_L2, _LEAF_ROWS, _SMOOTHING_ROWS, _ROWS_PER_THRESHOLD = 0.5, 3, 30, 20


def chooses_rounds(asked: Hyperparameters, n_rows: int) -> bool:
    return asked.n_estimators is None and n_rows >= FEWEST_ROWS_TO_TUNE


def candidates_for(
    asked: Hyperparameters, n_rows: int, n_independent: int, weight: float, n_classes: int
) -> list[Hyperparameters]:
    """Where the rounds are chosen, `n_estimators` is the most that are tried.

    Sizes count independent rows, so they are scaled by the rows, or the `weight`, of one.
    """
    is_chosen, is_tiny = chooses_rounds(asked, n_rows), n_rows < FEWEST_ROWS_TO_TUNE
    group_size = n_rows / n_independent
    most_rounds = min(_MOST_ROUNDS, _MOST_TREES // n_classes if n_classes > 2 else _MOST_ROUNDS)
    n_rounds = asked.n_estimators or max(most_rounds * is_chosen, _ROUNDS_WITHOUT_CHOICE)
    rate = _RATE * max(1, n_independent / _ROWS_AT_LOWEST_RATE) ** _RATE_GROWTH
    defaults = {
        "criterion": "entropy" if n_classes else "squared_error",
        "n_estimators": n_rounds,
        "learning_rate": _short(min(max(rate, _LEAST_DISTANCE / n_rounds), _HIGHEST_RATE)),
        "subsample": 1.0 if is_tiny else 0.8,
        "max_features": 1.0 if is_tiny else 0.5,
        "l2_regularization": 0.0 if is_tiny else _short(_L2 * weight / n_independent),
        "min_samples_leaf": 1 if is_tiny else round(_LEAF_ROWS * min(group_size, n_rows / 30 + 1)),
        "path_smoothing": _short(_SMOOTHING_ROWS * group_size) * is_chosen,
        "rows_per_threshold": round(_ROWS_PER_THRESHOLD * group_size) * is_chosen,
        "random_state": 0,
    }
    unset = {name: value for name, value in defaults.items() if getattr(asked, name) is None}
    sizes = _leaves_to_try(asked, is_chosen, n_independent)
    return [asked.changed(pruning=None, max_leaf_nodes=size, **unset) for size in sizes]


def _leaves_to_try(asked: Hyperparameters, is_chosen: bool, n_independent: int) -> tuple[int, ...]:
    """Small trees suit effects that add up, and large ones effects that work together."""
    if asked.max_leaf_nodes:
        return (asked.max_leaf_nodes,)
    if (depth := asked.max_depth or -1) > 0:
        return (min(2 ** min(depth, 31), _MOST_LEAVES_BY_DEPTH),)
    if not is_chosen:
        return (_LEAVES,)
    return _LEAVES_WHEN_LARGE if n_independent >= _LARGE_TABLE else _LEAVES_TO_TRY


def _short(number: float) -> float:
    return float(f"{number:.2g}")
