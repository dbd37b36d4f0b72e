import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import load_iris

from tests.support.server import LOANS, codes, refusal
from tests.support.tables import mixed_records, noise_file, slow_job

pytestmark = pytest.mark.both_databases

FULL = {"max_depth": -1}
GOOD = {"X": [[1], [2]], "y": ["a", "b"]}
NEIGHBOUR = np.nextafter(1.0, 2)


@pytest.mark.parametrize(
    ("x", "y", "leaves"),
    [
        ([2**40 + step for step in range(4)], list("aabb"), 2),
        ([1e-12, 2e-12, 3e-12, 4e-12], list("aabb"), 2),
        ([NEIGHBOUR, np.nextafter(NEIGHBOUR, 2)], list("ab"), 2),
        ([1, 2, 3, 4], [2e-11, 2e-11, 7e-11, 7e-11], 2),
        ([1, 2, 3, 4], [1e12 + 0.5, 1e12 + 0.5, 1e12 + 1.5, 1e12 + 1.5], 2),
        ([3, 3, None, None], list("aabb"), 2),
        (["p", "p", None, ""], list("aabb"), 2),
        ([0, None, None, 4, 5, 6, 7], list("aaabbbb"), 2),
        (["p", "q"], ["01", "1"], 2),
        ([1, 2, 3], [True, False, False], 2),
        ([1, 2, 3], [2**62 + 1, 2**62, 2**62], 2),
        ([1, 2, 3], ["same"] * 3, 1),
        ([1], [2.5], 1),
    ],
)
def test_cases_that_rounding_or_gaps_can_spoil(client, x, y, leaves):
    model = client.train(X=[[cell] for cell in x], y=y, hyperparameters=FULL)
    assert model["tree"]["leaves"] == leaves
    assert repr(client.predict(model, X=[[cell] for cell in x])["predictions"]) == repr(y)
    assert [client.predict(model, data=[{"x0": cell}])["predictions"][0] for cell in x] == y


def test_exclusive_or_is_learned_through_a_split_without_gain(client):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = client.train(X=X, y=[0, 1, 1, 0])
    assert client.predict(model, X=X)["predictions"] == [0, 1, 1, 0]
    assert {"task_guessed", "optimistic_score"} <= set(codes(model))
    assert client.read(f"/models/{model['id']}/score")["method"] == "training"


def test_the_iris_tree_of_the_textbooks(client):
    X, y = load_iris(return_X_y=True)
    nodes = client.nodes(client.train(X=X.tolist(), y=y.tolist(), hyperparameters={"max_depth": 2}))
    assert [node["samples"] for node in nodes] == [150, 50, 100, 54, 46]
    assert [nodes[i]["split"]["threshold"] for i in (0, 2)] == [0.8, 1.75]


def test_a_tree_of_depth_2500_trains_stores_and_predicts(client):
    job = slow_job(2501)
    model = client.train(**job, test={"X": job["X"], "y": job["y"]})
    assert model["tree"] == {"depth": 2500, "leaves": 2501, "nodes": 5001}
    assert client.predict(model, X=job["X"])["predictions"] == job["y"]
    assert len(client.nodes(model)) == 5001


