import calendar
import math
import re
from datetime import datetime
from itertools import product

import numpy as np
import pytest

from tests.support.server import refusal
from tests.support.tables import mixed_records


def holds(step, cell):
    """Reads a condition as a person would."""
    text = step["condition"].removeprefix(step["feature"] + " ")
    if text in ("is missing", "is present") or cell is None:
        return text == ("is missing" if cell is None else "is present")
    if bound := re.fullmatch(r"(<=|>) (.*)", text):
        if isinstance(cell, str):
            cell, limit = datetime.fromisoformat(cell), datetime.fromisoformat(bound[2])
        else:
            limit = float(bound[2].replace(",", ""))
        return (cell <= limit) == (bound[1] == "<=")
    if text.startswith("is a "):
        days = list(calendar.day_name)
        runs = [run.split(" to ") for run in re.split(", | or ", text.removeprefix("is a "))]
        weekday = datetime.fromisoformat(cell).weekday()
        return any(days.index(run[0]) <= weekday <= days.index(run[-1]) for run in runs)
    negated, names = re.fullmatch(r"is (not |neither )?(.*)", text).groups()
    cell = str(cell).lower() if isinstance(cell, bool) else cell
    return (cell in re.split(r", | n?or ", names)) != bool(negated)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("asked", [{}, {"max_depth": -1}])
def test_explanations_are_true_and_add_up(client, regression, asked):
    model = client.train(data=mixed_records(0, 400, regression), target="y", hyperparameters=asked)
    nodes, rows = client.nodes(model), mixed_records(1, 200)
    rows += [row | {"it's a city": "Oslo", "opened": "2024-06-01T06:00"} for row in rows[:40]]
    for split in filter(None, (node["split"] for node in nodes)):
        if isinstance(cut := split.get("threshold"), float):
            near = (cut, math.nextafter(cut, math.inf))
            rows += [row | {split["feature"]: cell} for row in rows[:3] for cell in near]
    answer = client.predict(model, "?explain=true", data=rows)
    totals = answer["predictions"] if regression else np.max(answer["probabilities"], axis=1)
    for row, total, why in zip(rows, totals, answer["explanations"], strict=True):
        assert all(holds(step, row[step["feature"]]) for step in why["path"]), (row, why)
        assert why["base_value"] + sum(why["contributions"].values()) == pytest.approx(total)
        sizes = list(map(abs, why["contributions"].values()))
        assert sizes == sorted(sizes, reverse=True)
        assert why["samples"] == nodes[why["leaf"]]["samples"]


def test_a_shown_threshold_is_short_and_parts_the_training_rows_alike(client):
    x = np.random.default_rng(0).lognormal(8, 3, 200)
    model = client.train(
        X=x[:, None].tolist(), y=[i % 3 for i in range(200)], hyperparameters={"max_depth": -1}
    )
    for split in filter(None, (node["split"] for node in client.nodes(model))):
        shown = split["condition"].split()[2].replace(",", "")
        assert ((x <= float(shown)) == (x <= split["threshold"])).all()
        assert len(shown.replace(".", "").strip("0")) <= 6


def suggest(client, model, rows, **options):
    response = client.post(f"/models/{model['id']}/counterfactuals", json={"data": rows, **options})
    assert response.status_code == 200, response.text
    return response.json()["results"]


@pytest.mark.parametrize("fixed", [[], ["opened", "MEMBER"]])
def test_applying_a_suggestion_gives_the_wanted_class(client, fixed):
    model = client.train(
        data=mixed_records(0), target="y", missing_values=[2], hyperparameters={"max_depth": -1}
    )
    rows, changed, leaves = mixed_records(1, 40), [], []
    results = suggest(
        client, model, rows, wanted="High", fixed=fixed, limit=100, allow_missing=True
    )
    for row, result in zip(rows, results, strict=True):
        for suggestion in result["suggestions"]:
            changes = suggestion["changes"]
            assert not {change["feature"] for change in changes} & set(map(str.lower, fixed))
            changed.append(row | {change["feature"]: change["value"] for change in changes})
            leaves.append(suggestion["leaf"])
    answer = client.predict(model, "?explain=true", data=changed)
    assert len(changed) > 100
    assert set(answer["predictions"]) == {"high"}
    assert [why["leaf"] for why in answer["explanations"]] == leaves


def test_no_fewer_changes_would_do(client):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (200, 4))
    model = client.train(
        X=X.tolist(), y=(X.sum(axis=1) > 8).tolist(), hyperparameters={"max_depth": 6}
    )
    grid = list(product([0, 1, 2, 3, None], repeat=4))
    wins = {
        row
        for row, won in zip(grid, client.predict(model, X=grid)["predictions"], strict=True)
        if won
    }
    rows = [{f"x{i}": cell for i, cell in enumerate(row)} for row in X[:40].tolist()]
    for row, result in zip(X[:40], suggest(client, model, rows, wanted=True), strict=True):
        fewest = min(sum(a != b for a, b in zip(row, win, strict=True)) for win in wins)
        assert len(result["suggestions"][0]["changes"]) == fewest


def test_a_suggestion_is_the_nearest_round_value(client, loans):
    row = {"age": 40, "annual_income": 45_000, "family": "single"}
    first, second = suggest(client, loans, [row], wanted="yes", limit=2)[0]["suggestions"]
    assert [(c["feature"], c["value"]) for c in first["changes"]] == [("annual_income", 52_410)]
    assert [(c["feature"], c["value"]) for c in second["changes"]] == [("family", "married")]
    assert suggest(client, loans, [row], wanted="yes", fixed=list(row))[0]["suggestions"] == []
    path = f"/models/{loans['id']}/counterfactuals"
    assert "classes" in refusal(client.post(path, json={"data": [row], "wanted": "perhaps"}))
