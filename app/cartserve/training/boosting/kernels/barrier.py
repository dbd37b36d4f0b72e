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

# Python's own locks are the one way to sleep that every platform has. They need no GIL.
_new_lock: Any = types.ExternalFunction("PyThread_allocate_lock", types.voidptr())
_acquire: Any = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.intc(types.voidptr, types.longlong, types.intc)
)
_release: Any = types.ExternalFunction("PyThread_release_lock", types.void(types.voidptr))
_free: Any = types.ExternalFunction("PyThread_free_lock", types.void(types.voidptr))


@helper
def _nap() -> None:
    lock = _new_lock()
    _acquire(lock, 0, 0)
    _acquire(lock, _NAP_MICROSECONDS, 0)  # It is held, so this waits in vain.
    _release(lock)
    _free(lock)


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
            _nap()
    return True
