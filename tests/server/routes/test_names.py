"""Telling models apart: names, sources, what was asked, and the search."""

from uuid import uuid4

import pytest

from tests.support.server import LOANS, refusal

pytestmark = pytest.mark.both_databases

TABLE = {"X": [[1], [2]], "y": ["a", "b"]}


def found(client, **query):
    return [model["id"] for model in client.get("/models", params=query).json()["items"]]


def test_a_model_keeps_its_source_and_what_was_asked_through_an_export(client):
    asked = {"ignore": ["age"], "missing_values": ["?"], "skip_rows": [3], "decimal": "."}
    file = ("C:\\private\\loans.csv", LOANS.read_bytes())
    model = client.train(file=file, target="approved", description="1", **asked)
    expected = {"name": "approved from loans.csv", "source": "loans.csv", "description": "1"}
    assert model | asked | expected == model
    copy = client.post("/models/import", content=client.export(model, "json").content).json()
    assert copy | asked | expected == copy


def test_a_change_leaves_the_other_field_and_null_clears_one(client):
    model = client.train(**TABLE, name="Old", description="Kept")
    path = f"/models/{model['id']}"
    assert client.patch(path, json={"name": "新しい\0"}).json() == model | {"name": "新しい\0"}
    assert client.read(path)["name"] == "新しい\0"
    cleared = client.patch(path, json={"name": None}).json()
    assert (cleared["name"], cleared["description"]) == ("y", "Kept")


@pytest.mark.parametrize("body", [{"name": "x" * 201}, {"name": 5}, {"target": "x"}])
def test_a_bad_change_is_refused_by_name(client, loans, body):
    assert next(iter(body)) in refusal(client.patch(f"/models/{loans['id']}", json=body))


def test_the_search_takes_words_in_any_case_and_pages_through_what_fits(client):
    word = uuid4().hex
    one = client.train(**TABLE, name=f"Crédit {word}")["id"]
    two = client.train(**TABLE, name="Other", description=f"100% of {word}")["id"]
    client.train(**TABLE)
    client.put(f"/aliases/live-{word}", json={"model_id": two})
    assert found(client, q=word) == found(client, q=word, status="ready") == [two, one]
    assert found(client, q=f"{word} CRÉDIT") == found(client, q=one[:12]) == [one]
    assert found(client, q=f"{word} %") == found(client, q=f"live-{word}") == [two]
    assert found(client, q=word, status="failed") == []
    first = client.get("/models", params={"q": word, "limit": 1}).json()
    assert found(client, q=word, cursor=first["next"]) == [one]
    assert "status" in refusal(client.get("/models?status=done"))


def test_a_key_is_not_reused_under_another_name(client):
    headers = {"Idempotency-Key": uuid4().hex}
    client.submit(**TABLE, name="One", headers=headers)
    assert "other settings" in refusal(
        client.send_table("/models", headers=headers, **TABLE, name="Two")
    )