def test_a_job_is_accepted_at_once_and_ends_ready(client):
    response = client.post("/models", json=GOOD)
    assert response.status_code == 202
    assert (response.json()["status"], response.json()["tree"]) == ("queued", None)
    model = client.read(response.headers["location"] + "?wait=100")
    assert (model["status"], model["progress"], model["rows"]) == ("ready", 1.0, 2)
    unmeasured = {"held_out_importance": None, "held_out_importance_interval": None}
    assert model["features"] == [{"name": "x0", "type": "number", "importance": 1.0} | unmeasured]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"data": [], "target": "y"}, "empty"),
        ({"X": [[]], "y": [1]}, "No column"),
        ({"X": [[1, 2], [3]], "y": [1, 2]}, "row 1 has 1 values"),
        ({"X": [[1], [2]], "y": [1]}, "2 labels"),
        ({"X": [[1]]}, "target"),
        ({"X": [[1], [[2]]], "y": [1, 2]}, "row 1, column 'x0'"),
        ({"X": [[1], [2]], "y": [None, ""]}, "No row"),
        ({"X": [[1, 2]], "y": [1], "feature_names": ["a", "a"]}, "duplicate"),
        ({"data": [{"x": 1, "approved": 1}], "target": "aproved"}, "nearest is 'approved'"),
        ({"data": [1], "target": "y"}, "item 0"),
        (GOOD | {"data": [{}]}, "one table"),
        (GOOD | {"task": "regression"}, "'a' is not a number"),
        (GOOD | {"ignore": ["x1"]}, "no column 'x1'"),
        (GOOD | {"weight": "x0", "X": [[-1], [1]]}, "not a weight"),
        (GOOD | {"ignore[]": "x0"}, "`ignore[]` is an unknown field"),
        (GOOD | {"hyperparameter": {}}, "'hyperparameters'"),
        (GOOD | {"hyperparameters": {"maxdepth": 2}}, "'max_depth'"),
        (GOOD | {"hyperparameters": {"max_depth": 0}}, "max_depth"),
        (GOOD | {"hyperparameters": {"max_depth": 2.5}}, "max_depth"),
        (GOOD | {"hyperparameters": {"min_samples_leaf": True}}, "min_samples_leaf"),
        (GOOD | {"hyperparameters": {"class_weight": {"c": 2}}}, "'c'"),
        (GOOD | {"hyperparameters": {"criterion": "gini"}, "task": "regression"}, "gini"),
        (GOOD | {"hyperparameters": {"pruning": "none"}, "validation": GOOD}, "reduced_error"),
        (GOOD | {"test": {"X": [["x"]], "y": ["a"]}}, "`test.X`, row 0"),
        ('{"X": [[NaN]], "y": [1]}', "NaN is not a JSON number"),
        ('{"X": [[-Infinity]], "y": [1]}', "Infinity"),
        ('{"X": [[1e999]], "y": [1]}', "infinity"),
        ('{"X": [["\\ud800"]], "y": [1]}', "surrogate"),
        ('{"X": [[1]', "not valid JSON"),
        ("[1]", "JSON object"),
    ],
)
def test_bad_input_is_refused_by_its_cause_and_stores_nothing(client, body, cause):
    newest = client.read("/models?limit=1")["items"]
    text = body if isinstance(body, str) else json.dumps(body)
    assert cause in refusal(client.post("/models", content=text))
    assert [m["id"] for m in client.read("/models?limit=1")["items"]] == [m["id"] for m in newest]


def test_rows_without_a_label_or_weight_are_as_good_as_absent(client):
    rows = [[1, 1, "a"], [2, 2, "b"], [3, 0, "c"], [4, 1, None]]
    model = client.train(X=rows, feature_names=["x", "w", "y"], target="y", weight="w")
    assert (model["rows"], model["classes"], len(model["features"])) == (2, ["a", "b"], 1)
    assert "1 row of" in model["warnings"][codes(model).index("missing_labels")]["message"]
    assert client.nodes(model)[0]["probabilities"] == [1 / 3, 2 / 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "pruning"),
    [
        ({}, "cross_validation"),
        ({"min_samples_leaf": 1, "max_depth": None, "ccp_alpha": 0}, "cross_validation"),
        ({"max_depth": -1}, "none"),
        ({"min_samples_leaf": 2}, "none"),
        ({"max_depth": 9, "pruning": "cross_validation"}, "cross_validation"),
        ({"pruning": "reduced_error", "class_weight": "balanced"}, "reduced_error"),
    ],
)
def test_the_rule_and_sending_the_choice_back(client, asked, pruning):
    records = mixed_records(0)
    model = client.train(data=records, target="y", hyperparameters=asked)
    assert (model["hyperparameters"]["pruning"], model["rows"]) == (pruning, len(records))
    assert (model["pruning_curve"] is not None) == (pruning == "cross_validation")
    backwards = [dict(reversed(record.items())) for record in reversed(records)]
    again = client.train(data=backwards, target="y", hyperparameters=model["hyperparameters"])
    assert client.nodes(again) == client.nodes(model)


def test_a_validation_table_prunes(client):
    rows = {"X": [[1], [2], [3], [4]], "y": list("aaab")}
    assert client.train(**rows, validation={"X": [[4]], "y": ["a"]})["tree"]["leaves"] == 1
    assert client.train(**rows, validation={"X": [[4]], "y": ["b"]})["tree"]["leaves"] == 2


