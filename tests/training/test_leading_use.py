"""The score is for the hardest use that a table suggests, judged on rows of that use."""

import numpy as np
import pandas as pd
import pytest

from cartserve import BoostingRegressor, ForestRegressor, TreeRegressor
from tests.support.server import codes
from tests.support.tables import applicants, as_csv, drifting_days

ALGORITHMS = ["tree", "forest", "boosting"]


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


def chosen(stored):
    (check,) = (each for each in stored["checks"] if each["chosen"])
    assert (check["score"], check["interval"]) == (stored["score"], stored["interval"])
    return check["split"], check["column"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "name_of", [lambda who: who * 37 % 997, "S{}".format], ids=["numbers", "text"]
)
def test_a_panel_is_scored_on_new_subjects_and_keeps_its_subject(client, algorithm, name_of):
    everyone = panel(n_subjects=400)
    everyone["who"] = everyone.who.map(name_of)
    frame, fresh = everyone[:1000], everyone[1000:]
    model, stored = train(client, frame.sample(frac=1, random_state=0), algorithm=algorithm)
    assert chosen(stored) == ("group", "who")
    assert "new values of 'who'" in stored["split_reason"]
    assert "grouped_rows" in codes(model)
    assert (model["group"], model["features"][0]["name"]) == (None, "who")
    error, coverage = error_and_coverage(client, model, fresh)
    assert (error < 1.5 * stored["rmse"], coverage > 0.8) == (True, True)

    _, trusting = train(client, frame, algorithm=algorithm, independent_rows=True)
    assert (stored["checks"][0]["split"], stored["checks"][0]["column"]) == ("random", None)
    assert stored["checks"][0]["score"] == trusting["score"] > stored["interval"][1]


def test_a_handful_of_subjects_is_found(client):
    _, stored = train(client, panel(n_subjects=6, n_visits=40))
    assert chosen(stored) == ("group", "who")


@pytest.mark.parametrize("kind", TIMES)
def test_a_series_is_scored_on_later_rows_whatever_its_time_looks_like(client, kind):
    frame = series().assign(**TIMES[kind](np.arange(600)))
    past, future = frame[:480], frame[480:]
    model, stored = train(client, past.sample(frac=1, random_state=0))
    assert (chosen(stored), model["time"]) == (("time", "k"), "k")
    assert stored["checks"][0]["score"] > 0.95 > 0 > stored["score"]
    assert ("target_leak", "k") not in [(w["code"], w["column"]) for w in model["warnings"]]
    error, coverage = error_and_coverage(client, model, future)
    assert (error < 1.5 * stored["rmse"], coverage > 0.8) == (True, True)
    early, late = (
        np.diff(client.predict(model, "?interval=0.9", file=as_csv(rows))["intervals"]).mean()
        for rows in (past[:400], future)
    )
    assert late > 2 * early


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_order_of_rows_changes_the_score_but_never_the_predictions(client, algorithm):
    past, future = series()[:480], series()[480:]
    (ordered, stored), (mixed, of_mixed) = (
        train(client, rows, algorithm=algorithm)
        for rows in (past, past.sample(frac=1, random_state=0))
    )
    assert (chosen(stored), chosen(of_mixed)) == (("time", None), ("random", None))
    assert "No other split was tried" in of_mixed["split_reason"]
    one, other = (client.predict(each, file=as_csv(series())) for each in (ordered, mixed))
    assert one["predictions"] == other["predictions"]
    assert error_and_coverage(client, ordered, future)[1] > 0.8
    assert error_and_coverage(client, mixed, future)[1] < 0.5


def test_r2_over_several_windows_takes_no_credit_for_the_rise_between_them(client):
    step = np.arange(640)
    _, stored = train(client, pd.DataFrame({"day": step, "y": step / 2}), time="day")
    # A tree gives a whole window the last value it saw, so the error is four times the variance.
    assert stored["score"] == pytest.approx(-3, abs=0.5)
    assert stored["rows"] == 160 + 120 + 90


@pytest.mark.parametrize("by", [["y"], ["home", "y"], ["income"], ["home"]])
def test_independent_rows_that_were_sorted_afterwards_stay_independent(client, by):
    frame = applicants(0, 1500)
    frame["y"] = (frame.debt - frame.income + np.random.default_rng(1).normal(size=1500)).round(1)
    _, stored = train(client, frame.sort_values(by))
    assert chosen(stored) == ("random", None)


def test_a_split_that_was_no_harder_is_listed_and_named(client):
    frame = applicants(0, 1500).assign(year=2000 + np.arange(1500) % 15)
    model, stored = train(client, frame)
    tried = [(each["split"], each["column"], each["harder"]) for each in stored["checks"]]
    assert tried == [("random", None, False), ("time", "year", False)]
    assert "no clear drop for later rows by 'year'" in stored["split_reason"]
    assert "time_order" not in codes(model)


def test_a_panels_subject_is_no_leak_but_a_copy_of_the_target_is(client):
    frame = panel()
    frame["y"] += 1000 * np.random.default_rng(0).normal(size=36)[frame.who]
    assert "target_leak" not in codes(train(client, frame)[0])
    rising = series().assign(day=np.arange(600) * 3)
    leaky = rising.assign(y=rising.y + np.random.default_rng(0).normal(size=600))
    assert "target_leak" in codes(train(client, leaky.assign(cents=leaky.y * 100))[0])


@pytest.mark.parametrize("name", ["session", "openbid"])
def test_an_amount_stays_a_feature_whatever_its_name(client, name):
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 120, 900)
    frame = pd.DataFrame({name: amount, "x": rng.normal(size=900)})
    model, stored = train(client, frame.assign(y=amount + rng.normal(scale=10, size=900)))
    assert (model["group"], model["features"][0]["name"]) == (None, name)
    assert stored["score"] > 0.85


@pytest.mark.filterwarnings("ignore:The model is not clearly better")
@pytest.mark.parametrize(
    "estimator",
    [TreeRegressor(pruning="auto"), ForestRegressor(), BoostingRegressor()],
    ids=ALGORITHMS,
)
def test_the_library_finds_what_the_service_finds(estimator):
    frame = panel()
    with pytest.warns(UserWarning, match="for new values of 'who'"):
        estimator.fit(frame.drop(columns="y"), frame.y)
    assert chosen(estimator.score_) == ("group", "who")


def test_a_numbered_weekday_is_no_subject(client):
    rng, day = np.random.default_rng(0), np.arange(700)
    y = np.array([0, 9, 1, 8, 2, 7, 3])[day % 7] + rng.normal(size=700)
    _, stored = train(client, pd.DataFrame({"t": 10 + day, "d": day % 7, "y": y}))
    assert [each["column"] for each in stored["checks"] if each["split"] == "group"] == []


def test_a_date_that_proves_harder_gives_the_model_of_a_named_time(client):
    frame = drifting_days()[:1600]
    named, _ = train(client, frame, time="day")
    for fields in ({}, {"test_file": as_csv(frame)}):
        assert client.nodes(train(client, frame, **fields)[0]) == client.nodes(named)


def test_an_id_that_was_dealt_out_by_outcome_is_no_feature(client):
    frame = panel(n_subjects=100, n_visits=4)
    frame["id"] = frame.groupby("who").y.transform("mean").rank(method="dense").astype(int)
    assert train(client, frame.drop(columns="who"))[0]["group"] == "id"
