"""What a key costs a prediction, and a million outcomes beside pandas and scikit-learn."""

import io
import json
import subprocess
from statistics import median
from uuid import UUID

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.calibration import calibration_curve

from benchmarks.common import KEY, heading, row, service, timed
from benchmarks.serving import CONNECTIONS
from tests.support.lending import borrowers
from tests.support.postgres import Cluster, find_programs

N_ROWS, SECONDS, REPEATS = 1_000_000, 4, 5
MODELS = {
    "a tree of classes": {"target": "status"},
    "boosted classes": {"target": "status", "algorithm": "boosting"},
    "a tree of numbers": {"target": "debt", "ignore": ["status"]},
}
_WRK_SCRIPT = """
local body, count = [[%s]], 0
local headers = {["Content-Type"] = "application/json", Authorization = "Bearer %s"}
local run = os.time()
function request()
  count = count + 1
  return wrk.format("POST", nil, headers, (body:gsub("NUMBER", run .. "-" .. count)))
end
function done(all) print(all.requests / all.duration * 1e6, all.errors.status) end
"""


def rate_of(folder, url, record):
    """Requests a second, of which each has a key of its own."""
    body = json.dumps({"data": [record | {"loan": "NUMBER"}]})
    (script := folder / "keys.lua").write_text(_WRK_SCRIPT % (body, KEY))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", script, url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, errors = map(float, output.splitlines()[-1].split())
    assert not errors, output
    return rate


def single_records(folder, server, database):
    for title, fields in MODELS.items():
        path = f"/models/{server.client.train(data=borrowers(0), **fields)['id']}"
        plain, keyed = [], []
        for _ in range(REPEATS):
            for rates, query in ((plain, ""), (keyed, "?key=loan")):
                rates.append(rate_of(folder, f"{server.url}{path}/predict{query}", borrowers(1)[0]))
                server.client.read(f"{path}/outcomes")  # The next run starts with nothing to write.
        share = median(np.divide(keyed, plain))
        row(database, title, f"{median(plain):,.0f}", f"{median(keyed):,.0f}", f"{share:.0%}")
        server.client.delete(path)


def by_hand(answers, outcomes):
    """Join two files and score them, as a team would without the service."""
    kept = pd.read_csv(io.BytesIO(answers), usecols=["loan", "prediction", "probability_bad"])
    rows = kept.merge(pd.read_csv(io.BytesIO(outcomes)), on="loan")
    is_bad, risks = rows["status"] == "bad", rows["probability_bad"]
    metrics.confusion_matrix(is_bad, rows["prediction"] == "bad")
    metrics.log_loss(is_bad, risks)
    metrics.average_precision_score(is_bad, risks)
    calibration_curve(is_bad, risks, n_bins=16)
    return metrics.roc_auc_score(is_bad, risks)


def a_million(client, database):
    rng, rows = np.random.default_rng(0), pd.DataFrame(borrowers(2, N_ROWS))
    rows["loan"] = [str(UUID(bytes=rng.bytes(16))) for _ in range(N_ROWS)]
    table = rows.to_csv(index=False).encode()
    outcomes = rows[["loan", "status"]].sample(frac=1, random_state=0)
    file, one = outcomes.to_csv(index=False).encode(), outcomes.head(1).to_dict("records")[0]
    path = f"/models/{client.train(data=borrowers(0), **MODELS['boosted classes'])['id']}"

    def predict(query):
        return client.send_table(f"{path}/predict{query}", table, {"Accept": "text/csv"}).content

    def report():
        return client.read(f"{path}/outcomes")

    predict("")
    plain, _ = timed(lambda: predict(""))
    keyed, answers = timed(lambda: predict("?key=loan"))
    storing, _ = timed(report)
    taking, _ = timed(lambda: client.send_table(f"{path}/outcomes", file, key="loan"))
    reading, found = timed(report)
    other = {"good": "bad", "bad": "good"}[one["status"]]
    client.send_table(f"{path}/outcomes", data=[one | {"status": other}], key="loan")
    scoring, _ = timed(report)
    peer, area = timed(lambda: by_hand(answers, file))
    assert found["matched"] == N_ROWS
    assert abs(found["score"]["roc_auc"] - area) < 1e-9
    seconds = (plain, keyed, storing, taking, reading, scoring, peer)
    row(database, *(f"{each:.2g} s" for each in seconds), f"{peer / scoring:.1f}×")


def run(folder):
    cluster = Cluster(find_programs())
    try:
        stores = {"SQLite": {}, "PostgreSQL": {"database_url": cluster.new_database()}}
        heading("Database", "Model", "Records a second", "With a key", "Share")
        for database, store in stores.items():
            with service(folder, **store) as server:
                single_records(folder, server, database)
        steps = ("Answer", "With keys", "Store those", "Take outcomes", "Report")
        heading("A million rows", *steps, "After a correction", "By hand", "Ratio")
        for database, store in stores.items():
            with service(folder, **store) as server:
                a_million(server.client, database)
    finally:
        cluster.remove()