def test_noise_scores_like_the_baseline_though_the_tree_fits_it(client):
    rng = np.random.default_rng(0)
    rows = {"X": rng.normal(size=(600, 5)).tolist(), "y": rng.choice(["a", "b"], 600).tolist()}
    for asked, fitted in (({}, 0.6), (FULL, 1.0)):
        model = client.train(**rows, hyperparameters=asked)
        score = client.read(f"/models/{model['id']}/score")
        assert (score["method"], score["rows"]) == ("cross_validation", 600)
        assert score["interval"][0] < score["baseline"] < score["interval"][1]
        assert fitted - 0.1 < score["training_score"] <= fitted
        assert "no_better_than_baseline" in codes(model)


def test_a_large_table_is_scored_on_a_holdout_but_learned_whole(client):
    model = client.train(file=noise_file(50_000, 2), target="y", hyperparameters={"max_depth": 2})
    score = client.read(f"/models/{model['id']}/score")
    assert (model["rows"], score["method"], score["rows"]) == (50_000, "holdout", 10_000)
    assert "class_never_predicted" in codes(model)


def test_a_test_table_gives_the_score_that_posting_it_does(client):
    test = b"age,annual_income,family,city,applied_on,approved\n" + b"".join(
        b"40,90000,single,Graz,2025-01-01,%s\n" % label for label in (b"YES", b"no", b"maybe", b"")
    )
    model = client.train_loans(test_file=test)
    stored = client.read(f"/models/{model['id']}/score")
    posted = client.send_table(f"/models/{model['id']}/score", file=test).json()
    assert (stored["method"], stored["rows"], stored["accuracy"]) == ("test", 3, 1 / 3)
    assert codes(posted) == ["unseen_label", "missing_labels"]
    assert posted | {"warnings": []} == stored


def test_a_column_that_gives_the_target_away_is_named(client):
    records = [record | {"copy": record["y"].upper()} for record in mixed_records(1)]
    warnings = client.train(data=records, target="y")["warnings"]
    assert [(w["code"], w["column"]) for w in warnings] == [("target_leak", "copy")]


def test_models_are_paged_newest_first(client):
    ids = [client.train(**GOOD)["id"] for _ in range(3)]
    first = client.read("/models?limit=2")
    second = client.read(f"/models?limit=1&cursor={first['next']}")
    assert [model["id"] for model in first["items"] + second["items"]] == ids[::-1]


def test_retries_with_one_key_train_once(client):
    def send(body):
        return client.post("/models?wait=100", json=body, headers={"Idempotency-Key": "upload 1"})

    with ThreadPoolExecutor(6) as pool:
        assert len({response.json()["id"] for response in pool.map(send, [GOOD] * 6)}) == 1
    assert "Idempotency-Key" in refusal(send(GOOD | {"X": [[1], [3]]}))


def test_retries_with_one_key_import_once(client, loans):
    document, key = client.export(loans, "json").content, {"Idempotency-Key": "import 1"}
    first, again = (client.post("/models/import", content=document, headers=key) for _ in "12")
    assert (first.status_code, again.json()) == (201, first.json())
    other = client.export(client.train(**GOOD), "json").content
    assert "Idempotency-Key" in refusal(client.post("/models/import", content=other, headers=key))


def test_a_preview_shows_the_reading_and_every_problem(client):
    content = b"n,c,d,bad\n1,a,2024-01-31,1\nNA,A a,,2\n3,a,2024-02-01,oops\n"
    n, c, d, bad = client.send_table("/preview", file=content).json()["columns"]
    assert (n["type"], n["missing"], n["low"], n["high"]) == ("number", 1, 1, 3)
    assert (c["type"], c["levels"], c["categories"]) == ("category", 2, ["a", "A a"])
    assert (d["type"], d["high"]) == ("datetime", "2024-02-01")
    assert "row 4" in bad["problem"]
    loans = client.send_table("/preview", file=LOANS.read_bytes(), target="approved").json()
    assert (loans["task"], loans["classes"], loans["rows"]) == (
        "classification",
        ["no", "yes"],
        120,
    )
