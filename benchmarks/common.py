"""Timing, printing and processes."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from tests.support.server import Process

HERE = Path(__file__).parent
PEERS = HERE.parent / ".peers"
KEY = "benchmark"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median_time(work, repeats):
    runs = [timed(work) for _ in range(repeats)]
    return median(seconds for seconds, _ in runs), runs[-1][1]


def score_of(answers, targets):
    """R² for numbers, and otherwise accuracy."""
    misses = np.asarray(answers) - targets
    if targets.dtype.kind == "f":
        return 1 - (misses**2).mean() / targets.var()
    return (misses == 0).mean()


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ask_peer(environment, script, *arguments):
    """Run a script of `peers/` in that peer's own environment. Its last line is JSON."""
    command = [
        PEERS / environment / "bin" / "python",
        HERE / "peers" / script,
        *map(str, arguments),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return json.loads(result.stdout.splitlines()[-1])


@contextmanager
def service(folder, warm=True, **settings):
    """As in production: with a key, metrics and the request log."""
    server = Process(folder / "log", data_dir=folder / "data", api_key=KEY, **settings).start()
    try:
        if warm:
            server.client.train_loans()
        yield server
    finally:
        server.stop()


def peak_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
