import json
import re

import numpy as np
import pytest

from cartserve import TreeClassifier
from tests.support.server import codes
from tests.support.tables import applicants, as_csv

SETTINGS = [{}, {"max_depth": 3}, {"class_weight": "balanced"}, {"pruning": "reduced_error"}]


def rows_by_node(client, model, frame):
    nodes = client.nodes(model)
    whys = client.predict(model, "?explain=true", file=as_csv(frame))["explanations"]
    members = {node["id"]: np.array([why["leaf"] == node["id"] for why in whys]) for node in nodes}
    for node in reversed(nodes):
        if node["split"]:
            members[node["id"]] = members[node["left"]] | members[node["right"]]
    return nodes, members, whys


@pytest.mark.parametrize("asked", [*SETTINGS, {"class_weight": {"good": 0}, "max_depth": 2}])
@pytest.mark.parametrize("weight", [None, "w"])
def test_nodes_rules_and_explanations_give_the_real_counts(client, asked, weight):
    frame = applicants(0, 700).assign(w=np.linspace(0.5, 2, 700))
    model = client.train(file=as_csv(frame), target="y", weight=weight, hyperparameters=asked)
    nodes, members, whys = rows_by_node(client, model, frame)
    for node in nodes:
        counts = [int((frame.y[members[node["id"]]] == label).sum()) for label in model["classes"]]
        assert (node["counts"], node["samples"]) == (counts, sum(counts))
        is_share = np.allclose(node["probabilities"], np.array(counts) / sum(counts), 0, 1e-9)
        assert node["estimated"] != is_share
    assert all(why["counts"] == nodes[why["leaf"]]["counts"] for why in whys)
    leaves = [node for node in nodes if not node["split"]]
    for leaf, rule in zip(leaves, client.export(model, "rules").text.splitlines(), strict=True):
        shown = {
            label: int(count)
            for count, label in re.findall(r"(\d+) (bad|good)\b", rule.partition(" then ")[2])
        }
        assert ("estimated" in rule) == leaf["estimated"]
        if all(leaf["counts"]) or leaf["estimated"]:
            assert [shown.get(label, 0) for label in model["classes"]] == leaf["counts"]
    for name in ("text", "dot", "svg"):
        assert ("estimated" in client.export(model, name).text) == any(
            n["estimated"] for n in nodes
        )
    imported = client.post("/models/import", content=client.export(model, "json").content)
    assert client.nodes(imported.json()) == nodes


@pytest.mark.parametrize("weight", [None, "w"])
def test_nodes_give_the_real_mean(client, weight):
    frame = applicants(0, 700).assign(w=np.linspace(0.5, 2, 700))
    frame["y"] = 1e6 + frame.income + np.random.default_rng(1).normal(size=700)
    model = client.train(file=as_csv(frame), target="y", weight=weight)
    nodes, members, _ = rows_by_node(client, model, frame)
    for node in nodes:
        rows = frame.loc[members[node["id"]]]
        mean = np.average(rows.y, weights=rows[weight] if weight else None)
        assert node["mean"] == pytest.approx(mean, abs=1e-8)
    assert nodes[-1]["estimated"]
    assert "(estimated, " in client.export(model, "rules").text


def test_a_class_of_no_weight_still_counts_in_the_score(client):
    frame, asked = applicants(0, 500), {"class_weight": {"bad": 0}}
    real = (frame.y == "good").mean()
    model = client.train(file=as_csv(frame), target="y", hyperparameters=asked)
    assert (model["score"], model["rows"]) == (pytest.approx(real), 500)
    fitted = TreeClassifier(**asked).fit(frame.drop(columns="y"), frame.y)
    assert json.loads(fitted.export())["outcome"]["score"]["score"] == pytest.approx(real)


def test_a_gap_or_a_far_value_is_flagged_only_where_the_answer_rests_on_it(client):
    X = [[x, x % 10, None if x == 0 else x % 7] for x in range(100)]
    y = [x >= 50 and x % 10 > 4 and x % 7 > 0 for x in range(100)]
    model = client.train(X=X, y=y, hyperparameters={"max_depth": -1})
    rows = [
        [90, None, 3],
        [5, None, 3],
        [90, 7, None],
        [1e6, 7, 3],
        [105, 7, 3],
        [90, -80, 3],
        [5, -80, 3],
    ]
    asks = [
        {step["feature"] for step in why["path"]}
        for why in client.predict(model, "?explain=true", X=rows)["explanations"]
    ]
    assert ("x1" in asks[0], "x1" in asks[1]) == (True, False)
    flagged = {
        (w["code"], w["column"]): w["rows"] for w in client.predict(model, X=rows)["warnings"]
    }
    assert flagged == {
        ("unseen_missing", "x1"): [0],
        ("out_of_range", "x0"): [3],
        ("out_of_range", "x1"): [5],
    }
    alone = [bool(codes(client.predict(model, X=[row]))) for row in rows]
    assert alone == [index in (0, 3, 5) for index in range(len(rows))]
