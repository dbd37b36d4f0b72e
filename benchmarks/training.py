"""Fitting from arrays in memory, sorting included, on all cores."""

import io
import json

import numpy as np
import polars as pl
from sklearn.datasets import load_digits, make_classification, make_regression

from benchmarks.common import ask_peer, heading, median_time, row, score_of, service
from cartserve import TreeClassifier, TreeRegressor
from cartserve.training.warm_up import warm_up

NEW_ROWS = 5_000
ALL = ("scikit-learn", "ydf", "lightgbm")


def classes(rows, columns=20, **more):
    return make_classification(rows + NEW_ROWS, columns, random_state=0, **more)


def race(
    folder, title, table, peers=ALL[:1], new=NEW_ROWS, weights=None, categorical=(), **settings
):
    """Trees part ways at tied gains, so they are checked to agree by their score on new rows."""
    X, y = table
    X, y, X_new, y_new = X[new:].copy(), y[new:], X[:new], y[:new]
    extra = {} if weights is None else {"weights": weights}
    np.savez(folder / "arrays.npz", X=X, y=y, X_new=X_new, **extra)
    regression, repeats = y.dtype.kind == "f", 3 if X.size > 1e6 else 41

    kind = TreeRegressor if regression else TreeClassifier
    arguments = folder / "arrays.npz", json.dumps(settings), repeats
    times, ratios, cells = [], {peer: [] for peer in peers}, {}
    # A short race is run in turns, since the machine's speed drifts for longer than it lasts.
    for _ in range(1 if X.size > 1e6 else 9):
        seconds, model = median_time(
            lambda: kind(categorical=categorical, **settings).fit(X, y, weights), repeats + 4
        )
        times.append(seconds)
        ours = score_of(model.predict(X_new), y_new)
        for peer in peers:
            result = ask_peer("trees", "fit.py", peer, *arguments)
            theirs = score_of(result["answers"], y_new)
            assert abs(ours - theirs) < 0.02 + 1 / np.sqrt(new), (title, peer, ours, theirs)
            ratios[peer].append(result["seconds"] / seconds)
            cells[peer] = (
                f"{np.median(ratios[peer]):.1f}× {peer} {result['version']} ({theirs:.3f})"
            )
    row(title, f"{np.median(times):.3f} s ({ours:.3f})", "; ".join(cells.values()))


def run(folder):
    warm_up()
    heading("Work", "Our time (score)", "Speed against (their score)")
    race(folder, "100,000 × 20, full depth", classes(100_000), ALL[:2])
    race(folder, "100,000 × 20, depth 8", classes(100_000), ALL, max_depth=8)
    race(folder, "1,000,000 × 20, depth 8", classes(1_000_000), ALL, max_depth=8)
    race(folder, "regression", make_regression(100_000 + NEW_ROWS, 20, noise=10, random_state=0))
    criteria(folder)
    race(folder, "entropy", classes(100_000), criterion="entropy")
    race(folder, "10 classes", classes(100_000, n_classes=10, n_informative=10))
    weights = np.random.default_rng(0).uniform(0.5, 2, 100_000)
    race(folder, "weights", classes(100_000), weights=weights)
    race(folder, "5,000 × 1,000", classes(5_000, 1_000))
    categorical = ask_peer("trees", "flights.py", folder / "flights.npz")
    flights = np.load(folder / "flights.npz")
    race(folder, "nycflights13", (flights["X"], flights["y"]), categorical=categorical)
    race(folder, "digits", load_digits(return_X_y=True), new=200)
    over_http(folder)
    hard_shapes()


def criteria(folder):
    X, y = make_regression(100_000 + NEW_ROWS, 20, noise=10, random_state=0)
    counts = np.random.default_rng(0).poisson(np.exp(2 + y / y.std() / 2)).astype(float)
    race(folder, "`absolute_error`", (X, y), criterion="absolute_error")
    race(folder, "`poisson`", (X, counts), criterion="poisson")


def over_http(folder):
    heading(
        "Parquet upload to `ready`, all defaults", "Our time", "Speed against one scikit-learn fit"
    )
    with service(folder) as server:
        for rows in (100_000, 300_000):
            X, y = make_classification(rows, 20, random_state=0)
            np.savez(folder / "arrays.npz", X=X, y=y, X_new=X[:1])
            pl.DataFrame(X).with_columns(y=y).write_parquet(file := io.BytesIO())
            seconds, _ = median_time(
                lambda f=file: server.client.train(file=f.getvalue(), target="y"), 3
            )
            peer = ask_peer("trees", "fit.py", ALL[0], folder / "arrays.npz", "{}", 3)
            row(f"{rows:,} × 20", f"{seconds:.2f} s", f"{peer['seconds'] / seconds:.1f}×")


def hard_shapes():
    rng = np.random.default_rng(0)

    def levels(rows, count):
        codes = rng.integers(0, 10_000, rows)
        X = np.column_stack([codes, rng.normal(size=(rows, 4))])
        return X, (codes + (rng.random(rows) < 0.2) * rng.integers(0, count, rows)) % count, [0]

    shapes = [
        ("10,000 levels, 2 classes", 50_000, lambda n: levels(n, 2)),
        ("10,000 levels, 500 classes", 50_000, lambda n: levels(n, 500)),
        (
            "500 classes of noise",
            25_000,
            lambda n: (rng.random((n, 20)), rng.integers(0, 500, n), []),
        ),
        ("a chain", 5_000, lambda n: (np.arange(n)[:, None], np.arange(n) % 2, [])),
    ]
    heading("Shape, full depth", "Rows", "Time", "Four times the rows", "ns per cell and level")
    for title, rows, make in shapes:
        times, costs = [], []
        for X, y, categorical in (make(rows), make(4 * rows)):
            seconds, model = median_time(
                lambda X=X, y=y, c=categorical: TreeClassifier(categorical=c).fit(X, y), 3
            )
            visits = int(model.model_.tree.samples[model.model_.tree.splits].sum()) * X.shape[1]
            times.append(f"{seconds:.2f} s")
            costs.append(f"{seconds / visits * 1e9:.0f}")
        row(title, f"{rows:,}", *times, ", then ".join(costs))
