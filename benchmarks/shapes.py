"""Every learner on tables of many shapes, fitting and predicting, beside its fastest peer."""

import io
import math
import time
import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, tree

import cartserve
from benchmarks.common import ask_peer, heading, row, service, timed
from cartserve.training.warm_up import warm_up, warm_up_the_rest

BOOSTING = {"n_estimators": 100, "learning_rate": 0.1}
PLAIN = {"max_leaf_nodes": 31, "min_samples_leaf": 20, "subsample": 1.0, "max_features": 1.0}
_MOST_CELLS = 25_000_000
_ENOUGH_SECONDS = 1.5


def table(shape, n_rows):
    """The label rests on ten columns, with some noise. Wide tables get fewer rows."""
    rng, width = np.random.default_rng(0), {"flags": 400, "wide": 700}.get(shape, 24)
    if shape.startswith("sparse"):
        return sparse_table((min(n_rows, _MOST_CELLS // 1_200), 1_200), 0.015, "flags" in shape)
    n_rows = min(n_rows, _MOST_CELLS // width)
    X = rng.normal(size=(n_rows, width))
    if shape == "flags":
        X = (X > 2.17).astype(np.float64)
    elif shape == "mixed":
        X[:, 1::3], X[:, 2::3] = np.floor(np.exp(X[:, 1::3])), X[:, 2::3] > 1
        X[:, :6][rng.random((n_rows, 6)) < 0.1] = np.nan
    known = np.nan_to_num(X[:, : 100 if shape == "flags" else 10])
    signal = known @ rng.normal(size=known.shape[1]) + known[:, 0] * known[:, 1]
    signal += 0.3 * signal.std() * rng.normal(size=n_rows)
    n_classes = 5 if shape == "five classes" else 2
    return X, np.quantile(signal, np.arange(1, n_classes) / n_classes).searchsorted(signal)


def sparse_table(shape, density, of_flags):
    """The label rests on a hundred columns, with some noise."""
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(sparse.random_array(shape, density=density, rng=rng))
    X.data = np.ones(X.nnz) if of_flags else X.data
    signal = X[:, :100] @ rng.normal(size=100)
    signal += 0.3 * signal.std() * rng.normal(size=shape[0])
    return X, (signal > np.median(signal)).astype(np.int64)


def rivals(learner, **changes):
    """Our estimator, then its peers at equal settings."""
    if learner == "tree":
        return cartserve.TreeClassifier(max_depth=10), [tree.DecisionTreeClassifier(max_depth=10)]
    if learner == "forest":
        settings = {"n_estimators": 20} | changes
        return cartserve.ForestClassifier(**settings), [
            ensemble.RandomForestClassifier(n_jobs=-1, **settings)
        ]
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    settings = BOOSTING | changes
    return cartserve.BoostingClassifier(**settings, **PLAIN, l2_regularization=0.0), [
        LGBMClassifier(**settings, verbose=-1),
        XGBClassifier(
            **settings, max_leaves=31, max_depth=0, grow_policy="lossguide", reg_lambda=0
        ),
    ]


def best_time(work):
    time.sleep(0.1)  # A peer's threads spin for a while after their work.
    times = [timed(work)[0]]
    while sum(times) < _ENOUGH_SECONDS and len(times) < 7:
        times.append(timed(work)[0])
    return min(times)


def speed(ours, peers, work, seconds_of_another=math.inf):
    """How many times as fast we are as the fastest peer."""
    own = best_time(lambda: work(ours))
    theirs = [best_time(lambda peer=peer: work(peer)) for peer in peers]
    return f"{min(*theirs, seconds_of_another) / own:.1f}× ({own:.3f} s)"


def race(folder, learner, shape, n_rows, **changes):
    (X, y), (ours, peers) = table(shape, n_rows), rivals(learner, **changes)
    cells = [speed(ours, peers, lambda model: model.fit(X, y))]
    forms = [X] if sparse.issparse(X) else [X, pd.DataFrame(X), pd.DataFrame(X, dtype=np.float32)]
    of_ydf = [math.inf] * len(forms)
    if learner == "boosting" and not sparse.issparse(X):
        of_ydf = ydf_seconds(folder, X, y, ours.n_estimators)
    for rows, seconds in zip(forms, of_ydf, strict=True):
        cells.append(speed(ours, peers, lambda model, rows=rows: model.predict(rows), seconds))
    title = learner if learner == "tree" else f"{learner} of {ours.n_estimators}"
    row(title, shape, f"{X.shape[0]:,} × {X.shape[1]:,}", *cells, *[""] * (3 - len(forms)))


def ydf_seconds(folder, X, y, n_rounds):
    """How long its boosting takes to predict the table in each of the three forms."""
    np.savez(folder / "table.npz", X=X, y=y)
    return ask_peer("trees", "predict_with_ydf.py", folder / "table.npz", n_rounds)


def over_http(client, learner, n_rows):
    """The peer does the same from the same CSV file, but in this process and without a score."""
    X, y = table("mixed", n_rows)
    file = pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y).to_csv(index=False).encode()
    settings = {"tree": {"max_depth": 10}, "forest": {"n_estimators": 20}}.get(
        learner, BOOSTING | PLAIN
    )
    fields, peers = {"algorithm": learner, "hyperparameters": settings}, rivals(learner)[1]
    training, model = timed(lambda: client.train(file=file, target="y", **fields))
    answering = best_time(
        lambda: client.send_table(f"/models/{model['id']}/predict", file).raise_for_status()
    )

    def read():
        return pd.read_csv(io.BytesIO(file)).drop(columns="y")

    fitting = min(timed(lambda peer=peer: peer.fit(read(), y))[0] for peer in peers)
    predicting = min(best_time(lambda peer=peer: peer.predict_proba(read())) for peer in peers)
    row(
        learner,
        f"{len(X):,}",
        f"{fitting / training:.1f}× ({training:.2f} s)",
        f"{predicting / answering:.1f}× ({answering:.3f} s)",
    )


def _start():
    warnings.simplefilter("ignore")
    warm_up()
    warm_up_the_rest()
    heading("Learner", "Table", "Size", "Fit", "Predict the matrix", "a frame", "a float32 frame")


def run(folder):
    """A few sizes at which a whole run takes minutes."""
    _start()
    race(folder, "tree", "dense", 300_000)
    race(folder, "forest", "dense", 100_000)
    race(folder, "forest", "dense", 60_000, n_estimators=40)
    race(folder, "forest", "flags", 20_000, n_estimators=8)
    race(folder, "forest", "flags", 30_000, n_estimators=40)
    race(folder, "forest", "wide", 10_000)
    race(folder, "boosting", "dense", 300_000, n_estimators=200)
    race(folder, "boosting", "flags", 40_000)
    race(folder, "boosting", "mixed", 200_000)
    race(folder, "boosting", "wide", 10_000)
    race(folder, "boosting", "five classes", 50_000)
    for learner in ("tree", "forest", "boosting"):
        for shape in ("sparse flags", "sparse numbers"):
            race(folder, learner, shape, 20_000)


def run_all(folder, sizes=(1_000, 1_000_000)):
    """Each learner on each shape, very small and very large."""
    _start()
    for n_rows in sizes:
        for learner in ("tree", "forest", "boosting"):
            for shape in ("dense", "flags", "wide", "mixed", "five classes"):
                race(folder, learner, shape, n_rows)
    heading("Over HTTP, mixed", "Rows", "Train and score", "Predict a file")
    with service(folder) as server:
        for n_rows in sizes:
            for learner in ("tree", "forest", "boosting"):
                over_http(server.client, learner, n_rows)
