"""A worker's training processes: one is kept warm, and more start while jobs overlap."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cartserve.server.worker.trainer import Trainer

_PATIENCE_SECONDS = 0.5
"""A busy process that comes free within this time is quicker than a new one."""
_SPARE_SECONDS = 120


class Trainers:
    def __init__(self, first: Trainer) -> None:
        self._idle: list[Trainer] = [first]
        self._lent: set[Trainer] = set()
        self._overlapped_at, self._is_stopped = 0.0, False
        self._changed = threading.Condition()

    @contextmanager
    def lend(self) -> Iterator[Trainer]:
        with self._changed:
            self._drop_dead()
            while self._lent and not self._changed.wait_for(lambda: self._idle, _PATIENCE_SECONDS):
                if all(each.is_warm for each in self._lent):  # Two would compile the same kernels.
                    break
            trainer = self._idle.pop() if self._idle else Trainer()
            self._lent.add(trainer)
            if self._is_stopped:
                trainer.kill()
        try:
            yield trainer
        finally:
            with self._changed:
                if len(self._lent) > 1:
                    self._overlapped_at = time.monotonic()
                self._lent.remove(trainer)
                self._idle.append(trainer)
                self._drop_dead()
                self._changed.notify_all()

    def keep_one_warm(self) -> None:
        with self._changed:
            self._drop_dead()
            if not (self._idle or self._lent or self._is_stopped):
                self._idle.append(Trainer())
            if time.monotonic() - self._overlapped_at > _SPARE_SECONDS:
                while len(self._idle) > 1:
                    self._idle.pop(0).kill()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            for trainer in (*self._idle, *self._lent):
                trainer.kill()

    def _drop_dead(self) -> None:
        self._idle = [trainer for trainer in self._idle if trainer.alive]
