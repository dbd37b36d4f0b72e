"""Where threads wait for each other. They meet too often to go through Python for it."""

from typing import Any

from numba import types

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.boosting.kernels.instructions import atomic_increment, atomic_read

_ARRIVALS, CALLED_OFF = range(2)
"""The cells of a barrier. The count of arrivals only ever rises."""
_SPINS = 300_000
"""About a tenth of a millisecond. A longer wait means that the other thread has lost its core."""
_NAP_MICROSECONDS = 20

_usleep: Any = types.ExternalFunction("usleep", types.int32(types.uint32))


@helper
def meet(barrier: Ints, n_threads: int) -> bool:
    """Return once all threads have come, or with False if the meeting is `CALLED_OFF`."""
    if n_threads == 1:
        return True
    all_here = (atomic_increment(barrier, _ARRIVALS) // n_threads + 1) * n_threads
    n_spins = 0
    while atomic_read(barrier, _ARRIVALS) < all_here:
        n_spins += 1
        if n_spins > _SPINS:
            if atomic_read(barrier, CALLED_OFF):
                return False
            _usleep(_NAP_MICROSECONDS)
    return True
