import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.support.server import eventually, refusal

pytestmark = pytest.mark.both_databases

ROW = {"X": [[0]]}


def constant(client, label):
    return client.train(X=[[0]], y=[label])["id"]


def point(client, name, model_id):
    response = client.put(f"/aliases/{name}", json={"model_id": model_id})
    assert response.status_code == 200, response.text


def test_an_alias_moves_remembers_and_rolls_back(client):
    ids = [constant(client, label) for label in "abc"]
    for model_id in ids:
        point(client, "credit", model_id)
        assert client.predict("credit", **ROW)["model_id"] == model_id
    assert client.read("/models/credit")["id"] == client.read("/models/credit/score")["model_id"]
    assert "credit" in refusal(client.delete(f"/models/{ids[2]}"), 409)
    for label in "ba":
        assert client.post("/aliases/credit/rollback").status_code == 200
        assert client.predict("credit", **ROW)["predictions"] == [label]
    assert "no earlier" in refusal(client.post("/aliases/credit/rollback"), 409)
    history = client.read("/aliases/credit")["history"]
    assert [ids.index(move["model_id"]) for move in history] == [0, 1, 2, 1, 0]
    assert "credit" in [alias["name"] for alias in client.read("/aliases")["items"]]
    assert client.delete("/aliases/credit").status_code == 204
    refusal(client.post("/models/credit/predict", json=ROW), 404)
    assert client.delete(f"/models/{ids[0]}").status_code == 204
    refusal(client.post(f"/models/{ids[0]}/predict", json=ROW), 404)


def test_an_alias_needs_a_good_name_and_a_model(client, loans):
    for name in ("a b", "import", loans["id"]):
        assert "alias" in refusal(client.put(f"/aliases/{name}", json={"model_id": loans["id"]}))
    refusal(client.put("/aliases/ghost", json={"model_id": "0" * 32}), 404)


@pytest.mark.slow
def test_another_process_follows_moves_and_deletions_with_no_failed_request(launch, store):
    first, second = launch(**store).client, launch("serve", "--no-worker", **store).client
    labels = {constant(first, str(number) + "x"): str(number) + "x" for number in range(6)}
    ids, done = list(labels), threading.Event()
    point(first, "live", ids[0])

    def load():
        count = 0
        while not done.is_set() and count < 50_000:
            answer, count = second.predict("live", **ROW), count + 1
            assert answer["predictions"] == [labels[answer["model_id"]]]

    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(load) for _ in range(3)]
        try:
            for old, new in pairwise(ids):
                point(first, "live", new)
                assert first.delete(f"/models/{old}").status_code == 204
                eventually(lambda new=new: second.predict("live", **ROW)["model_id"] == new)
                gone = f"/models/{old}/predict"
                eventually(lambda gone=gone: second.post(gone, json=ROW).status_code == 404)
        finally:
            done.set()
    for each in loads:
        each.result()


def test_a_comparison_gives_both_scores_and_the_changed_rows(client):
    X = [[1], [2], [3], [4]]
    old, new = (client.train(X=X, y=list(y))["id"] for y in ("aaab", "ABBB"))
    result = client.post(f"/models/{old}/compare/{new}", json={"X": X, "y": list("abbb")}).json()
    assert [(s["model_id"], s["score"]) for s in result["scores"]] == [(old, 0.5), (new, 1.0)]
    assert result["changes"] == [
        {"row": row, "row_number": row, "before": "a", "after": "B"} for row in (1, 2)
    ]
    unlabelled = client.post(f"/models/{old}/compare/{new}", json={"X": X, "limit": 1}).json()
    assert (unlabelled["changed"], len(unlabelled["changes"]), unlabelled.get("scores")) == (
        2,
        1,
        None,
    )


