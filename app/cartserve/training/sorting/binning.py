"""A sorted column as bytes, for the learners that work on histograms."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints, offsets
from cartserve.basics.rounding import midpoint
from cartserve.compiled.threads import map_on_threads
from cartserve.training.sorting.kernels.binning import cut_into_bins, write_bins
from cartserve.training.sorting.kernels.layout import (
    COARSE_COLUMN,
    MISSING_RANK,
    MOST_BINS,
    OTHER_LEVELS,
    RANK_SHIFT,
    ROW_MASK,
    Records,
)
from cartserve.training.sorting.sorted_columns import SortedColumns

_LEVELS_PER_COLUMN = MOST_BINS - 1
_MOST_LEVELS = 40 * _LEVELS_PER_COLUMN
"""Past these, the rarest levels of a category are not told apart."""
_TAIL_BINS, _CLEAR_STEP = 8, 25
"""A few extreme rows can be a class of their own. So among the outer bins at each end, the nearest
edge moves to a step in the target, if that gains this many times what chance would."""
_FEWEST_COARSE_BINS, _ROWS_PER_COARSE_BIN = 63, 200
_FINEST_BINS, _FEWEST_UNUSUAL_BINS = 4096, 32
"""The other rows of a mostly constant column get their share of so many bins, or the fewest. So a
histogram grows with the cells that are set, and not with the width of the table."""
_FEWEST_ENTRIES_FOR_THREADS = 5_000
_NO_CUTS, _BELOW_AND_ABOVE = np.empty((2, 0), dtype=np.int64), np.array([[1], [0]])


class BinnedColumn(NamedTuple):
    """It has a bin for every row, or for the listed `rows`, while all others have `usual_bin`."""

    feature: int
    bins: Bytes
    meanings: Floats
    rows: Ints | None = None
    usual_bin: int = 0
    is_ranked: bool = False
    """Its bins are ranks of a category's levels, which are filled in for each run."""

    def by_row(self, n_rows: int) -> Bytes:
        if self.rows is None:
            return self.bins
        bins = np.full(n_rows, self.usual_bin, dtype=np.uint8)
        bins[self.rows] = self.bins
        return bins


def binned_columns(
    columns: SortedColumns, targets: Floats | None, most_bins: int = MOST_BINS
) -> list[list[BinnedColumn]]:
    """Give the columns of each feature, in the order that breaks ties.

    A threshold lies midway between two bins. The last is infinite, for all present values.
    """

    def bin_one(feature: int) -> tuple[list[BinnedColumn], Ints]:
        if columns.info["is_category"][feature]:
            is_hidden = columns.info["is_hidden"][feature]
            codes = np.zeros(columns.n_rows) if is_hidden else columns.features[:, feature]
            return _level_columns(feature, codes), _NO_CUTS
        made, cuts = _number_column(feature, columns, targets, most_bins)
        return [made], cuts

    features = columns.info["tie_rank"].argsort()
    # Short columns are binned in steps so small that threads would only queue for the GIL.
    is_long = columns.n_entries > _FEWEST_ENTRIES_FOR_THREADS * len(features)
    columns.in_order(0)  # Sort before the threads part.
    results = map_on_threads(bin_one, features.tolist(), columns.threads if is_long else 1)
    counts = np.array([cuts.shape[1] for _, cuts in results])
    rows = np.concatenate([cuts for _, cuts in results], axis=1) & ROW_MASK
    thresholds = midpoint(*columns.features[rows, features.repeat(counts)])
    for (made, _), start, stop in zip(results, offsets(counts), counts.cumsum(), strict=False):
        made[0].meanings[: stop - start] = thresholds[start:stop]
    return [made for made, _ in results]


