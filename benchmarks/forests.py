"""Random forests: fitting at equal settings, with the out-of-bag score, and default accuracy."""

import json

import numpy as np
from sklearn.datasets import make_regression

from benchmarks.common import ask_peer, heading, row, score_of, service, timed
from benchmarks.quality import FOLDS, one_fold, read_table
from benchmarks.training import NEW_ROWS, classes
from cartserve import ForestClassifier, ForestRegressor
from cartserve.training.warm_up import warm_up, warm_up_the_rest

PEERS = ("scikit-learn", "ydf")
STORED_PEERS = ("YDF RandomForest", "scikit-learn RandomForest")


def race(folder, title, table, **settings):
    X, y = (array[NEW_ROWS:].copy() for array in table)
    X_new, y_new = (array[:NEW_ROWS] for array in table)
    np.savez(folder / "arrays.npz", X=X, y=y, X_new=X_new)
    is_regression = y.dtype.kind == "f"

    kind = ForestRegressor if is_regression else ForestClassifier
    seconds, forest = timed(lambda: kind(**settings).fit(X, y))
    cells = []
    for peer in PEERS:
        its = ask_peer("trees", "fit_forest.py", peer, folder / "arrays.npz", json.dumps(settings))
        cells.append(f"{its['seconds'] / seconds:.1f}× ({score_of(its['answers'], y_new):.3f})")
    row(title, f"{seconds:.1f} s ({score_of(forest.predict(X_new), y_new):.3f})", *cells)


def run(folder):
    warm_up()
    warm_up_the_rest()
    heading("20 trees", "Our time (score)", *(f"Against {p}" for p in PEERS))
    numbers = make_regression(200_000 + NEW_ROWS, 20, noise=10, random_state=0)
    # YDF cannot answer with trees of much smaller leaves on the large table.
    for title, table, n_drawn, leaf in (
        ("200,000 × 20, two classes", classes(200_000), 4, 5),
        ("200,000 × 20, regression", numbers, 6, 5),
        ("1,000,000 × 20, two classes", classes(1_000_000), 4, 40),
    ):
        settings = {"n_estimators": 20, "max_features": n_drawn, "min_samples_leaf": leaf}
        race(folder, f"{title}, leaves of {leaf} rows", table, **settings)


def run_quality(folder, tables):
    """On the folds of `quality.py`. The peers' scores come from the index's `ensembles`."""
    heading("Table", "Fresh rows", "Stored score", "Seconds", *STORED_PEERS)
    results = []
    with service(folder) as server:
        for name, about in json.loads((tables / "index.json").read_text()).items():
            header, *rows = read_table(tables, name)
            folds = [
                one_fold(server.client, header, rows, fold, about, algorithm="forest")
                for fold in range(FOLDS)
            ]
            fresh, stored, _, seconds = np.mean(folds, axis=0)
            theirs = [about["ensembles"][peer]["score"] for peer in STORED_PEERS]
            results.append([fresh, stored, seconds, *theirs])
            row(name, *(f"{number:.3f}" for number in results[-1]))
    row(f"mean of {len(results)}", *(f"{mean:.4f}" for mean in np.mean(results, axis=0)))
