import csv
import io
from datetime import date, timedelta

import numpy as np
import pytest

from cartserve import TreeRegressor
from cartserve.errors import BadInput
from tests.support.server import refusal


def noisy_on_one_side(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 2))
    y = 20 + 8 * (X[:, 0] > 0) + 3 * X[:, 1] + rng.normal(size=n_rows) * np.where(X[:, 0] > 0, 4, 1)
    return X, y


def covers(intervals, y):
    low, high = np.array(intervals).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize(
    "hyperparameters",
    [
        {},
        {"max_depth": -1},
        {"criterion": "absolute_error"},
        {"criterion": "poisson", "max_depth": 4},
    ],
    ids=str,
)
def test_intervals_cover_fresh_rows_and_are_wider_in_noisier_leaves(client, hyperparameters):
    (X, y), (fresh, truth) = noisy_on_one_side(0, 2000), noisy_on_one_side(1, 4000)
    model = client.train(X=X.tolist(), y=y.tolist(), hyperparameters=hyperparameters)
    for coverage in (0.5, 0.9):
        intervals = client.predict(model, f"?interval={coverage}", X=fresh.tolist())["intervals"]
        assert covers(intervals, truth).mean() == pytest.approx(coverage, abs=0.035)
    widths, is_noisy = np.diff(intervals)[:, 0], fresh[:, 0] > 0
    assert widths[is_noisy].mean() > 2.5 * widths[~is_noisy].mean()


def test_rows_after_the_training_period_get_the_errors_of_later_rows(client):
    rng, days = np.random.default_rng(0), np.arange(1500)
    levels = 100 + days / 20 + rng.normal(size=1500)
    rows = [{"day": str(date(2020, 1, 1) + timedelta(int(day))), "y": levels[day]} for day in days]
    model = client.train(data=rows[:1300:2], target="y", time="day")
    for fresh in (rows[1:1300:2], rows[1300:]):
        intervals = client.predict(model, "?interval=0.9", data=fresh)["intervals"]
        assert covers(intervals, [row["y"] for row in fresh]).mean() > 0.85
        assert (np.diff(intervals).mean() > 10) == (fresh[0] is rows[1300])


def test_intervals_come_as_csv_and_survive_an_export(client):
    X, y = noisy_on_one_side(0, 300)
    model, body = client.train(X=X.tolist(), y=y.tolist()), {"X": [[0.5, 0], ["?!", 0]]}
    query = "?interval=0.8&on_error=flag"
    first, second = client.predict(model, query, **body)["intervals"]
    text = client.post(
        f"/models/{model['id']}/predict{query}", json=body, headers={"Accept": "text/csv"}
    ).text
    line = next(csv.DictReader(io.StringIO(text)))
    assert ([float(line["interval_low"]), float(line["interval_high"])], second) == (first, None)
    again = client.post("/models/import", content=client.export(model, "json").content).json()
    assert client.predict(again, query, **body)["intervals"][0] == first


def test_an_interval_that_cannot_be_given_is_refused(client):
    X, y = noisy_on_one_side(0, 30)
    for labels, coverage, cause in (
        (y, 0.99, "at most 0.935"),
        (y, 90, "less than 1"),
        (y[:5], 0.5, "held no rows out"),
        (y > 24, 0.9, "for regression"),
    ):
        model = client.train(
            X=X[: len(labels)].tolist(),
            y=labels.tolist(),
            task="classification" if labels.dtype == bool else "regression",
        )
        path = f"/models/{model['id']}/predict?interval={coverage}"
        assert cause in refusal(client.post(path, json={"X": [[0, 0]]}))


def test_an_estimator_has_intervals_once_it_holds_rows_out():
    (X, y), (fresh, truth) = noisy_on_one_side(0, 2000), noisy_on_one_side(1, 4000)
    for settings in ({"pruning": "auto"}, {"max_depth": 4, "intervals": True}):
        intervals = TreeRegressor(**settings).fit(X, y).predict_interval(fresh)
        assert covers(intervals, truth).mean() == pytest.approx(0.9, abs=0.03)
    with pytest.raises(BadInput, match="intervals=True"):
        TreeRegressor(max_depth=4).fit(X, y).predict_interval(fresh)
