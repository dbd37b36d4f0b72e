"""Answers are kept under keys, outcomes are posted for them, and the model gets a live score."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import numpy as np
import pandas as pd
import pytest

from tests.support.lending import borrowers
from tests.support.outcomes import assert_same_score, live, loans, outcomes_of, post_outcomes
from tests.support.pages import csv_of
from tests.support.server import DIRECT, codes, eventually, refusal, run_command

TRAINING = {"data": borrowers(0, 1500), "target": "status"}
ROWS = loans(1, 400)
OTHER = {"good": "bad", "bad": "good"}


@pytest.fixture
def model(client):
    return client.train(**TRAINING, hyperparameters={"max_depth": 4})["id"]


def score_of(client, name, rows):
    return client.send_table(f"/models/{name}/score", data=rows).json()


def counts(report):
    return report["served"], report["matched"]


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "fields",
    [
        {"costs": {"bad": {"good": 5}}},
        {"target": "home", "algorithm": "boosting", "weight": "years"},
        {
            "target": "debt",
            "time": "years",
            "hyperparameters": {"criterion": "poisson", "max_depth": 3},
        },
    ],
)
def test_the_live_score_is_the_score_on_the_same_rows_however_they_came(client, fields):
    trained = client.train(**TRAINING | fields)
    model, path = trained["id"], f"/models/{trained['id']}"
    for row in ROWS[:40]:
        client.predict(model, "?key=loan", data=[row])
    client.predict(model, "?key=LOAN&explain=true", data=ROWS[40:45])
    client.predict(model, "?key=loan", data=ROWS[45:50], decimal=".")
    answers = client.send_table(
        f"{path}/predict?key=loan", csv_of(ROWS[50:300]), {"Accept": "text/csv"}
    )
    assert answers.text.startswith("loan,")
    unreadable = {"loan": "unread"}
    client.predict(model, "?key=loan&on_error=flag", data=[unreadable, *ROWS[300:390]])
    texts = ("loan", "home", "region", "status")
    tensors = [
        {
            "name": name,
            "datatype": "BYTES" if name in texts else "FP64",
            "shape": [10],
            "data": cells,
        }
        for name in ROWS[0]
        for cells in [[row[name] for row in ROWS[390:]]]
    ]
    assert client.post(f"/v2{path}/infer?key=loan", json={"inputs": tensors}).is_success

    empty = live(client, model)
    assert (counts(empty), empty["score"], empty["worse"]) == ((400, 0), None, False)
    known = [row for row in ROWS[::-1][:395] if row["years"] or "weight" not in fields]
    post_outcomes(client, model, file=csv_of(outcomes_of(known, trained["target"], "years")))
    report = live(client, model)
    assert_same_score(report["score"], score_of(client, model, known))
    assert (counts(report), report["worse"]) == ((400, len(known)), False)
    assert report["stored"] == client.read(f"{path}/score")
    (period,) = report["periods"]
    assert (period["score"], period["matched_share"]) == (report["score"], len(known) / 400)


def test_the_first_answer_and_the_last_outcome_count_once(client, model):
    changed = [row | {"years": 29 - row["years"], "income": 500} for row in ROWS]
    client.predict(model, "?key=loan", data=[*ROWS[:200], *ROWS[:3], *changed[:200]])
    for rows in (ROWS[200:205], changed[200:205], ROWS[200:], ROWS):
        client.predict(model, "?key=loan", data=rows)
    wrong = [row | {"status": OTHER[row["status"]]} for row in ROWS[:30]]
    sent = [[*wrong, *wrong, *ROWS[30:]], ROWS, ROWS]
    taken = [post_outcomes(client, model, outcomes_of(rows)) for rows in sent]
    assert [(each["received"], each["matched"], each["corrected"]) for each in taken] == [
        (400, 400, 0),
        (400, 400, 30),
        (400, 400, 0),
    ]
    report = live(client, model)
    assert (counts(report), codes(report)) == ((400, 400), ["answered_again"])
    assert_same_score(report["score"], score_of(client, model, ROWS))
    post_outcomes(client, model, outcomes_of(wrong[:1]))
    assert_same_score(live(client, model)["score"], score_of(client, model, wrong[:1] + ROWS[1:]))


def test_a_key_is_the_same_however_it_is_typed_and_sent(client, model):
    served = [7, "007", "ab", "AB", "Zoë/1, 'x' \"[y]\"", "1" * 25, "1" * 24 + "2", 2.5, "%41", "A"]
    posted = ["7.0", " 007", *served[2:]]
    client.predict(model, "?key=loan", data=[ROWS[0] | {"loan": key} for key in served])
    file = csv_of([{"loan": str(key), "status": " BAD"} for key in posted])
    assert post_outcomes(client, model, file=file)["matched"] == len(served)
    numbers = pd.DataFrame({"loan": [7, None], "status": ["good", "good"]}).to_parquet()
    taken = post_outcomes(client, model, file=numbers)
    assert (taken["corrected"], codes(taken)) == (1, ["missing_key"])
    digits = csv_of([{"loan": key, "status": "good"} for key in ("007", served[5])])
    assert post_outcomes(client, model, file=digits)["corrected"] == 2
    (kept,) = client.read(f"/models/{model}/keys/{quote(served[4], safe='')}")["items"]
    assert (kept["outcome"], sum(kept["answer"])) == ("bad", pytest.approx(1))


def test_a_row_without_a_key_is_answered_and_a_table_without_the_column_is_not(client, model):
    rows = [ROWS[0] | {"loan": key} for key in (None, " ", "x" * 201, 1e17, [1], "L-1")]
    answer = client.predict(model, "?key=loan", data=rows)
    assert (len(answer["predictions"]), answer["warnings"][0]["rows"]) == (6, [0, 1, 2, 3, 4])
    assert "The nearest is 'loan'" in refusal(
        client.send_table(f"/models/{model}/predict?key=lone", data=rows)
    )
    assert counts(live(client, model)) == (1, 0)


def test_an_unknown_key_is_told_and_meets_an_answer_that_was_on_its_way(client, model):
    client.predict(model, "?key=loan", data=ROWS[:5])
    taken = post_outcomes(client, model, outcomes_of(ROWS[:8]))
    assert (taken["matched"], taken["unknown"]) == (5, 3)
    assert (codes(taken), "'L-5'" in taken["warnings"][0]["message"]) == (["unknown_keys"], True)
    assert counts(live(client, model)) == (5, 5)
    client.predict(model, "?key=loan", data=ROWS[4:7])
    assert counts(live(client, model)) == (7, 7)


def test_a_table_that_is_in_doubt_is_refused_whole(client, model):
    client.predict(model, "?key=loan", data=ROWS)
    path, sound = f"/models/{model}/outcomes", outcomes_of(ROWS[:50])
    pending = [*sound, {"loan": "L-60", "status": None}, {"loan": "L-61", "status": "pending"}]
    assert "row 51" in refusal(client.send_table(path, data=pending, key="loan"))
    twice = csv_of([*sound, {"loan": "L-1", "status": OTHER[sound[1]["status"]]}])
    assert "rows 3 and 52" in refusal(client.send_table(path, twice, key="loan"))
    assert "`key`" in refusal(client.send_table(path, data=sound))
    assert "'status'" in refusal(client.send_table(path, data=[{"loan": 1}], key="loan"))
    assert counts(live(client, model)) == (400, 0)

    taken = post_outcomes(client, model, pending, missing_values=["pending"])
    assert (taken["received"], codes(taken)) == (50, ["missing_labels"])
    post_outcomes(client, model, pending, new_classes=["pending"])
    report, rows = live(client, model), [*ROWS[:50], ROWS[61] | {"status": "pending"}]
    assert_same_score(report["score"], score_of(client, model, rows))
    assert codes(report) == ["unseen_label"]


@pytest.mark.slow
def test_a_trial_leaves_no_counts_and_no_keys_but_is_logged(launch, tmp_path):
    client = launch(prediction_log=tmp_path / "log.jsonl").client
    model = client.train(**TRAINING)["id"]
    expected = client.predict(model, "?key=loan", data=ROWS[:1])
    for _ in range(2):  # The second takes the short way for a known query.
        assert client.predict(model, "?key=loan&count=false", data=ROWS[:1]) == expected
        client.predict(model, "?key=loan&count=false", file=csv_of(ROWS))
    client.predict(model, "?key=loan", file=csv_of(ROWS[:3]))
    assert (live(client, model)["served"], client.read(f"/models/{model}/drift")["rows"]) == (3, 4)
    assert len(list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines()))) == 806


def test_outcomes_for_an_alias_reach_every_model_that_answered_under_it(client, model):
    newer = client.train(**TRAINING, algorithm="additive")["id"]
    unrelated = client.train(**TRAINING | {"target": "home"})["id"]
    for model_id, rows in ((unrelated, ROWS[:1]), (model, ROWS[:250]), (newer, ROWS[150:])):
        client.put("/aliases/lent", json={"model_id": model_id})
        client.predict("lent", "?key=loan", data=rows)
    taken = post_outcomes(client, "lent", outcomes_of(ROWS))
    assert (taken["model_ids"], taken["matched"]) == ([newer, model], 400)
    assert codes(taken) == ["other_target"]
    assert_same_score(live(client, model)["score"], score_of(client, model, ROWS[:250]))
    assert_same_score(live(client, "lent")["score"], score_of(client, newer, ROWS[150:]))

    assert client.delete("/models/lent/keys/L-200").status_code == 204
    assert [counts(live(client, each)) for each in (model, newer)] == [(249, 249)] * 2
    assert "Nothing is kept" in refusal(client.delete("/models/lent/keys/L-200"), 404)


def test_a_fall_shows_in_the_report_and_in_the_metrics(client, model):
    def gauges():
        lines = client.get("/metrics").text.splitlines()
        own = (
            line.split('{alias="fallen"} ') for line in lines if line.startswith("cartserve_live")
        )
        return {each[0].removeprefix("cartserve_live_"): float(each[1]) for each in own if each[1:]}

    client.put("/aliases/fallen", json={"model_id": model})
    client.predict(model, "?key=loan", data=ROWS)
    post_outcomes(client, model, outcomes_of(ROWS[:300]))
    steady = {"served": 400, "matched": 300, "worse": 0, "latest_worse": 0}
    assert gauges() == steady | {"score": live(client, model)["score"]["score"]}
    labels = np.random.default_rng(0).permutation([row["status"] for row in ROWS]).tolist()
    for start in range(0, 400, 20):  # Too few at a time to be scored at once.
        rows = [ROWS[row] | {"status": labels[row]} for row in range(start, start + 20)]
        post_outcomes(client, model, outcomes_of(rows))
    assert eventually(lambda: gauges()["worse"]) == 1
    report = live(client, model)
    assert {each["metric"]: each["worse"] for each in report["changes"]}["roc_auc"]
    assert (report["worse"], report["periods"][0]["worse"]) == (True, True)


@pytest.mark.slow
def test_the_predict_key_gives_keys_and_cannot_get_them_back(launch, tmp_path):
    server = launch(api_key="master", predict_key="reader")
    model, row = server.client.train(**TRAINING)["id"], ROWS[0] | {"loan": "private-4711"}
    path, headers = f"{server.url}/models/{model}", {"Authorization": "Bearer reader"}
    with httpx.Client(headers=headers, **DIRECT) as reader:
        rows = [row | {"income": 31337.25}, *ROWS, *loans(2, 3000, "M")]
        assert reader.post(f"{path}/predict?key=loan", json={"data": rows}).is_success
        post_outcomes(server.client, model, outcomes_of(rows))
        assert "private" not in reader.get(f"{path}/outcomes").text
        probe = reader.post(f"{path}/outcomes", json={"data": [row], "key": "loan"})
        assert [probe.status_code, reader.get(f"{path}/keys/private-4711").status_code] == [403] * 2

    def stored():
        return b"".join(file.read_bytes() for file in (tmp_path / "data").glob("cartserve.db*"))

    assert (b"private-4711" in stored(), b"31337" in stored()) == (True, False)
    server.client.delete(f"/models/{model}/keys/private-4711")
    run_command("backup", tmp_path / "copy", data_dir=tmp_path / "data").check_returncode()
    copy = (tmp_path / "copy").read_bytes()
    assert (b"private-4711" in copy, b"M-2999" in copy) == (False, True)
    server.client.delete(f"/models/{model}")
    assert b"M-2999" not in stored()
    assert "private" not in server.log.read_text()


@pytest.mark.slow
def test_two_processes_and_a_restart_lose_nothing_and_count_nothing_twice(launch, store):
    one, other = launch(**store), launch("serve", "--no-worker", **store)
    model, many = one.client.train(**TRAINING)["id"], loans(2, 45_000, "M")

    def answer_by_both(row):
        return [each.client.predict(model, "?key=loan", data=[row]) for each in (one, other)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(answer_by_both, ROWS[:100]))
    other.client.predict(model, "?key=loan", data=ROWS[100:])
    post_outcomes(one.client, model, outcomes_of(ROWS))
    eventually(lambda: counts(live(one.client, model)) == (400, 400))
    other.client.predict(model, "?key=loan", file=csv_of(many[1:]))
    one.client.predict(model, "?key=loan", data=many[:1])
    assert [each.stop() for each in (other, one)] == [0, 0]
    post_outcomes(one.start().client, model, file=csv_of(outcomes_of(many)))
    report = live(one.client, model)
    assert (counts(report), report["warnings"]) == ((45_400, 45_400), [])
    assert_same_score(report["score"], score_of(one.client, model, ROWS + many))
    assert live(other.start().client, model) == report
