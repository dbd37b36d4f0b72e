"""Stores that something else has spoiled, or that have no room left."""

import itertools
import json
import shutil
import subprocess
from contextlib import suppress

import pytest
import sqlalchemy as sa

from cartserve.server.settings import Settings
from cartserve.server.storage.database import Database, database_url
from tests.support.server import eventually, refusal
from tests.support.tables import mixed_records, noise_file

SMALL = {"X": [[1], [2]], "y": ["a", "b"]}


def execute(store, statement, **values):
    with Database(database_url(Settings(**store))).write() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.scalar() if result.returns_rows else None


def lose_chunks(store, model_id):
    execute(store, "DELETE FROM chunks WHERE model_id = :id", id=model_id)


def flip_a_bit(store, model_id):
    stored = bytearray(
        execute(store, "SELECT content FROM chunks WHERE model_id = :id", id=model_id)
    )
    stored[stored.index(b"PK\x03\x04", stored.index(b"threshold.npy")) - 20] ^= 1
    update = "UPDATE chunks SET content = :content WHERE model_id = :id"
    execute(store, update, content=bytes(stored), id=model_id)


def test_a_damaged_model_says_so_takes_no_alias_and_can_be_deleted(launch, store):
    server = launch(**store)
    client, sound = server.client, server.client.train(**SMALL)["id"]
    for damage in (lose_chunks, flip_a_bit):
        model_id = client.train(**SMALL)["id"]
        for target in (model_id, sound):
            client.put("/aliases/live", json={"model_id": target}).raise_for_status()
        damage(store, model_id)
        for response in (
            client.post(f"/models/{model_id}/predict", json={"X": [[1]]}),
            client.get(f"/models/{model_id}/export"),
            client.put("/aliases/live", json={"model_id": model_id}),
            client.post("/aliases/live/rollback"),
        ):
            assert "stored model is damaged" in refusal(response, 409)
        page = client.get(f"/ui/models/{model_id}").text
        assert "is damaged" in page
        assert "data-delete" in page
        assert client.predict("live", X=[[2]])["model_id"] == sound
        assert client.delete(f"/models/{model_id}").status_code == 204

    execute(store, "UPDATE models SET summary = '{'")
    assert "damaged" in client.read("/models")["items"][0]["error"]
    assert server.stop() == 0


@pytest.mark.slow
def test_a_job_whose_rows_are_lost_fails_with_the_reason(launch, tmp_path):
    client = launch("serve", "--no-worker").client
    lose_chunks({"data_dir": tmp_path / "data"}, model_id := client.submit(**SMALL))
    launch("worker")
    assert "training table is damaged" in client.ended(model_id)["error"]


@pytest.mark.slow
def test_the_cache_follows_other_processes_again_after_any_error(launch, tmp_path):
    server, store = launch(), {"data_dir": tmp_path / "data"}
    model = server.client.train(**SMALL)
    server.client.predict(model, X=[[1]])
    execute(store, "DELETE FROM counters WHERE name = 'revision'")
    assert eventually(lambda: server.events("refresh_failed"))[0]["error"] == "KeyError"
    execute(store, "DELETE FROM models")
    execute(store, "INSERT INTO counters VALUES ('revision', 99)")
    path = f"/models/{model['id']}/predict"
    eventually(lambda: server.client.post(path, json={"X": [[1]]}).status_code == 404)


def numbers_in(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield from numbers_in(item, (*path, key))
    elif type(value) in (int, float):
        yield path


@pytest.mark.parametrize("regression", [False, True])
def test_an_imported_model_with_absurd_numbers_is_refused_or_has_a_page(client, regression):
    records = mixed_records(0, 150, regression=regression)
    text = client.export(client.train(data=records, target="y"), "json").text
    document = json.loads(text)
    paths = [*numbers_in(document)]
    paths += [
        ("table", "features", index, end)
        for index in range(len(document["table"]["features"]))
        for end in ("low", "high")
    ]
    for (*parents, last), absurd in itertools.product(paths, (-1.7e308, 1.7e308)):
        place = changed = json.loads(text)
        for key in parents:
            place = place[key]
        place[last] = absurd
        imported = client.post("/models/import", json=changed)
        if imported.status_code != 422:
            page = client.get(f"/ui/models/{imported.json()['id']}")
            assert page.status_code == 200, (parents, last, absurd)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("only root can mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


@pytest.mark.slow
@pytest.mark.parametrize("restart", [False, True])
def test_on_a_full_disk_a_deletion_makes_room(small_disk, launch, restart):
    server = launch(data_dir=small_disk / "data")
    client, full_tree = server.client, {"target": "y", "hyperparameters": {"max_depth": -1}}
    large, kept = client.train(file=noise_file(20_000), **full_tree), client.train(**SMALL)
    client.put("/aliases/large", json={"model_id": large["id"]})
    if restart:
        server.stop()
    else:
        eventually(lambda: (small_disk / "data" / "cartserve.db-wal").stat().st_size == 0)
    fill(small_disk)
    if restart:
        server.start()
    assert "disk is full" in refusal(client.post("/models", json=SMALL), 503)
    assert client.delete("/aliases/large").status_code == 204
    assert client.delete(f"/models/{large['id']}").status_code == 204
    eventually(lambda: shutil.disk_usage(small_disk).free > 1_000_000)
    client.train(**SMALL)
    assert client.predict(kept, X=[[2]])["predictions"] == ["b"]
