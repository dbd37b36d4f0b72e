"""The default on tables whose rows are not independent, judged on rows that it never saw."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeClassifier
from tests.support.server import codes, refusal
from tests.support.tables import TITANIC, applicants, as_csv, drifting_days, repeated


def train(client, frame, **fields):
    model = client.train(file=as_csv(frame), target="y", **fields)
    return model | {"stored": client.read(f"/models/{model['id']}/score")}


def on_fresh(client, model, frame):
    return client.send_table(f"/models/{model['id']}/score", as_csv(frame)).json()["score"]


def shuffled(frame, seed=0):
    return frame.sample(frac=1, random_state=seed)


def oversampled(frame):
    extra = frame[frame.y == "bad"].sample(len(frame), replace=True, random_state=0)
    return pd.concat([frame, extra])


def customers(frame, name="customer_id", code=lambda number: 5000 + number):
    rows = repeated(frame, 6)
    noise = np.random.default_rng(0).normal(scale=0.01, size=(len(rows), 2))
    return rows.assign(
        income=rows.income + noise[:, 0],
        debt=rows.debt + noise[:, 1],
        **{name: rows.index.map(code)},
    )


DEPENDENT = {
    "twice": lambda frame: repeated(frame, 2),
    "one to four times": lambda frame: repeated(frame, np.arange(len(frame)) % 4 + 1),
    "a fifth twice": lambda frame: pd.concat([frame, frame[: len(frame) // 5]]),
    "with another id": lambda frame: repeated(frame, 3).assign(id=range(3 * len(frame))),
    "oversampled": oversampled,
    "customers": customers,
    "unnamed codes": lambda frame: customers(frame, "kdn", "K{}".format),
    "unnamed numbers": lambda frame: customers(frame, "kdn"),
}


@pytest.fixture(scope="module")
def plain(client):
    model = train(client, applicants(0, 1500))
    assert model["stored"]["split"] == "random"
    return model


@pytest.mark.parametrize("kind", DEPENDENT)
def test_copies_and_groups_neither_flatter_the_score_nor_spoil_the_tree(client, plain, kind):
    model = train(client, shuffled(DEPENDENT[kind](applicants(0, 1500))))
    fresh, plain_fresh = (on_fresh(client, m, applicants(1, 8000)) for m in (model, plain))
    assert model["stored"]["split"] == "group"
    assert abs(model["score"] - fresh) < 0.04
    assert fresh > plain_fresh - 0.02
    assert [f["name"] for f in model["features"]] == [f["name"] for f in plain["features"]]
    assert {"copied_rows", "grouped_rows"} & set(codes(model))
    assert ("oversampled" in codes(model)) == (kind == "oversampled")
    width, plain_width = (np.diff(m["stored"]["interval"])[0] for m in (model, plain))
    assert width > 0.9 * plain_width


def test_a_table_written_twice_gives_the_very_same_splits_and_score(client, plain):
    twice = train(client, shuffled(repeated(applicants(0, 1500), 2)))
    assert twice["stored"]["interval"] == pytest.approx(plain["stored"]["interval"])
    splits = [[node["split"] for node in client.nodes(model)] for model in (twice, plain)]
    assert splits[0] == splits[1]


@pytest.mark.parametrize("n_columns", [1, 5])
def test_copies_of_noise_score_like_noise(client, n_columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, n_columns))).add_prefix("m")
    frame = repeated(frame.assign(y=rng.choice(["a", "b"], 150)), 4)
    model = train(client, frame)
    assert (model["score"] < 0.62, model["tree"]["leaves"] < 6) == (True, True)
    trusting = train(client, frame, independent_rows=True)
    assert (trusting["stored"]["split"], trusting["independent_rows"]) == ("random", True)
    assert trusting["score"] > 0.75


def small_categories(noise):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, [3, 4, 5], (900, 3))
    flipped = rng.random(900) < noise
    y = (rng.random((3, 4, 5)) < 0.5)[tuple(cells.T)] ^ flipped
    return pd.DataFrame(np.array(list("abcde"))[cells], columns=list("pqr")).assign(y=y)


def look_up():
    cities = np.random.default_rng(0).integers(0, 25, 1200)
    columns = {
        name: [f"c{city % n}" for city in cities]
        for name, n in zip("pqrs", (25, 12, 7, 9), strict=True)
    }
    return pd.DataFrame(columns).assign(y=cities * 7 % 3)


def full_grid():
    grid = pd.DataFrame(list(product("abc", "abcd", "abcd")) * 10, columns=list("pqr"))
    return grid.assign(y=(grid.p == grid.q) ^ (grid.r == "a"))


@pytest.mark.parametrize(
    "make", [lambda: small_categories(0.2), lambda: small_categories(0), look_up, full_grid]
)
def test_rows_that_are_equal_by_nature_score_as_independent_ones(client, make):
    found, declared = (train(client, make(), independent_rows=flag) for flag in (None, True))
    assert (found["stored"]["split"], found["score"]) == ("random", declared["score"])
    assert client.nodes(found) == client.nodes(declared)


@pytest.mark.parametrize("asked", [{}, {"max_depth": 2}])
def test_a_frequency_table_gives_what_its_rows_give(client, asked):
    counted = train(client, TITANIC, weight="count", hyperparameters=asked)
    rows = repeated(TITANIC, TITANIC["count"]).drop(columns="count")
    expanded = train(client, shuffled(rows), hyperparameters=asked)
    assert client.nodes(counted) == client.nodes(expanded)
    assert (counted["score"], counted["rows"]) == (expanded["score"], 2201)
    assert counted["stored"]["interval"] == expanded["stored"]["interval"]
    assert counted["score"] > 0.77


def test_counts_of_millions_are_counted_without_being_written_out(client):
    millions = TITANIC.assign(
        count=TITANIC["count"] * 100_000 + (TITANIC["count"] > 0) * TITANIC.index
    )
    model = train(client, millions, weight="count")
    assert client.nodes(model)[0]["counts"] == millions.groupby("y")["count"].sum().tolist()
    assert model["score"] == pytest.approx(0.79, abs=0.005)


@pytest.mark.parametrize("highest", [4, 50_000])
def test_whole_weights_on_distinct_rows_are_no_counts(client, highest):
    frame = applicants(0, 400)
    frame["y"] = frame.y.to_numpy()[::-1]
    frame["w"] = np.random.default_rng(0).integers(highest // 4, highest, 400)
    model = train(client, frame, weight="w")
    assert (model["rows"], "no_better_than_baseline" in codes(model)) == (400, True)


def test_a_named_group_is_no_feature_and_a_shop_still_is(client):
    frame = applicants(0, 600).assign(shop_id=np.arange(600) % 30)
    found, named = train(client, frame), train(client, frame, group="SHOP_ID")
    assert (found["group"], found["features"][-1]["name"]) == (None, "shop_id")
    assert (named["group"], named["stored"]["split"]) == ("shop_id", "group")
    assert "shop_id" not in [feature["name"] for feature in named["features"]]
    assert np.diff(named["stored"]["interval"]) > 3 * np.diff(found["stored"]["interval"])
    assert on_fresh(client, named, applicants(1, 50)) > 0.5


def test_a_quantity_whose_rows_are_alike_is_no_group(client):
    age = np.arange(600) % 60 + 1
    noise = np.random.default_rng(0).normal(size=(3, 600))
    frame = pd.DataFrame({"months": age, "height": age + noise[0], "mass": age + noise[1]})
    assert train(client, frame.assign(y=age + noise[2]))["group"] is None


@pytest.mark.parametrize("fields", [{}, {"time": "day"}, {"time": "day", "ignore": ["day"]}])
def test_a_table_that_drifts_is_scored_on_later_rows(client, fields):
    past, future = drifting_days()[:3200], drifting_days()[3200:]
    model = train(client, shuffled(past), **fields)
    assert (model["time"], model["stored"]["split"], model["stored"]["rows"]) == (
        "day",
        "time",
        1856,
    )
    assert ("time_order" in codes(model)) == (not fields)
    assert model["score"] < on_fresh(client, model, future) + 0.1
    trusting = train(client, past, independent_rows=True)
    assert trusting["score"] > on_fresh(client, trusting, future) + 0.15


@pytest.mark.parametrize("name", ["date_of_birth", "DOB", "d1", "signed_up"])
def test_a_date_of_birth_or_a_harmless_date_costs_nothing(client, name):
    frame, rng = applicants(0, 1500), np.random.default_rng(0)
    days = (
        rng.triangular(0, 12_000, 20_000, 1500)
        if name != "signed_up"
        else rng.uniform(0, 700, 1500)
    )
    frame[name] = np.datetime64("1950-01-01") + days.astype(int)
    if name != "signed_up":
        frame.loc[days > 15_000, "y"] = "bad"
    found, declared = (train(client, frame, independent_rows=flag) for flag in (None, True))
    assert found["stored"]["split"] == "random"
    assert client.nodes(found) == client.nodes(declared)


@pytest.mark.parametrize("fields", [{}, {"group": "site"}, {"time": "day", "group": "site"}])
def test_the_order_of_rows_changes_nothing_and_the_choice_can_be_sent_back(client, fields):
    frame = drifting_days()[:900].assign(site=np.arange(900) % 9)
    frame = pd.concat([frame, frame[:300]])
    one, other = (train(client, shuffled(frame, seed), **fields) for seed in (0, 1))
    again = train(client, frame, hyperparameters=one["hyperparameters"], **fields)
    assert one["stored"] == other["stored"] | {"model_id": one["id"]}
    assert client.nodes(one) == client.nodes(other) == client.nodes(again)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"group": "custmer"}, "no column 'custmer', named in `group`"),
        ({"time": "when"}, "no column 'when', named in `time`"),
        ({"group": "home"}, "too few groups"),
        ({"time": "half"}, "too few dates"),
        ({"time": "home"}, "dates or numbers"),
        ({"group": "y"}, "cannot also"),
    ],
)
def test_a_column_that_cannot_split_the_table_is_refused(client, fields, cause):
    frame = applicants(0, 100).assign(half=["2024-01-01", "2024-07-01"] * 50)
    assert cause in refusal(client.send_table("/models", as_csv(frame), target="y", **fields))


def test_the_library_keeps_groups_together_when_it_chooses_a_size():
    frame, fresh = customers(applicants(0, 800)), applicants(1, 3000)
    with pytest.warns(UserWarning, match="'customer_id' has 800 values"):
        tree = TreeClassifier(pruning="auto").fit(frame.drop(columns="y"), frame.y)
    assert tree.get_n_leaves() < 60
    assert tree.score(fresh, fresh.y) > 0.74


def test_a_score_on_a_table_that_was_sent_claims_no_split(client):
    frame = drifting_days()[:800]
    model = train(client, frame, time="day")
    sent = client.send_table(f"/models/{model['id']}/score", as_csv(frame)).json()
    with_test = train(client, frame, time="day", test_file=as_csv(frame))["stored"]
    for score in (sent, with_test):
        assert (score["method"], score.get("split"), score.get("split_reason")) == (
            "test",
            None,
            None,
        )
