"""How long a user waits, and what an idle service costs."""

import time
from statistics import median

import psutil
from sklearn.datasets import load_iris

from benchmarks.common import heading, median_time, row, service

IDLE_SECONDS = 20


def run(folder):
    X, y = (array.tolist() for array in load_iris(return_X_y=True))
    answered, trained = [], []
    for _ in range(4):
        started = time.perf_counter()
        with service(folder, warm=False, kernel_dir=folder / "kernels") as server:
            server.client.read("/health")
            answered.append(time.perf_counter() - started)
            server.client.train(X=X, y=y)
            trained.append(time.perf_counter() - started)
    with service(folder) as server:
        warm, _ = median_time(lambda: server.client.train(X=X, y=y), 21)
        processes = [psutil.Process(server.process.pid), *server.children()]
        time.sleep(3)
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(IDLE_SECONDS)
        idle = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    heading("Wait", "Measured")
    row("start to first answer, new store", f"{answered[0]:.1f} s")
    row("start to first answer, later", f"{median(answered[1:]):.1f} s")
    row("start to first model, cold kernel cache", f"{trained[0]:.1f} s")
    row("start to first model, later", f"{median(trained[1:]):.1f} s")
    row("iris, POST to `ready`", f"{warm * 1000:.0f} ms")
    row("idle CPU, share of a core", f"{idle / IDLE_SECONDS:.1%}")
