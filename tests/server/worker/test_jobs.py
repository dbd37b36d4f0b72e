import os
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from cartserve.server.worker.runner import MOST_CRASHES
from tests.support.postgres import Cluster
from tests.support.server import eventually, is_running, refusal, run_command
from tests.support.tables import noise_file, slow_job

SMALL = {"X": [[1], [2]], "y": ["a", "b"]}
ENDLESS = slow_job(400_000)
SLOW = slow_job(6_000)
LARGE_BUT_QUICK = ENDLESS | {"hyperparameters": {"max_depth": 1}}


def under_way(client, model_id):
    return eventually(lambda: client.read(f"/models/{model_id}")["progress"] > 0)


def is_taken(client, model_id):
    return eventually(lambda: client.read(f"/models/{model_id}")["status"] == "training")


def busy_child(server):
    """The child, once it is past its warm-up and computing."""
    child = eventually(server.trainers)[0]
    spent = sum(child.cpu_times()[:2])
    eventually(lambda: sum(child.cpu_times()[:2]) > spent + 0.2)
    return child


@pytest.mark.slow
def test_deleting_a_model_stops_its_job(launch, store):
    server = launch(**store)
    client = server.client
    client.train(**SMALL)
    endless, waiting = client.submit(**ENDLESS), client.submit(**LARGE_BUT_QUICK)
    child = busy_child(server)
    assert "not ready" in refusal(client.post(f"/models/{endless}/predict", json=SMALL), 409)
    assert client.delete(f"/models/{endless}").status_code == 204
    assert client.ended(waiting)["status"] == "ready"
    assert not is_running(child)
    refusal(client.get(f"/models/{endless}"), 404)


@pytest.mark.slow
def test_a_small_job_runs_beside_a_long_one_and_others_know_their_place(launch, store):
    client = launch(**store).client
    long_jobs = [client.submit(**job) for job in (ENDLESS, LARGE_BUT_QUICK, LARGE_BUT_QUICK)]
    is_taken(client, long_jobs[0])
    assert client.train(**SMALL)["jobs_ahead"] is None
    models = [client.read(f"/models/{model_id}") for model_id in long_jobs]
    places = [(model["status"], model["jobs_ahead"]) for model in models]
    assert places == [("training", None), ("queued", 1), ("queued", 2)]


@pytest.mark.slow
def test_jobs_that_only_look_small_hold_up_no_small_one(launch):
    server = launch()
    endless = [server.client.submit(**slow_job(200_000)) for _ in range(2)]
    server.client.train(**SMALL)
    eventually(lambda: len(server.events("job_started")) == 4)  # One starts again, as a long job.
    assert all(is_taken(server.client, model_id) for model_id in endless)


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.slow
def test_a_child_that_freezes_before_it_starts_is_replaced(launch, is_warm):
    server = launch()
    if is_warm:
        server.client.train(**SMALL)
    (frozen,) = server.trainers()
    frozen.suspend()
    deleted = server.client.submit(**LARGE_BUT_QUICK)
    is_taken(server.client, deleted)
    server.client.delete(f"/models/{deleted}")
    server.client.train(**LARGE_BUT_QUICK)
    assert not is_running(frozen)


@pytest.mark.slow
def test_a_job_survives_its_child_and_more_restarts_than_it_may_crash(launch):
    server = launch()
    old = server.client.train(**SMALL)
    model_id = server.client.submit(**SLOW)
    under_way(server.client, model_id)
    server.kill_trainers()
    for _ in range(2 * MOST_CRASHES):
        starts = len(server.events("job_started"))
        children = server.children()
        server.kill()
        eventually(lambda children=children: not any(map(is_running, children)))
        server.start()
        eventually(lambda starts=starts: len(server.events("job_started")) > starts)
    assert server.client.ended(model_id)["tree"]["leaves"] == 6_000
    assert server.client.predict(old, X=[[2]])["predictions"] == ["b"]


@pytest.mark.slow
def test_a_job_that_keeps_killing_its_child_fails_and_blocks_no_other(launch, store):
    server = launch(**store)
    server.client.train(**SMALL)
    poison, innocent = server.client.submit(**ENDLESS), server.client.submit(**LARGE_BUT_QUICK)
    busy_child(server)
    warm = server.trainers()[0].memory_info().rss

    def kill_when_training():
        for child in server.trainers():
            if child.memory_info().rss > warm * 0.98:
                child.kill()
        return server.client.read(f"/models/{poison}")["status"] == "failed"

    eventually(kill_when_training, 120)
    assert f"{MOST_CRASHES} times, last by signal 9" in server.client.ended(poison)["error"]
    assert "failed" in refusal(server.client.get(f"/models/{poison}/score"), 409)
    assert server.client.ended(innocent)["status"] == "ready"


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"job_seconds": 0.5}, "time limit"), ({"job_memory_bytes": 1 << 20}, "memory limit")],
)
def test_a_job_over_a_limit_fails_with_the_reason(launch, limit, reason):
    client = launch(**limit).client
    model = client.ended(client.submit(**ENDLESS))
    assert (model["status"], reason in model["error"]) == ("failed", True)


