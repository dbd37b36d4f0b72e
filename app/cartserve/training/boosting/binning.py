"""A table's columns as bytes, made once for every fold and the final model."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints
from cartserve.training.boosting.kernels.layout import COLUMN, Bins
from cartserve.training.boosting.row_layout import laid_out
from cartserve.training.sorting.binning import BinnedColumn
from cartserve.training.sorting.kernels.layout import MOST_BINS
from cartserve.training.sorting.sorted_columns import SortedColumns


class Levels(NamedTuple):
    """The levels that a column of bins tells apart, with the bin of each."""

    codes: Ints
    bins: Bytes


@dataclass(frozen=True, eq=False)
class BinnedTable:
    bins: Bins
    thresholds: Floats
    """Shape (n_columns, MOST_BINS): the one above each bin of a number."""
    levels: dict[int, Levels]
    """By column of a category."""

    @classmethod
    def of(cls, made: list[BinnedColumn], sorted_columns: SortedColumns, order: Ints) -> Self:
        """Row `i` of the bins is the table's row `order[i]`."""
        columns, thresholds = np.zeros(len(made), COLUMN), np.zeros((len(made), MOST_BINS))
        columns["feature"] = [column.feature for column in made]
        columns["n_bins"] = [len(column.meanings) for column in made]
        columns["is_ranked"] = [column.is_ranked for column in made]
        for name in ("tie_rank", "is_category", "is_word", "direction"):
            columns[name] = sorted_columns.info[name][columns["feature"]]
        levels = {}
        for index, (column, is_category) in enumerate(
            zip(made, columns["is_category"], strict=True)
        ):
            if not is_category:
                thresholds[index, : len(column.meanings)] = column.meanings
            elif not column.is_ranked:
                codes = column.meanings[1:].astype(np.int32)
                levels[index] = Levels(codes, np.arange(1, len(codes) + 1, dtype=np.uint8))
        return cls(laid_out(columns, made, order), thresholds, levels)
