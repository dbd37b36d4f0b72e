"""The score is for the use that a table's layout shows, judged on rows of that use."""

import io

import numpy as np
import pandas as pd
import pytest

from cartserve import BoostingRegressor, ForestRegressor, TreeRegressor, load
from tests.support.server import codes, refusal
from tests.support.tables import applicants, as_csv, drifting_days, scattered_customers

ALGORITHMS = ["tree", "forest", "boosting"]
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


def test_a_date_that_clearly_helps_gives_the_model_of_a_named_time(client):
    frame = drifting_days()[:1600]
    named, _ = train(client, frame, time="day")
    for fields in ({}, {"test_file": as_csv(frame)}):
        assert client.nodes(train(client, frame, **fields)[0]) == client.nodes(named)


def test_an_id_that_was_dealt_out_by_outcome_is_no_feature(client):
    frame = panel(n_subjects=100, n_visits=4)
    frame["id"] = frame.groupby("who").y.transform("mean").rank(method="dense").astype(int)
    assert train(client, frame.drop(columns="who"))[0]["group"] == "id"


def warning(model, code):
    (found,) = (each["message"] for each in model["warnings"] if each["code"] == code)
    return found


def widths(client, model, rows):
    return np.diff(client.predict(model, "?interval=0.9", file=as_csv(rows))["intervals"])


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


def stores(n_stores, seed=0):
    """Each has its floor area, a level that the area does not foretell, and thirty weeks."""
    rng, store = np.random.default_rng(0), np.arange(n_stores).repeat(30)
    area, level = rng.integers(400, 9000, 500), 5 * rng.normal(size=500)
    offer, noise = np.random.default_rng(seed).normal(size=(2, len(store)))
    frame = pd.DataFrame({"area": area[store], "store": 1 + store, "offer": offer})
    return frame.assign(y=level[store] + offer + 0.3 * noise)


@pytest.mark.parametrize("algorithm", SLOW_ENSEMBLES)
@pytest.mark.parametrize("name_of", [int, "S{}".format], ids=["numbers", "text"])
def test_a_row_gets_the_errors_of_its_own_kind_of_subject(client, algorithm, name_of):
    frame, fresh = (
        each.assign(store=each.store.map(name_of)) for each in (stores(40), stores(200, 1))
    )
    model, stored = train(client, frame, algorithm=algorithm)
    assert [each["column"] for each in stored["checks"]] == [None, "store"]
    assert chosen(stored) == ("group", "store")
    known, new = fresh[:1200], fresh[1200:]
    for rows in (known, new):
        assert 0.8 < error_and_coverage(client, model, rows)[1] < 0.995
    mixed = widths(client, model, fresh)
    assert mixed[1200:].mean() > 2.5 * mixed[:1200].mean()
    assert widths(client, model, known[:1]) == pytest.approx(mixed[:1])
    again = client.post("/models/import", content=client.export(model, "json").content).json()
    assert widths(client, again, fresh) == pytest.approx(mixed)


def test_a_row_that_does_not_say_whose_it_is_counts_as_new(client):
    frame = stores(40)
    model, _ = train(client, frame)
    gap, new = (widths(client, model, frame[:30].assign(store=each)) for each in (None, 999))
    assert gap.mean() > 0.8 * new.mean() > 2 * widths(client, model, frame[:30]).mean()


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


@pytest.mark.parametrize("algorithm", SLOW_ENSEMBLES)
def test_a_date_that_does_not_help_leaves_the_model_alone(client, algorithm):
    frame = series().assign(**TIMES["a date"](np.arange(600)))
    (found, stored), (declared, _) = (
        train(client, frame, algorithm=algorithm, independent_rows=flag) for flag in (None, True)
    )
    assert chosen(stored) == ("time", "k")
    one, other = (client.predict(each, file=as_csv(frame)) for each in (found, declared))
    assert one["predictions"] == other["predictions"]


def test_an_identifier_leaves_where_that_helps_new_subjects_and_stays_out_later(client):
    everyone = panel(n_subjects=900, n_visits=6).rename(columns={"who": "patient_id"})
    frame, fresh = everyone[:1800], everyone[1800:]
    model, stored = train(client, frame, test_file=as_csv(fresh))
    trusting = train(client, frame, independent_rows=True, test_file=as_csv(fresh))[1]
    assert (model["group"], len(model["features"])) == ("patient_id", 2)
    assert stored["score"] > trusting["score"] + 0.1
    later = client.train(file=as_csv(frame.sample(200, random_state=0)), like=model["id"])
    assert (later["group"], "changed_column" in codes(later)) == ("patient_id", False)


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
def test_a_tree_of_a_given_size_loses_the_same_identifier_in_the_library(client):
    frame = panel(n_subjects=300, n_visits=6).rename(columns={"who": "patient_id"})
    model, _ = train(client, frame, hyperparameters={"max_depth": 5})
    tree = TreeRegressor(max_depth=5).fit(frame.drop(columns="y"), frame.y)
    assert model["group"] == tree.model_.schema.group == "patient_id"
    assert tree.predict(frame).tolist() == client.predict(model, file=as_csv(frame))["predictions"]


def test_quantiles_come_in_the_order_asked_for_in_json_and_in_csv(client):
    frame = stores(40)
    model, _ = train(client, frame)
    rows = as_csv(frame[:3].assign(offer=[0, "x", 1]))
    query = "?quantiles=0.9,0.1&interval=0.8&on_error=flag"
    answer = client.predict(model, query, file=rows)
    assert answer["quantiles"] == [
        each and pytest.approx(each[::-1]) for each in answer["intervals"]
    ]
    address, wants = f"/models/{model['id']}/predict{query}", {"Accept": "text/csv"}
    text = client.post(address, files={"file": ("rows.csv", rows)}, headers=wants).text
    written = pd.read_csv(io.StringIO(text))[["quantile_0.9", "quantile_0.1"]]
    assert written.iloc[2].tolist() == pytest.approx(answer["quantiles"][2])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        *((each, "between 0 and 1") for each in ("", "0", "1", "nan", "0.1;0.9", "0.1,")),
        ("0.001", "must lie from 0.0029 to 0.9971"),
        (",".join(["0.5"] * 100), "1 to 99"),
    ],
)
def test_quantiles_that_cannot_be_given_are_refused(client, asked, cause):
    model, _ = train(client, series(), hyperparameters={"max_depth": 2})
    address = f"/models/{model['id']}/predict?quantiles={asked}"
    assert cause in refusal(client.post(address, json={"data": [{"other": 1}]}))


def test_a_classifier_has_no_quantiles_and_no_coverage(client):
    frame = applicants(0, 200)
    address = f"/models/{train(client, frame)[0]['id']}"
    assert "for regression" in refusal(
        client.send_table(f"{address}/predict?quantiles=0.5", as_csv(frame))
    )
    assert "coverage" not in client.send_table(f"{address}/score", as_csv(frame)).json()


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("named", [None, "year"])
def test_a_time_that_was_found_is_not_named_when_the_model_is_kept(client, tmp_path, named):
    frame = panel(n_visits=20).assign(year=lambda each: 2000 + each.visit, kind="a")
    y = frame.y + frame.visit / 2
    tree = TreeRegressor(pruning="auto", time=named, column_types={"kind": "category"})
    tree.fit(frame[["who", "year", "dose", "kind"]], y).save(tmp_path / "model.json")
    imported = client.post("/models/import", content=tree.export()).json()
    assert (imported["time"], imported["request"].get("time")) == ("year", named)
    assert load(tmp_path / "model.json").time == named
