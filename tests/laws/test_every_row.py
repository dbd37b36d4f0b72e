"""Law 1: every row that is sent gets its answer, and every documented limit works at the limit."""

import io

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeRegressor
from cartserve.errors import BadInput
from tests.support.files import xlsx
from tests.support.server import refusal

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
FILES = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "parquet": lambda frame: frame.to_parquet(),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "json list": lambda frame: frame.to_json(orient="records").encode(),
    "xlsx": lambda frame: xlsx([frame.columns, *frame.to_numpy().tolist()]),
}


@pytest.fixture
def client(sqlite_server):
    return sqlite_server.client


@pytest.mark.widest_too
def test_every_row_gets_its_answer_even_with_gaps_and_new_levels(case, published):
    rows = case.fresh.head(60).copy()
    rows.iloc[::7] = np.nan
    rows = rows.replace({"rent": "boat", "town_1": "town_new", "Lead Baker": "Lead Chef"})
    numbers = case.numbers(rows)
    assert (len(numbers), np.isfinite(numbers).all()) == (60, True)
    answered = pd.read_csv(io.BytesIO(published.predict_csv(rows, explain=True)))
    assert answered[["prediction", "reason_1"]].count().tolist() == [60, 60]
    assert len(case.fitted.explain(rows, method="shapley")) == 60


@pytest.mark.only(where=lambda case: case.draw.get("column") in ("category", "ordered"))
@pytest.mark.only(where=lambda case: case.draw.get("width") != 1)
def test_a_last_row_of_a_known_category_is_answered_though_its_numbers_are_sums(case, published):
    rows = case.fresh.dropna().head(13).copy()
    numbers = rows.select_dtypes("number").columns
    rows.loc[rows.index[-1], numbers] = rows[numbers][:-1].sum()
    answered = pd.read_csv(io.BytesIO(published.predict_csv(rows.to_csv(index=False).encode())))
    assert len(answered) == len(rows)


def wide_table(width):
    """Only the last feature tells the target."""
    cells = np.random.default_rng(0).integers(100, size=(40, width - 1))
    frame = pd.DataFrame(cells).add_prefix("x")
    return frame.assign(y=np.where(cells[:, -1] > 50, "high", "low"))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1_001, 10_000])
@pytest.mark.parametrize("form", [*FILES, "records"])
def test_a_table_of_many_columns_is_learned_and_answered(client, form, width):
    frame = wide_table(width)
    sent = {"file": FILES[form](frame)} if form in FILES else {"data": frame.to_dict("records")}
    model = client.train(**sent, target="y")
    path, y = f"/models/{model['id']}", frame["y"].tolist()
    assert (len(model["features"]), client.predict(model, **sent)["predictions"]) == (width - 1, y)
    as_csv = client.send_table(f"{path}/predict", headers={"Accept": "text/csv"}, **sent)
    answered = pd.read_csv(io.BytesIO(as_csv.content))
    assert (answered[frame.columns].equals(frame), answered["prediction"].tolist()) == (True, y)
    assert client.send_table(f"{path}/score", **sent).json()["score"] == 1
    assert client.send_table(f"{path}/drift", **sent).json()["drifted"] is False
    assert len(client.send_table("/preview", **sent).json()["columns"]) == width


@pytest.mark.parametrize("form", ["csv", "parquet", "json lines"])
def test_one_column_more_is_refused(client, form):
    response = client.send_table("/models", FILES[form](wide_table(10_001).head(3)), target="y")
    assert "10,001 columns" in refusal(response, 413)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["tree", "forest", "boosting"])
def test_the_most_classes(client, algorithm):
    def table(n_classes):
        settings = {"max_depth": -1} if algorithm == "tree" else {"n_estimators": 2}
        codes = list(range(n_classes)) * 3
        X, y = [[code] for code in codes], [f"c{code}" for code in codes]
        return {"X": X, "y": y, "algorithm": algorithm, "hyperparameters": settings}

    answer = client.predict(client.train(**table(1_000)), "?explain=true", X=[[0], [999]])
    assert np.sum(answer["probabilities"], axis=1) == pytest.approx([1, 1])
    assert len(answer["classes"]) == 1_000
    assert "1,000" in client.send_table("/models", **table(1_001)).json()["detail"]


def test_the_most_cells_and_the_prediction_log(launch, tmp_path):
    frame, log = wide_table(1_001), tmp_path / "predictions.log"
    client = launch(max_cells=frame.size, prediction_log=log).client
    model, longer = client.train(file=frame.to_parquet(), target="y"), pd.concat([frame, frame[:1]])
    for write in FILES.values():
        assert len(client.predict(model, file=write(frame))["predictions"]) == 40
        refusal(client.send_table(f"/models/{model['id']}/predict", write(longer)), 413)
    logged = pd.DataFrame(pd.read_json(log, lines=True)["inputs"].tolist())
    # The log keeps cells as they were sent, so those of a text file are text.
    assert logged.astype(str).equals(pd.concat([frame] * len(FILES), ignore_index=True).astype(str))


def test_the_longest_names(client):
    texts = {"name": "n" * 200, "description": "d" * 5_000}
    assert client.train_loans(**texts).items() >= texts.items()
    for field, text in texts.items():
        longer = {"X": [[0], [1]], "y": [0, 1], field: text + "x"}
        assert field in refusal(client.post("/models", json=longer))


def test_the_widest_interval():
    X = np.random.default_rng(0).normal(size=(400, 2))
    fitted = TreeRegressor(pruning="auto").fit(X[:, :1], X.sum(axis=1))
    assert np.isfinite(fitted.predict_interval(X[:, :1], 0.995)).all()
    with pytest.raises(BadInput, match=r"0\.995"):
        fitted.predict_interval(X[:, :1], 0.996)


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "most"), [({}, 4_096), ({"look_ahead": True}, 64)])
def test_the_largest_budget(setting, most):
    X = np.arange(30_000).reshape(-1, 1) % 5_000
    y = np.random.default_rng(0).normal(size=5_000).cumsum()[X[:, 0]]
    asked = setting | {"independent_rows": True}
    assert most / 2 < TreeRegressor(leaf_budget=most, **asked).fit(X, y).get_n_leaves() <= most
    with pytest.raises(BadInput):
        TreeRegressor(leaf_budget=most + 1, **asked).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "most"),
    [(["svg"], 5_000), (["text", "rules", "markdown", "csv", "dot"], 100_000), (["sql"], 200_000)],
)
def test_the_most_leaves_of_an_export(names, most):
    x = np.arange(most + 1.0)
    at_limit, beyond = (
        TreeRegressor(column_types={"x0": "number"}).fit(own[:, None], own) for own in (x[1:], x)
    )
    assert at_limit.get_n_leaves() == most
    for name in names:
        assert len(at_limit.export(name)) > 10 * most
        with pytest.raises(BadInput, match=f"{most:,}"):
            beyond.export(name)
