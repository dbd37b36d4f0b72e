from pathlib import Path

import numpy as np
import pytest

from tests.support.lending import borrowers
from tests.support.server import codes, refusal

FIXTURES = Path(__file__).parents[2] / "fixtures"
FRESH = borrowers(1, 1000)


@pytest.fixture(scope="module")
def model(client):
    return client.train(data=borrowers(0), target="status", costs={"bad": {"good": 5}})


@pytest.fixture
def drift(client, model):
    def of(rows):
        response = client.post(f"/models/{model['id']}/drift", json={"data": rows})
        assert response.status_code == 200, response.text
        return response.json()

    return of


def flagged(report):
    return [feature["name"] for feature in report["features"] if feature["drifted"]]


@pytest.mark.parametrize("n_rows", [1, 20, 200, 5000])
def test_fresh_rows_of_the_same_kind_flag_nothing(drift, n_rows):
    assert not any(drift(borrowers(seed, n_rows))["drifted"] for seed in range(1, 11))


def test_a_wrong_unit_is_flagged_first_and_shows_in_the_answers(drift):
    report = drift([row | {"income": row["income"] and 12 * row["income"]} for row in FRESH])
    assert flagged(report) == [report["features"][0]["name"]] == ["income"]
    assert report["answers"]["shares"]["bad"] < report["answers"]["training_shares"]["bad"] - 0.04


def test_gaps_and_new_levels_are_counted_even_in_an_unused_column(drift):
    changed = [row | {"debt": None, "region": "east"} for row in FRESH[:200]]
    report = drift(changed + FRESH[200:])
    found = {feature["name"]: feature for feature in report["features"]}
    assert set(flagged(report)) == {"debt", "region"}
    assert (found["debt"]["missing"], found["debt"]["training_missing"]) == (0.2, 0)
    assert (found["region"]["new_levels"], found["region"]["new_share"]) == (["east"], 0.2)


def test_the_index_is_that_of_the_textbook(drift):
    rows = [row | {"home": "rent"} for row in FRESH[:300]] + FRESH[300:]
    before, after = (
        np.unique([row["home"] for row in table], return_counts=True)[1] / len(table)
        for table in (borrowers(0), rows)
    )
    (psi,) = [feature["psi"] for feature in drift(rows)["features"] if feature["name"] == "home"]
    assert psi == pytest.approx(((after - before) * np.log(after / before)).sum())


def test_an_unused_column_may_be_absent(client):
    stump = client.train(data=borrowers(0), target="status", hyperparameters={"max_depth": 1})
    rows = [{name: cell for name, cell in row.items() if name != "region"} for row in FRESH]
    report = client.post(f"/models/{stump['id']}/drift", json={"data": rows}).json()
    assert (codes(report), len(report["features"])) == (["not_compared"], 4)


def test_the_bins_are_coarse_and_hold_every_training_row(client, model):
    for bins in client.export(model, "json").json()["outcome"]["profile"]["features"]:
        assert sum(bins["counts"]) == 3000
        assert len(bins["counts"]) <= 24
        # An edge is a value of 10 rows or more, or it lies between two sets of so many.
        below = np.cumsum(bins["counts"][:-1])
        for place in range(len(bins["edges"])):
            is_between = 10 <= below[place] <= below[-1] - 10
            assert is_between or max(bins["counts"][place : place + 2]) >= 60


def test_a_model_stored_earlier_says_that_it_has_no_bins(client):
    document = (FIXTURES / "format-1" / "model.json").read_bytes()
    model_id = client.post("/models/import", content=document).json()["id"]
    response = client.post(f"/models/{model_id}/drift", json={"data": FRESH[:1]})
    assert "has no bins" in refusal(response, 409)
