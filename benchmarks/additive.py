"""Additive models beside InterpretML's EBM, short cards, and tariffs beside LightGBM.

It takes either kind of folder: that of `quality.py`, or that of business tables in `words.py`.
"""

import json
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import d2_tweedie_score, r2_score, roc_auc_score

import cartserve
from benchmarks.common import ask_peer, heading, row
from cartserve.training.warm_up import warm_up, warm_up_the_rest

_SMALL_TABLE, _SPLITS = 2_000, 8


def splits_of(tables):
    """Give each table's entry, its rows, and the flags of the fresh rows in each of its splits."""
    index = json.loads((tables / "index.json").read_text())
    if isinstance(index, list):
        for entry in index:
            X = pd.read_csv(tables / f"{entry['name']}.csv.gz", low_memory=False)
            is_fresh = np.random.default_rng(0).permutation(len(X)) % 4 == 0
            yield entry | {"measure": "roc_auc"}, X, [is_fresh]
        return
    for name, entry in index.items():
        if name != "mpg":  # The means of the other benchmarks leave it out too.
            X = pd.read_csv(tables / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
            folds = range(4 if len(X) < _SMALL_TABLE else 1)
            about = {"name": name, "target": entry["target"], "task": entry["task"]}
            yield about | {"measure": "accuracy"}, X, [np.arange(len(X)) % 4 == k for k in folds]


def fit(learner, entry, table, is_fresh, **settings):
    """Give the score on the fresh rows, the CPU time, and the model."""
    X, y = table.drop(columns=entry["target"]), table[entry["target"]]
    is_number, started = entry["task"] == "regression", time.process_time()
    model = getattr(cartserve, learner + ("Regressor" if is_number else "Classifier"))
    model = model(threads=1, **settings).fit(X[~is_fresh], y[~is_fresh])
    seconds, X, y = time.process_time() - started, X[is_fresh], y[is_fresh]
    if is_number:
        return r2_score(y, model.predict(X)), seconds, model
    if entry["measure"] == "accuracy":
        return model.score(X, y), seconds, model
    return roc_auc_score(y, model.predict_proba(X)[:, 1]), seconds, model


def _get_ready():
    warm_up()
    warm_up_the_rest()
    warnings.simplefilter("ignore")


def run(folder, tables):
    _get_ready()
    heading("Table", "Additive", "EBM", "Its CPU", "EBM's CPU")
    results = []
    for entry, table, splits in splits_of(tables):
        by_split = []
        for is_fresh in splits:
            score, seconds, model = fit("Additive", entry, table, is_fresh)
            dates = [each.name for each in model.model_.schema.features if each.type == "datetime"]
            table[~is_fresh].to_csv(learn := folder / "learn.csv", index=False)
            table[is_fresh].to_csv(fresh := folder / "fresh.csv", index=False)
            peer = ask_peer(
                "trees", "fit_ebm.py", learn, fresh, json.dumps(entry | {"dates": dates})
            )
            by_split.append([score, peer["score"], seconds, peer["seconds"]])
        results.append(np.mean(by_split, axis=0))
        row(entry["name"], *_cells(results[-1]))
    row(f"mean of {len(results)}", *_cells(np.mean(results, axis=0)))


def _cells(figures):
    return [*(f"{score:.3f}" for score in figures[:2]), *(f"{each:.1f} s" for each in figures[2:])]


def run_cards(folder, tables):
    _get_ready()
    heading("ROC AUC", "With pairs", "Without", "30 lines", "The default tree")
    asked = [{}, {"interactions": 0}, {"interactions": 0, "leaf_budget": 30}]
    kinds, results = [*(("Additive", each) for each in asked), ("Tree", {"pruning": "auto"})], []
    for entry, table, splits in splits_of(tables):
        if entry["task"] == "classification" and table[entry["target"]].nunique() == 2:
            own = entry | {"measure": "roc_auc"}
            scores = [[fit(kind, own, table, s, **more)[0] for s in splits] for kind, more in kinds]
            results.append(np.mean(scores, axis=1))
            row(entry["name"], *(f"{score:.3f}" for score in results[-1]))
    row(f"mean of {len(results)}", *(f"{score:.3f}" for score in np.mean(results, axis=0)))


def run_tariff(folder, tables):
    """The cost for each year of a policy, weighted by its years, under the power 1.5."""
    _get_ready()
    X = pd.read_csv(tables / "belgian_motor_claims.csv.gz")
    years = X.pop("expo")
    y, ours = X.pop("amount") / years, {"criterion": "tweedie", "threads": 1}
    learners = {
        "boosting": cartserve.BoostingRegressor(**ours).fit,
        "additive": cartserve.AdditiveRegressor(**ours).fit,
        "a card of 20 lines": cartserve.AdditiveRegressor(leaf_budget=20, **ours).fit,
        "LightGBM": _LightGBM(stops_early=False).fit,
        "LightGBM with small trees, stopped early": _LightGBM(stops_early=True).fit,
    }
    heading(f"Mean of {_SPLITS} splits", "D²", "Predicted over actual total", "CPU")
    for name, learn in learners.items():
        results = []
        for seed in range(_SPLITS):
            fresh, started = np.random.default_rng(seed).random(len(X)) < 0.25, time.process_time()
            model = learn(X[~fresh], y[~fresh], years[~fresh])
            seconds, answers = time.process_time() - started, model.predict(X[fresh])
            d2 = d2_tweedie_score(y[fresh], answers, sample_weight=years[fresh], power=1.5)
            results.append([d2, answers @ years[fresh] / (y * years)[fresh].sum(), seconds])
        d2, ratio, seconds = np.mean(results, axis=0)
        row(name, f"{d2:.4f}", f"{ratio:.2f}", f"{seconds:.2f} s")


class _LightGBM:
    def __init__(self, stops_early):
        self._stops_early = stops_early

    def fit(self, X, y, weights):
        import lightgbm

        texts = X.select_dtypes(exclude="number")
        self._types = {name: pd.CategoricalDtype(texts[name].unique()) for name in texts}
        X, rounds = X.astype(self._types), 100
        settings = {"objective": "tweedie", "num_threads": 1, "verbose": -1}
        if self._stops_early:
            settings |= {"num_leaves": 5, "learning_rate": 0.05}
            stopping = [lightgbm.early_stopping(30, verbose=False)]
            rows = lightgbm.Dataset(X, y, weight=weights)
            curves = lightgbm.cv(settings, rows, 1000, stratified=False, callbacks=stopping)
            rounds = len(next(iter(curves.values())))
        self._model = lightgbm.train(settings, lightgbm.Dataset(X, y, weight=weights), rounds)
        return self

    def predict(self, X):
        return self._model.predict(X.astype(self._types))
