"""The arrays that the boosting kernels work in, since they allocate none themselves."""

import math
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.bounds import MOST_ROWS
from cartserve.params.boosting import BoostingParams
from cartserve.training.boosting.kernels import layout
from cartserve.training.boosting.kernels.layout import Bins, Records, RowState, Scratch, Shared
from cartserve.training.boosting.losses import Loss
from cartserve.training.sorting.kernels.layout import MOST_BINS

_LEAST_HISTOGRAM_BYTES = 32 << 20
"""Histograms may take this much, or twice what the bins take. Past that, some are made twice."""
_CACHE_LINE_CELLS, _BYTES_PER_BIN = 8, 16


def new_settings(
    params: BoostingParams, loss: Loss, bins: Bins, weight_unit: float, sums_weights: bool
) -> Records:
    """Weights reach the kernels in `weight_unit`s."""
    n_rows, max_depth = len(bins.by_row), params.max_depth
    min_samples_leaf = params.min_samples_leaf
    n_leaves = max(1, min(params.max_leaf_nodes, n_rows // min_samples_leaf))
    room = max(_LEAST_HISTOGRAM_BYTES, 2 * count_cells(bins))
    values = {
        "loss": loss.code,
        "power": loss.power,
        "learning_rate": params.learning_rate,
        "subsample": params.subsample,
        "l2_regularization": params.l2_regularization / weight_unit,
        "longest_step": loss.longest_step,
        "max_depth": max_depth if max_depth > 0 else MOST_ROWS,
        "max_leaf_nodes": n_leaves,
        "min_samples_split": params.min_samples_split,
        "min_samples_leaf": min_samples_leaf,
        "max_features": params.count_drawn_features(_count_features(bins)),
        "n_words": np.count_nonzero(bins.columns["is_word"]),
        "word_odds": math.ceil(params.word_share * layout.WORD_ODDS),
        "seed": params.random_state,
        "count_bits": n_rows.bit_length(),
        "n_kept_histograms": min(n_leaves, room // (_BYTES_PER_BIN * bins.n_bins)),
        "rows_per_threshold": params.rows_per_threshold,
        "path_smoothing": params.path_smoothing,
        "sums_weights": sums_weights,
    }
    return np.array([tuple(values[name] for name in layout.SETTINGS.names or ())], layout.SETTINGS)


def new_rows(targets: Floats, weights: Floats, base_scores: Floats) -> RowState:
    """Pages that a loss never touches cost no memory."""
    pairs = np.empty(2 * len(targets), dtype=np.int64)
    return RowState(
        targets=targets,
        weights=weights,
        scores=base_scores[:, None].repeat(len(targets), axis=1),
        log_sums=np.empty(len(targets)),
        pairs=pairs,
        derivatives=pairs.view(np.float64),
        lists=np.empty((2, len(targets)), dtype=np.int32),
    )


def new_shared(settings: Records, bins: Bins, n_threads: int) -> Shared:
    n_nodes, shape = 2 * int(settings["max_leaf_nodes"][0]) - 1, (bins.n_bins, 2)
    return Shared(
        barrier=np.zeros(_CACHE_LINE_CELLS, dtype=np.int64),
        tallies=np.zeros((2, n_threads, 4), dtype=np.int64),
        nodes=np.zeros((n_threads, n_nodes), dtype=layout.NODE),
        splits=np.zeros((n_threads, n_nodes), dtype=layout.SPLIT_INFO),
        histograms=np.empty((settings["n_kept_histograms"][0] + 2, *shape), dtype=np.int64),
        parts=np.empty((2, n_threads - 1, *shape), dtype=np.int64),
    )


def shared_among(shared: Shared, n_threads: int) -> Shared:
    """Give the same memory to so many threads, which may be fewer than it was made for."""

    def first(array: Any, count: int) -> Any:
        shape = (len(array), count, *array.shape[2:])
        return array.ravel()[: math.prod(shape)].reshape(shape)

    return shared._replace(
        barrier=np.zeros_like(shared.barrier),
        tallies=first(shared.tallies, n_threads),
        nodes=shared.nodes[:n_threads],
        splits=shared.splits[:n_threads],
        parts=first(shared.parts, n_threads - 1),
    )


def new_scratch(bins: Bins) -> Scratch:
    n_rows, n_features, n_bins = len(bins.by_row), _count_features(bins), MOST_BINS + 1
    return Scratch(
        grid=np.zeros(1, dtype=layout.GRID),
        right_side=np.empty(n_rows + 1, dtype=np.int32),
        goes_left=np.empty(n_bins, dtype=np.uint8),
        bins=np.empty(n_rows if len(bins.sparse_starts) else 0, dtype=np.uint8),
        features=np.empty(n_features, dtype=np.int64),
        is_drawn=np.empty(n_features, dtype=np.bool_),
        levels=np.empty(n_bins, dtype=np.int64),
        keys=np.empty(n_bins),
        residuals=np.empty(n_rows),
        residual_weights=np.empty(n_rows, dtype=np.int64),
    )


def count_cells(bins: Bins) -> int:
    """Count those that are visited to fill a histogram of all rows."""
    return bins.by_column.size + len(bins.sparse_cells)


def _count_features(bins: Bins) -> int:
    """Words are drawn apart."""
    return int(bins.columns["tie_rank"][~bins.columns["is_word"]][-1]) + 1
