import os
import shutil

import psutil
import pytest
import sqlalchemy as sa

from cartserve.basics import machine
from cartserve.server.settings import MemoryShares
from cartserve.server.storage import postgres
from cartserve.server.storage.database import Database
from tests.support.lending import borrowers
from tests.support.pages import csv_of
from tests.support.server import refusal

MIB = 1 << 20
CGROUPS = {
    "version 2, limited further up": {
        "proc/self/cgroup": "0::/pods/one\n",
        "sys/fs/cgroup/pods/one/memory.max": "max\n",
        "sys/fs/cgroup/pods/one/cpu.max": "max 100000\n",
        "sys/fs/cgroup/pods/memory.max": f"{300 * MIB}\n",
        "sys/fs/cgroup/pods/cpu.max": "50000 100000\n",
    },
    "version 1, in a container that sees only its own": {
        "proc/self/cgroup": "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n1:name=systemd:/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{300 * MIB}\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    },
}


@pytest.mark.parametrize("files", CGROUPS.values(), ids=CGROUPS)
def test_a_cgroup_limits_memory_and_cores(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (machine.memory_bytes(tmp_path), machine.cores(tmp_path)) == (300 * MIB, 0.5)


def test_without_a_cgroup_the_machine_is_the_limit(tmp_path):
    assert machine.memory_bytes(tmp_path) == psutil.virtual_memory().total
    assert machine.cores(tmp_path) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("gibibytes", [2, 4, 8, 24])
def test_the_default_budgets_leave_room_for_the_service_itself(gibibytes):
    memory = gibibytes * 1024 * MIB
    assert memory / 2 < sum(MemoryShares.of(memory)) <= memory - 640 * MIB


def test_a_url_keeps_its_own_connect_timeout(monkeypatch):
    def stop(*arguments, connect_timeout, **others):
        raise InterruptedError(connect_timeout)

    monkeypatch.setattr(postgres._Connection, "connect", stop)
    database = Database(sa.make_url("postgresql+psycopg://localhost/db?connect_timeout=40"))
    with pytest.raises(InterruptedError, match="40"):
        database.engine.connect()


@pytest.mark.slow
def test_large_bodies_are_answered_after_the_temporary_folder_was_removed(
    launch, tmp_path, monkeypatch
):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    client, rows = launch().client, borrowers(0, 40_000)
    model = client.train(data=rows[:300], target="status")
    for table in ({"data": rows}, {"file": csv_of(rows * 2)}):
        client.predict(model, **table)
        shutil.rmtree(folder)
        assert len(client.predict(model, **table)["predictions"]) >= len(rows)
    shutil.rmtree(folder)
    folder.touch()
    refused = client.send_table(f"/models/{model['id']}/predict", data=rows)
    assert "temporary files is gone" in refusal(refused, 503)
    client.predict(model, data=rows[:1])
