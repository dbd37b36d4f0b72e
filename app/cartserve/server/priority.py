"""Child processes give way to the one that answers predictions."""

import os
from contextlib import suppress
from pathlib import Path

_NICENESS = 10


def give_way() -> None:
    """This process comes second for the CPU, and goes first if memory is short."""
    os.nice(_NICENESS)
    with suppress(OSError, AttributeError):  # On Linux, it then never cuts in on waking.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
