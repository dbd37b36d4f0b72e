from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeClassifier, TreeRegressor
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.model.date_parts import part_values
from cartserve.model.schema import Feature, Schema
from cartserve.params.tree import TreeParams
from cartserve.training.parts import with_parts

pytestmark = pytest.mark.quick

EPOCH = datetime(1970, 1, 1)


def moments(seed, n_rows=2000, days=1500):
    seconds = np.random.default_rng(seed).integers(days * 86_400, size=n_rows)
    return pd.DataFrame({"when": pd.Timestamp("1968-05-01") + pd.to_timedelta(seconds, "s")})


def test_parts_are_those_of_the_calendar():
    ends = [(end - EPOCH).total_seconds() for end in (datetime.min, datetime.max)]
    days = np.random.default_rng(0).uniform(*ends, 20_000) // 86_400
    seconds = np.concatenate([days * 86_400 + offset for offset in (0, 30_000, 86_399.999)])
    times = [EPOCH + timedelta(seconds=each) for each in seconds]
    assert part_values("weekday", seconds).tolist() == [time.weekday() for time in times]
    assert part_values("week", seconds).tolist() == [time.isocalendar().week for time in times]
    assert part_values("month", seconds).tolist() == [time.month - 1 for time in times]
    assert part_values("hour", seconds).tolist() == [time.hour for time in times]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda when: when.day_of_week >= 5, "when is a Saturday or Sunday"),
        (lambda when: when.day_of_week < 5, "when is a Monday to Friday"),
        (lambda when: when.month.isin([1, 2, 12]), "when is in January, February or December"),
        (lambda when: when.isocalendar().week.gt(46).astype(bool), "when is in week 47 to 53"),
        (lambda when: when.hour < 7, "when is between 00:00 and 06:59"),
    ],
)
def test_a_part_is_learned_said_in_words_and_credited_to_its_column(rule, words):
    X, later = moments(0).assign(noise=np.arange(2000) % 3), moments(1) + pd.Timedelta(days=3000)
    tree, truth = TreeClassifier().fit(X, rule(X["when"].dt)), rule(later["when"].dt)
    assert (tree.predict(later) == truth).all()
    (why,) = tree.explain(later[truth].head(1))
    assert why["path"] == [{"feature": "when", "condition": words}]
    assert (list(why["contributions"]), tree.feature_importances_.tolist()) == (["when"], [1, 0])


def test_the_service_lists_only_the_input_columns(client):
    days = pd.date_range("2020-01-01", periods=400)
    births = 100 - 30 * (days.day_of_week >= 5) + np.random.default_rng(0).normal(size=400)
    file = pd.DataFrame({"date": days, "births": births}).to_csv(index=False).encode()
    model = client.train(file=file, target="births")
    (feature,) = model["features"]
    assert (feature["name"], feature["type"], feature["importance"]) == ("date", "datetime", 1.0)
    assert feature["held_out_importance"] > 1
    assert model["score"] > 0.98
    split = client.nodes(model)[0]["split"]
    assert (split["part"], split["categories"]) == ("weekday", ["Saturday", "Sunday"])
    assert client.predict(model, X=[["2031-01-04"]])["warnings"] == []


@pytest.mark.parametrize("settings", [{"date_parts": False}, {"monotonic": {"when": 1}}])
def test_parts_can_be_switched_off_and_a_limited_date_has_none(settings):
    X = moments(0)
    tree = TreeRegressor(max_depth=2, **settings).fit(X, X["when"].dt.day_of_week)
    assert "day" not in tree.export("rules")


def test_the_date_itself_wins_a_tie():
    days = [
        *pd.date_range("2020-01-06", periods=15, freq="7D"),
        *pd.date_range("2022-01-04", periods=15, freq="7D"),
    ]
    tree = TreeClassifier().fit(pd.DataFrame({"when": days}), [0] * 15 + [1] * 15)
    assert tree.export("rules").startswith("if when <= 202")


@pytest.mark.parametrize("only_up", [[], ["when"]])
def test_a_suggested_date_meets_the_conditions_on_all_its_parts(only_up):
    X = moments(0)
    when = X["when"].dt
    y = (when.day_of_week == 2) & (when.hour > 15) & (when.year > 1969) | (when.month == 3) & (
        when.hour < 3
    )
    tree, rows = TreeClassifier().fit(X, y), X[~y].head(100)
    found = tree.counterfactuals(rows, True, only_up=only_up)
    changes = [(each["leaf"], each["changes"][0]) for row in found for each in row["suggestions"]]
    moved = pd.DataFrame({"when": [change["value"] for _, change in changes]})
    assert len(moved) > 100
    assert tree.apply(moved).tolist() == [leaf for leaf, _ in changes]
    assert all(change["value"] > change["current"] for _, change in changes) == bool(only_up)


def test_a_column_that_becomes_the_group_leaves_the_parts_of_a_date_in_place():
    days = np.arange(60.0) * 86_400
    features = [Feature(name="shop", type="number"), Feature(name="day", type="datetime")]
    schema = Schema(task="regression", target=features[0], features=features, input_columns=[])
    dataset = Dataset(schema, Examples(np.column_stack([np.arange(60) % 6, days]), days), [])
    grouped = with_parts(dataset, TreeParams(), threads=1).with_group("shop")
    assert [each.part for each in grouped.schema.split_features] == [None, "weekday"]
    assert grouped.training.features.T.tolist() == [[*days], [*part_values("weekday", days)]]
