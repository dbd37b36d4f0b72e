"""Five default forests and a boosted model, served in turn by one API process."""

from statistics import median

import psutil

from benchmarks.common import heading, peak_memory, row, service, timed
from tests.server.test_large_models import ROW, table

_ROUNDS = 20


def run(folder):
    with service(folder) as server:
        client = server.client
        kinds = ["forest"] * 5 + ["boosting", "tree"]
        models = [
            client.train(file=table(seed), target="y", algorithm=kind)
            for seed, kind in enumerate(kinds)
        ]
        loading = [timed(lambda model=model: client.predict(model, **ROW))[0] for model in models]
        small_file, spent = table(9, 10), {kind: [] for kind in kinds}
        waits = {kind: [] for kind in kinds}
        for model in models * _ROUNDS:
            waits[model["algorithm"]].append(
                timed(lambda model=model: client.predict(model, **ROW))[0]
            )
            before = cpu_seconds(server)
            client.predict(model, file=small_file)
            spent[model["algorithm"]].append(cpu_seconds(server) - before)
        heading("Model", "Nodes", "First row", "One row, in turn", "CPU for a 10-row CSV")
        for model, first in list(zip(models, loading, strict=True))[4:]:
            kind = model["algorithm"]
            cpu = sum(spent[kind][5:]) / len(spent[kind][5:])
            row(
                kind,
                f"{model['tree']['nodes']:,}",
                f"{first:.2f} s",
                f"{1e3 * median(waits[kind]):.1f} ms",
                f"{1e3 * cpu:.0f} ms",
            )
        print(f"\nThe API's peak is {peak_memory(server.process.pid) / 2**20:,.0f} MiB.")


def cpu_seconds(server):
    family = [psutil.Process(server.process.pid), *server.fork_servers(), *server.task_processes()]
    return sum(sum(process.cpu_times()[:2]) for process in family)