def test_a_change_that_expects_another_model_changes_nothing(client):
    first, second, third = (constant(client, label) for label in "abc")
    path = "/aliases/guarded"
    assert "does not exist" in refusal(
        client.put(f"{path}?expect={first}", json={"model_id": first}), 409
    )
    for expected, model_id in (("none", first), (first, second), (second, third)):
        assert client.put(f"{path}?expect={expected}", json={"model_id": model_id}).is_success
    before = client.read(path)
    for stale in (second, "none"):
        for response in (
            client.put(f"{path}?expect={stale}", json={"model_id": first}),
            client.post(f"{path}/rollback?expect={stale}"),
            client.delete(f"{path}?expect={stale}"),
        ):
            assert third in refusal(response, 409)
    assert second in refusal(client.post(f"{path}/rollback?to={first}"), 409)
    assert client.read(path) == before

    with ThreadPoolExecutor(6) as pool:
        tries = pool.map(lambda _: client.post(f"{path}/rollback?expect={third}"), range(6))
    assert sorted(each.status_code for each in tries) == [200, *[409] * 5]
    assert client.delete(f"{path}?expect={second}").status_code == 204


def test_a_rollback_passes_over_deleted_models(client):
    ids = [constant(client, label) for label in "abcd"]
    for model_id in [*ids, ids[1], ids[3]]:
        point(client, "gappy", model_id)
    for gone in ids[1:3]:
        client.delete(f"/models/{gone}")
    assert client.read("/aliases/gappy")["previous_model_id"] == ids[0]
    alias = client.post("/aliases/gappy/rollback").json()
    assert (alias["model_id"], alias["previous_model_id"]) == (ids[0], None)
    assert "no earlier model" in refusal(client.post("/aliases/gappy/rollback"), 409)
    point(client, "gappy", ids[3])
    assert client.post("/aliases/gappy/rollback").json()["model_id"] == ids[0]


def test_models_of_two_targets_are_compared_only_on_one_named_column(client):
    rows = [{"x": n, "late": "ab"[n > 2], "lost": "ab"[n > 4]} for n in range(8)]
    one = client.train(data=rows, target="late", ignore=["lost"])["id"]
    other = client.train(data=rows, target="lost", ignore=["late"])["id"]
    path = f"/models/{one}/compare/{other}"
    assert "'late' and the other 'lost'" in refusal(client.send_table(path, data=rows))
    scores = client.send_table(path, data=rows, target="late").json()["scores"]
    assert [each["score"] for each in scores] == [1, 0.75]


def test_changed_rows_have_the_numbers_that_a_spreadsheet_shows(client):
    table = {"X": [[1], [2], [3], [4]], "feature_names": ["x"]}
    old, new = (client.train(**table, y=list(y))["id"] for y in ("aaab", "abbb"))
    lines = ["A title", "", "x,note", "9,skipped", "1,", "2,changes", "", "4,", "3,changes"]
    result = client.send_table(
        f"/models/{old}/compare/{new}", "\n".join(lines).encode(), skip_rows=[4]
    ).json()
    assert [lines[each["row_number"] - 1] for each in result["changes"]] == [
        "2,changes",
        "3,changes",
    ]


@pytest.mark.both_databases
def test_a_move_keeps_its_comment_and_a_retry_adds_nothing(client):
    first, second = (client.train(X=[[0]], y=[label])["id"] for label in "ab")
    moves = [(first, None), (second, "Für Mai\0"), (second, "Für Mai\0"), (second, None)]
    for model_id, comment in [*moves, (second, "Signed off")]:
        body = {"model_id": model_id, "comment": comment}
        assert client.put("/aliases/remarked", json=body).is_success
    alias = client.post("/aliases/remarked/rollback?comment=Too+many+declines").json()
    assert alias["model_id"] == first
    comments = [move["comment"] for move in alias["history"]]
    assert comments == ["Too many declines", "Signed off", "Für Mai\0", None]
    long = {"model_id": first, "comment": "x" * 2001}
    assert "`comment`" in refusal(client.put("/aliases/remarked", json=long))
