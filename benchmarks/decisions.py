"""Costs, limits, medians, intervals and drift, on the tables of `quality.py` and by its folds."""

import json

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import heading, row, service
from benchmarks.quality import FOLDS
from tests.support.tables import as_csv

MISSED_DEFAULT = 5


def folds_of(tables, name):
    table = pd.read_csv(tables / f"{name}.csv.gz", keep_default_na=False, na_values="")
    for fold in range(FOLDS):
        is_fresh = np.arange(len(table)) % FOLDS == fold
        yield table[~is_fresh], table[is_fresh]


def cost(truth, answers, pos_label=None):
    truth, answers = np.asarray(truth), np.asarray(answers)
    return np.mean((truth != answers) * np.where(truth == "bad", MISSED_DEFAULT, 1))


def post(client, model, route, table):
    return client.send_table(f"/models/{model['id']}/{route}", as_csv(table)).json()


def tuned_peer(learn, fresh):
    X = pd.get_dummies(pd.concat([learn, fresh]).drop(columns="Status")).to_numpy(float)
    X, X_new, y = X[: len(learn)], X[len(learn) :], learn["Status"].to_numpy(str)
    alphas = {"ccp_alpha": np.geomspace(1e-4, 0.02, 20)}
    tree = GridSearchCV(DecisionTreeClassifier(random_state=0), alphas).fit(X, y).best_estimator_
    scoring = make_scorer(cost, greater_is_better=False, pos_label="good")
    return TunedThresholdClassifierCV(tree, scoring=scoring).fit(X, y).predict(X_new)


def on_credit(client, learn, fresh):
    def train(**fields):
        return client.train(file=as_csv(learn), target="Status", **fields)

    plain, careful = train(), train(costs={"bad": {"good": MISSED_DEFAULT}})
    limits = {"monotonic": {"Income": 1, "Seniority": 1}}
    limited = train(positive_class="good", hyperparameters=limits)
    answers = [post(client, model, "predict", fresh)["predictions"] for model in (plain, careful)]
    costs = [cost(fresh["Status"], each) for each in (*answers, tuned_peer(learn, fresh))]
    return *costs, *(post(client, model, "score", fresh)["roc_auc"] for model in (plain, limited))


def on_ames(client, learn, fresh, target):
    mistyped = learn.copy()
    mistyped.loc[learn.index[0], target] *= 100
    for criterion in ("absolute_error", "squared_error"):
        for table in (learn, mistyped):
            asked = {"criterion": criterion}
            model = client.train(file=as_csv(table), target=target, hyperparameters=asked)
            yield post(client, model, "score", fresh)["mae"]


def run(folder, tables):
    index = json.loads((tables / "index.json").read_text())
    with service(folder) as server:
        client = server.client
        heading("On fresh rows", "Measured")
        found = np.mean([on_credit(client, *fold) for fold in folds_of(tables, "credit_data")], 0)
        row(
            "credit, cost: plain; with `costs`; scikit-learn",
            "{:.3f}; {:.3f}; {:.3f}".format(*found),
        )
        row("credit, ROC AUC: free; with two limits", "{:.3f}; {:.3f}".format(*found[3:]))
        price = index["ames"]["target"]
        found = np.mean([[*on_ames(client, *fold, price)] for fold in folds_of(tables, "ames")], 0)
        for criterion, errors in (("absolute_error", found[:2]), ("squared_error", found[2:])):
            row(
                f"ames, MAE of `{criterion}`: clean; one price × 100",
                "{:,.0f}; {:,.0f}".format(*errors),
            )

        n_samples = n_flagged = 0
        for name, about in index.items():
            covered = []
            for learn, fresh in folds_of(tables, name):
                model = client.train(file=as_csv(learn), target=about["target"], task=about["task"])
                for start in range(0, min(len(fresh), 1000), 200):
                    n_flagged += post(client, model, "drift", fresh[start : start + 200])["drifted"]
                    n_samples += 1
                if about["task"] == "regression" and len(learn) > 1000:
                    ends = np.array(post(client, model, "predict?interval=0.9", fresh)["intervals"])
                    covered.append(fresh[about["target"]].between(*ends.T).mean())
            if covered:
                row(f"{name}, share within `interval=0.9`", f"{np.mean(covered):.1%}")
        row("samples of up to 200 rows flagged as drifted", f"{n_flagged} of {n_samples}")
