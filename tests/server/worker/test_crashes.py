"""Kill processes at random under load. `make crash-test` runs it at full length."""

import json
import os
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice

import httpx
import psutil
import pytest

from tests.support.server import eventually
from tests.support.tables import mixed_records

KILLS = int(os.environ.get("CRASH_TEST_KILLS", "6"))
VICTIMS = ["whole", "trainers", "task_processes", "fork_servers", "whole"]
TABLES = [mixed_records(seed, 1500, regression=seed % 2) for seed in range(4)]
FIELDS = [
    {},
    {"algorithm": "forest", "hyperparameters": {"n_estimators": 10}},
    {"algorithm": "boosting", "hyperparameters": {"n_estimators": 10}},
    {},
]

pytestmark = pytest.mark.slow


def trees_of(client, model):
    document = client.export(model, "json").json()
    return document.get("nodes") or document["trees"]


def every_model(client, query=""):
    page = client.read(f"/models?limit=1000{query}")
    return page["items"] + (every_model(client, f"&cursor={page['next']}") if page["next"] else [])


def jobs_finished(client):
    return re.search('outcome="ready"} (.*)', client.get("/metrics").text)[1]


def test_no_accepted_job_is_lost_or_changed(launch, store, tmp_path):
    log, answered = tmp_path / "predictions.jsonl", Counter()
    store |= {"prediction_log": log}
    if "data_dir" in store:
        processes = [launch(**store)]
    else:
        store |= {"takeover_seconds": 3}
        processes = [launch("serve", "--no-worker", **store)]
        processes += [launch("worker", **store) for _ in range(2)]
    client, done, accepted = processes[0].client, threading.Event(), {}
    jobs = [
        {"data": table, "target": "y"} | each for table, each in zip(TABLES, FIELDS, strict=True)
    ]
    calm = [client.train(**job) for job in jobs]
    answers = [client.predict(model, data=table) for model, table in zip(calm, TABLES, strict=True)]

    def submit_jobs():
        while not done.wait(0.3):
            table, key = len(accepted) % len(TABLES), {"Idempotency-Key": str(len(accepted))}
            with suppress(httpx.TransportError):
                accepted[client.submit(headers=key, **jobs[table])] = table
                path = f"/models/{calm[table]['id']}/predict"
                response = client.send_table(path, data=TABLES[table])
                assert response.json() == answers[table]
                answered[response.headers["x-request-id"]] = len(TABLES[table])

    chance, killed = random.Random(0), Counter()
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(submit_jobs)
        for kind in islice(cycle(VICTIMS), KILLS):
            # Each kill must meet a service that is at work.
            before = len(accepted)
            eventually(lambda before=before: len(accepted) > before or load.done())
            victim = chance.choice(processes)
            if kind == "trainers":  # A job whose process dies five times is meant to fail.
                finished = jobs_finished(client)
                eventually(lambda before=finished: jobs_finished(client) != before or load.done())
            time.sleep(chance.uniform(0, 1))
            children = [] if kind == "whole" else getattr(victim, kind)()
            killed[kind if children else "whole"] += 1
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            if not children:
                victim.kill()
                victim.start()
        done.set()
        load.result()

    assert len(accepted) >= KILLS
    for model_id, table in accepted.items():
        model = client.ended(model_id)
        assert model["status"] == "ready", model
        assert trees_of(client, model) == trees_of(client, calm[table])
    # A reply can be lost after its job was stored, but a retry never stores it twice.
    stored = [client.ended(model["id"]) for model in every_model(client)]
    assert len(stored) - len(calm) - len(accepted) in (0, 1)
    assert f'outcome="ready"}} {len(stored)}.0' in client.get("/metrics").text
    client.predict(calm[0], data=TABLES[0][:1])  # It follows whatever the last kill left.
    with log.open() as lines:
        assert Counter(json.loads(line)["request_id"] for line in lines) >= answered
    print(f"{KILLS} kills ({dict(killed)}), {len(accepted)} jobs accepted, all ready and unchanged")
