import gzip
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from cartserve.server.settings import Settings
from cartserve.server.storage.database import Database, database_url
from cartserve.server.storage.schema import metadata
from tests.support.server import LOANS, run_command

pytestmark = pytest.mark.both_databases

FIXTURES = Path(__file__).parents[2] / "fixtures"


def test_migrations_can_race_and_leave_the_tables_that_the_code_expects(store):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: run_command("migrate", **store), range(4)))
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 4
    inspector = sa.inspect(Database(database_url(Settings(**store))).engine)
    for name, table in metadata.tables.items():
        assert [column["name"] for column in inspector.get_columns(name)] == table.columns.keys()


def test_a_store_from_a_newer_version_is_refused(store):
    run_command("migrate", **store)
    with Database(database_url(Settings(**store))).write() as connection:
        connection.exec_driver_sql("UPDATE cartserve_alembic_version SET version_num = '9999'")
    result = run_command("serve", "--port", "0", **store)
    assert (result.returncode, "newer version" in result.stderr) == (1, True)


@pytest.mark.slow
def test_a_backup_of_a_live_store_can_be_served(launch, tmp_path):
    client, copy = launch().client, tmp_path / "restored" / "cartserve.db"
    model = client.train_loans()
    client.put("/aliases/loans", json={"model_id": model["id"]})
    queued = [client.submit(file=LOANS.read_bytes(), target="approved") for _ in range(25)]
    assert run_command("backup", copy, data_dir=tmp_path / "data").returncode == 0
    assert "exists" in run_command("backup", copy, data_dir=tmp_path / "data").stderr
    restored = launch(data_dir=copy.parent).client
    table = {"file": LOANS.read_bytes()}
    assert restored.predict("loans", **table) == client.predict(model, **table)
    assert {restored.ended(model_id)["status"] for model_id in queued} == {"ready"}
    with closing(sqlite3.connect(copy)) as connection:
        assert connection.execute("PRAGMA auto_vacuum").fetchone() == (2,)


def test_after_a_clean_stop_the_one_file_holds_everything(launch, tmp_path):
    server = launch()
    model = server.client.train_loans()
    server.stop()
    (tmp_path / "moved").mkdir()
    (tmp_path / "data" / "cartserve.db").rename(tmp_path / "moved" / "cartserve.db")
    assert launch(data_dir=tmp_path / "moved").client.read(f"/models/{model['id']}") == model


def unpack_store(folder, tmp_path):
    """Put a fixture's database where `launch` looks for one, and return its path."""
    (file := tmp_path / "data" / "cartserve.db").parent.mkdir()
    file.write_bytes(gzip.decompress((folder / "cartserve.db.gz").read_bytes()))
    return file


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("*[0-9]")), ids=lambda folder: folder.name)
def test_what_each_format_stored_still_opens_whole(launch, tmp_path, folder):
    unpack_store(folder, tmp_path)
    client, expected = launch().client, json.loads((folder / "expected.json").read_text())
    imported = client.post("/models/import", content=(folder / "model.json").read_bytes()).json()
    assert client.ended(expected["queued"])["status"] == "ready"
    assert client.read("/models?q=y&limit=1")["items"][0]["name"] == "y"
    assert client.patch("/models/numbers", json={"name": "Kept"}).json()["name"] == "Kept"
    assert len(client.read("/aliases/classes")["history"]) == 2
    counted = expected.get("counted_rows")
    assert counted is None or client.read("/models/numbers/drift")["rows"] == counted
    assert "<h2>Releases</h2>" in client.export({"id": "classes"}, "report").text
    if "live_accuracy" in expected:
        client.delete("/models/classes/keys/149")  # The rest are then scored anew.
        live = client.read("/models/classes/outcomes")
        assert (live["served"], live["matched"]) == (149, 100)
        assert live["score"]["score"] == expected["live_accuracy"]
        assert client.read("/aliases/commented")["history"][0]["comment"] == "Für"
    assert client.read("/models/numbers")["request"]["target"] == "y"
    alias_by_name = {"classes": "classes", "numbers": "numbers", imported["id"]: "classes"}
    for alias in expected.keys() & {"forest", "boosting", "linear", "words", "additive"}:
        copy = client.post("/models/import", content=(folder / f"{alias}.json").read_bytes()).json()
        alias_by_name |= {alias: alias, copy["id"]: alias}
    for name, alias in alias_by_name.items():
        answer, wanted = (
            client.predict(name, data=expected["rows"]),
            dict(expected[alias]["answer"]),
        )
        if alias in ("boosting", "additive"):  # Machines may differ in the last digit of `exp`.
            wanted["probabilities"] = pytest.approx(np.array(wanted["probabilities"]), rel=1e-14)
        assert {key: answer[key] for key in wanted} == wanted
        assert client.read(f"/models/{name}/score")["score"] == expected[alias]["score"]


def test_a_model_of_format_1_shows_what_it_has(client):
    document = (FIXTURES / "format-1" / "model.json").read_bytes()
    model = client.post("/models/import", content=document).json()
    assert model["hyperparameters"]["shrinkage"] > 0
    nodes = client.nodes(model)
    assert [("counts" in node, node["estimated"]) for node in nodes[:2]] == [
        (False, False),
        (False, True),
    ]
    assert "(estimated " in client.export(model, "rules").text
    again = client.post("/models/import", content=client.export(model, "json").content)
    assert client.nodes(again.json()) == nodes


def test_the_cache_stays_within_its_size_and_still_answers(launch):
    client = launch(cache_bytes=50_000).client
    models = [client.train(X=[[0]], y=[f"label {number}"]) for number in range(8)]
    for number, model in [*enumerate(models)] * 2:
        assert client.predict(model, X=[[0]])["predictions"] == [f"label {number}"]
    held = client.get("/metrics").text.split("\ncartserve_model_cache_bytes ")[1].split()[0]
    assert 0 < float(held) <= 50_000


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_released_model_with_costs_is_listed_with_its_cost(launch, tmp_path, is_damaged):
    file = unpack_store(FIXTURES / "format-4", tmp_path)
    if is_damaged:
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE chunks SET content = x'00' WHERE kind = 'model'")
    client = launch("serve", "--no-worker").client
    ready = client.read("/models?status=ready")["items"]
    (model,) = [each for each in ready if each["costs"]]
    if is_damaged:
        assert model["cost"] is None
    else:
        assert model["cost"] == client.read(f"/models/{model['id']}/score")["cost"] > 0
