"""Panels and series, and how to read a model's score and intervals for each use."""

import numpy as np
import pandas as pd
import pytest

from tests.support.tables import as_csv

ALGORITHMS = ["tree", "forest", "boosting", "additive"]


SLOW_ENSEMBLES = ["tree", *(pytest.param(each, marks=pytest.mark.slow) for each in ALGORITHMS[1:])]


def panel(n_subjects=36, n_visits=10):
    """Each subject has a level of its own, which its other columns do not foretell."""
    rng, subject = np.random.default_rng(0), np.arange(n_subjects).repeat(n_visits)
    dose = rng.normal(size=len(subject)).round(2)
    y = dose + 2 * rng.normal(size=n_subjects)[subject] + rng.normal(scale=0.3, size=len(dose))
    visit = np.tile(np.arange(n_visits), n_subjects)
    return pd.DataFrame({"who": subject, "visit": visit, "dose": dose, "y": y})


def series(n_rows=600):
    """A level that keeps rising, beside a measurement that rises with it."""
    rng, step = np.random.default_rng(0), np.arange(n_rows)
    level = step / 20 + rng.normal(scale=0.2, size=n_rows).cumsum()
    other = np.exp(level / 10) + rng.normal(scale=0.05, size=n_rows)
    return pd.DataFrame({"other": other, "y": level + rng.normal(scale=0.3, size=n_rows)})


def stores(n_stores, seed=0):
    """Each has its floor area, a level that the area does not foretell, and thirty weeks."""
    rng, store = np.random.default_rng(0), np.arange(n_stores).repeat(30)
    area, level = rng.integers(400, 9000, 500), 5 * rng.normal(size=500)
    offer, noise = np.random.default_rng(seed).normal(size=(2, len(store)))
    frame = pd.DataFrame({"area": area[store], "store": 1 + store, "offer": offer})
    return frame.assign(y=level[store] + offer + 0.3 * noise)


TIMES = {
    "a year": lambda step: {"k": 1950 + step // 12},
    "a year and a month": lambda step: {"k": 1950 + step // 12, "m": step % 12 + 1},
    "a counter": lambda step: {"k": 5 * step + 40},
    "a date": lambda step: {"k": np.datetime64("2020-01-01") + step},
    "a date as a number": lambda step: {
        "k": pd.date_range("2020-01-01", periods=len(step)).strftime("%Y%m%d").astype(int)
    },
}


def train(client, frame, **fields):
    model = client.train(file=as_csv(frame), target="y", **fields)
    return model, client.read(f"/models/{model['id']}/score")


def error_and_coverage(client, model, fresh):
    answer = client.predict(model, "?interval=0.9", file=as_csv(fresh))
    low, high = np.transpose(answer["intervals"])
    return np.sqrt(np.square(fresh.y - answer["predictions"]).mean()), fresh.y.between(
        low, high
    ).mean()


def widths(client, model, rows):
    return np.diff(client.predict(model, "?interval=0.9", file=as_csv(rows))["intervals"])


def chosen(stored):
    (check,) = (each for each in stored["checks"] if each["chosen"])
    assert (check["score"], check["interval"]) == (stored["score"], stored["interval"])
    return check["split"], check["column"]
