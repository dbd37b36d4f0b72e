"""Hash what rows hold, so that nothing need depend on their order."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import kernel
from cartserve.compiled.mixing import mix
from cartserve.training.sorting.kernels.entries import rank_of, row_of
from cartserve.training.sorting.kernels.layout import SPARSE, Records


@kernel
def hash_labels(targets: Floats, weights: Floats, salt: int, hashes: Ints) -> None:
    """`weights` may be empty."""
    for row in range(len(hashes)):
        weight = weights[row] if len(weights) else 1.0
        target_hash = mix(np.float64(targets[row] + 0.0).view(np.int64), salt)
        hashes[row] = mix(np.float64(weight).view(np.int64), target_hash)


@kernel
def add_feature_hashes(entries: Ints, features: Ints, columns: Records, hashes: Ints) -> None:
    """Ranks stand for values, so a change of units changes nothing."""
    of_usual_row = 0
    for feature in features:
        column = columns[feature]
        own, salt = entries[column.start : column.stop], column.tie_rank + 1
        usual = mix(rank_of(own[column.stand_in]), salt) if column.slot == SPARSE else 0
        of_usual_row += usual
        for entry in own:
            hashes[row_of(entry)] += mix(rank_of(entry), salt) - usual
    for row in range(len(hashes)):
        hashes[row] += of_usual_row
