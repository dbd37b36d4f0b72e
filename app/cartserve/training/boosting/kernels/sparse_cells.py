"""List the unusual cells of sparse columns."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import kernel
from cartserve.training.boosting.kernels.layout import NO_BIN, Records


@kernel
def list_sparse_cells(
    columns: Records, bins: Bytes, slot_cells: int, ends: Ints, cells: Ints
) -> None:
    """Add each unusual bin of a sparse column to its row's list, which `ends` where it says."""
    for index in range(len(columns)):
        usual, first, own = columns[index].usual_bin, columns[index].slot * slot_cells, bins[index]
        for row in range(0 if usual == NO_BIN else len(own)):
            if own[row] != usual:
                cells[ends[row]] = first + 2 * np.int64(own[row])
                ends[row] += 1
