"""The same rows get one answer: in every form, alone and in any batch, and in each SQL engine."""

import gzip
import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tritonclient import http as triton

from cartserve import Client
from tests.support.engines import DIALECTS, TRANSLATED, run_query
from tests.support.files import delimited, ods, xls, xlsx, zipped

SQL_TYPES = {
    "dose": "REAL",
    "amount": "NUMERIC(9, 3)",
    "grade": "NUMERIC(5, 2)",
    "city": "TEXT",
    "vip": "BOOLEAN",
    "seen": "TIMESTAMPTZ",
    "stock": "TEXT",
}
NAMES = list(SQL_TYPES)
START = datetime(2024, 1, 12, tzinfo=UTC)


def random_rows(seed, n_rows, steps):
    """With twice the `steps` of training, every other value lies right on a threshold."""
    rng = np.random.default_rng(seed)
    choices = [
        [step / (5 * steps) for step in range(4 * steps)],
        [1.125, 1234, 2.5, -1155.36, None],
        [1, 2, 10, None],
        ["São Paulo", '5" , steel', "NA", "Graz", None] + ["\tgraz\xa0"] * (steps - 1),
        [True, False],
        [(START + timedelta(hours=2 * step / steps)).isoformat() for step in range(4 * steps)]
        + ["1900-01-01T00:00:00+00:00"],
        ["3", "8", "unknown"],
    ]
    return [[each[rng.integers(len(each))] for each in choices] for _ in range(n_rows)]


ROWS = random_rows(1, 60, steps=2)


def train_on_random_rows(client, y, **fields):
    rows = random_rows(0, len(y), steps=1)
    for row in rows:
        row[4] = "t" if row[4] else "f"
    return client.train(
        X=rows,
        y=y.tolist(),
        feature_names=NAMES,
        column_types={"grade": "category"},
        missing_values={"stock": ["unknown"], "seen": ["1900-01-01"]},
        independent_rows=True,
        **fields,
    )


@pytest.fixture(scope="module", params=["constant", "linear"])
def model(client, request):
    """Every row has its own number, or a line that all columns bend, so the tree uses them all."""
    y, fields = (
        np.random.default_rng(0).normal(size=400).round(6),
        {"hyperparameters": {"max_depth": -1}},
    )
    if request.param == "linear":
        rows = random_rows(0, 1500, steps=1)
        y = np.array([bent_line(*row) for row in rows])
        fields = {"hyperparameters": {"leaf_model": "linear"}, "ordered": {"grade": [10, 1, 2]}}
    return train_on_random_rows(client, y, **fields)


def bent_line(dose, amount, grade, city, vip, seen, stock):
    bends = (grade == 10) + (city == "Graz") - (seen < "2024-01-12T03") + (stock == "8")
    return dose * (9 if vip else -4) + (amount or 0) / 700 + 2 * bends


@pytest.fixture(scope="module", params=["tree", "forest", "boosting", "additive"])
def classifier(client, request):
    y = np.random.default_rng(0).choice(list("abc"), 400)
    settings = {"max_depth": 6} | (
        {} if request.param in ("tree", "additive") else {"n_estimators": 4}
    )
    return train_on_random_rows(client, y, algorithm=request.param, hyperparameters=settings)


@pytest.fixture(scope="module")
def expected(client, model):
    assert {feature["name"] for feature in model["features"] if feature["importance"]} == {*NAMES}
    return [client.predict(model, data=records([row]))["predictions"][0] for row in ROWS]


