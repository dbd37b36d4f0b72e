import csv

import pytest

from tests.support.server import LOANS, refusal
from tests.support.tables import mixed_records

pytestmark = pytest.mark.both_databases

APPLICANT = {"age": 40, "annual_income": 45_000, "family": "married"}


def test_columns_match_by_name_and_unused_ones_are_ignored(client, loans):
    loose = {"FAMILY ": " Married", "city": [1], "Annual_Income": "45000", "age": 40.0, "x": {}}
    answer = client.predict(loans, data=[APPLICANT, loose, APPLICANT | {"family": "single"}])
    assert answer == {
        "model_id": loans["id"],
        "predictions": ["yes", "yes", "no"],
        "classes": ["no", "yes"],
        "probabilities": [[0, 1], [0, 1], [1, 0]],
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("body", "causes"),
    [
        ({"data": [{"age": 1, "anual_income": 2, "family": None}]}, ["'annual_income'", "'anual"]),
        ({"data": [APPLICANT, {"age": 1, "annual_income": 2}]}, ["row 1", "'family'", "null"]),
        ({"data": [APPLICANT, APPLICANT | {"age": "forty"}]}, ["row 1", "'age'", "'forty'"]),
        ({"data": [APPLICANT | {"age": True}]}, ["'age'", "not a number"]),
        ({"data": [APPLICANT | {"age": "NaN"}]}, ["'age'", "not a number"]),
        ({"data": [APPLICANT | {"family": ["single"]}]}, ["'family'", "single value"]),
        ({"X": [[40, 45_000]]}, ["2 values", "5 features"]),
        ({"data": []}, ["empty"]),
        (APPLICANT, ["`age` is an unknown field"]),
    ],
)
def test_a_bad_row_is_refused_with_its_place(client, loans, body, causes):
    detail = refusal(client.post(f"/models/{loans['id']}/predict", json=body))
    assert all(cause in detail for cause in causes), detail


def test_a_boolean_is_no_number_in_a_matrix_either(client):
    model = client.train(X=[[0], [1]], y=["a", "b"])
    response = client.post(f"/models/{model['id']}/predict", json={"X": [[0], [True]]})
    assert (response.json()["row"], response.json()["column"]) == (1, "x0")


@pytest.mark.parametrize(
    ("last", "answer"),
    [
        ([0, 2], "b"),
        ([0, 10**30], "b"),
        ([0, None], "b"),
        (["unused", "1"], "a"),
        ([0, True], "row 3000, column 'x1'"),
        ([0, [2]], "row 3000, column 'x1'"),
        ([0], "ragged"),
        (7, "item 3000"),
    ],
)
def test_a_long_matrix_is_read_as_strictly_as_a_short_one(client, last, answer):
    model = client.train(X=[[0, 1], [0, 2]], y=["a", "b"])
    body = {"X": [[0.25, 1.5]] * 3000 + [last]}
    response = client.post(f"/models/{model['id']}/predict", json=body)
    if response.is_success:
        assert response.json()["predictions"] == ["a"] * 3000 + [answer]
    else:
        assert answer in refusal(response).partition(" is not")[0]


def test_fractions_are_not_cut_off_in_a_whole_number_column(client):
    model = client.train(X=[[17], [18]], y=["minor", "adult"])
    assert client.predict(model, X=[[17.5], [17.6]])["predictions"] == ["minor", "adult"]


def test_one_is_one_category_and_a_new_one_follows_the_larger_child(client):
    model = client.train(
        X=[[1], [1.0], [2], ["2"], [2]], y=list("aabbb"), column_types={"x0": "category"}
    )
    answer = client.predict(model, X=[["1"], [1.0], ["1.0"], [3], [None], ["01"]])
    assert answer["predictions"] == list("aaabbb")
    flagged = {warning["code"]: warning["rows"] for warning in answer["warnings"]}
    assert flagged == {"unseen_category": [3, 5], "unseen_missing": [4]}


def test_rows_by_position_may_keep_the_columns_that_were_left_out(client):
    model = client.train(X=[[9, 1], [9, 2]], y=[0.5, 1.5], ignore=["x0"])
    for row in ([2], [1, 2]):
        assert client.predict(model, X=[row]) == {
            "model_id": model["id"],
            "predictions": [1.5],
            "warnings": [],
        }


