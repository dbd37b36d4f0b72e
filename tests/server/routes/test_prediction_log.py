"""The prediction log."""

import fcntl
import io
import json
import os
import resource
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from tests.support.lending import borrowers
from tests.support.pages import csv_of
from tests.support.server import eventually, refusal, run_command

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
    inferred = client.post("/v2/models/loans/infer", json={"inputs": tensors, "id": "own-1"}).json()
    refusal(client.send_table(path, data=[{"debt": "much"}]))
    (line,) = taken(log)
    assert ([line["prediction"]], line["id"]) == (inferred["outputs"][0]["data"], "own-1")

    rows = [ROWS[0] | {"debt": "much"}, *ROWS[1:9]]
    explained = f"{path}?explain=true&on_error=flag"
    given = pl.read_csv(
        client.send_table(explained, headers={"Accept": "text/csv"}, data=rows).content
    )
    client.send_table(explained, data=rows)
    reasons = [list(filter(None, each)) for each in given.select("^reason_.*$").rows()]
    assert [each.get("reasons", []) for each in taken(log)] == reasons * 2
    assert all(reasons[1:])


@pytest.mark.parametrize("whole", [b"", b'{"row": 0}\n'])
def test_the_stump_of_a_killed_append_does_not_spoil_the_next_line(logging, log, whole):
    log.write_bytes(whole + b'{"time": "2025-06-02", "inputs": {"' + b"x" * 3_000_000)
    logging.client.predict("loans", data=ROWS[:1])
    assert [each["row"] for each in taken(log)] == [0] * (1 + bool(whole))


@pytest.mark.parametrize("stall", ["lock", "disk"])
def test_a_stalled_log_refuses_predictions_and_holds_nothing_else_up(logging, log, stall):
    client = logging.client

    def refused(_):
        return refusal(client.send_table("/models/loans/predict", data=ROWS[:1]), 503)

    with log.open("ab") as holder, ThreadPoolExecutor(60) as pool:
        if stall == "lock":
            fcntl.flock(holder, fcntl.LOCK_EX)
        else:  # To open a pipe that nobody reads takes for ever, as on a frozen disk.
            log.unlink()
            os.mkfifo(log)
        waiting = pool.map(refused, range(60))
        assert [client.get(path).status_code for path in ("/models", "/metrics")] == [200, 200]
        assert all("stalled" in each for each in waiting)
        assert "stalled" in refusal(client.get("/health/ready"), 503)
        if stall == "disk":
            assert logging.stop() == 0
            return
    eventually(lambda: client.get("/health/ready").status_code == 200)
    client.predict("loans", data=ROWS[:2])
    assert len(taken(log)) == 2


def test_the_service_is_not_ready_without_the_folder_of_its_log(launch, tmp_path):
    (folder := tmp_path / "audit").mkdir()
    client = launch("serve", "--no-worker", prediction_log=folder / "log").client
    shutil.rmtree(folder)
    assert "prediction log" in refusal(client.get("/health/ready"), 503)
    assert client.get("/v2/health/ready").status_code == 503
    folder.mkdir()
    assert client.get("/health/ready").status_code == 200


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