def records(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def polars_frame(rows):
    frame = pl.DataFrame(records(rows), schema_overrides={"amount": pl.Float64})
    zoned = pl.col("seen").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo")
    return frame.with_columns(zoned, pl.col("dose").cast(pl.Float32))


def parquet(rows):
    polars_frame(rows).write_parquet(out := io.BytesIO())
    return out.getvalue()


FILES = {
    "csv": lambda rows: delimited([NAMES, *rows]),
    "utf-16 tsv": lambda rows: delimited([NAMES, *rows], "\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(delimited([NAMES, *rows]).encode()),
    "zip": lambda rows: zipped(rows_csv=delimited([NAMES, *rows])),
    "json lines": lambda rows: "\n".join(map(json.dumps, records(rows))),
    "xlsx": lambda rows: xlsx([NAMES, *rows]),
    "xls": lambda rows: xls([NAMES, *rows]),
    "ods": lambda rows: ods([NAMES, *rows]),
    "parquet": parquet,
}


def tensors(rows, binary):
    for name, cells in zip(NAMES, zip(*rows, strict=True), strict=True):
        datatype, kind = {
            "dose": ("FP32", np.float32),
            "amount": ("FP64", np.float64),
            "grade": ("FP64", np.float64),
            "vip": ("BOOL", np.bool_),
        }.get(name, ("BYTES", object))
        values = np.array([cell or "" for cell in cells] if kind is object else cells, dtype=kind)
        yield triton.InferInput(name, [len(rows)], datatype).set_data_from_numpy(values, binary)


def answers(form, client, model, rows):
    if form in FILES:
        content = FILES[form](rows)
        file = content.encode() if isinstance(content, str) else content
        return client.send_table(f"/models/{model['id']}/predict", file).json()["predictions"]
    if form.startswith("v2"):
        with triton.InferenceServerClient(f"127.0.0.1:{client.base_url.port}") as remote:
            result = remote.infer(model["id"], list(tensors(rows, form == "v2 binary")))
        return result.as_numpy("prediction").tolist()
    if form in ("pandas", "polars"):
        frame = pd.DataFrame(records(rows)) if form == "pandas" else polars_frame(rows)
        with Client(str(client.base_url)) as library:
            return library.model(model["id"]).predict(frame).tolist()
    table = {"data": records(rows)} if form == "records" else {"X": rows}
    return client.predict(model, **table)["predictions"]


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("form", ["records", "rows", *FILES, "v2", "v2 binary", "pandas", "polars"])
def test_every_form_in_any_batch(client, model, expected, form):
    rng = np.random.default_rng(0)
    for size in (len(ROWS), 7, 2, 1, 1, 1):
        chosen = rng.permutation(len(ROWS))[:size]
        found = answers(form, client, model, [ROWS[row] for row in chosen])
        assert found == [expected[row] for row in chosen]


def run_in_engine(request, client, model, dialect, **query):
    sql = client.export(model, "sql", dialect=dialect, **query).text
    without_floats = {"dose": "FLOAT8"} if dialect in TRANSLATED else {}  # Theirs have 64 bits.
    return run_query(request, dialect, sql, SQL_TYPES | without_floats, ROWS)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_engine_with_typed_columns(request, client, model, expected, dialect):
    found = run_in_engine(request, client, model, dialect, leaf=True)
    explained = client.predict(model, "?explain=true", data=records(ROWS))["explanations"]
    assert [leaf for _, leaf in found] == [each["leaf"] for each in explained]
    assert [answer for answer, _ in found] == pytest.approx(expected, rel=1e-15)
    assert [answer for (answer,) in run_in_engine(request, client, model, dialect)] == expected


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_engine_gives_the_probabilities(request, client, classifier, dialect):
    found = run_in_engine(request, client, classifier, dialect, probabilities=True)
    expected = client.predict(classifier, data=records(ROWS))["probabilities"]
    np.testing.assert_allclose([row[1:] for row in found], expected, rtol=0, atol=1e-12)


def test_flagging_answers_the_rows_that_can_be_read(client, model, expected):
    spoilt = records(ROWS)
    spoilt[1]["dose"], spoilt[2]["dose"], spoilt[4]["city"] = "much", "1,234", ["Graz"]
    spoilt[5]["seen"], spoilt[7]["dose"] = "01/02/2024", 99
    del spoilt[6]["amount"]
    path, bad = f"/models/{model['id']}/predict", [1, 2, 4, 5, 6]
    assert client.post(path, json={"data": spoilt}).status_code == 422

    answer = client.predict(model, "?on_error=flag&explain=true", data=spoilt)
    expected = [None if row in bad else each for row, each in enumerate(expected)]
    expected[7] = client.predict(model, data=spoilt[7:8])["predictions"][0]
    assert answer["predictions"] == expected
    assert [each is None for each in answer["explanations"]] == [each is None for each in expected]
    listed = [(each["code"], row) for each in answer["warnings"] for row in each["rows"]]
    assert sorted(row for code, row in listed if code == "unreadable_cell") == bad
    assert ("out_of_range", 7) in listed

    as_csv = client.post(
        f"{path}?on_error=flag", json={"data": spoilt}, headers={"Accept": "text/csv"}
    )
    assert pl.read_csv(as_csv.content, infer_schema_length=None)["prediction"].to_list() == expected
    assert client.predict(model, "?on_error=flag", data=spoilt[1:2])["predictions"] == [None]
