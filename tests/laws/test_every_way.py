"""Law 2: every way in and out gives the same answer."""

import io
import json
import pickle
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import cartserve
from tests.support.engines import TRANSLATED, run_query

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


@pytest.fixture(scope="session")
def rows(case):
    """Fresh rows, of which some have gaps that training may never have met."""
    rows = case.fresh.head(80).copy()
    is_gap = np.random.default_rng(0).random(rows[:12].shape) < 0.3
    if rows.shape[1] > 1:  # A file's line of nothing but separators is no row.
        is_gap[:, -1] &= ~(is_gap | rows[:12].isna().to_numpy())[:, :-1].all(axis=1)
    rows[:12] = rows[:12].mask(is_gap)
    return rows


def answers(case, model, table):
    more = model.predict_proba(table) if case.has_classes else model.predict_interval(table, 0.8)
    return model.predict(table).tolist(), more.tolist()


def as_records(rows):
    return json.loads(rows.to_json(orient="records", date_format="iso", double_precision=15))


def test_every_form_of_a_table_in_the_library(case, rows):
    expected = answers(case, case.fitted, rows)
    for table in (as_records(rows), pl.from_pandas(rows), rows.iloc[:, ::-1]):
        assert answers(case, case.fitted, table) == expected
    for alone in (0, 1, 79):
        own = answers(case, case.fitted, rows[alone : alone + 1])
        assert own == tuple(each[alone : alone + 1] for each in expected)
    in_a_batch = answers(case, case.fitted, pd.concat([rows] * 4))
    assert in_a_batch == tuple(each * 4 for each in expected)


def test_every_form_of_a_table_in_the_service(case, rows, published):
    expected = answers(case, case.fitted, rows)
    for table in (rows, as_records(rows), rows.to_csv(index=False).encode()):
        assert answers(case, published, table) == expected
    as_csv = pd.read_csv(io.BytesIO(published.predict_csv(rows)), float_precision="round_trip")
    assert as_csv["prediction"].tolist() == expected[0]


def test_a_model_that_was_kept_answers_and_explains_alike(case, rows, published, tmp_path):
    fitted, column = case.fitted, case.X.columns[0]
    (tmp_path / "model.json").write_text(published.export("json"), encoding="utf-8")
    loaded, unpickled = cartserve.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))
    for kept in (loaded, unpickled, published):
        assert answers(case, kept, rows) == answers(case, fitted, rows)
        for method in ("path", "shapley"):
            assert kept.explain(rows[:5], method=method) == fitted.explain(rows[:5], method=method)
        assert kept.dependence(column).items() >= fitted.dependence(column).items()
        assert kept.export("rules", tree=0) == fitted.export("rules", tree=0)
        assert kept.drift(rows)["features"] == fitted.drift(rows)["features"]
    assert loaded.warnings_ == fitted.warnings_


def assert_same(case, rows, predictions, probabilities):
    """Engines differ in the last digits of `exp`."""
    if case.has_classes:
        assert list(predictions) == case.fitted.predict(rows).tolist()
        np.testing.assert_allclose(probabilities, case.fitted.predict_proba(rows), atol=1e-12)
    else:
        np.testing.assert_allclose(predictions, case.fitted.predict(rows), rtol=1e-11, atol=1e-12)


@pytest.mark.slow
@pytest.mark.only(where=lambda case: case.draw.get("width") in (1, 4))
def test_sql_of_a_warehouse(request, case, rows):
    """Many trees take seconds to plan there, so the three dialects share the draws out."""
    dialect, table = ["spark", *TRANSLATED][case.seed % 3], rows[case.used_columns]
    sql = case.fitted.export("sql", dialect, probabilities=case.has_classes)
    types = {name: "FLOAT8" if table[name].dtype.kind in "if" else "TEXT" for name in table}
    cells = [
        [None if pd.isna(cell) else str(cell) for cell in row] for row in table.to_numpy(object)
    ]
    found = pd.DataFrame(run_query(request, dialect, sql, types, cells))
    assert_same(case, rows, found[0], found.iloc[:, 1:].to_numpy(float))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.widest_too
def test_sql(case, rows, dialect):
    if len(case.used_columns) > 1_600:
        with pytest.raises(ValueError, match="1,600 columns"):
            case.fitted.export("sql", dialect)
        return
    table = rows[case.used_columns].assign(place=range(len(rows)))
    sql = case.fitted.export("sql", dialect, probabilities=case.has_classes)
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            table.infer_objects().to_sql("data", connection, index=False)
            found = pd.read_sql(sql, connection)
    else:
        with duckdb.connect() as connection:
            connection.register("data", pl.from_pandas(table).to_arrow())
            if case.draw.get("column") == "time" and "main" in table:
                typed = "SELECT * REPLACE (main::TIME AS main) FROM data"
                connection.register("data", connection.execute(typed).to_arrow_table())
            found = connection.execute(sql).df()
    found = found.sort_values("place")
    assert_same(case, rows, found["prediction"], found.filter(like="probability_"))


@pytest.mark.widest_too
def test_onnx(case, rows):
    session, feeds = onnxruntime.InferenceSession(case.fitted.export("onnx")), {}
    for tensor in session.get_inputs():
        cells = rows[tensor.name]
        if tensor.type == "tensor(string)":
            cells = cells.map(str).mask(cells.isna(), "").astype(object)
        elif pd.api.types.is_datetime64_dtype(cells):
            cells = (cells - pd.Timestamp(0)).dt.total_seconds()
        elif not pd.api.types.is_numeric_dtype(cells):
            cells = pd.to_timedelta(cells).dt.total_seconds()
        kind = object if tensor.type == "tensor(string)" else np.float64
        feeds[tensor.name] = cells.to_numpy(kind)[:, None]
    predictions, *probabilities = session.run(None, feeds)
    assert_same(case, rows, predictions, probabilities[0] if probabilities else None)
