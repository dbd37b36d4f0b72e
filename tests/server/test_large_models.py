"""Forests of a million nodes, as default training makes them on 20,000 rows."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cartserve.server.schemas.about import AliasTarget
from cartserve.server.services import aliases, cache, catalogue
from cartserve.server.services.context import Services
from cartserve.server.settings import Settings
from cartserve.server.storage.database import Database, database_url
from tests.support.server import Process, eventually

pytestmark = pytest.mark.slow
MIB = 1 << 20
ROW = {"X": [[0.5] * 10]}


def table(seed, n_rows=20_000):
    X = np.random.default_rng(seed).random((n_rows, 10))
    y = 10 * np.sin(3 * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(index=False).encode()


@pytest.fixture(scope="module")
def store(tmp_path_factory, kernels):
    """Its folder, three default forests, a boosted model and a tree."""
    folder = tmp_path_factory.mktemp("large")
    process = Process(folder / "log", data_dir=folder / "data").start()
    train = process.client.train
    forests = [train(file=table(seed), target="y", algorithm="forest") for seed in range(3)]
    small = {"file": table(0, 300), "target": "y"}
    boosted = train(**small, algorithm="boosting", hyperparameters={"n_estimators": 10})
    models = [*forests, boosted, train(**small)]
    process.stop()
    assert min(forest["tree"]["nodes"] for forest in forests) > 1_000_000
    return folder / "data", [model["id"] for model in models]


@pytest.fixture
def service(launch, store):
    return launch("serve", "--no-worker", data_dir=store[0], request_memory_bytes=2048 * MIB)


def cached_bytes(service):
    return float(
        re.search(r"\ncartserve_model_cache_bytes (.*)", service.client.get("/metrics").text)[1]
    )


def test_forests_are_small_and_all_stay_loaded(service, store):
    folder, ids = store
    assert (folder / "cartserve.db").stat().st_size < 3 * 25 * MIB
    sizes = []
    for model_id in ids[:3] * 2:
        service.client.predict(model_id, **ROW)
        sizes.append(cached_bytes(service))
    assert sizes[0] < sizes[1] < sizes[2] == sizes[5] < 3 * 64 * MIB


def test_a_stalled_upload_loads_no_model(service, store):
    with ExitStack() as stack:
        for model_id in (store[1][:3] * 3)[:8]:
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            head = f"POST /models/{model_id}/predict HTTP/1.1\r\nHost: localhost\r\n"
            upload.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 999\r\n\r\n".encode())
            assert b"100 Continue" in upload.recv(100)
        assert cached_bytes(service) == 0


def test_task_processes_share_the_model_and_are_born_with_their_kernels(service, store):
    for model_id in (store[1][3], store[1][0]):
        assert len(service.client.predict(model_id, file=table(9, 10))["predictions"]) == 10
    (process,), (parent,) = eventually(service.task_processes), service.fork_servers()
    assert any("llvmlite" in each.path for each in parent.memory_maps())

    def temporary_files(holder):
        maps = Path(f"/proc/{holder.pid}/maps").read_text().splitlines()
        return {line.split()[4] for line in maps if line.endswith("(deleted)")}

    assert temporary_files(process) & temporary_files(service.process)


def test_a_forests_own_export_is_imported(launch, service, store):
    forest = {"id": store[1][0]}
    document = service.client.export(forest, "json").content
    other = launch("serve", "--no-worker", request_memory_bytes=512 * MIB, max_json_bytes=32 * MIB)
    response = other.client.post("/models/import", content=document)
    assert response.status_code == 201, response.text
    rows = {"file": table(9, 100)}
    answers = other.client.predict(response.json(), **rows)
    assert answers["predictions"] == service.client.predict(forest, **rows)["predictions"]


def test_others_go_on_while_an_alias_waits_for_its_model(store, monkeypatch):
    folder, (forest, *_, tree) = store
    settings = Settings(data_dir=folder)
    services, read, meanwhile = (
        Services(settings, Database(database_url(settings))),
        cache.LoadedModel.read,
        [],
    )

    def others():
        catalogue.rename_model(services, tree, catalogue.Naming(name="renamed"))
        return services.cache.get(tree).id

    def read_slowly(model_id, *arguments):
        if model_id == forest:
            meanwhile.append(thread.submit(others).result(timeout=20))
        return read(model_id, *arguments)

    monkeypatch.setattr(cache.LoadedModel, "read", read_slowly)
    with ThreadPoolExecutor(1) as thread:
        assert (
            aliases.point_alias(services, "large", AliasTarget(model_id=forest)).model_id == forest
        )
    assert services.cache.get("large").id == forest
    assert meanwhile == [tree]
