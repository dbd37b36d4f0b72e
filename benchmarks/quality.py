"""The default tree on real tables, over HTTP, with only `target` and `task` given.

The folder holds NAME.csv.gz files with shuffled rows, and an index.json that gives each name's
`target`, `task` and, optionally, `peers`: {peer: {"score": ...}}. Row `i` is in fold `i % 4`.
"""

import csv
import gzip
import io
import json

import numpy as np

from benchmarks.common import heading, row, service

FOLDS = 4


def as_file(header, rows):
    csv.writer(out := io.StringIO()).writerows([header, *rows])
    return out.getvalue().encode()


def read_table(tables, name):
    with gzip.open(tables / f"{name}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def one_fold(client, header, rows, fold, about, **fields):
    learn = [cells for index, cells in enumerate(rows) if index % FOLDS != fold]
    model = client.train(
        file=as_file(header, learn), target=about["target"], task=about["task"], **fields
    )
    fresh = client.send_table(f"/models/{model['id']}/score", as_file(header, rows[fold::FOLDS]))
    return fresh.json()["score"], model["score"], model["tree"]["leaves"], model["training_seconds"]


def run(folder, tables):
    index = json.loads((tables / "index.json").read_text())
    peers = list(dict.fromkeys(peer for about in index.values() for peer in about.get("peers", {})))
    heading("Table", "Fresh rows", "Stored score", "Leaves", "Seconds", *peers)
    complete = []
    with service(folder) as server:
        for name, about in index.items():
            header, *rows = read_table(tables, name)
            folds = [one_fold(server.client, header, rows, fold, about) for fold in range(FOLDS)]
            fresh, stored, leaves, seconds = ours = np.mean(folds, axis=0)
            theirs = [about["peers"].get(peer, {}).get("score", np.nan) for peer in peers]
            others = (f"{score:.3f}".replace("nan", "") for score in theirs)
            row(name, f"{fresh:.3f}", f"{stored:.3f}", f"{leaves:.0f}", f"{seconds:.2f}", *others)
            if not np.isnan(theirs).any():
                complete.append([*ours, *theirs])
    results = np.array(complete)
    means = [f"{mean:.4f}" for mean in results.mean(axis=0)]
    leaves = f"median {np.median(results[:, 2]):.0f}"
    row(f"mean of {len(results)}", *means[:2], leaves, "", *means[4:])
    gap = np.abs(results[:, 0] - results[:, 1]).mean()
    print(f"\nOn average, a table's stored score is {gap:.3f} from its score on fresh rows.")
