"""The parent's handle on a training process."""

import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

import orjson
import psutil


class Trainer:
    """Starts at once, so that the process is warm by the time a job comes."""

    def __init__(self) -> None:
        # -P keeps a folder named `cartserve` in the working directory from standing in for ours.
        command = [sys.executable, "-P", "-m", "cartserve.server.worker.child"]
        # This level compiles the kernels a sixth sooner than Numba's own, and they run as fast.
        environment = {
            "NUMBA_OPT": "2",
            "OPENBLAS_NUM_THREADS": "1",  # Its threads would only slow the start.
            **os.environ,
        }
        self.is_warm = False
        """Its kernels are loaded, so it would start a job at once."""
        self.is_compiling = False
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    @property
    def cpu_seconds(self) -> float:
        """With those of the process that helps it to compile."""
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            helpers = [] if self.is_warm else process.children()
            return sum(sum(each.cpu_times()[:2]) for each in (process, *helpers))
        return 0.0

    def send(self, order: dict[str, Any]) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # If it has died, `receive` says so.
            self._process.stdin.write(orjson.dumps(order, option=orjson.OPT_APPEND_NEWLINE))
            self._process.stdin.flush()

    def receive(self, timeout: float) -> dict[str, Any]:
        """The next message; the event is `silence` if there is none, or `died` at the end."""
        with suppress(queue.Empty):
            return self._messages.get(timeout=timeout)
        return {"event": "silence"}

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with suppress(OSError), self._process:
            for line in self._process.stdout:
                with suppress(orjson.JSONDecodeError):
                    message = orjson.loads(line)
                    if message["event"] == "compiling":
                        self.is_compiling = message["is_compiling"]
                        continue
                    self.is_warm = True  # Its first other message says so.
                    self._messages.put(message)
        code = self._process.wait()
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        self._messages.put({"event": "died", "cause": cause})
