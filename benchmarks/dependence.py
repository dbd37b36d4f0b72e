"""The default tree on real tables whose rows are made to depend on each other.

The folder is that of `quality.py`. The first rows of each table are learned from, and the rest are
fresh. `--series FILE TARGET` adds a file in order of time, whose last fifth is fresh.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import heading, row, service

ROWS, FEWEST_FRESH_ROWS = 1000, 1000
MEASURED_FROM = 15
"""A number column with more values than this is a measurement, and differs between visits."""


def as_file(frame):
    return frame.to_csv(index=False).encode()


def repeated(frame, times):
    return frame.loc[frame.index.repeat(times)]


def oversampled(frame, target, rng):
    counts = frame[target].value_counts()
    rarest = frame[frame[target] == counts.index[-1]]
    extra = rarest.sample(counts.iloc[0] - counts.iloc[-1], replace=True, random_state=rng)
    return pd.concat([frame, extra])


def customers(frame, target, rng):
    visits = repeated(frame, 6).rename_axis("customer_id").reset_index()
    for name, column in frame.drop(columns=target).select_dtypes("number").items():
        if column.nunique() > MEASURED_FROM:
            visits[name] += rng.normal(scale=0.02 * column.std(), size=len(visits))
    return visits


KINDS = {
    "as they are": lambda frame, target, rng: frame,
    "each row twice": lambda frame, target, rng: repeated(frame, 2),
    "each row 1 to 4 times": lambda frame, _, rng: repeated(frame, rng.integers(1, 5, len(frame))),
    "the rarer class oversampled": oversampled,
    "six near-equal rows per `customer_id`": customers,
}


def stored_and_fresh(client, learned, fresh, **fields):
    model = client.train(file=learned, **fields)
    score = client.send_table(f"/models/{model['id']}/score", fresh).json()["score"]
    return model["score"], score, model["tree"]["leaves"]


def results_by_kind(client, tables):
    """Each result has a row for the default, and one for rows that are declared independent."""
    results = {kind: [] for kind in KINDS}
    for name, about in json.loads((tables / "index.json").read_text()).items():
        frame = pd.read_csv(tables / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
        if len(frame) < ROWS + FEWEST_FRESH_ROWS:
            continue
        fields = {key: about[key] for key in ("target", "task")}
        fresh = as_file(frame[ROWS:].rename_axis("customer_id").reset_index())
        plain = None  # The first kind's score on the fresh rows.
        for kind, make in KINDS.items():
            if make is oversampled and about["task"] == "regression":
                continue
            file = as_file(make(frame[:ROWS], about["target"], np.random.default_rng(0)))
            both = [
                stored_and_fresh(client, file, fresh, independent_rows=declared, **fields)
                for declared in (False, True)
            ]
            plain = both[0][1] if plain is None else plain
            results[kind].append(np.column_stack([both, [plain, plain]]))
    return {kind: np.array(found) for kind, found in results.items()}


def run(folder, tables, series):
    with service(folder) as server:
        heading(
            "Training rows",
            "Tables",
            "Stored less fresh (highest)",
            "Fresh less the plain table's (lowest)",
            "The same two with `independent_rows`",
        )
        for kind, found in results_by_kind(server.client, tables).items():
            stored, fresh, _, plain = found.transpose(2, 1, 0)
            flattery, change = stored - fresh, fresh - plain
            row(
                kind,
                len(found),
                f"{flattery[0].mean():+.3f} ({flattery[0].max():+.3f})",
                f"{change[0].mean():+.3f} ({change[0].min():+.3f})",
                f"{flattery[1].mean():+.3f}, {change[1].mean():+.3f}",
            )
        for path, target in series:
            header, *lines = Path(path).read_bytes().splitlines(keepends=True)
            cut = len(lines) * 4 // 5
            past, future = (b"".join([header, *part]) for part in (lines[:cut], lines[cut:]))
            (stored, fresh, _), (trusting, its_fresh, _) = (
                stored_and_fresh(server.client, past, future, target=target, independent_rows=flag)
                for flag in (False, True)
            )
            row(
                f"`{target}` in time",
                1,
                f"{stored - fresh:+.3f}",
                "",
                f"{trusting - its_fresh:+.3f}",
            )
