"""One API process under wrk, beside MLServer and an empty FastAPI route."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from statistics import median

import httpx
import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from benchmarks.boosting import EQUAL, PLAIN
from benchmarks.common import HERE, KEY, PEERS, ask_peer, heading, row, service
from tests.support.server import eventually, free_port

CONNECTIONS, SECONDS, REPEATS = 16, 4, 7
OUR_MODELS = {
    "numeric": ("numeric.csv", {"hyperparameters": {"max_depth": 8}}),
    "mixed": ("mixed.csv", {"hyperparameters": {"max_depth": 8}}),
    "boosted": (
        "numeric.csv",
        {"algorithm": "boosting", "hyperparameters": EQUAL | PLAIN | {"n_estimators": 300}},
    ),
}
_WRK_SCRIPT = """
wrk.method, wrk.body = "POST", io.open("%s"):read("*a")
wrk.headers["Content-Type"], wrk.headers["Authorization"] = "application/json", "Bearer %s"
function done(all, latency)
  local errors = all.errors.status + all.errors.timeout + all.errors.read + all.errors.connect
  print(all.requests / all.duration * 1e6, latency:percentile(99) / 1000, errors)
end
"""


def load(folder, url, body, beside=()):
    """Requests a second, and the 99th percentile in milliseconds. Any error ends the run.

    It lasts for `SECONDS`, or until the futures in `beside` are done if that is later.
    """
    (folder / "body").write_text(json.dumps(body))
    (folder / "post.lua").write_text(_WRK_SCRIPT % (folder / "body", KEY))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d1h", "--timeout=30s"]
    command += ["-s", folder / "post.lua", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        time.sleep(SECONDS)
        wait(beside)
        wrk.send_signal(signal.SIGINT)
        output = wrk.stdout.read()
    rate, p99, errors = map(float, output.splitlines()[-1].split())
    assert not errors, output
    return rate, p99


@contextmanager
def peer(command, url, **settings):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | settings, **quiet) as process:

        def answers():
            with suppress(httpx.TransportError):
                return httpx.get(url, trust_env=False).is_success

        try:
            eventually(answers)
            yield
        finally:
            process.terminate()


def mlserver(folder, port):
    return peer(
        [PEERS / "mlserver" / "bin" / "mlserver", "start", folder],
        f"http://127.0.0.1:{port}/v2/models/mixed/ready",
        MLSERVER_HOST="127.0.0.1",
        MLSERVER_HTTP_PORT=str(port),
        MLSERVER_GRPC_PORT=str(free_port()),
        MLSERVER_METRICS_PORT=str(free_port()),
        MLSERVER_METRICS_DIR=str(folder / "metrics"),
        MLSERVER_ENVIRONMENTS_DIR=str(folder / "environments"),
        MLSERVER_PARALLEL_WORKERS="0",
        MLSERVER_DEBUG="false",
    )


def empty_route(port):
    command = [sys.executable, "-m", "uvicorn", "--app-dir", HERE / "peers", "empty_route:app"]
    command += ["--port", str(port), "--no-access-log"]
    return peer(command, f"http://127.0.0.1:{port}/openapi.json")


def matrix_request(X):
    data = X.ravel().tolist()
    return {"inputs": [{"name": "X", "datatype": "FP64", "shape": list(X.shape), "data": data}]}


def record_request(record):
    inputs = [
        {"name": name, "shape": [1], "data": [cell], "datatype": "FP64"}
        | ({"datatype": "BYTES", "parameters": {"content_type": "str"}} if "kind" in name else {})
        for name, cell in record.items()
    ]
    return {"parameters": {"content_type": "pd"}, "inputs": inputs}


def run(folder):
    X, y = make_classification(20_000, 20, n_informative=8, random_state=0)
    numeric = pl.DataFrame(X).with_columns(y=y)
    kinds = {
        f"kind{i}": np.array(list("abcde"))[np.digitize(X[:, i], [-2, -1, 0, 1])] for i in range(4)
    }
    mixed = pl.DataFrame(X[:, 4:13]).with_columns(**kinds, y=y)
    models = folder / "mlserver"
    models.mkdir()
    numeric.write_csv(models / "numeric.csv")
    mixed.write_csv(models / "mixed.csv")
    version = ask_peer("mlserver", "mlserver_models.py", models)
    record, port, empty_port = mixed.drop("y").row(0, named=True), free_port(), free_port()
    numbers = numeric.drop("y").row(0, named=True)
    works = [
        ("one numeric row", "numeric", {"X": X[:1].tolist()}, matrix_request(X[:1])),
        ("one record with categories", "mixed", {"data": [record]}, record_request(record)),
        ("1,000 rows as `X`", "numeric", {"X": X[:1000].tolist()}, matrix_request(X[:1000])),
        ("one record, 300 boosted trees", "boosted", {"data": [numbers]}, matrix_request(X[:1])),
        (
            "1,000 rows, 300 boosted trees",
            "boosted",
            {"X": X[:1000].tolist()},
            matrix_request(X[:1000]),
        ),
    ]
    with service(folder) as server, mlserver(models, port), empty_route(empty_port):
        urls = {}
        for name, (table, fields) in OUR_MODELS.items():
            model = server.client.train(file=(models / table).read_bytes(), target="y", **fields)
            urls[name] = f"{server.url}/models/{model['id']}/predict"
        heading(
            "Requests a second", "cartserve", f"MLServer {version}", "Ratio", "Of an empty route"
        )
        for title, name, ours, theirs in works:
            other = f"http://127.0.0.1:{port}/v2/models/{name}/infer"
            expected = httpx.post(other, json=theirs, trust_env=False).json()["outputs"][0]["data"]
            answers = server.client.post(urls[name], json=ours).json()["predictions"]
            assert np.mean(np.equal(answers, np.round(expected))) > 0.99
            runs = [(urls[name], ours), (other, theirs), (f"http://127.0.0.1:{empty_port}/", {})]
            rates = np.median(
                [[load(folder, *run)[0] for run in runs] for _ in range(REPEATS)], axis=0
            )
            ratios = f"{rates[0] / rates[1]:.1f}×", f"{rates[0] / rates[2]:.0%} of {rates[2]:,.0f}"
            row(title, f"{rates[0]:,.0f}", f"{rates[1]:,.0f}", *ratios)
        while_busy(folder, server, urls["numeric"], works[0][2])


def while_busy(folder, server, url, body):
    X, y = make_classification(1_000_000, 20, random_state=0)
    pl.DataFrame(X).with_columns(y=y).write_csv(folder / "large.csv")
    command = ["curl", "-sSf", "-H", f"Authorization: Bearer {KEY}", "-F", "target=y"]
    # A full tree for each fold keeps both cores busy for the whole measurement.
    command += ["-F", 'hyperparameters={"pruning": "cross_validation"}']
    command += ["-F", f"file=@{folder}/large.csv", f"{server.url}/models"]
    idle, uploading, training = [], [], []
    for _ in range(REPEATS):
        idle.append(load(folder, url, body)[1])
        with subprocess.Popen(command, stdout=subprocess.PIPE) as upload:
            stretches = []
            while upload.poll() is None:
                stretches.append(load(folder, url, body)[1])
            uploading.append(max(stretches))
            model = f"/models/{json.load(upload.stdout)['id']}"
        training.append(load(folder, url, body)[1])
        assert server.client.read(model)["status"] == "training"
        server.client.delete(model)
        time.sleep(3)
    heading("Single rows, no errors", "p99", "Against idle")
    for title, runs in (
        ("idle", idle),
        (f"the worst {SECONDS} s of a 1,000,000 × 20 CSV upload", uploading),
        ("while that table trains", training),
    ):
        row(title, f"{median(runs):.1f} ms", f"{median(runs) / median(idle):.1f}×")
