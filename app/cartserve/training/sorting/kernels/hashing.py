"""Hash what rows hold, so that nothing need depend on their order."""

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import kernel
from cartserve.compiled.mixing import mix
from cartserve.training.sorting.kernels.entries import rank_of, row_of
from cartserve.training.sorting.kernels.layout import Records


@kernel
def hash_labels(targets: Floats, weights: Floats, salt: int, hashes: Ints) -> None:
    """`weights` may be empty."""
    for row in range(len(hashes)):
        weight = weights[row] if len(weights) else 1.0
        target_hash = mix(np.float64(targets[row] + 0.0).view(np.int64), salt)
        hashes[row] = mix(np.float64(weight).view(np.int64), target_hash)


@kernel
def add_feature_hashes(entries: Ints, columns: Records, chosen: Flags, hashes: Ints) -> None:
    """Ranks stand for values, so a change of units changes nothing."""
    for feature in range(len(columns)):
        if chosen[feature]:
            salt = columns[feature].tie_rank + 1
            for entry in entries[feature]:
                hashes[row_of(entry)] += mix(rank_of(entry), salt)
