"""Costs, thresholds, limits and their use: scores, groups, reasons and counterfactuals."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score

from cartserve import TreeClassifier
from tests.support.lending import borrowers
from tests.support.server import codes, refusal

TRAINING, FRESH = borrowers(0), borrowers(1)
IS_BAD = np.array([row["status"] == "bad" for row in FRESH])
COSTS = {"bad": {"good": 5}}
LIMITS = {"positive_class": "bad", "hyperparameters": {"monotonic": {"INCOME": -1, "debt": 1}}}


@pytest.fixture(scope="module")
def model(client):
    return client.train(data=TRAINING, target="status", ignore=["region"], costs=COSTS, **LIMITS)


@pytest.fixture(scope="module")
def answer(client, model):
    return client.predict(model, "?explain=true", data=FRESH)


def risks(answer):
    return np.array(answer["probabilities"])[:, answer["classes"].index("bad")]


def cost_of(is_declined):
    return np.mean(5 * (IS_BAD & ~is_declined) + (~IS_BAD & is_declined))


def post(client, model, route, **fields):
    response = client.send_table(f"/models/{model['id']}/{route}", **fields)
    assert response.status_code == 200, response.text
    return response.json()


def test_the_cheapest_class_is_answered_from_true_probabilities(client, model, answer):
    is_declined = np.array(answer["predictions"]) == "bad"
    assert (is_declined == (risks(answer) > 1 / 6)).all()
    assert risks(answer).mean() == pytest.approx(
        np.mean([row["status"] == "bad" for row in TRAINING]), abs=0.01
    )
    plain = client.predict(client.train(data=TRAINING, target="status"), data=FRESH)
    assert cost_of(is_declined) < 0.75 * cost_of(np.array(plain["predictions"]) == "bad")
    assert (model["costs"], model["positive_class"]) == (COSTS, "bad")
    assert model["hyperparameters"]["monotonic"] == {"income": -1, "debt": 1}
    for label, shares, why in zip(
        answer["predictions"], answer["probabilities"], answer["explanations"], strict=True
    ):
        total = why["base_value"] + sum(why["contributions"].values())
        assert total == pytest.approx(shares[answer["classes"].index(label)])


def test_nodes_and_rules_give_the_cheapest_class_too(client, model):
    leaves = [node for node in client.nodes(model) if node["left"] is None]
    expected = ["bad" if leaf["probabilities"][0] > 1 / 6 else "good" for leaf in leaves]
    assert [leaf["prediction"] for leaf in leaves] == expected
    assert re.findall(r"then status = (\w+)", client.export(model, "rules").text) == expected


def test_a_limit_speaks_of_the_positive_class(client, model, answer):
    richer = [row | {"income": row["income"] and 1.5 * row["income"]} for row in FRESH]
    change = risks(client.predict(model, data=richer)) - risks(answer)
    assert change.max() <= 0 > change.min()


def test_a_threshold_counts_from_that_probability_on(client):
    table = {"X": [[0]] * 4 + [[1]] * 5, "y": ["a", *"bbb", "a", *"bbbb"]}
    model = client.train(**table, positive_class="A", threshold=0.25)
    assert client.predict(model, X=[[0], [1]])["predictions"] == ["a", "b"]


def test_among_three_classes_the_cheapest_need_not_be_in_the_leaf(client):
    costs = {"low": {"high": 9}, "high": {"low": 9}}
    table = {"X": [[0]] * 4 + [[1]], "y": ["low", "high"] * 2 + ["refer"]}
    model = client.train(**table, costs=costs)
    assert client.predict(model, "?explain=true", X=[[0]])["predictions"] == ["refer"]
    assert "refer (0%" in client.export(model, "text").text


def test_a_class_that_is_never_predicted_is_advised_costs_which_mend_it(client):
    rng = np.random.default_rng(0)
    x = rng.integers(10, size=4000)
    table = {
        "X": x[:, None].tolist(),
        "y": (rng.random(4000) < np.where(x > 7, 0.2, 0.02)).tolist(),
    }
    warnings = client.train(**table)["warnings"]
    (advice,) = [each["message"] for each in warnings if each["code"] == "class_never_predicted"]
    assert "`costs`" in advice
    model = client.train(**table, costs={"true": {"false": 10}})
    assert client.predict(model, X=[[3], [9]])["predictions"] == [False, True]
    assert not {"class_never_predicted", "no_better_than_baseline"} & set(codes(model))


def test_a_score_has_the_cost_and_the_tables_to_choose_by(client, model, answer):
    score, risk = post(client, model, "score", data=FRESH), risks(answer)
    assert score["cost"] == pytest.approx(cost_of(risk > 1 / 6))
    assert score["baseline_cost"] == pytest.approx(min(cost_of(risk >= 0), cost_of(risk < 0)))
    assert score["average_precision"] == pytest.approx(average_precision_score(IS_BAD, risk))
    assert len(score["thresholds"]) > 8
    for line in score["thresholds"]:
        flagged = risk >= line.pop("threshold")
        expected = {
            "precision": precision_score(IS_BAD, flagged),
            "recall": recall_score(IS_BAD, flagged),
        }
        assert line == pytest.approx(
            expected | {"flagged": flagged.mean(), "cost": cost_of(flagged)}
        )
    assert sum(line["rows"] for line in score["calibration"]) == len(FRESH)
    for line in score["calibration"]:
        own = (line["low"] <= risk) & (risk < line["high"])
        figures = line["rows"], line["predicted"], line["observed"]
        assert figures == pytest.approx((own.sum(), risk[own].mean(), IS_BAD[own].mean()))
    stored = client.read(f"/models/{model['id']}/score")
    assert stored["cost"] == pytest.approx(score["cost"], abs=0.06)


@pytest.mark.parametrize("by", ["region", "home", "years"])
def test_by_scores_each_value_of_any_column(client, model, answer, by):
    rows = [FRESH[0] | {"status": None}, *FRESH]
    groups = post(client, model, "score", data=rows, by=by.upper())["groups"]
    file = pd.DataFrame(rows).to_csv(index=False).encode()
    assert post(client, model, "score", file=file, by=by)["groups"] == groups
    assert {group["value"] for group in groups} == {row[by] for row in FRESH}
    for group in groups:
        own = np.array([row[by] == group["value"] for row in FRESH])
        declined = np.array(answer["predictions"])[own] == "bad"
        figures = group["rows"], group["score"], group["answers"]["bad"]
        assert figures == pytest.approx(
            (own.sum(), np.mean(declined == IS_BAD[own]), declined.mean())
        )
        assert group["interval"][0] < group["score"] < group["interval"][1]


def test_a_comparison_takes_by(client, model):
    other = client.train(data=TRAINING, target="status", hyperparameters={"max_depth": 2})
    found = post(client, model, f"compare/{other['id']}", data=FRESH, by="home")
    assert sum(group["changed"] for group in found["groups"]) == found["changed"] > 0
    for place, score in enumerate(found["scores"]):
        assert [group["answers"] for group in score["groups"]] == [
            group["answers"][place] for group in found["groups"]
        ]
    path = f"/models/{model['id']}/score"
    assert "no column 'age'" in refusal(client.post(path, json={"data": FRESH, "by": "age"}))


def test_csv_answers_have_reasons_that_are_true_and_speak_for_the_answer(client, model, answer):
    path, rows = f"/models/{model['id']}/predict?explain=true&on_error=flag", FRESH[:300]
    text = client.post(
        path, json={"data": [rows[0] | {"debt": "?!"}, *rows]}, headers={"Accept": "text/csv"}
    ).text
    unread, *lines = csv.DictReader(io.StringIO(text))
    assert unread["reason_1"] == unread["prediction"] == ""
    for line, row, why in zip(lines, rows, answer["explanations"], strict=False):
        leading = [name for name, amount in why["contributions"].items() if amount > 0][:3]
        reasons = [line[f"reason_{place + 1}"] for place in range(len(leading))]
        assert [reason.split()[0] for reason in reasons] == leading
        for name, sign, bound in re.findall(r"(\w+) (>|<=) ([\d.]+)", " ".join(reasons)):
            assert (row[name] > float(bound)) == (sign == ">")


def changes_suggested(client, model, **options):
    results = post(client, model, "counterfactuals", data=FRESH[:400], limit=20, **options)[
        "results"
    ]
    return [change for row in results for each in row["suggestions"] for change in each["changes"]]


def moves(changes, name):
    own = [each for each in changes if each["feature"] == name and each["current"] is not None]
    return {np.sign(each["value"] - each["current"]) for each in own}


def test_counterfactuals_keep_to_limits_ranges_and_the_callers_directions(client, model):
    changes = changes_suggested(client, model, wanted="good")
    assert [moves(changes, name) for name in ("income", "debt", "years")] == [{1}, {-1}, {-1, 1}]
    for change in changes:
        known = [row[change["feature"]] for row in TRAINING if row[change["feature"]] is not None]
        assert min(known) <= change["value"] <= max(known)
    assert moves(changes_suggested(client, model, wanted="bad"), "income") == {-1}
    asked = changes_suggested(client, model, wanted="good", only_up=["Years"], only_down=["income"])
    assert (moves(asked, "years"), moves(asked, "income")) == ({1}, {-1})
    path, body = f"/models/{model['id']}/counterfactuals", {"data": FRESH[:1], "wanted": "good"}
    assert "category" in refusal(client.post(path, json=body | {"only_up": ["home"]}))


def test_a_blank_is_suggested_only_when_allowed(client):
    model = client.train(X=[[1], [2], [None]], y=["no", "no", "yes"])
    for allowed, values in ((False, []), (True, [None])):
        (row,) = post(
            client, model, "counterfactuals", X=[[1]], wanted="yes", allow_missing=allowed
        )["results"]
        assert [each["changes"][0]["value"] for each in row["suggestions"]] == values


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"costs": {"awful": {"good": 5}}}, "'awful'"),
        ({"costs": {"bad": {"fine": 5}}}, "'fine'"),
        ({"costs": {"bad": {"good": -1}}}, "costs.bad.good"),
        ({"costs": {"bad": {"bad": 5}}}, "the right answer"),
        ({"costs": COSTS, "target": "debt"}, "`costs` needs"),
        ({"costs": COSTS, "hyperparameters": {"class_weight": "balanced"}}, "class_weight"),
        ({"costs": COSTS, "threshold": 0.2, "positive_class": "bad"}, "not both"),
        ({"threshold": 0.2}, "positive_class"),
        ({"threshold": 1.2, "positive_class": "bad"}, "threshold"),
        ({"threshold": 0.2, "positive_class": "own", "target": "home"}, "two classes"),
        ({"positive_class": "ugly"}, "'ugly'"),
        ({"hyperparameters": {"monotonic": {"debt": 1}}}, "positive_class"),
        ({"hyperparameters": {"monotonic": {"debt": 1}}, "target": "home"}, "two classes"),
        ({"hyperparameters": {"monotonic": {"debt": 2}}}, "monotonic.debt"),
        (
            LIMITS | {"hyperparameters": {"monotonic": {"home": 1}}},
            "'home', but that is a category",
        ),
        (LIMITS | {"hyperparameters": {"monotonic": {"age": 1}}}, "'age'"),
        (LIMITS | {"ignore": ["debt"]}, "'debt', which is left out"),
        ({"hyperparameters": {"criterion": "poisson"}, "target": "change"}, "negative"),
    ],
)
def test_a_setting_that_cannot_apply_is_named_and_stores_nothing(client, fields, named):
    rows = [row | {"change": row["debt"] - 5} for row in TRAINING[:200]]
    newest = client.read("/models?limit=1")
    response = client.post("/models", json={"data": rows, "target": "status"} | fields)
    assert named in refusal(response)
    assert client.read("/models?limit=1") == newest


def test_the_library_decides_scores_and_publishes_alike(client):
    X, fresh = pd.DataFrame(TRAINING), pd.DataFrame(FRESH)
    settings = {"max_leaf_nodes": 30, "costs": COSTS, "monotonic": {"income": 1}}
    tree = TreeClassifier(**settings, positive_class="good").fit(
        X.drop(columns="status"), X["status"]
    )
    assert ((tree.predict(fresh) == "bad") == (tree.predict_proba(fresh)[:, 0] > 1 / 6)).all()
    published = client.post("/models/import", content=tree.export()).json()
    assert (published["positive_class"], published["costs"]) == ("good", COSTS)
    served = post(client, published, "score", data=FRESH, by="region")
    assert {"model_id": published["id"]} | tree.evaluate(fresh, fresh["status"], "region") == served
    drift = post(client, published, "drift", data=FRESH)
    assert {"model_id": published["id"]} | tree.drift(fresh) == drift


def test_a_threshold_of_one_still_gets_a_tree(client):
    table = {"X": [[row] for row in range(200)], "y": [row >= 120 for row in range(200)]}
    asked = {"positive_class": True, "threshold": 1, "hyperparameters": {"shrinkage": 0}}
    model = client.train(**table, **asked, column_types={"x0": "number"})
    assert client.predict(model, X=[[5], [150]])["predictions"] == [False, True]
