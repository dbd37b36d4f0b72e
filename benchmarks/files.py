"""A large CSV: accepted, trained on with all defaults, scored, and answered as CSV."""

import polars as pl
from sklearn.datasets import make_classification

from benchmarks.common import heading, peak_memory, row, service, timed
from tests.support.heavy import MemoryWatch

_REPEATS = 3


def run(folder):
    heading(
        "CSV, 20 columns",
        "Accepted",
        "Trained",
        "Scored",
        "Answered as CSV",
        "API peak",
        "Tasks' peak",
        "Trainer peak",
    )
    path = folder / "table.csv"
    for rows in (100_000, 1_000_000):
        X, y = make_classification(rows, 20, random_state=0)
        pl.DataFrame(X).with_columns(y=y).write_csv(path)
        reading, writing = polars_times(path, folder / "copy.csv")
        with service(folder) as server, path.open("rb") as file:
            with MemoryWatch(server, every=0.1) as memory:
                accepting, training, scoring, answering = use(server.client, file, rows)
            peaks = [memory.api, memory.tasks, peak_memory(server.trainers()[0].pid)]
        row(
            f"{rows:,} rows",
            f"{accepting:.1f} s ({accepting / reading:.1f}× `read_csv`)",
            f"{training:.1f} s",
            f"{scoring:.1f} s",
            f"{answering:.1f} s ({answering / (reading + writing):.1f}× with `write_csv`)",
            *(f"{peak / 1e6:,.0f} MB ({peak / X.nbytes:.1f}×)" for peak in peaks),
        )


def fastest(action):
    return min((timed(action) for _ in range(_REPEATS)), key=lambda result: result[0])


def polars_times(path, copy):
    reading, frame = fastest(lambda: pl.read_csv(path))
    return reading, fastest(lambda: frame.write_csv(copy))[0]


def use(client, file, rows):
    def submit():
        accepting, response = timed(lambda: client.send_table("/models", file, target="y"))
        return accepting, *timed(
            lambda: client.get(f"/models/{response.json()['id']}?wait=600").json()
        )

    accepting, training, model = min((submit() for _ in range(_REPEATS)), key=lambda run: run[0])
    path = f"/models/{model['id']}"
    scoring, score = timed(lambda: client.send_table(f"{path}/score", file))
    answering, text = fastest(
        lambda: client.send_table(f"{path}/predict", file, {"Accept": "text/csv"})
    )
    assert model["rows"] == score.json()["rows"] == text.content.count(b"\n") - 1 == rows
    return accepting, training, scoring, answering