def _number_column(
    feature: int, columns: SortedColumns, targets: Floats | None, most_bins: int
) -> tuple[BinnedColumn, Ints]:
    """Its thresholds are left to fill in. It comes with the entries below and above each."""
    entries, stand_in = columns.in_order(feature)
    n_present = int(entries.searchsorted(MISSING_RANK << RANK_SHIFT))
    if stand_in is None:
        starts = _bin_starts(entries[:n_present], most_bins)
        if targets is not None and columns.info["n_distinct"][feature] > len(starts):
            _move_to_clear_steps(starts, entries[:n_present], targets)
        edges = np.concatenate([starts, [n_present, len(entries)]])
    else:
        share = max(_FINEST_BINS * len(entries) // columns.n_rows, _FEWEST_UNUSUAL_BINS)
        starts = _bin_starts(entries[:n_present], min(share, most_bins - 2))
        own_bin = (place for place in (stand_in, stand_in + 1) if place < n_present)
        edges = np.array([*sorted({*starts.tolist(), *own_bin}), n_present, len(entries)])
    meanings, cuts = np.full(len(edges) - 2, np.inf), entries.take(edges[1:-2] - _BELOW_AND_ABOVE)
    if stand_in is None:
        bins = np.empty(len(entries), dtype=np.uint8)
        write_bins(entries, ROW_MASK, edges, bins)
        return BinnedColumn(feature, bins, meanings), cuts
    bins = np.arange(len(edges) - 1, dtype=np.uint8).repeat(edges[1:] - edges[:-1])
    is_unusual = bins != bins[stand_in]
    rows = entries[is_unusual] & ROW_MASK
    return BinnedColumn(feature, bins[is_unusual], meanings, rows, int(bins[stand_in])), cuts


def _bin_starts(present: Ints, most_bins: int) -> Ints:
    starts = np.zeros(most_bins, dtype=np.int64)
    return starts[: cut_into_bins(present, RANK_SHIFT, starts) if len(present) else 1]


def _move_to_clear_steps(starts: Ints, present: Ints, targets: Floats) -> None:
    if len(starts) > 2 * _TAIL_BINS:
        for first, stop in ((0, starts[_TAIL_BINS]), (starts[-_TAIL_BINS], len(present))):
            if step := _clear_step(present[first:stop], targets):
                starts[1 + np.abs(starts[1:] - (first + step)).argmin()] = first + step


def _clear_step(entries: Ints, targets: Floats) -> int:
    """Give how many of these entries lie before a clear step in their targets, or else 0."""
    ranks, own = entries >> RANK_SHIFT, targets[entries & ROW_MASK]
    own = own[np.lexsort((own, ranks))]  # So that the order of the rows cannot sway a sum.
    deviations = own - own.mean()
    deviations /= np.abs(deviations).max() or 1.0
    n_before = np.arange(1, len(own))
    gains = np.square(deviations.cumsum()[:-1]) * len(own) / (n_before * n_before[::-1])
    gains[ranks[1:] == ranks[:-1]] = 0
    is_clear = gains.max() > _CLEAR_STEP * np.square(deviations).mean()
    return int(gains.argmax()) + 1 if is_clear else 0


def _level_columns(feature: int, values: Floats) -> list[BinnedColumn]:
    """The commonest levels share the first column. Only that one tells missing values apart."""
    codes = np.where(np.isnan(values), -1, values).astype(np.int64)
    counts = np.bincount(codes[codes >= 0])
    commonest = (-counts).argsort(kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
    columns = []
    for first in range(0, max(1, len(commonest)), _LEVELS_PER_COLUMN):
        levels = np.sort(commonest[first : first + _LEVELS_PER_COLUMN])
        bin_of_code = np.full(len(counts) + 1, OTHER_LEVELS, dtype=np.uint8)
        bin_of_code[levels] = np.arange(1, len(levels) + 1)
        if not first:
            bin_of_code[-1] = len(levels) + 1
        columns.append(BinnedColumn(feature, bin_of_code.take(codes), np.append(np.nan, levels)))
    return columns


class CoarseBins(NamedTuple):
    """One column of few bins for each feature, in the order that breaks ties."""

    made: list[BinnedColumn]
    """A column's missing values take the bin after its last."""
    columns: Records
    """Of `COARSE_COLUMN`."""

    def meanings_of(self, feature: int) -> Floats:
        """Each bin's upper threshold, or its category."""
        return self.made[int((self.columns["feature"] == feature).argmax())].meanings


def coarse_bins(columns: SortedColumns) -> CoarseBins:
    """More rows get more bins, since trying those then costs little beside counting the rows."""
    most_bins = min(max(columns.n_rows // _ROWS_PER_COARSE_BIN, _FEWEST_COARSE_BINS), MOST_BINS)
    if columns.info["direction"].any():  # No exact tree then competes with the binned one.
        most_bins = MOST_BINS
    features = columns.info["tie_rank"].argsort()
    made = [own[0] for own in binned_columns(columns, None, most_bins)]
    records = np.zeros(len(features), COARSE_COLUMN)
    records["feature"], records["n_bins"] = features, [len(each.meanings) for each in made]
    for name in ("is_category", "direction"):
        records[name] = columns.info[name][features]
    return CoarseBins(made, records)
