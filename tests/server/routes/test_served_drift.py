"""The drift of the rows that a model has answered."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cartserve.errors import StorageUnavailable
from cartserve.reports.profile import Bins
from cartserve.server.services.counting import STORED_COUNTS, ServedCounter
from cartserve.server.settings import Settings
from cartserve.server.storage import served_counts
from cartserve.server.storage.database import Database, database_url
from cartserve.server.tasks.results import Served
from tests.support.lending import borrowers
from tests.support.pages import csv_of
from tests.support.server import codes, eventually, refusal

TRAINING = {"data": borrowers(0, 1500), "hyperparameters": {"max_depth": 7}}
MOVED = [row | {"debt": row["debt"] * 6, "home": "boat"} for row in borrowers(1, 40)] + [
    row | {"debt": row["debt"] * 6} for row in borrowers(2, 400)
]


def rows_of(client, model, query=""):
    return client.read(f"/models/{model['id']}/drift{query}")["rows"]


def test_bins_count_as_a_plain_search_does():
    values = np.random.default_rng(0).choice([-1, 0, 1, 2, 2.5, 3, 7, np.inf, np.nan], 500)
    edges, levels = [0, 2.5, 3], [0, 2, 3]
    present, n_missing = values[~np.isnan(values)], np.isnan(values).sum()
    by_edge = np.bincount(np.searchsorted(edges, present)).tolist()
    assert Bins(edges=edges, counts=[1] * 5).count(values).tolist() == [*by_edge, n_missing]
    by_level = [*((present == each).sum() for each in levels), (~np.isin(present, levels)).sum()]
    assert Bins(levels=levels, counts=[1] * 5).count(values).tolist() == [*by_level, n_missing]
    assert Bins(counts=[1, 1]).count(values).tolist() == [len(present), n_missing]


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "fields",
    [
        {"target": "status"},
        {"target": "years", "ignore": ["status"], "ordered": {"home": ["rent", "other", "own"]}},
        {"target": "status", "algorithm": "boosting", "hyperparameters": {"n_estimators": 20}},
    ],
)
def test_rows_count_alike_however_they_came(client, fields):
    model = client.train(**TRAINING | fields)
    path = f"/models/{model['id']}"
    assert client.read(f"{path}/drift") | {"rows": 0, "drifted": False} == client.read(
        f"{path}/drift"
    )
    for row in MOVED[:60]:
        client.predict(model, data=[row])
    client.predict(model, "?explain=true", data=MOVED[60:70])
    client.send_table(f"{path}/predict", csv_of(MOVED[70:400]), {"Accept": "text/csv"})
    unreadable = MOVED[0] | {"debt": "much"}
    client.predict(model, "?on_error=flag", data=[unreadable, *MOVED[400:430]])
    tensors = [
        {
            "name": name,
            "datatype": "BYTES" if name in ("home", "region") else "FP64",
            "shape": [10],
            "data": [row[name] for row in MOVED[430:]],
        }
        for name in (feature["name"] for feature in model["features"])
    ]
    assert client.post(f"/v2{path}/infer", json={"inputs": tensors}).is_success
    refusal(client.send_table(f"{path}/predict", data=[unreadable, *MOVED]))
    client.send_table(f"{path}/score", data=MOVED)

    sent, served = (
        client.send_table(f"{path}/drift", data=MOVED).json(),
        client.read(f"{path}/drift"),
    )
    assert (served["rows"], served["drifted"], served["answers"]) == (440, True, sent["answers"])
    assert served["features"] == [
        each | {"new_levels": []} for each in sent["features"] if each["used"]
    ]
    (home,) = (each for each in sent["features"] if each["name"] == "home")
    assert (home["used"], home["new_share"], home["new_levels"]) == (True, 40 / 440, ["boat"])


def test_a_matrix_and_a_single_leaf_are_counted_too(client):
    X = np.random.default_rng(0).normal(size=(900, 3))
    model = client.train(X=X.tolist(), y=(X[:, 0] > 0).tolist())
    for _ in range(45):  # Enough to be counted before the next write.
        client.predict(model, X=(X + 2).tolist())
    report = client.read(f"/models/{model['id']}/drift")
    assert (report["rows"], [each["name"] for each in report["features"]]) == (40_500, ["x0"])
    assert codes(report) == ["not_compared"] * 2
    leaf = client.train(X=[[0]], y=["a"])
    client.predict(leaf, X=[[1], [2]])
    assert rows_of(client, leaf) == 2


@pytest.mark.slow
def test_counts_add_up_across_processes_and_restarts_and_hold_no_row(launch, store):
    one, other = launch(**store), launch("serve", "--no-worker", **store)
    model = one.client.train(**TRAINING, target="status")
    row = MOVED[0] | {"home": "a private matter", "income": 31337.25}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda server: server.client.predict(model, data=[row]), [one, other] * 50))
    eventually(lambda: rows_of(one.client, model) == 100)
    other.client.predict(model, data=MOVED)
    other.stop()
    one.kill()
    assert rows_of(one.start().client, model) == 540

    database = Database(database_url(Settings(**store)))
    with database.write() as connection:
        stored = str(connection.exec_driver_sql("SELECT * FROM cartserve_served_counts").all())
        connection.exec_driver_sql("UPDATE cartserve_served_counts SET day = '2024-02-29'")
    assert ("private" in stored, "31337" in stored) == (False, False)
    one.client.predict(model, data=[row])
    tomorrow = datetime.now(UTC).date() + timedelta(1)
    days = ("2024-02-29", "2024-03-01", "2024-02-29T23:00-05:00", tomorrow)
    assert [rows_of(one.client, model, f"?since={day}") for day in days] == [541, 1, 1, 0]
    assert [day["rows"] for day in one.client.read(f"/models/{model['id']}/drift")["days"]] == [
        540,
        1,
    ]
    assert "`since`" in refusal(one.client.get(f"/models/{model['id']}/drift?since=7"))

    kept = one.client.train(X=[[0]], y=["a"])
    one.client.predict(model, data=[row])
    one.client.predict(kept, X=[[0]])
    one.client.delete(f"/models/{model['id']}")
    assert rows_of(one.client, kept) == 1
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT model_id FROM cartserve_served_counts").all() == [
            (kept["id"],)
        ]


@pytest.mark.slow
def test_no_prediction_waits_while_the_counts_cannot_be_written(launch, tmp_path):
    server = launch()
    model = server.client.train(**TRAINING, target="status")
    server.client.predict(model, data=MOVED[:1])
    database = Database(database_url(Settings(data_dir=tmp_path / "data")))
    with database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE cartserve_served_counts RENAME TO away")
    server.client.predict(model, data=MOVED[:2])
    eventually(lambda: server.events("counts_not_written"))
    with database.write() as connection:  # It holds the only lock for writing meanwhile.
        server.client.predict(model, data=MOVED[:4])
        connection.exec_driver_sql("ALTER TABLE away RENAME TO cartserve_served_counts")
    assert rows_of(server.client, model) == 7


def test_a_commit_that_was_made_but_not_confirmed_counts_once(launch, store, monkeypatch):
    client = launch(**store).client
    model, rows = client.train(**TRAINING, target="status"), MOVED[-3:]
    client.predict(model, data=rows)
    assert rows_of(client, model) == 3
    database = Database(database_url(Settings(**store)))
    with database.read() as connection:
        (text,) = served_counts.by_day(connection, model["id"], date.min).values()
    three_rows, write = Served(3, {}, 0, 0, STORED_COUNTS.validate_json(text)), database.write

    @contextmanager
    def write_unconfirmed():
        with write() as connection:
            yield connection
        raise StorageUnavailable("The connection broke.")

    async def count():
        counter = ServedCounter(database)
        for each in (write_unconfirmed, write_unconfirmed, write, write):
            monkeypatch.setattr(database, "write", each)
            counter.add(model["id"], three_rows)
            await counter.write()

    with ThreadPoolExecutor(1) as pool:  # A browser's tests may have left a loop on this thread.
        pool.submit(asyncio.run, count()).result()
    assert rows_of(client, model) == 15


def test_metrics_follow_the_counts_from_scrape_to_scrape(client):
    model = client.train(**TRAINING, target="status")
    client.put("/aliases/scraped", json={"model_id": model["id"]})
    for n_rows in (0, 2, 4):
        assert rows_of(client, model) == n_rows
        assert f'cartserve_drift_rows{{alias="scraped"}} {n_rows}.0' in client.get("/metrics").text
        client.predict(model, data=MOVED[:2])


def test_metrics_have_the_drift_of_aliased_models(client):
    model, nameless = (client.train(**TRAINING, target="status") for _ in range(2))
    client.put("/aliases/watched", json={"model_id": model["id"]})
    for each in (model, nameless):
        client.predict(each, data=MOVED)
    report, text = client.read("/models/watched/drift"), client.get("/metrics").text
    values = {
        (sample.name, sample.labels.get("column")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.labels.get("alias") == "watched"
    }
    assert values == {
        ("cartserve_drift_rows", None): 440,
        ("cartserve_drifted", None): 1,
        ("cartserve_drift_answers_psi", None): report["answers"]["psi"],
        **{("cartserve_drift_psi", each["name"]): each["psi"] for each in report["features"]},
    }
    assert nameless["id"] not in text


def test_a_model_without_bins_answers_and_says_why_it_has_no_report(client):
    document = (Path(__file__).parents[2] / "fixtures" / "format-1" / "model.json").read_bytes()
    model = client.post("/models/import", content=document).json()
    client.predict(model, X=[[None] * len(model["features"])])
    assert "Train it again" in refusal(client.get(f"/models/{model['id']}/drift"), 409)
