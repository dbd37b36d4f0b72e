"""Real cartserve processes, on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

COMMAND = str(Path(sys.executable).with_name("cartserve"))
LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
# For httpx: past any proxy, and patient enough for a busy machine.
DIRECT = {"trust_env": False, "timeout": 180}


def eventually(check, seconds=60):
    """The first true result. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(settings):
    own = {name: value for name, value in os.environ.items() if not name.startswith("CARTSERVE_")}
    return own | {f"CARTSERVE_{name.upper()}": str(value) for name, value in settings.items()}


def run_command(*arguments, **settings):
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


class Process:
    """`cartserve serve` by default. It keeps its port through restarts."""

    def __init__(self, log, *arguments, **settings):
        self.log, self.arguments, self.settings = log, arguments or ("serve",), settings
        self.url, self.port, self.client, self.process = None, 0, None, None

    def start(self):
        serves = self.arguments[0] == "serve"
        self.log.touch()
        before = self.log.stat().st_size
        with self.log.open("ab") as log:
            port = ("--port", str(self.port)) if serves else ()
            self.process = subprocess.Popen(
                [COMMAND, *self.arguments, *port],
                env=environment(self.settings),
                stdout=log,
                stderr=log,
            )

        def started():
            text = self.log.read_bytes()[before:].decode(errors="replace")
            assert self.process.poll() is None, text
            return re.search(r'"listening".*:(\d+)"' if serves else '"worker_started"', text)

        found = eventually(started)
        if serves and self.client is None:
            self.port = int(found[1])
            self.url = f"http://127.0.0.1:{self.port}"
            key = self.settings.get("api_key")
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            self.client = Client(base_url=self.url, headers=headers, **DIRECT)
        return self

    def children(self):
        found = psutil.Process(self.process.pid).children()
        return [child for child in found if is_running(child)]

    def trainers(self):
        return _running_module(self.children(), "cartserve.server.worker.child")

    def fork_servers(self):
        return _running_module(self.children(), "cartserve.server.pool.child")

    def task_processes(self):
        forked = [child for server in self.fork_servers() for child in server.children()]
        return [child for child in forked if is_running(child)]

    def kill_trainers(self):
        for child in self.trainers():
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def events(self, name):
        lines = map(json.loads, self.log.read_text().splitlines())
        return [line for line in lines if line["event"] == name]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _running_module(processes, module):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] if module in process.cmdline() else []
    return found


def form(fields):
    return {
        k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items() if v is not None
    }


class Client(httpx.Client):
    def send_table(self, path, file=None, headers=None, **fields):
        if file is None:
            return self.post(path, json=fields, headers=headers)
        files = {name: fields.pop(name) for name in list(fields) if name.endswith("_file")}
        return self.post(path, files={"file": file, **files}, data=form(fields), headers=headers)

    def submit(self, **fields):
        response = self.send_table("/models", **fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def train(self, **fields):
        response = self.send_table("/models?wait=170", **fields)
        assert response.status_code == 201, response.text
        return response.json()

    def train_loans(self, **fields):
        return self.train(file=LOANS.read_bytes(), target="approved", **fields)

    def ended(self, model_id):
        return self.read(f"/models/{model_id}?wait=170")

    def read(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.json()

    def predict(self, model, query="", **fields):
        name = model if isinstance(model, str) else model["id"]
        response = self.send_table(f"/models/{name}/predict{query}", **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def nodes(self, model):
        return self.read(f"/models/{model['id']}/tree")["nodes"]

    def export(self, model, name, **query):
        response = self.get(f"/models/{model['id']}/export", params={"format": name, **query})
        assert response.status_code == 200, response.text
        return response


def refusal(response, status=422):
    """The `detail` of a proper problem document."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]