def test_a_full_queue_says_when_to_come_back(launch, store):
    client = launch("serve", "--no-worker", max_queued_jobs=2, **store).client
    ids = [client.submit(**SMALL), client.submit(headers={"Idempotency-Key": "k"}, **SMALL)]
    response = client.post("/models", json=SMALL)
    assert "queue is full" in refusal(response, 429)
    assert int(response.headers["retry-after"]) > 0
    assert client.submit(headers={"Idempotency-Key": "k"}, **SMALL) == ids[1]
    launch("worker", **store)
    assert [client.ended(model_id)["status"] for model_id in ids] == ["ready"] * 2
    client.train(**SMALL)


@pytest.mark.slow
def test_sigterm_ends_cleanly_and_the_job_goes_on_later(launch, store):
    server = launch(**store)
    model_id = server.client.submit(**SLOW)
    under_way(server.client, model_id)
    (child,) = server.trainers()
    assert server.stop() == 0
    assert not is_running(child)
    assert server.start().client.ended(model_id)["status"] == "ready"


def test_sqlite_takes_one_worker(launch, tmp_path):
    launch()
    result = run_command("worker", data_dir=tmp_path / "data")
    assert (result.returncode, "Another cartserve worker" in result.stderr) == (1, True)


def test_deleting_returns_the_space_and_no_training_row_stays(launch, tmp_path):
    client, folder = launch().client, tmp_path / "data"

    def size():
        return sum(path.stat().st_size for path in folder.iterdir())

    def count(table):
        with closing(sqlite3.connect(folder / "cartserve.db")) as connection:
            return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    model = client.train(file=noise_file(40_000), target="y", hyperparameters={"max_depth": -1})
    assert count("chunks WHERE kind = 'job'") == 0
    assert size() > 3_000_000
    client.delete(f"/models/{model['id']}")
    eventually(lambda: size() < 700_000 and count("workflow_status") == 0)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's process limits")
def test_with_no_room_to_write_nothing_is_lost_and_models_answer_on(launch):
    server = launch()
    client, process = server.client, psutil.Process(server.process.pid)
    model = client.train(**SMALL)
    unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1_500_000, unlimited[1]))
    refusal(client.send_table("/models", file=noise_file(40_000), target="y"), 503)
    refusal(client.post("/models", json=slow_job(200_000)), 503)
    assert client.predict(model, X=[[2]])["predictions"] == ["b"]
    process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    assert len(client.read("/models")["items"]) == 1
    client.train(**SMALL)


@pytest.mark.slow
def test_a_frozen_workers_job_is_taken_over_and_committed_once(launch, postgres):
    shared = {"database_url": postgres.new_database(), "takeover_seconds": 3}
    client, sleeper = launch("serve", "--no-worker", **shared).client, launch("worker", **shared)
    model_id = client.submit(**SLOW)
    under_way(client, model_id)
    parent, child = sleeper.process.pid, sleeper.trainers()[0]
    for pid in (parent, child.pid):
        os.kill(pid, signal.SIGSTOP)
    try:
        relief = launch("worker", **shared)
        model = client.ended(model_id)
    finally:
        child.resume()  # Alone, it finishes its tree and tries to commit it.
    assert (model["status"], len(relief.events("taking_over"))) == ("ready", 1)
    eventually(lambda: child.cpu_percent(0.5) == 0)
    os.kill(parent, signal.SIGCONT)
    eventually(lambda: sleeper.events("job_ended"))
    assert client.ended(model_id) == model
    assert 'cartserve_jobs_total{outcome="ready"} 1.0' in client.get("/metrics").text
    relief.kill()
    client.train(**SMALL)


@pytest.mark.slow
def test_everything_recovers_from_a_database_restart(launch, postgres_programs, request):
    cluster = Cluster(postgres_programs)
    request.addfinalizer(cluster.remove)
    client = launch(database_url=cluster.new_database()).client
    model = client.train(**SMALL)
    client.predict(model, X=[[2]])
    running = client.submit(**SLOW)
    under_way(client, running)
    cluster.stop()
    try:
        for response in (client.get("/health/ready"), client.post("/models", json=SMALL)):
            assert "unavailable" in refusal(response, 503)
        assert client.get("/health").status_code == client.get("/metrics").status_code == 200
        assert client.predict(model, X=[[2]])["predictions"] == ["b"]
    finally:
        cluster.start()
    assert client.ended(running)["status"] == "ready"
    client.train(**SMALL)
