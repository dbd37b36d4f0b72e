"""The prediction log."""

import io
import json
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from tests.support.lending import borrowers
from tests.support.pages import csv_of
from tests.support.server import refusal, run_command

ROWS = [row | {"ref": f"L{number}"} for number, row in enumerate(borrowers(1, 6000))]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "predictions.jsonl"


@pytest.fixture
def logging(launch, log):
    server = launch(prediction_log=log)
    model = server.client.train(
        data=borrowers(0, 500), target="status", hyperparameters={"max_depth": 4}
    )
    server.client.put("/aliases/loans", json={"model_id": model["id"]})
    return server


def taken(log):
    """Its lines, after which it is moved away as a rotation would."""
    return list(map(json.loads, log.rename(log.with_suffix(".1")).read_text().splitlines()))


def test_each_answered_row_gets_a_line_however_it_came(logging, log):
    client, path = logging.client, "/models/loans/predict"
    answer = client.send_table(path, data=ROWS[:1], headers={"X-Request-Id": "order-7"}).json()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    (line,) = taken(log)
    assert abs(datetime.fromisoformat(line.pop("time")) - datetime.now(UTC)).total_seconds() < 600
    assert line == {
        "request_id": "order-7",
        "model_id": answer["model_id"],
        "row": 0,
        "inputs": ROWS[0],
        "prediction": answer["predictions"][0],
        "probabilities": dict(zip(answer["classes"], answer["probabilities"][0], strict=True)),
    }

    response = client.send_table(path, csv_of(ROWS), {"Accept": "text/csv"})
    answers, lines = pl.read_csv(response.content), taken(log)
    logged = [(each["inputs"]["ref"], each["prediction"]) for each in lines]
    assert logged == answers.select("ref", "prediction").rows()
    assert {each["request_id"] for each in lines} == {response.headers["x-request-id"]}

    flagged = client.predict("loans", "?on_error=flag", data=[ROWS[0] | {"debt": "much"}, ROWS[1]])
    assert [each["prediction"] for each in taken(log)] == flagged["predictions"]

    odd = {"day": date(2024, 2, 29), "sum": Decimal("1.10"), "tags": ["a"], "raw": b"\xff"}
    pl.DataFrame([ROWS[0] | odd]).write_parquet(file := io.BytesIO())
    client.predict("loans", file=file.getvalue())
    assert taken(log)[0]["inputs"]["day"] == "2024-02-29"

    tensors = [
        {
            "name": name,
            "datatype": "BYTES" if name in ("home", "region") else "FP64",
            "shape": [1],
            "data": [ROWS[1][name]],
        }
        for name in ("income", "years", "debt", "home", "region")
    ]
    inferred = client.post("/v2/models/loans/infer", json={"inputs": tensors}).json()
    refusal(client.send_table(path, data=[{"debt": "much"}]))
    assert [each["prediction"] for each in taken(log)] == inferred["outputs"][0]["data"]


@pytest.mark.slow
def test_no_answer_is_given_that_is_not_logged_and_no_line_is_torn(logging, log):
    client = logging.client
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n_rows: client.predict("loans", data=ROWS[:n_rows]), [1, 6000] * 2))
    whole = log.read_bytes()
    limit = resource.prlimit(logging.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(logging.process.pid, resource.RLIMIT_FSIZE, (len(whole) + 50, limit[1]))
    for _ in range(2):
        refused = client.send_table("/models/loans/predict", data=ROWS[:1])
        assert "prediction log cannot be written" in refusal(refused, 503)
    assert (log.read_bytes(), len(logging.events("prediction_log_failed"))) == (whole, 1)
    resource.prlimit(logging.process.pid, resource.RLIMIT_FSIZE, limit)
    client.predict("loans", data=ROWS[:1])
    assert len(taken(log)) == client.read("/models/loans/drift")["rows"] == 12_003


def test_the_service_does_not_start_without_its_log(tmp_path):
    result = run_command(
        "serve",
        "--port",
        "0",
        "--no-worker",
        data_dir=tmp_path,
        prediction_log=tmp_path / "no" / "log",
    )
    assert (result.returncode, "CARTSERVE_PREDICTION_LOG" in result.stderr) == (1, True)
