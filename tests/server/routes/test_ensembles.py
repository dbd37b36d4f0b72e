import pytest

from tests.support.lending import borrowers
from tests.support.server import refusal
from tests.support.tables import noise_file

FEW = {"n_estimators": 20}
FRESH = borrowers(1, 500)


def train(client, **fields):
    fields = {"hyperparameters": FEW} | fields
    return client.train(data=borrowers(0, 1500), target="status", algorithm="forest", **fields)


@pytest.fixture(scope="module")
def forest(client):
    return train(client)


def test_its_stored_score_holds_on_fresh_rows(client, forest):
    path = f"/models/{forest['id']}/score"
    stored, fresh = client.read(path), client.send_table(path, data=borrowers(2)).json()
    assert (forest["algorithm"], stored["method"]) == ("forest", "out_of_bag")
    assert stored["score"] == pytest.approx(fresh["score"], abs=0.03)


def test_the_reported_settings_give_the_same_forest(client, forest):
    again = train(client, hyperparameters=forest["hyperparameters"])
    answers = [client.predict(each, data=FRESH)["probabilities"] for each in (forest, again)]
    assert answers[0] == answers[1]


def test_costs_move_its_answers_and_leave_its_probabilities(client, forest):
    careful = train(client, costs={"bad": {"good": 5}})
    plain, wary = (client.predict(each, data=FRESH) for each in (forest, careful))
    assert wary["probabilities"] == plain["probabilities"]
    assert wary["predictions"].count("bad") > 2 * plain["predictions"].count("bad")


def test_drift_flags_only_what_moved(client, forest):
    def drifted(rows):
        return client.send_table(f"/models/{forest['id']}/drift", data=rows).json()["drifted"]

    assert not drifted(FRESH)
    assert drifted([row | {"debt": row["debt"] * 12} for row in FRESH])


def test_it_answers_by_alias_in_v2_and_in_a_comparison(client, forest):
    client.put("/aliases/woods", json={"model_id": forest["id"]})
    rows = [row for row in FRESH if None not in row.values()]
    inputs = [
        tensor | {"shape": [len(rows)], "data": [row[tensor["name"]] for row in rows]}
        for tensor in client.read("/v2/models/woods")["inputs"]
    ]
    outputs = client.post("/v2/models/woods/infer", json={"inputs": inputs}).json()["outputs"]
    assert outputs[0]["data"] == client.predict(forest, data=rows)["predictions"]
    tree = client.train(data=FRESH, target="status")
    path = f"/models/woods/compare/{tree['id']}"
    assert 0 < client.send_table(path, data=rows).json()["changed"] < 0.3 * len(rows)


def test_csv_answers_give_reasons(client, forest):
    path, headers = f"/models/{forest['id']}/predict?explain=true", {"Accept": "text/csv"}
    row = {"income": 8, "years": 0, "debt": 60, "home": "rent", "region": "north"}
    assert "income is 8" in client.send_table(path, headers=headers, data=[row]).text


@pytest.mark.parametrize(
    "view", ["tree?", *(f"export?format={f}&" for f in ("svg", "rules", "dot"))]
)
def test_readable_views_take_one_tree(client, forest, view):
    path = f"/models/{forest['id']}/{view}"
    assert "0 to 19" in refusal(client.get(path))
    assert "0 to 19" in refusal(client.get(f"{path}tree=20"))
    first, last = (client.get(f"{path}tree={index}") for index in (0, 19))
    assert (first.status_code, last.status_code) == (200, 200)
    assert first.text != last.text


def test_counterfactuals_need_a_single_tree(client, forest):
    response = client.send_table(
        f"/models/{forest['id']}/counterfactuals", data=FRESH[:1], wanted="good"
    )
    assert "single tree" in refusal(response)


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [("tree", "n_estimators", 5), ("forest", "pruning", "auto"), ("forest", "shrinkage", 1)],
)
def test_a_setting_of_another_algorithm_is_refused_by_name(client, algorithm, name, value):
    fields = {"target": "status", "algorithm": algorithm, "hyperparameters": {name: value}}
    assert name in refusal(client.send_table("/models", data=FRESH, **fields))


def test_a_forest_too_large_to_serve_fails_and_says_why(client):
    fields = {"algorithm": "forest", "hyperparameters": {"n_estimators": 10_000}}
    model = client.ended(client.submit(file=noise_file(5000), target="y", **fields))
    assert model["status"] == "failed"
    assert "may take 256" in model["error"]
