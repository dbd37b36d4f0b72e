"""Search for pairs of columns that tell together what neither tells alone."""

import numpy as np

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints
from cartserve.training.binned.kernels.crosses import CROSS, find_crosses
from cartserve.training.binned.kernels.layout import BIN_VALUES, Sample
from cartserve.training.sorting.kernels.layout import Records

_MOST_ROWS, _RANKED_BINS = 3_000, 8
"""A tree ranks its pairs on so few, and cuts only the best pair finely."""


def best_crosses(
    bins: Bytes,
    columns: Records,
    pairs: Ints,
    derivatives: Floats,
    tries_all_bins: bool = False,
) -> Records:
    """Give a `CROSS` for each of the `pairs`, of shape (n_pairs, 2).

    `bins` has the shape (n_columns, n_rows), and `columns` are `COARSE_COLUMN`s.
    `derivatives` has a gradient and a hessian for each row. With
    `tries_all_bins`, a number can also keep all its bins apart, which shows as the cut 0.
    """
    crosses = np.zeros(len(pairs), CROSS)
    crosses["columns"] = pairs
    gradients, hessians = derivatives.T
    gradients = gradients - hessians * (gradients.sum() / hessians.sum())
    amounts = np.column_stack([gradients, hessians, np.square(gradients)])
    sums = np.empty(((int(columns["n_bins"].max()) + 2) ** 2, 3))
    find_crosses(np.ascontiguousarray(bins), columns, amounts, 1 - tries_all_bins, sums, crosses)
    return crosses


def all_pairs(n_columns: int) -> Ints:
    return np.column_stack(np.triu_indices(n_columns, 1))


def crossed_cuts(table: Sample, rows: Ints) -> list[tuple[int, Flags]]:
    """Give both cuts of these rows' best cross, each as a column and the bins that go left."""
    columns, rows = table.columns, rows[:: -(-len(rows) // _MOST_ROWS)]
    if len(columns) < 2:
        return []
    weights, outputs = table.weights[rows], table.outputs[rows]
    amounts = table.amounts[rows] * (outputs == np.bincount(outputs, weights).argmax())
    residuals = amounts - weights * (amounts.sum() / weights.sum())
    bins, derivatives = table.bins[rows].T, np.column_stack([residuals, weights])
    coarse, n_bins = columns.copy(), columns["n_bins"][:, None]
    coarse["n_bins"] = np.where(
        columns["is_category"], n_bins[:, 0], n_bins[:, 0].clip(max=_RANKED_BINS)
    )
    coarse_bins = (bins * coarse["n_bins"][:, None] // n_bins).astype(np.uint8)
    crosses = best_crosses(coarse_bins, coarse, all_pairs(len(columns)), derivatives)
    pair = crosses["columns"][crosses["gain"].argmax()]
    cuts = best_crosses(bins, columns, pair[None, :], derivatives)["cuts"][0]

    # A category is parted by the sign of its levels in the strongest pattern of the residuals.
    parts = [
        bins[column] >= cut if cut else bins[column] for column, cut in zip(pair, cuts, strict=True)
    ]
    sums = np.zeros([int(each.max()) + 1 for each in parts])
    np.add.at(sums, tuple(each.astype(np.int64) for each in parts), residuals)
    of_first, _, of_second = np.linalg.svd(sums, full_matrices=False)
    found = []
    for column, cut, pattern in zip(
        pair.tolist(), cuts, (of_first[:, 0], of_second[0]), strict=True
    ):
        goes_left = np.arange(BIN_VALUES) < cut
        if not cut:
            goes_left[: len(pattern)] = pattern * np.sign(pattern[np.abs(pattern).argmax()]) > 1e-9
        found.append((column, goes_left))
    return found
