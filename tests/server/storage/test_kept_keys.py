"""Kept answers over months, and while the database is in trouble."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest

from cartserve.errors import StorageUnavailable
from cartserve.server.services.keeping import AnswerKeeper
from cartserve.server.settings import Settings
from cartserve.server.storage import models, outcomes
from cartserve.server.storage.database import Database, database_url
from cartserve.server.tasks.results import Result, Served
from tests.support.lending import borrowers
from tests.support.outcomes import assert_same_score, live, loans, outcomes_of, post_outcomes
from tests.support.server import eventually

pytestmark = pytest.mark.slow

TRAINING = {"data": borrowers(0, 1500), "target": "status"}
ROWS = loans(1, 900)


def days_ago(n_days):
    return datetime.now(UTC).date() - timedelta(n_days)


def batch_of(client, model, rows):
    answers = client.predict(model, data=rows)["probabilities"]
    kept = {row["loan"]: "{},{}".format(*answer) for row, answer in zip(rows, answers, strict=True)}
    return json.dumps(kept, separators=(",", ":")).encode() + b"\n"


def test_each_month_has_its_own_score_until_its_keys_expire(launch, store):
    server, database = launch(**store), Database(database_url(Settings(**store)))
    client, months = server.client, {100: ROWS[:300], 65: ROWS[300:600], 30: ROWS[600:]}
    model = client.train(**TRAINING)["id"]
    batches = {age: batch_of(client, model, rows).decode() for age, rows in months.items()}
    with database.write() as connection:
        position = models.lock(connection, model)
        for age, batch in batches.items():
            outcomes.add_answers(connection, position, days_ago(age), batch)
        for age, key in ((2, "late"), (1, "recent")):
            outcomes.add_outcomes(connection, position, days_ago(age), f'{{"{key}":"bad,1"}}', True)
    known = [months[100], months[65][:150], [row | {"status": "bad"} for row in months[30][:30]]]
    post_outcomes(client, model, outcomes_of([row for rows in known for row in rows]))
    periods = live(client, model)["periods"]
    assert [each["period"] for each in periods] == [f"{days_ago(age):%Y-%m}" for age in months]
    assert [(each["matched_share"], each["worse"]) for each in periods] == [
        (1, False),
        (0.5, False),
        (0.1, True),
    ]
    for period, rows in zip(periods, known, strict=True):
        expected = client.send_table(f"/models/{model}/score", data=rows).json()
        assert_same_score(period["score"], expected)

    server.stop()
    server.settings |= {"key_days": 65}
    assert_same_score(live(server.start().client, model)["periods"], periods[1:])
    found = [client.get(f"/models/{model}/keys/{key}") for key in ("L-0", "late", "recent")]
    assert [each.status_code for each in found] == [404, 404, 200]


def test_no_prediction_waits_while_its_answer_cannot_be_written(launch, tmp_path):
    server = launch()
    client, model = server.client, server.client.train(**TRAINING)["id"]
    client.predict(model, data=ROWS[:1])
    database = Database(database_url(Settings(data_dir=tmp_path / "data")))
    with database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE cartserve_outcomes RENAME TO away")
    client.predict(model, "?key=loan", data=ROWS[:2])
    eventually(lambda: server.events("answers_not_written"))
    with database.write() as connection:  # It holds the only lock for writing meanwhile.
        client.predict(model, "?key=loan", data=ROWS[2:4])
        client.predict(model, "?key=loan", data=ROWS[4:])
        connection.exec_driver_sql("ALTER TABLE away RENAME TO cartserve_outcomes")
    assert live(client, model)["served"] == len(ROWS)


def test_a_commit_that_was_made_but_not_confirmed_counts_once(launch, store, monkeypatch):
    client, database = launch(**store).client, Database(database_url(Settings(**store)))
    model, write = client.train(**TRAINING)["id"], database.write
    batches = batch_of(client, model, ROWS[:5]) + batch_of(client, model, ROWS[5:9])

    @contextmanager
    def write_unconfirmed(n_bytes):
        with write() as connection:
            yield connection
        raise StorageUnavailable("The connection broke.")

    async def keep():
        keeper = AnswerKeeper(database, key_days=1)
        await keeper.take_batches(model, Result(BytesIO(batches), Served(9, {}, 0, len(batches))))
        for each in (write_unconfirmed, write_unconfirmed, write):
            monkeypatch.setattr(database, "write", each)
            await keeper.write()

    with ThreadPoolExecutor(1) as pool:  # A browser's tests may have left a loop on this thread.
        pool.submit(asyncio.run, keep()).result()
    assert live(client, model)["served"] == 9
