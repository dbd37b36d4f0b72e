"""Boosting: fitting and predicting at equal settings, and default accuracy beside CatBoost."""

import json

import numpy as np
from sklearn.datasets import make_regression

from benchmarks.common import ask_peer, heading, row, score_of, service, timed
from benchmarks.quality import FOLDS, as_file, read_table
from benchmarks.training import NEW_ROWS, classes
from cartserve import BoostingClassifier, BoostingRegressor
from cartserve.training.warm_up import warm_up, warm_up_the_rest

PEERS = ("LightGBM", "XGBoost", "scikit-learn")
EQUAL = {"n_estimators": 100, "learning_rate": 0.1, "max_leaf_nodes": 31, "min_samples_leaf": 20}
PLAIN = {"subsample": 1.0, "max_features": 1.0, "l2_regularization": 0.0}
REPEATS = 3


def race(folder, title, table, n_new=NEW_ROWS, measure="seconds", **changes):
    """The median of a few turns, in each of which every peer runs once."""
    X, y = (array[n_new:].copy() for array in table)
    X_new, y_new = (array[:n_new].copy() for array in table)
    np.savez(folder / "arrays.npz", X=X, y=y, X_new=X_new)
    settings = EQUAL | changes
    model = (BoostingRegressor if y.dtype.kind == "f" else BoostingClassifier)(**settings, **PLAIN)
    turns = []
    for _ in range(REPEATS):
        ours = {"seconds": timed(lambda: model.fit(X, y))[0]}
        ours["seconds_to_predict"], ours["answers"] = timed(lambda: model.predict(X_new))
        arguments = folder / "arrays.npz", json.dumps(settings)
        results = [ours, *(ask_peer("trees", "fit_boosting.py", p, *arguments) for p in PEERS)]
        turns.append([each[measure] for each in results])
    seconds, *theirs = np.median(turns, axis=0)
    score, *scores = (score_of(each["answers"], y_new) for each in results)
    cells = (f"{its / seconds:.1f}× ({own:.3f})" for its, own in zip(theirs, scores, strict=True))
    row(title, f"{seconds:.2f} s ({score:.3f})", *cells)


def run(folder):
    warm_up()
    warm_up_the_rest()
    heading("100 rounds of 31 leaves", "Our time (score)", *(f"Against {p}" for p in PEERS))
    for rows in (200_000, 1_000_000):
        race(folder, f"{rows:,} × 20, two classes", classes(rows, n_informative=10))
    numbers = make_regression(200_000 + NEW_ROWS, 20, noise=10, random_state=0)
    race(folder, "200,000 × 20, regression", numbers)
    table = classes(150_000, n_informative=10)
    title = "predicting 100,000 rows with 300 rounds"
    race(folder, title, table, 100_000, "seconds_to_predict", n_estimators=300)


def _one_fold(folder, client, header, rows, fold, about):
    """Our score, log loss and seconds, then CatBoost's, and then our stored score."""
    learn, fresh = folder / "learn.csv", folder / "fresh.csv"
    learn.write_bytes(as_file(header, [each for i, each in enumerate(rows) if i % FOLDS != fold]))
    fresh.write_bytes(as_file(header, rows[fold::FOLDS]))
    fields = {"target": about["target"], "task": about["task"], "algorithm": "boosting"}
    seconds, model = timed(lambda: client.train(file=learn.read_bytes(), **fields))
    ours = client.send_table(f"/models/{model['id']}/score", fresh.read_bytes()).json()
    theirs = ask_peer("trees", "catboost_table.py", learn, fresh, about["target"], about["task"])
    figures = [
        each.get(name) or np.nan
        for each in (ours | {"seconds": seconds}, theirs)
        for name in ("score", "log_loss", "seconds")
    ]
    return [*figures, model["score"]]


def run_quality(folder, tables):
    """On the folds of `quality.py`. Our time runs from the upload until the model is ready."""
    figures = ("score", "log loss", "seconds")
    heading("Table", *(f"{who} {name}" for who in ("Our", "Its") for name in figures), "Stored")
    results = []
    with service(folder) as server:
        server.client.train_loans(algorithm="boosting")
        for name, about in json.loads((tables / "index.json").read_text()).items():
            header, *rows = read_table(tables, name)
            folds = [_one_fold(folder, server.client, header, rows, k, about) for k in range(FOLDS)]
            results.append(np.mean(folds, axis=0))
            row(name, *(f"{number:.3f}".replace("nan", "") for number in results[-1]))
    row(f"mean of {len(results)}", *(f"{mean:.4f}" for mean in np.nanmean(results, axis=0)))
