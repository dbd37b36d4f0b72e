import pytest

from tests.support.lending import borrowers
from tests.support.server import refusal
from tests.support.tables import noise_file

FEW = {"n_estimators": 20}
LEAF = {"samples": 1, "weight": 1, "impurity": 0, "classes": [0], "values": [0.5]}
FRESH = borrowers(1, 500)


def train(client, algorithm, **fields):
    fields = {"hyperparameters": FEW if algorithm == "forest" else {}} | fields
    return client.train(data=borrowers(0, 1500), target="status", algorithm=algorithm, **fields)


@pytest.fixture(scope="module", params=["forest", "boosting"])
def model(request, client):
    return train(client, request.param)


def test_its_stored_score_holds_on_fresh_rows(client, model):
    path = f"/models/{model['id']}/score"
    stored, fresh = client.read(path), client.send_table(path, data=borrowers(2)).json()
    assert (
        stored["method"]
        == {"forest": "out_of_bag", "boosting": "cross_validation"}[model["algorithm"]]
    )
    assert stored["score"] == pytest.approx(fresh["score"], abs=0.03)


def test_costs_move_its_answers_and_leave_its_probabilities(client, model):
    careful = train(client, model["algorithm"], costs={"bad": {"good": 5}})
    plain, wary = (client.predict(each, data=FRESH) for each in (model, careful))
    assert wary["probabilities"] == plain["probabilities"]
    assert wary["predictions"].count("bad") > 2 * plain["predictions"].count("bad")


def test_drift_flags_only_what_moved(client, model):
    def drifted(rows):
        return client.send_table(f"/models/{model['id']}/drift", data=rows).json()["drifted"]

    assert not drifted(FRESH)
    assert drifted([row | {"debt": row["debt"] * 12} for row in FRESH])


def test_it_answers_by_alias_in_v2_and_in_a_comparison(client, model):
    client.put("/aliases/woods", json={"model_id": model["id"]})
    rows = [row for row in FRESH if None not in row.values()]
    inputs = [
        tensor | {"shape": [len(rows)], "data": [row[tensor["name"]] for row in rows]}
        for tensor in client.read("/v2/models/woods")["inputs"]
    ]
    outputs = client.post("/v2/models/woods/infer", json={"inputs": inputs}).json()["outputs"]
    assert outputs[0]["data"] == client.predict(model, data=rows)["predictions"]
    tree = client.train(data=FRESH, target="status")
    path = f"/models/woods/compare/{tree['id']}"
    assert 0 < client.send_table(path, data=rows).json()["changed"] < 0.3 * len(rows)


def test_csv_answers_give_reasons(client, model):
    path, headers = f"/models/{model['id']}/predict?explain=true", {"Accept": "text/csv"}
    row = {"income": 8, "years": 0, "debt": 60, "home": "rent", "region": "north"}
    assert "income is 8" in client.send_table(path, headers=headers, data=[row]).text


@pytest.mark.parametrize(
    "view", ["tree?", *(f"export?format={f}&" for f in ("svg", "rules", "dot"))]
)
def test_readable_views_take_one_tree(client, model, view):
    path = f"/models/{model['id']}/{view}"
    count = model["hyperparameters"]["n_estimators"]
    assert f"0 to {count - 1}" in refusal(client.get(path))
    assert f"0 to {count - 1}" in refusal(client.get(f"{path}tree={count}"))
    first, last = (client.get(f"{path}tree={index}") for index in (0, count - 1))
    assert (first.status_code, last.status_code) == (200, 200)
    assert first.text != last.text


def test_counterfactuals_need_a_single_tree(client, model):
    response = client.send_table(
        f"/models/{model['id']}/counterfactuals", data=FRESH[:1], wanted="good"
    )
    assert "single tree" in refusal(response)


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        ("tree", "n_estimators", 5),
        ("forest", "pruning", "auto"),
        ("forest", "shrinkage", 1),
        ("forest", "learning_rate", 0.1),
        ("tree", "subsample", 0.5),
        ("boosting", "ccp_alpha", 0.1),
    ],
)
def test_a_setting_of_another_algorithm_is_refused_by_name(client, algorithm, name, value):
    fields = {"target": "status", "algorithm": algorithm, "hyperparameters": {name: value}}
    assert name in refusal(client.send_table("/models", data=FRESH, **fields))


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_a_model_too_large_to_serve_fails_and_says_why(client, algorithm):
    settings = {"n_estimators": 10_000, "max_leaf_nodes": 4000}
    fields = {"algorithm": algorithm, "hyperparameters": settings}
    model = client.ended(client.submit(file=noise_file(5000), target="y", **fields))
    assert model["status"] == "failed"
    assert "may take 256" in model["error"]


def test_a_boosted_tree_says_what_it_adds_to(client):
    model = train(client, "boosting", hyperparameters=FEW)
    assert [point["rounds"] for point in model["learning_curve"] if point["chosen"]] == [20]
    assert "then change in the log odds of good = " in client.export(model, "rules", tree=0).text


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"link": "log"}, "link"),
        ({"link": None}, "link"),
        ({"base_scores": [0.0]}, "base_scores"),
        ({"link": None, "base_scores": None}, "algorithm"),
        ({"link": None, "base_scores": None, "algorithm": None}, "probabilities"),
        ({"trees": [[{"left": None, "right": None, **LEAF}]]}, "round"),
    ],
)
def test_a_boosted_export_that_does_not_fit_together_is_refused(client, change, word):
    document = client.export(train(client, "boosting", hyperparameters=FEW), "json").json()
    assert word in refusal(client.post("/models/import", json=document | change))
