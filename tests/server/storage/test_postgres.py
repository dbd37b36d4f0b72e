"""PostgreSQL as people run it: pooled, shared with other applications, misnamed, or frozen."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.support.front_ends import pooler
from tests.support.heavy import at_once
from tests.support.server import eventually, refusal, run_command

SMALL = {"X": [[1], [2]], "y": ["a", "日本"]}
FIRST_STORE = Path(__file__).parents[2] / "fixtures" / "format-1-postgresql"
OTHER_DBOS_APPLICATION = """
import os, sys
from dbos import DBOS
DBOS(config={"name": "other", "application_version": "1", "system_database_url": sys.argv[1]})
DBOS.launch()
DBOS.register_queue("training")
os._exit(0)
"""


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return [row[0] for row in cursor] if cursor.description else None


def tables_in(url, schema):
    return set(query(url, f"SELECT tablename FROM pg_tables WHERE schemaname = '{schema}'"))


def start_other_application(url):
    command = [sys.executable, "-c", OTHER_DBOS_APPLICATION, url]
    subprocess.run(command, check=True, capture_output=True)


@pytest.mark.slow
def test_it_works_through_a_transaction_pooler(launch, postgres, pgbouncer):
    with pooler(pgbouncer, postgres) as url:
        client = launch(database_url=url).client
        models = at_once(8, lambda: client.train(**SMALL))
        for model in models * 3:
            assert client.read(f"/models/{model['id']}") == model
        assert client.predict(models[0], X=[[2]])["predictions"] == ["日本"]


@pytest.mark.slow
def test_two_stores_in_one_database_follow_their_search_paths(launch, postgres):
    url = postgres.new_database()
    query(url, "CREATE SCHEMA one; CREATE SCHEMA two")
    idle = launch("serve", "--no-worker", database_url=f"{url}?options=-csearch_path%3Done").client
    waiting = idle.submit(**SMALL)
    client = launch(database_url=f"{url}?options=-csearch_path%3Dtwo").client
    assert client.read("/models")["items"] == []
    client.train(**SMALL)
    assert idle.read(f"/models/{waiting}")["status"] == "queued"
    assert "models" in tables_in(url, "one") & tables_in(url, "two")
    assert tables_in(url, "public") == set()


@pytest.mark.slow
def test_it_leaves_another_applications_names_alone(launch, postgres):
    url = postgres.new_database()
    start_other_application(url)
    query(url, "CREATE TABLE alembic_version AS SELECT 'ab12' AS version_num")
    query(url, "CREATE TABLE models AS SELECT 'theirs' AS name")
    server = launch(database_url=url)
    model = server.client.train(**SMALL)
    server.stop()
    assert server.start().client.predict(model, X=[[1]])["predictions"] == ["a"]
    assert tables_in(url, "public") == {"alembic_version", "models"}
    assert query(url, "SELECT * FROM models UNION ALL TABLE alembic_version") == ["theirs", "ab12"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "?options=-csearch_path%3Dtrees"])
def test_a_first_store_is_taken_over_with_its_queued_job(launch, postgres, options):
    url = postgres.new_database()
    query(url, gzip.decompress((FIRST_STORE / "dump.sql.gz").read_bytes()))
    query(url, "CREATE SCHEMA trees")
    client = launch(database_url=url + options).client
    expected = json.loads((FIRST_STORE / "expected.json").read_text())
    assert client.ended(expected["queued"])["status"] == "ready"
    for alias in ("classes", "numbers"):
        answer = client.predict(alias, data=expected["rows"])
        assert answer["predictions"] == expected[alias]["answer"]["predictions"]
    assert "alembic_version" not in tables_in(url, "public")
    start_other_application(url)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
@pytest.mark.slow
def test_a_database_of_any_encoding_holds_any_label(launch, postgres, encoding):
    url = postgres.new_database(f"ENCODING {encoding} TEMPLATE template0")
    assert launch(database_url=url).client.train(**SMALL)["classes"] == ["a", "日本"]


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("//test@", "//nobody:hidden@", 'role "nobody" does not exist'),
        ("/test_", "/none_", "does not exist"),
        ("?", "?client_encoding=klingon", "klingon"),
        ("?", "?options=-csearch_path%3Dabsent", "no schema has been selected"),
    ],
)
def test_a_store_that_cannot_be_opened_gives_the_drivers_reason(postgres, right, wrong, reason):
    result = run_command(
        "migrate", database_url=f"{postgres.new_database()}?".replace(right, wrong)
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert reason in result.stderr
    assert "hidden" not in result.stderr


@pytest.mark.slow
def test_a_frozen_database_gets_503_and_loaded_models_answer_on(launch, postgres):
    client = launch(database_url=postgres.new_database()).client
    model = client.train(**SMALL)
    client.predict(model, X=[[1]])
    with postgres.frozen():
        for response in at_once(60, lambda: client.get("/health/ready")):
            assert "Try again" in refusal(response, 503)
        assert client.predict(model, file=b"x0\n1\n")["predictions"] == ["a"]
    eventually(lambda: client.get("/health/ready").is_success)
    client.train(**SMALL)
