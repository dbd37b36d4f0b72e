"""The API's handle on the process that makes task processes. Its calls block."""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from threading import Lock
from time import monotonic

import psutil

from cartserve.errors import Busy
from cartserve.server.pool.messages import WITH_KERNELS, receive, send_descriptor
from cartserve.server.pool.processes import ProcessDied, TaskProcess

_LOOK_EVERY = 0.25
_STOPPED_SECONDS, _SILENT_SECONDS = 5, 600
# A process should have no other threads when it forks.
_NO_THREADS = {"OPENBLAS_NUM_THREADS": "1", "_RJEM_MALLOC_CONF": "background_thread:false"}


class ForkServer:
    """It is started anew if it has died or is frozen. One that is only slow is waited for."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._silent_since: float | None = None
        self._stirred_at = self._cpu_seconds = 0.0

    def start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                ours, theirs = Pipe()
                with theirs:
                    server = subprocess.Popen(
                        [sys.executable, "-P", "-m", "cartserve.server.pool.child"],
                        stdin=theirs.fileno(),
                        env={**os.environ, **_NO_THREADS},
                        process_group=0,  # Ctrl-C is for the API to act on.
                    )
                self._running, self._silent_since = (server, ours), None
            return self._running

    def fork(self, with_kernels: bool, patience: float) -> TaskProcess:
        """Raises `Busy` if there is no process after `patience` seconds."""
        (server, control), (ours, theirs) = self.start(), Pipe()
        asked_at = monotonic()
        if self._silent_since is None:
            self._silent_since = self._stirred_at = asked_at
        # Their end stays open here until it has arrived, or macOS may close it on its way.
        with theirs, suppress(EOFError, OSError, psutil.Error):
            send_descriptor(control, theirs.fileno(), WITH_KERNELS if with_kernels else b"-")
            while server.poll() is None and not self._is_frozen(server):
                if ours.poll(_LOOK_EVERY):
                    self._silent_since = None
                    return TaskProcess(ours, **receive(ours)[0])
                if monotonic() - asked_at > patience:
                    raise Busy(
                        "The service is still starting up on a slow machine. Try again shortly."
                    )
        server.kill()
        server.wait()
        raise ProcessDied

    def _is_frozen(self, server: subprocess.Popen[bytes]) -> bool:
        process, now = psutil.Process(server.pid), monotonic()
        cpu_seconds = sum(process.cpu_times()[:2])
        if process.status() != psutil.STATUS_STOPPED or cpu_seconds != self._cpu_seconds:
            self._stirred_at, self._cpu_seconds = now, cpu_seconds
        is_hopeless = now - (self._silent_since or now) > _SILENT_SECONDS
        return is_hopeless or now - self._stirred_at > _STOPPED_SECONDS