def test_a_row_gets_the_same_answer_alone_as_in_a_batch(client):
    table = {"target": "y", "ignore": ["opened"], "missing_values": [3, "007"]}
    model = client.train(data=mixed_records(2), hyperparameters={"shrinkage": 4}, **table)
    rows = mixed_records(3, 60)
    for row in rows:
        row["member"] = str(row["member"]).lower() if row["member"] is not None else None
    alone = [client.predict(model, data=[row])["probabilities"][0] for row in rows]
    assert alone == client.predict(model, data=rows)["probabilities"]


def test_a_model_from_a_file_answers_records_as_it_answers_the_file(client, loans):
    records = list(csv.DictReader(LOANS.read_text().splitlines()))
    from_file = client.predict(loans, file=LOANS.read_bytes())
    assert from_file == client.predict(loans, data=records)
    assert from_file["predictions"] == [record["approved"] for record in records]


def test_csv_answers_keep_the_rows_and_keep_text_as_text(client):
    model = client.train(
        X=[[-1, "a"], [1, "b"], [None, "b"]], y=["=low", "high", "high"], ignore=["x1"]
    )
    content = b'x0;=cmd;prediction\n1,5;@SUM(A1);old\n-2;"a;""b";\n;+1+1;-\n'
    response = client.send_table(f"/models/{model['id']}/predict", content, {"Accept": "text/csv"})
    assert response.headers["x-model-id"] == model["id"]
    assert list(csv.reader(response.text.splitlines())) == [
        ["x0", "'=cmd", "input_prediction", "prediction", "probability_=low", "probability_high"],
        ["1,5", "'@SUM(A1)", "old", "high", "0.0", "1.0"],
        ["-2", 'a;"b', "", "'=low", "1.0", "0.0"],
        ["", "'+1+1", "'-", "high", "0.0", "1.0"],
    ]


def test_csv_answers_flag_new_categories(client, loans):
    rows = [APPLICANT, APPLICANT | {"family": "widowed"}]
    path = f"/models/{loans['id']}/predict"
    text = client.send_table(path, headers={"Accept": "text/csv"}, data=rows).text
    assert [row["warning"] for row in csv.DictReader(text.splitlines())] == [
        "",
        "unseen_category in family",
    ]


@pytest.mark.parametrize("name", ["0" * 32, "nothing", "%00"])
def test_an_unknown_model_is_404(client, name):
    assert "no model" in refusal(client.post(f"/models/{name}/predict", json={}), 404)


@pytest.mark.parametrize("query", ["", "?explain=true"])
@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_the_limit_on_columns_holds_however_a_row_is_asked_about(client, loans, query, accept):
    wide = APPLICANT | {f"unused {number}": 0 for number in range(9_999)}
    path, headers = f"/models/{loans['id']}/predict{query}", {"Accept": accept}
    response = client.post(path, json={"data": [wide]}, headers=headers)
    assert response.status_code == 413


def test_the_limit_on_answers_holds_for_rows_files_and_tensors(launch):
    client = launch(max_cells=40).client
    model = client.train(X=[[label] for label in range(10)], y=list("abcdefghij"))["id"]
    tensor = {"name": "x0", "datatype": "FP64", "shape": [5], "data": [1] * 5}
    for response in (
        client.post(f"/models/{model}/predict", json={"X": [[1]] * 5}),
        client.send_table(f"/models/{model}/predict", file=b"x0" + b"\n1" * 5),
        client.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}),
    ):
        assert (response.status_code, "40 probabilities" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (None, b'{"data": [{"age": 31, "annual_income": 42000, "family": "married"}]}'),
        (None, b'{"data": [{"age": "old"}]}'),
        (None, b"{"),
        ("no such model", b"{}"),
    ],
)
def test_the_direct_way_answers_as_the_frameworks_does(client, loans, name, content):
    path, headers = f"/models/{name or loans['id']}/predict", {"X-Request-Id": "same"}
    direct, usual = (
        client.post(path + query, content=content, headers=headers)
        for query in ("", "?explain=false")
    )
    assert (direct.status_code, direct.content) == (usual.status_code, usual.content)
    assert dict(direct.headers) | {"date": ""} == dict(usual.headers) | {"date": ""}
    assert "json" in direct.headers["content-type"]
