"""The score is for the use that a table's layout shows, judged on rows of that use."""

import numpy as np
import pandas as pd
import pytest

from cartserve import AdditiveRegressor, BoostingRegressor, ForestRegressor, TreeRegressor
from tests.support.server import codes
from tests.support.tables import applicants, as_csv, scattered_customers
from tests.support.uses import (
    ALGORITHMS,
    SLOW_ENSEMBLES,
    TIMES,
    chosen,
    error_and_coverage,
    panel,
    series,
    stores,
    train,
    widths,
)


@pytest.mark.parametrize("algorithm", SLOW_ENSEMBLES)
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


def test_a_subject_that_stays_a_feature_comes_with_the_advice_to_name_it(client):
    guessed, _ = train(client, panel())
    assert "name that column as the `group`" in warning(guessed, "grouped_rows")
    named, stored = train(client, panel(), group="who")
    assert chosen(stored) == ("group", "who")
    assert "grouped_rows" not in codes(named)


def test_a_handful_of_subjects_is_found(client):
    _, stored = train(client, panel(n_subjects=6, n_visits=40))
    assert chosen(stored) == ("group", "who")


def test_a_handful_of_subjects_is_found_though_each_visit_was_measured_twice(client):
    frame = panel(n_subjects=7, n_visits=40)
    _, stored = train(client, frame.assign(visit=frame.visit // 2))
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


@pytest.mark.filterwarnings("ignore:The model is not clearly better")
@pytest.mark.parametrize(
    "estimator",
    [TreeRegressor(pruning="auto"), ForestRegressor(), BoostingRegressor(), AdditiveRegressor()],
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


def warning(model, code):
    (found,) = (each["message"] for each in model["warnings"] if each["code"] == code)
    return found


@pytest.mark.parametrize("algorithm", SLOW_ENSEMBLES)
@pytest.mark.parametrize("name", ["product", "customer_id"])
@pytest.mark.parametrize("is_sorted", [False, True], ids=["scattered", "sorted"])
def test_values_in_uneven_numbers_will_come_again(client, algorithm, name, is_sorted):
    frame, fresh = (scattered_customers(seed, name=name) for seed in (0, 1))
    model, stored = train(
        client, frame.sort_values(name) if is_sorted else frame, algorithm=algorithm
    )
    assert chosen(stored) == ("random", None)
    (unseen,) = (each for each in stored["checks"] if each["split"] == "group")
    assert (unseen["column"], unseen["harder"]) == (name, True)
    assert f"For new values of '{name}', the R² is {unseen['score']:.3f}" in stored["split_reason"]
    assert ("uses_identifier" in codes(model)) == (name == "customer_id")
    real = client.send_table(f"/models/{model['id']}/score", as_csv(fresh)).json()
    assert real["score"] == pytest.approx(stored["score"], abs=0.1)
    assert real["coverage"] == pytest.approx(0.9, abs=0.05)
    trusting, _ = train(client, frame, algorithm=algorithm, independent_rows=True)
    one, other = (client.predict(each, file=as_csv(fresh)) for each in (model, trusting))
    assert one["predictions"] == other["predictions"]


def used_cars(n_years):
    """Most are a few years old, and the file runs from the newest to the oldest."""
    rng = np.random.default_rng(0)
    age = np.sort(np.minimum(rng.geometric(3 / n_years, 1500), n_years))
    y = 30 * 0.8**age + rng.normal(scale=0.5, size=1500)
    return pd.DataFrame({"built": 2024 - age, "x": rng.normal(size=1500), "y": y})


@pytest.mark.parametrize(("n_years", "is_shuffled"), [(7, False), (7, True), (18, True)])
def test_the_year_of_a_car_is_no_time(client, n_years, is_shuffled):
    frame = used_cars(n_years)
    model, stored = train(client, frame.sample(frac=1, random_state=0) if is_shuffled else frame)
    assert (chosen(stored), model["time"]) == (("random", None), None)
    assert not {"time_order", "no_better_than_baseline"} & set(codes(model))
    newest, newer = (widths(client, model, frame[:9].assign(built=each)) for each in (2023, 2024))
    assert (newer > 2 * newest).all()


def test_a_postcode_is_no_time_and_a_few_regions_are_no_subjects(client):
    rng = np.random.default_rng(0)
    codes_in_use = 1000 + 10 * np.arange(300)
    postcode = np.sort(rng.choice(codes_in_use, 4000, p=rng.dirichlet(np.full(300, 0.4))))
    region = np.digitize(postcode, [1200, 1900, 2100, 2800, 3000, 3700])
    y = postcode / 500 + region % 3 * 2 + rng.normal(size=4000)
    frame = pd.DataFrame({"postcode": postcode, "region": [f"R{each}" for each in region], "y": y})
    _, stored = train(client, frame)
    assert [each["split"] for each in stored["checks"]] == ["random"]


def test_a_model_that_is_good_only_for_known_subjects_is_said_to_be_so(client):
    model, stored = train(client, stores(40))
    message = warning(model, "no_better_than_baseline")
    assert "known values of 'store' the model does better" in message
    assert f"R² is {stored['checks'][0]['score']:.3f}" in message
    root = max(model["features"], key=lambda each: each["importance"])
    assert root["held_out_importance"] > 0.3
    assert "known values of 'store'" in model["importance_note"]


def test_a_named_time_says_why_it_has_no_importance(client):
    model, _ = train(client, series().assign(day=np.arange(600)), time="day")
    assert "later rows by 'day'" in model["importance_note"]
    assert train(client, applicants(0, 300))[0]["importance_note"] is None


def test_a_rare_class_is_told_of_by_how_well_it_ranks(client):
    frame = stores(60)
    rng = np.random.default_rng(0)
    frame["y"] = np.where(rng.random(1800) < np.where(frame.store % 6, 0.01, 0.4), "bad", "good")
    model, stored = train(
        client, frame.drop(columns="area").assign(store=frame.store.map("S{}".format))
    )
    known, new = (each["roc_auc"] for each in stored["checks"])
    assert known > 0.8 > 0.6 > new > 0.4
    assert f"ROC AUC is {known:.3f}" in warning(model, "grouped_rows")
    assert f"ROC AUC is {new:.3f}" in warning(model, "no_better_than_baseline")


def test_a_model_that_knows_nothing_ranks_no_worse_than_chance(client):
    frame = pd.DataFrame({"site": np.arange(600) // 100, "x": 1})
    is_bad = np.arange(600) % 100 < 5 + 8 * frame.site
    _, stored = train(client, frame.assign(y=np.where(is_bad, "bad", "good")), group="site")
    assert stored["roc_auc"] == pytest.approx(0.5)
