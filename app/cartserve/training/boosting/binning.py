"""A table's columns as bytes, made once for every fold and the final model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.boosting.kernels.layout import COLUMN, Bins
from cartserve.training.boosting.row_layout import laid_out
from cartserve.training.sorting.binning import (
    binned_columns,
)
from cartserve.training.sorting.kernels.layout import MOST_BINS
from cartserve.training.sorting.sorted_columns import SortedColumns


@dataclass(frozen=True, eq=False)
class BinnedTable:
    bins: Bins
    meanings: Floats
    """Shape (n_columns, MOST_BINS): the threshold above each bin, or the code of its level."""

    @classmethod
    def of(cls, sorted_columns: SortedColumns, targets: Floats, order: Ints) -> Self:
        """Row `i` of the bins is the table's row `order[i]`."""
        info = sorted_columns.info
        made = [column for own in binned_columns(sorted_columns, targets) for column in own]
        columns, meanings = np.zeros(len(made), COLUMN), np.zeros((len(made), MOST_BINS))
        columns["feature"] = [column.feature for column in made]
        columns["n_bins"] = [len(column.meanings) for column in made]
        for name in ("tie_rank", "is_category", "direction"):
            columns[name] = info[name][columns["feature"]]
        for own, column in zip(meanings, made, strict=True):
            own[: len(column.meanings)] = column.meanings
        return cls(laid_out(columns, made, order), meanings)
