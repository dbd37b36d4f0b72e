"""A model's `request`, and training `like` it."""

import json
from pathlib import Path

import pandas as pd
import pytest

from cartserve import Client
from tests.support.lending import borrowers
from tests.support.pages import csv_of
from tests.support.server import codes, refusal

FIXTURES = Path(__file__).parents[2] / "fixtures"
MAY, JUNE = borrowers(0, 600), borrowers(1, 900)
ASKED = {
    "target": "status",
    "name": "Loans",
    "ignore": ["region"],
    "costs": {"bad": {"good": 5}},
    "positive_class": "good",
    "ordered": {"home": ["rent", "other", "own"]},
    "hyperparameters": {"monotonic": {"income": 1}},
}


@pytest.fixture(scope="module")
def may(client):
    return client.train(file=csv_of(MAY), **ASKED)


def learned(client, model):
    return model["hyperparameters"], model["score"], client.nodes(model)


def test_the_request_is_what_was_sent_and_nothing_that_was_chosen(client, may):
    assert (may["request"], may["request_note"]) == (ASKED, None)
    assert may["hyperparameters"]["pruning"] == "cross_validation"
    assert client.train(data=MAY, test={"data": JUNE}, **ASKED)["request"] == ASKED
    copy = client.post("/models/import", content=client.export(may, "json").content).json()
    assert client.patch(f"/models/{copy['id']}", json={"name": "Other"}).json()["request"] == ASKED


@pytest.mark.parametrize("table", [{"data": JUNE}, {"file": csv_of(JUNE)}], ids=["json", "form"])
def test_like_chooses_anew_just_as_the_same_request_would(client, may, table):
    client.put("/aliases/monthly", json={"model_id": may["id"]})
    june = client.train(**table, like="monthly")
    assert (june["request"], june["like"]) == (ASKED, may["id"])
    assert learned(client, june) == learned(client, client.train(**table, **ASKED))
    assert june["hyperparameters"] != may["hyperparameters"]
    assert (
        client.send_table("/preview", **table, like="monthly").json()["classes"] == may["classes"]
    )


def test_other_fields_override_and_null_drops(client, may):
    changes = {"costs": {"good": {"bad": 2}}, "hyperparameters": {"max_depth": 2}}
    changed = client.train(data=JUNE, like=may["id"], ignore=None, **changes)
    expected = {name: value for name, value in ASKED.items() if name != "ignore"} | changes
    expected["hyperparameters"] = {"monotonic": {"income": 1}, "max_depth": 2}
    assert changed["request"] == expected

    dropped = {"name": "null", "costs": "null", "hyperparameters": {"monotonic": None}}
    plain = client.train(file=csv_of(JUNE), like=changed["id"], **dropped)
    assert (plain["costs"], plain["request"]["hyperparameters"]) == (None, {"max_depth": 2})
    assert plain["name"] != "null"
    client.delete(f"/models/{changed['id']}")
    assert client.train(data=MAY, like=plain["id"])["request"] == plain["request"]


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
def test_a_frames_own_types_add_to_the_earlier_ones(server, client):
    earlier = client.train(
        data=MAY, target="status", column_types={"years": "number"}, weight="debt"
    )
    ranked = pd.CategoricalDtype(["bad", "good"], ordered=True)
    frame = pd.DataFrame(JUNE).astype({"home": "category", "years": "category", "status": ranked})
    with Client(server.url, progress=False) as remote:
        request = remote.train(frame, like=earlier["id"], weight=None).info["request"]
    types = {"years": "number", "home": "category", "status": "category"}
    assert request == {"target": "status", "column_types": types}


def test_labels_may_come_beside_the_table_or_in_it(client):
    X, y = [[1], [2]], ["a", "b"]
    beside = client.train(X=X, y=y, feature_names=["x"])
    within = client.train(data=[{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], like=beside["id"])
    assert client.predict(client.train(X=X, y=y, like=within["id"]), X=X)["predictions"] == y


def test_what_cannot_be_taken_over_is_refused(client, may):
    assert "no model or alias 'typo'" in refusal(
        client.send_table("/models", data=JUNE, like="typo"), 404
    )
    assert "`like`" in refusal(client.send_table("/models", data=JUNE, like=7))
    without_region = [{k: v for k, v in row.items() if k != "region"} for row in JUNE]
    assert "'region'" in refusal(client.send_table("/models", data=without_region, like=may["id"]))
    document = client.export(may, "json").json()
    document["about"]["request"] = {"data": MAY, "hyperparameters": 5, "like": may["id"]}
    assert "`hyperparameters`" in refusal(client.post("/models/import", json=document))


@pytest.mark.slow
@pytest.mark.parametrize(
    "asked",
    [
        ASKED,
        {"target": "status"},
        {"target": "status", "hyperparameters": {"max_depth": -1}},
        {"target": "status", "hyperparameters": {"max_depth": 3, "min_samples_leaf": 9}},
        {"target": "status", "hyperparameters": {"max_depth": 3, "pruning": "cross_validation"}},
        {"target": "status", "threshold": 0.3, "positive_class": "bad", "weight": "years"},
        {"target": "debt", "group": "years", "hyperparameters": {"criterion": "poisson"}},
        {"target": "debt", "algorithm": "forest", "hyperparameters": {"n_estimators": 7}},
        {"target": "status", "algorithm": "boosting"},
    ],
)
def test_a_model_that_kept_no_request_gives_what_it_has_and_says_so(client, asked):
    document = client.export(client.train(data=MAY, **asked), "json").json()
    del document["about"]["request"]
    earlier = client.post("/models/import", json=document).json()
    assert "recovered" in earlier["request_note"]
    again, direct = client.train(data=JUNE, like=earlier["id"]), client.train(data=JUNE, **asked)
    assert (again["hyperparameters"], again["score"]) == (
        direct["hyperparameters"],
        direct["score"],
    )
    assert ("partial_request" in codes(again), again["request_note"]) == (True, None)


@pytest.mark.parametrize("folder", ["format-1", "format-4"])
def test_no_choice_of_a_released_model_is_taken_for_a_request(client, folder):
    document = json.loads((FIXTURES / folder / "model.json").read_bytes())
    request = client.post("/models/import", json=document).json()["request"]
    assert (request["target"], "hyperparameters" in request) == ("y", False)
