"""Single predictions beside requests that cost far more than their size suggests."""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.common import heading, row, service, timed
from benchmarks.serving import load
from tests.support import heavy
from tests.support.heavy import MemoryWatch, abandoned, at_once, drain
from tests.support.tables import slow_job


def requests(server, small):
    """By title: an action that makes the requests, and gives the statuses that it waits for."""
    client, classes = server.client, heavy.many_classes(server.client)["id"]
    tree, counterfactuals = heavy.bushy_tree(client)
    endless = client.submit(**slow_job(400_000))

    def preview(file, count=1):
        return lambda: at_once(count, lambda: client.send_table("/preview", file=file).status_code)

    def predict(model_id, body, count=1):
        path = f"/models/{model_id}/predict"
        return lambda: at_once(count, lambda: drain(client, path, body)[0].status_code)

    def leave(count, method, path, **fields):
        def action():
            with abandoned(server, count, method, path, **fields):
                time.sleep(1)
            return []

        return action

    yield (
        "300 waiting clients that leave, while a job trains",
        leave(300, "GET", f"/models/{endless}?wait=600"),
    )
    client.delete(f"/models/{endless}")
    yield "a 4 kB Parquet file of one long text", preview(heavy.parquet_of_one_text())
    yield "a 1 MB workbook of one long text", preview(heavy.workbook_of_one_text())
    yield "199,000 rows for 1,000 classes", predict(classes, heavy.one_cell_rows(199_000))
    yield "eight times 30,000 such rows", predict(classes, heavy.one_cell_rows(30_000), 8)
    yield "twelve JSON bodies of 200 MB", predict(small, heavy.json_of(200_000_000), 12)
    yield (
        "a workbook with a stray cell in its last row",
        preview(heavy.workbook_with_a_stray_cell()),
    )
    path = f"/models/{tree['id']}/counterfactuals"
    yield (
        "eight times 9,000 counterfactuals, whose clients leave",
        leave(8, "POST", path, **counterfactuals),
    )
    yield "eight previews of a 51 kB gzip", preview(heavy.gzip_of_many_rows(), 8)
    yield "one JSON body of 111 MB", predict(small, heavy.json_of(111_000_000))


def run(folder):
    # The heavy clients stand for other machines, so they must not take the cores from the service.
    with (
        service(folder) as server,
        ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,)) as thread,
    ):
        small = server.client.train(X=[[0], [1]], y=["a", "b"])["id"]

        def p99(*beside):
            return load(folder, f"{server.url}/models/{small}/predict", {"X": [[1]]}, beside)[1]

        idle = median(p99() for _ in range(3))
        heading(
            "Beside",
            "Answers",
            "Took",
            "API peak",
            "Tasks' peak",
            f"p99, against {idle:.1f} ms idle",
        )
        for title, action in requests(server, small):
            with MemoryWatch(server, every=0.1) as memory:
                running = thread.submit(timed, action)
                busy = p99(running)
            seconds, statuses = running.result()
            answers = ", ".join(
                f"{n} × {status}" for status, n in sorted(Counter(statuses).items())
            )
            peaks = (f"{peak / 1e6:,.0f} MB" for peak in (memory.api, memory.tasks))
            row(title, answers, f"{seconds:.1f} s", *peaks, f"{busy / idle:.1f}×")
