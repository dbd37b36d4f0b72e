"""Hash what rows hold, so that nothing need depend on their order."""

import numpy as np

from cartserve.compiled.compiling import helper, kernel
from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.training.kernels.entries import rank_of, row_of
from cartserve.training.kernels.layout import Records


@helper
def mix(bits: int, salt: int) -> int:
    """Multiplying by large odd numbers, and folding the high bits down, spreads every bit."""
    bits = (bits + salt * 0x1E3779B97F4A7C15) * 0x2545F4914F6CDD1D
    bits = (bits ^ (bits >> 29)) * 0x3F58476D1CE4E5B9
    return bits ^ (bits >> 32)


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
