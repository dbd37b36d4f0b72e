"""The fork server and its processes. `make test-newest` runs these on the newest Python too."""

import pytest

from tests.support.server import eventually, refusal

SLOW_START = """
import pathlib, sys, time
while "cartserve.server.pool.child" in sys.orig_argv and not pathlib.Path({gate!r}).exists():
    time.sleep(0.05)
"""


def test_long_bodies_and_results_pass_one_after_another(launch):
    server, rows = launch(), [[n / 7] for n in range(150_000)]
    for algorithm in ("tree", "forest", "boosting", "additive"):
        model = server.client.train(X=rows[:40], y=[x for (x,) in rows[:40]], algorithm=algorithm)
        for _ in range(2):
            assert len(server.client.predict(model, X=rows)["predictions"]) == len(rows)
    assert server.events("task_process_died") + server.events("unhandled") == []
    (parent,) = server.fork_servers()
    assert parent.num_threads() <= 2  # polars starts one as it is imported, and it only sleeps.


@pytest.mark.slow
def test_a_slow_fork_server_is_waited_for(launch, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SLOW_START.format(gate=str(tmp_path / "go")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    server = launch("serve", "--no-worker", busy_seconds=1)
    (first,) = eventually(server.fork_servers)
    assert "starting" in refusal(server.client.send_table("/preview", file=b"a\n1\n"), 503)
    assert "starting" in refusal(server.client.get("/health/ready"), 503)
    (tmp_path / "go").touch()
    eventually(lambda: server.client.get("/health/ready").is_success)
    assert server.client.send_table("/preview", file=b"a\n1\n").json()["rows"] == 1
    assert server.fork_servers() == [first]


@pytest.mark.slow
def test_a_stopped_fork_server_is_replaced(launch):
    server = launch("serve", "--no-worker")
    eventually(server.fork_servers)[0].suspend()
    assert server.client.send_table("/preview", file=b"a\n1\n").json()["rows"] == 1
