"""Learning from words: on made-up reviews, and on business tables beside CatBoost.

A folder of business tables has a NAME.csv.gz for each entry of its index.json, which gives the
`name`, the `target`, the `task`, and the columns of `text`.
"""

import json
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

import cartserve
from benchmarks.common import HERE, ask_peer, heading, row, service
from benchmarks.serving import load
from cartserve.training.warm_up import warm_up, warm_up_the_rest

N_REVIEWS, N_FRESH, N_WORDS = 100_000, 10_000, 40_000
_SCRIPT = """
import json, os, sys, time, polars as pl, cartserve
from benchmarks.common import peak_memory
from sklearn.metrics import roc_auc_score
learn, fresh = (pl.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("learn", "fresh"))
started = time.perf_counter()
model = getattr(cartserve, sys.argv[2])(**json.loads(sys.argv[3])).fit(learn.drop("y"), learn["y"])
seconds, peak = time.perf_counter() - started, peak_memory(os.getpid())
score = roc_auc_score(fresh["y"], model.predict_proba(fresh.drop("y"))[:, 1])
print(f"{score:.3f} | {seconds:.0f} s | {peak >> 20} MiB")
"""
CASES = {
    "the default tree": ("TreeClassifier", {"pruning": "auto"}),
    "default boosting": ("BoostingClassifier", {}),
}


def reviews(n_rows):
    """They have 30 words on average, which are as common as Zipf's law says. One in 20 tells."""
    rng, letters = np.random.default_rng(0), np.array([*"abcdefghijklmnopqrstuvwxyz"])
    words = np.array(
        ["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(N_WORDS)], object
    )
    effects = rng.normal(size=N_WORDS) * 2 * (rng.random(N_WORDS) < 0.05)
    shares, ends = 1 / np.arange(3, N_WORDS + 3), rng.integers(5, 56, n_rows).cumsum()
    drawn = np.split(rng.choice(N_WORDS, ends[-1], p=shares / shares.sum()), ends[:-1])
    risks = np.array([effects[own].sum() for own in drawn]) + rng.logistic(size=n_rows)
    texts = [" ".join(words[own]).capitalize() + "." for own in drawn]
    return pd.DataFrame({"review": texts, "y": risks > np.quantile(risks, 0.8)})


def run(folder):
    warm_up()
    warm_up_the_rest()
    table = reviews(N_REVIEWS + N_FRESH)
    table[N_FRESH:].to_csv(folder / "learn.csv", index=False)
    table[:N_FRESH].to_csv(folder / "fresh.csv", index=False)
    heading(f"{N_REVIEWS:,} reviews", "ROC AUC", "Time", "Peak memory of the whole process")
    for title, (kind, settings) in CASES.items():
        command = [sys.executable, "-c", _SCRIPT, folder, kind, json.dumps(settings)]
        row(title, subprocess.check_output(command, cwd=HERE.parent, text=True).strip())
    peer = ask_peer("trees", "fit_words.py", folder / "learn.csv", folder / "fresh.csv")
    row(
        "LightGBM on scikit-learn's word flags, with no score",
        f"{peer['score']:.3f}",
        f"{peer['seconds']:.0f} s",
        "",
    )
    _serve(folder, table[:20_000])


def _serve(folder, table):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 20))).add_prefix("x")
    numbers["y"] = numbers["x0"] * numbers["x1"] + numbers["x2"] > 0
    heading("Requests a second", "One review", "One row of 20 numbers", "Ratio")
    with service(folder) as server:
        for algorithm, settings in (("tree", {}), ("boosting", {"n_estimators": 300})):
            runs = []
            for own in (table, numbers):
                fields = {"target": "y", "algorithm": algorithm, "hyperparameters": settings}
                model = server.client.train(file=own.to_parquet(), **fields)
                body = {"data": own.drop(columns="y")[:1].to_dict("records")}
                runs.append((f"{server.url}/models/{model['id']}/predict", body))
            rates = np.median([[load(folder, *each)[0] for each in runs] for _ in range(3)], axis=0)
            row(algorithm, *(f"{rate:,.0f}" for rate in rates), f"{rates[0] / rates[1]:.2f}")


def run_business(folder, tables):
    """A drawn quarter of each table is kept fresh. Each fit has one thread."""
    warm_up()
    warm_up_the_rest()
    warnings.simplefilter("ignore")
    heading("Table", "Tree", "Boosting", "CatBoost", "Boosting's CPU", "CatBoost's CPU")
    results = []
    for entry in json.loads((tables / "index.json").read_text()):
        X = pd.read_csv(tables / f"{entry['name']}.csv.gz", low_memory=False)
        is_fresh = np.random.default_rng(0).permutation(len(X)) % 4 == 0
        X[~is_fresh].to_csv(folder / "learn.csv", index=False)
        X[is_fresh].to_csv(folder / "fresh.csv", index=False)
        y = X.pop(entry["target"])
        tree, _, _ = _fit("Tree", entry, X, y, is_fresh, pruning="auto")
        boosting, seconds, dates = _fit("Boosting", entry, X, y, is_fresh)
        about = json.dumps(entry | {"dates": dates})
        peer = ask_peer(
            "trees", "catboost_words.py", folder / "learn.csv", folder / "fresh.csv", about
        )
        results.append([tree, boosting, peer["score"], seconds, peer["seconds"]])
        row(entry["name"], *_cells(results[-1]))
    row(f"mean of {len(results)}", *_cells(np.mean(results, axis=0)))


def _fit(learner, entry, X, y, is_fresh, **settings):
    """Give the score on the fresh rows, the CPU time, and the columns that were read as dates."""
    is_number, started = entry["task"] == "regression", time.process_time()
    model = getattr(cartserve, learner + ("Regressor" if is_number else "Classifier"))
    model = model(threads=1, **settings).fit(X[~is_fresh], y[~is_fresh])
    seconds = time.process_time() - started
    dates = [each.name for each in model.model_.schema.features if each.type == "datetime"]
    if is_number:
        return r2_score(y[is_fresh], model.predict(X[is_fresh])), seconds, dates
    return roc_auc_score(y[is_fresh], model.predict_proba(X[is_fresh])[:, 1]), seconds, dates


def _cells(figures):
    return [*(f"{score:.3f}" for score in figures[:3]), *(f"{each:.1f} s" for each in figures[3:])]
