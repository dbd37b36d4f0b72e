"""Train, store and reload; then the server and every export that runs must agree on every row."""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import onnx
import onnxruntime
import pytest

from cartserve import BoostingRegressor, TreeRegressor
from tests.support.engines import DIALECTS, run_query
from tests.support.server import refusal
from tests.support.tables import mixed_records, slow_job

FULL = {"max_depth": -1}
LINEAR = {"leaf_model": "linear"}
TABLE = 'my "rows"'


def records(x, y):
    return [{"x": cell, "y": label} for cell, label in zip(x, y, strict=True)]


def doubles():
    rng = np.random.default_rng(0)
    x = [*(rng.normal(size=150) * 10.0 ** rng.integers(-300, 300, 150)), 5e-324, 2e-323, 1.7e308]
    return records([*x, 0.1, 0.2, 2.0**60, 2.0**61], rng.normal(size=157) * 1e-7)


def moments():
    """From before 1970 to after it, with answers that go by weekday, month and hour."""
    rng = np.random.default_rng(0)
    times = [datetime(1968, 1, 1) + timedelta(minutes=int(n)) for n in rng.integers(2e6, size=300)]
    y = [(time.weekday() > 4) + 2 * (time.month % 4 == 0) + 4 * (time.hour > 9) for time in times]
    return records([*map(str, times), None], [*y, 1])


