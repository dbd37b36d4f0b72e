"""How long a user waits, and what an idle service costs."""

import json
import time
from functools import partial
from statistics import median

import numpy as np
import psutil
from sklearn.datasets import load_iris

from benchmarks.common import heading, median_time, row, service, timed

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
    row("of that, from its POST", f"{trained[0] - answered[0]:.1f} s")
    row("start to first model, later", f"{median(trained[1:]):.1f} s")
    row("iris, POST to `ready`", f"{warm * 1000:.0f} ms")
    row("idle CPU, share of a core", f"{idle / IDLE_SECONDS:.1%}")


def run_jobs(folder, tables):
    """Time default jobs on each NAME.csv.gz that index.json lists with a `name` and `target`."""
    algorithms = "tree", "forest", "boosting"
    heading("Upload to `ready`, in seconds", "Size", *algorithms)
    totals = np.zeros(len(algorithms))
    with service(folder) as server:
        for algorithm in algorithms:
            server.client.train_loans(algorithm=algorithm)
        for table in json.loads((tables / "index.json").read_text()):
            fields = {
                "file": (tables / f"{table['name']}.csv.gz").read_bytes(),
                "target": table["target"],
            }
            runs = [
                timed(partial(server.client.train, algorithm=each, **fields)) for each in algorithms
            ]
            seconds, model = np.array([each for each, _ in runs]), runs[0][1]
            size = f"{model['rows']:,} × {len(model['features'])}"
            row(table["name"], size, *(f"{each:.1f}" for each in seconds))
            totals += seconds
    row("all", "", *(f"{each:.0f}" for each in totals))
