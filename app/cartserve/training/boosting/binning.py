"""A table's columns as bytes, made once for every fold and the final model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.training.boosting.kernels.layout import COLUMN, Bins
from cartserve.training.boosting.row_layout import laid_out
from cartserve.training.sorting.binning import (
    BinnedColumn,
    level_columns,
    number_column,
)
from cartserve.training.sorting.kernels.layout import MOST_BINS
from cartserve.training.sorting.sorted_columns import SortedColumns

_FEWEST_ENTRIES_FOR_THREADS = 5_000


@dataclass(frozen=True, eq=False)
class BinnedTable:
    bins: Bins
    meanings: Floats
    """Shape (n_columns, MOST_BINS): the threshold above each bin, or the code of its level."""

    @classmethod
    def of(cls, sorted_columns: SortedColumns, targets: Floats, order: Ints) -> Self:
        """Row `i` of the bins is the table's row `order[i]`."""
        info = sorted_columns.info

        def columns_of(feature: int) -> list[BinnedColumn]:
            if info["is_category"][feature]:
                return level_columns(feature, sorted_columns.features[:, feature])
            return [number_column(feature, sorted_columns, targets)]

        features = info["tie_rank"].argsort().tolist()
        # Short columns are binned in steps so small that threads would only queue for the GIL.
        is_long = sorted_columns.n_entries > _FEWEST_ENTRIES_FOR_THREADS * len(features)
        parts = map_on_threads(columns_of, features, sorted_columns.threads if is_long else 1)
        made = [column for part in parts for column in part]
        columns, meanings = np.zeros(len(made), COLUMN), np.zeros((len(made), MOST_BINS))
        columns["feature"] = [column.feature for column in made]
        columns["n_bins"] = [len(column.meanings) for column in made]
        for name in ("tie_rank", "is_category", "direction"):
            columns[name] = info[name][columns["feature"]]
        for own, column in zip(meanings, made, strict=True):
            own[: len(column.meanings)] = column.meanings
        return cls(laid_out(columns, made, order), meanings)