def in_berlin(days):
    """Each hour has its own answer, so an offset that is wrong by one shows."""
    start, zone = datetime(2023, 11, 1, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    hours = np.random.default_rng(0).integers(24 * days, size=300).tolist()
    times = [(start + timedelta(hours=hour)).astimezone(zone) for hour in hours]
    y = [time.hour + 100 * (time.weekday() > 4) for time in times]
    return records([*(time.isoformat() for time in times), None], [*y, 1])


def forest(data, **fields):
    return {"data": data, "algorithm": "forest", "hyperparameters": {"n_estimators": 4}, **fields}


def boosted(data, rounds=4, criterion=None, **fields):
    settings = {"n_estimators": rounds, "max_leaf_nodes": 12 if rounds < 99 else 2}
    settings["criterion"] = criterion
    return {"data": data, "algorithm": "boosting", "hyperparameters": settings, **fields}


CITIES = {
    "it's a city": [
        "007",
        "Zürich",
        "unmet",
        "O'Hare",
        'the "Loop"',
        "a\\b",
        "<b>&amp;",
        "1",
        "São Paulo",
    ]
}

CASES = {
    "budget": {
        "data": mixed_records(19),
        "hyperparameters": {"leaf_budget": 12, "look_ahead": True},
    },
    "linear": {"data": mixed_records(20, 900, regression=True), "hyperparameters": LINEAR},
    "one formula": {"data": records(range(30), np.arange(30) / 7), "hyperparameters": LINEAR},
    "no formula": {
        "data": records(list("ab") * 30, [0.5, 2] * 30),
        "hyperparameters": LINEAR,
        "task": "regression",
    },
    "ordered": {"data": mixed_records(16), "ordered": CITIES, "hyperparameters": FULL},
    "forest of ordered": forest(mixed_records(17), ordered=CITIES),
    "boosting of ordered": boosted(mixed_records(18), ordered=CITIES),
    "costs": {"data": mixed_records(4), "costs": {"low": {"high": 9}, "high": {"it's mid": 4}}},
    "threshold and limit": {
        "data": [row | {"y": row["y"] == "low"} for row in mixed_records(5)],
        "positive_class": True,
        "threshold": 0.1,
        "hyperparameters": {"monotonic": {"count": 1, "opened": 1}, "min_samples_leaf": 9},
    },
    "date parts": {"data": moments(), "hyperparameters": FULL},
    "a zone": {"data": in_berlin(400), "hyperparameters": FULL},
    "a zone's winter": {"data": in_berlin(100), "hyperparameters": FULL},
    "medians": {
        "data": mixed_records(6, regression=True),
        "hyperparameters": {"criterion": "absolute_error"},
    },
    "classes": {"data": mixed_records(0), "hyperparameters": FULL},
    "default": {"data": mixed_records(1)},
    "regression": {"data": mixed_records(2, regression=True), "hyperparameters": FULL},
    "sentinels": {"data": mixed_records(3), "missing_values": [2, "007"], "hyperparameters": FULL},
    "doubles": {"data": doubles(), "hyperparameters": FULL},
    "one leaf": {"data": records([1, 2], [7, 7])},
    "boolean labels": {"data": records(["a", "A", "b", None], [True, False, False, True])},
    "presence": {"data": records(["p", "q", None], [1, 1, 2])},
    "times": {"data": records(["08:00:00", "08:00:01", "17:30:00", None], list("abca"))},
    "forest": forest(mixed_records(7)),
    "forest with costs": forest(mixed_records(8), costs={"low": {"high": 9}}),
    "forest with a threshold": forest(
        [row | {"y": row["y"] == "low"} for row in mixed_records(9)],
        threshold=0.25,
        positive_class=True,
    ),
    "forest of 130 classes": forest(records(range(260), [f"c{n // 2}" for n in range(260)]))
    | {"hyperparameters": {"n_estimators": 1, "max_leaf_nodes": 6}},
    "forest of numbers": forest(mixed_records(10, regression=True)),
    "forest of date parts": forest(moments()),
    "forest of leaves": forest(records([1, 2], [7, 7])),
    "additive": {"data": mixed_records(16), "algorithm": "additive"},
    "additive of date parts": {"data": moments(), "algorithm": "additive"},
    "boosting": boosted(mixed_records(11)),
    "boosting with costs": boosted(mixed_records(12), costs={"low": {"high": 9}}),
    "boosting with a threshold": boosted(
        [row | {"y": row["y"] == "low"} for row in mixed_records(13)],
        threshold=0.25,
        positive_class=True,
    ),
    "boosting of numbers": boosted(mixed_records(14, regression=True)),
    "boosting of counts": boosted(
        [row | {"y": abs(row["y"])} for row in mixed_records(15, regression=True)],
        criterion="poisson",
    ),
    "boosting of date parts": boosted(moments()),
    "boosting of leaves": boosted(records([1, 2], [7, 7])),
    "long boosting": boosted(records(range(40), np.sin(np.arange(40) / 3)), rounds=1100),
    "chain": {"data": records(range(2501), slow_job(2501)["y"]), "hyperparameters": FULL},
}


def probes(client, model, data):
    """The training rows, and rows on and beside each threshold, with gaps and new categories."""
    names = [feature["name"] for feature in model["features"]]
    rows = [{name: record[name] for name in names} for record in data[:400]]
    explanations = client.predict(model, "?explain=true", data=rows)["explanations"]
    leaves = [each.get("leaf", -1) for each in explanations]  # Many trees have no one leaf.
    nodes, extra = client.read(f"/models/{model['id']}/tree?tree=0")["nodes"], []
    for node in nodes[:600]:
        if (split := node["split"]) is None:
            continue
        below = (i for i, leaf in enumerate(leaves) if node["id"] < leaf < node["right"])
        row, cut, cells = rows[next(below, 0)], split.get("threshold"), [None]
        if split["feature"] == "x" and "+" in str(rows[0]["x"]):
            changes = ("2024-03-31T00:59:59", "2024-03-31T01:00:00", "2031-10-26T00:30:00")
            cells += [f"{time}+00:00" for time in changes]
        elif "part" in split:
            ends = ("1969-12-31 23:59:59", "1970-01-01 00:00:00", "2024-02-29 09:59:59")
            cells += [*ends, "2100-03-01 10:00:00"]
        elif isinstance(cut, float):
            cells += [cut, math.nextafter(cut, math.inf), math.nextafter(cut, -math.inf)]
        elif cut is not None:
            cells += [cut[:23]]
        elif isinstance(row[split["feature"]], str) and "categories" in split:
            cells += ["never met", "unmet", "", *(name.upper() for name in split["categories"])]
        extra += [row | {split["feature"]: cell} for cell in cells]
    return rows + extra


def kind_of(feature, rows):
    cell = next(row[feature["name"]] for row in rows if row[feature["name"]] is not None)
    if feature["type"] == "datetime":
        return "TIME" if cell[2] == ":" else "TIMESTAMPTZ" if "+" in cell else "TIMESTAMP"
    return (
        "FLOAT8" if feature["type"] == "number" else "BOOLEAN" if cell in (True, False) else "TEXT"
    )


def onnx_cell(cell, kind):
    if kind in ("TEXT", "BOOLEAN"):
        return "" if cell is None else str(cell)
    if cell is None or kind == "FLOAT8":
        return np.nan if cell is None else cell
    text = f"1970-01-01T{cell}" if kind == "TIME" else cell
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def equal_for(model, expected):
    """Engines differ in the last digits of `exp`, and SQL adds a long run of trees in groups."""
    if model["algorithm"] in ("tree", "forest") or not isinstance(np.ravel(expected)[0], float):
        return expected
    return pytest.approx(np.array(expected), rel=1e-12, abs=1e-14)


@pytest.fixture(scope="module", params=CASES)
def case(request, client):
    table = CASES[request.param]
    model = client.train(target="y", **table)
    rows = probes(client, model, table["data"])
    return model, rows, client.predict(model, data=rows)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql(request, client, case, dialect):
    model, rows, answer = case
    types = {feature["name"]: kind_of(feature, rows) for feature in model["features"]}
    cells = [list(row.values()) for row in rows]
    for probabilities in {False, "probabilities" in answer}:
        query = {"dialect": dialect, "table": TABLE, "probabilities": probabilities}
        sql = client.export(model, "sql", **query).text
        found = run_query(request, dialect, sql, types, cells, TABLE)
        assert [row[0] for row in found] == equal_for(model, answer["predictions"])
        expected = answer["probabilities"] if probabilities else [[]] * len(rows)
        np.testing.assert_allclose([row[1:] for row in found], expected, rtol=1e-12)


def test_onnx(client, case):
    model, rows, answer = case
    content = client.export(model, "onnx").content
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    kinds = {feature["name"]: kind_of(feature, rows) for feature in model["features"]}
    feeds = {
        name: np.array(
            [[onnx_cell(row[name], kinds[name])] for row in rows],
            dtype=object if tensor.type == "tensor(string)" else float,
        )
        for tensor in session.get_inputs()
        for name in [tensor.name]
    }
    outputs = [output.tolist() for output in session.run(None, feeds)]
    expected = [answer[name] for name in ("predictions", "probabilities") if name in answer]
    assert outputs == [equal_for(model, each) for each in expected]


def test_json(client, case):
    model, rows, answer = case
    document = client.export(model, "json").content
    response = client.post("/models/import", content=document)
    assert response.status_code == 201, response.text
    copy = response.json()
    assert copy | {"id": model["id"], "created_at": model["created_at"]} == model
    assert client.predict(copy, data=rows) == answer | {"model_id": copy["id"]}
    assert client.export(copy, "json").content == document


@pytest.mark.parametrize(("name", "names"), [("sql", ["t", "T"]), ("onnx", ["t", "prediction"])])
def test_what_an_engine_cannot_hold_is_refused(client, name, names):
    model = client.train(X=[[0, 0], [0, 1], [1, 0], [1, 1]], y=list("abba"), feature_names=names)
    assert repr(names[1]) in refusal(client.get(f"/models/{model['id']}/export?format={name}"))


def run_onnx(estimator, **cells):
    session = onnxruntime.InferenceSession(estimator.export("onnx"))
    feeds = {each.name: cells[each.name].reshape(-1, 1) for each in session.get_inputs()}
    return session.run(["prediction"], feeds)[0]


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("keeps_case", [False, True])
def test_onnx_matches_a_category_with_other_spaces_or_in_another_case(keeps_case):
    levels = ["New York", "New", "York", "São  Paulo", "New York City", "Rome", None]
    tree = TreeRegressor(case_sensitive={"x": keeps_case})
    tree.fit([{"x": level} for level in levels], np.arange(7) * 1.5)
    cells = ["New York ", "New york", " nEW   yORK", "New", "SÃO PAULO", "São Paulo ", "", "  "]
    cells += ["NewYork", "New York City Hall", "New York  city"]
    expected = tree.predict([{"x": cell} for cell in cells]).tolist()
    assert expected[0] == 0
    assert keeps_case or expected[:6] == [0, 0, 0, 1.5, 4.5, 4.5]
    assert run_onnx(tree, x=np.array(cells, dtype=object)).tolist() == expected
    assert run_onnx(tree, x=np.array([""], dtype=object)).tolist() == [9]
    assert run_onnx(tree, x=np.array([], dtype=object)).tolist() == []


def test_onnx_walks_a_second_tree_whose_root_has_a_leaf_on_its_left():
    x = np.arange(60.0)
    y = 9.0 * (x < 10) + (x > 40)
    model = BoostingRegressor(n_estimators=3, max_leaf_nodes=3, min_samples_leaf=5)
    model.fit(x[:, None], y)
    assert model.model_.trees[1].right[:2].tolist() == [2, -1]
    np.testing.assert_allclose(run_onnx(model, x0=x), model.predict(x[:, None]), atol=1e-12)
