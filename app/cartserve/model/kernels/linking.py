"""From boosted trees' sums to predictions. For one row, NumPy's cost per call would outweigh it."""

import math

from cartserve.basics.arrays import Floats
from cartserve.compiled.compiling import kernel

IDENTITY, NON_NEGATIVE, LOG, SOFTMAX = range(4)


@kernel
def apply_link(link: int, largest_log: float, base_scores: Floats, sums: Floats) -> None:
    """In place. `sums` has the shape (n_rows, n_outputs)."""
    for row in sums:
        highest, total = -math.inf, 0.0
        for output in range(len(row)):
            row[output] += base_scores[output]
            highest = max(highest, row[output])
        if link == NON_NEGATIVE:
            row[0] = max(row[0], 0.0)
        elif link == LOG:
            row[0] = math.exp(min(row[0], largest_log))
        elif link == SOFTMAX:
            for output in range(len(row)):
                row[output] = math.exp(row[output] - highest)
                total += row[output]
            for output in range(len(row)):
                row[output] /= total
