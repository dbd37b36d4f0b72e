"""A group or time that was found changes the model only where that clearly helps."""

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeRegressor, load
from tests.support.server import codes
from tests.support.tables import as_csv, drifting_days
from tests.support.uses import SLOW_ENSEMBLES, TIMES, chosen, panel, series, train


@pytest.mark.parametrize("name", ["session", "openbid"])
def test_an_amount_stays_a_feature_whatever_its_name(client, name):
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 120, 900)
    frame = pd.DataFrame({name: amount, "x": rng.normal(size=900)})
    model, stored = train(client, frame.assign(y=amount + rng.normal(scale=10, size=900)))
    assert (model["group"], model["features"][0]["name"]) == (None, name)
    assert stored["score"] > 0.85


def test_a_date_that_clearly_helps_gives_the_model_of_a_named_time(client):
    frame = drifting_days()[:1600]
    named, _ = train(client, frame, time="day")
    for fields in ({}, {"test_file": as_csv(frame)}):
        assert client.nodes(train(client, frame, **fields)[0]) == client.nodes(named)


def test_an_id_that_was_dealt_out_by_outcome_is_no_feature(client):
    frame = panel(n_subjects=100, n_visits=4)
    frame["id"] = frame.groupby("who").y.transform("mean").rank(method="dense").astype(int)
    assert train(client, frame.drop(columns="who"))[0]["group"] == "id"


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
