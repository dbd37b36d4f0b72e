"""A large CSV: trained on with all defaults, scored as a file, and answered as CSV."""

import polars as pl
from sklearn.datasets import make_classification

from benchmarks.common import heading, peak_memory, row, service, timed


def run(folder):
    heading("CSV, 20 columns", "Train", "Score", "Answer as CSV", "API peak", "Trainer peak")
    totals = []
    for rows in (100_000, 1_000_000):
        X, y = make_classification(rows, 20, random_state=0)
        pl.DataFrame(X).with_columns(y=y).write_csv(folder / "table.csv")
        with service(folder) as server, (folder / "table.csv").open("rb") as file:
            times = use(server.client, file, rows)
            peaks = [peak_memory(pid) for pid in (server.process.pid, server.children()[0].pid)]
        totals.append(sum(times))
        sizes = (f"{peak / 1e6:,.0f} MB ({peak / X.nbytes:.1f}×)" for peak in peaks)
        row(f"{rows:,} rows", *(f"{seconds:.1f} s" for seconds in times), *sizes)
    print(f"\nTen times the rows take {totals[1] / totals[0]:.1f}× the time.")


def use(client, file, rows):
    training, model = timed(lambda: client.train(file=file, target="y"))
    path = f"/models/{model['id']}"
    scoring, score = timed(lambda: client.send_table(f"{path}/score", file))
    answering, text = timed(
        lambda: client.send_table(f"{path}/predict", file, {"Accept": "text/csv"})
    )
    assert model["rows"] == score.json()["rows"] == text.content.count(b"\n") - 1 == rows
    return training, scoring, answering
