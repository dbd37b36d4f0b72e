"""Each decision about a table is a finding, and the model keeps it."""

import pytest

import cartserve

ROWS = "".join(f"n{day};{day:02}.02.2024;1.{day:03},5;{day % 2}\n" for day in range(1, 29))
FILE = f"Ventes d'été\n\nname;day;amount;y\n{ROWS}\nSource: ours\n".encode("cp1252")


@pytest.fixture(scope="module")
def client(sqlite_server):
    return sqlite_server.client


@pytest.fixture(scope="module")
def model(client):
    return client.train(file=FILE, target="y", date_order="day_first")


def test_they_say_what_was_decided_where_and_by_whom(model):
    found = [
        (each["topic"], each.get("column") or each.get("file_rows"), each["value"], each["set_by"])
        for each in model["findings"]
    ]
    assert found == [
        ("date_order", None, "day_first", "user"),
        ("encoding", None, "cp1252", "table"),
        ("separator", None, ";", "table"),
        ("rows_left_out", [1], 1, "table"),
        ("rows_left_out", [33], 1, "table"),
        ("task", "y", "classification", "table"),
        ("left_out", "name", True, "table"),
        ("decimal", "amount", ",", "table"),
        ("positive_class", "y", 1, "table"),
    ]


def test_the_warnings_about_reading_are_made_from_them(client, model):
    preview = client.send_table("/preview", FILE, target="y", date_order="day_first").json()
    assert preview["findings"] == model["findings"][:-1]
    told = [(each["warning"], each["evidence"]) for each in model["findings"] if "warning" in each]
    assert told == [(each["code"], each["message"]) for each in preview["warnings"]]


def test_an_export_keeps_them(client, model, tmp_path):
    (tmp_path / "model.json").write_bytes(content := client.export(model, "json").content)
    assert client.post("/models/import", content=content).json()["findings"] == model["findings"]
    assert cartserve.load(tmp_path / "model.json").findings_ == model["findings"]


def test_a_json_list_tells_of_its_assumed_encoding_too(client):
    file = '[{"a": "bière thé", "b": 1}, {"a": "été"}]'.encode("cp1252")
    warnings = client.send_table("/preview", file).json()["warnings"]
    assert [each["code"] for each in warnings] == ["encoding_assumed", "absent_keys"]
