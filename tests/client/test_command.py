"""The commands that call a running service."""

import json
import os
import pty
import signal
import subprocess

import pytest

from cartserve.reports.warnings import ReportedWarning, as_header
from tests.support.lending import borrowers
from tests.support.outcomes import loans
from tests.support.pages import csv_of
from tests.support.server import COMMAND, LOANS, environment, eventually, run_command
from tests.support.tables import noise_file


@pytest.fixture
def run(server):
    return lambda *arguments: run_command(*arguments, url=server.url)


def test_a_month_from_the_command_line(run, client):
    first = run(
        "train", LOANS, "--target", "approved", "--alias", "shell", "--set", 'ignore=["city"]'
    )
    assert (first.returncode, first.stdout) == (0, client.read("/aliases/shell")["model_id"] + "\n")
    assert "ready, 100%" not in first.stderr
    second = run("train", LOANS, "--like", "shell", "--alias", "shell", "--quiet")
    model = client.read("/models/shell")
    assert (second.stdout.strip(), model["ignore"], second.stderr) == (model["id"], ["city"], "")

    table, csv = {"file": LOANS.read_bytes()}, {"Accept": "text/csv"}
    answers = client.send_table("/models/shell/predict?explain=true", headers=csv, **table)
    assert run("predict", "shell", LOANS, "--explain").stdout == answers.text
    asked = "/models/shell/predict?explain=true&for_class=yes&method=shapley"
    flags = ("--explain", "--for-class", "yes", "--method", "shapley")
    expected = client.send_table(asked, headers=csv, **table).text
    assert run("predict", "shell", LOANS, *flags).stdout == expected != answers.text
    score = client.send_table("/models/shell/score", by="family", **table).json()
    assert json.loads(run("score", "shell", LOANS, "--by", "family").stdout) == score


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["train", LOANS, "--target", "aproved"], 1, "The nearest is 'approved'"),
        (["train", "absent.csv", "--target", "y"], 1, "absent.csv: No such file"),
        (["train", LOANS, "--like", ""], 1, "`like` is empty"),
        (["train", LOANS, "--target", "approved", "--alias", "a b"], 1, "An alias has up to 64"),
        (["train", LOANS, "--set", "target"], 2, "NAME=VALUE"),
        (["predict", "typo", LOANS], 1, "no model or alias 'typo'"),
    ],
)
def test_a_failure_has_a_cause_and_a_code_and_prints_no_result(run, arguments, code, words):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert (words in result.stderr, "Traceback" in result.stderr) == (True, False)


@pytest.mark.slow
def test_the_key_is_sent_and_a_failed_job_moves_no_alias(launch, tmp_path):
    server = launch(api_key="secret", job_seconds=0.01)
    (file := tmp_path / "noise.csv").write_bytes(noise_file(20_000))
    arguments = ("train", file, "--target", "y", "--alias", "live")
    assert "valid key" in run_command(*arguments, url=server.url).stderr
    failed = run_command(*arguments, url=server.url, api_key="secret")
    assert (failed.returncode, failed.stdout, "JOB_SECONDS" in failed.stderr) == (1, "", True)
    assert server.client.read("/aliases")["items"] == []


@pytest.mark.slow
def test_an_alias_that_moved_during_training_is_left_alone(launch, client, loans):
    api = launch("serve", "--no-worker")
    with subprocess.Popen(
        [COMMAND, "train", "-", "--target", "approved", "--alias", "live"],
        env=environment({"url": api.url}),
        stdin=LOANS.open(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        (job,) = eventually(lambda: api.client.read("/models")["items"])
        urgent = api.client.post(
            "/models/import", content=client.export(loans, "json").content
        ).json()
        api.client.put("/aliases/live", json={"model_id": urgent["id"]})
        launch("worker")
        output, errors = command.communicate(timeout=120)
    assert (command.returncode, output.strip(), urgent["id"] in errors) == (1, job["id"], True)
    assert api.client.read("/aliases/live")["model_id"] == urgent["id"]


def test_predicting_says_which_rows_of_the_file_were_left_out(run, client, tmp_path):
    model = client.train(file=b"x,town,y\n" + b"1,p,a\n2,q,b\n" * 10, target="y")
    (batch := tmp_path / "batch.csv").write_text("Заявки\n\nx,town\n1,p\n2,q,oops\n2,q\n")
    result = run("predict", model["id"], batch, "--set", "ragged_rows=skip")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 3)
    as_json = client.predict(model, file=batch.read_bytes(), ragged_rows="skip")["warnings"]
    assert [each["code"] for each in as_json] == ["rows_above_header", "ragged_rows"]
    assert result.stderr.splitlines() == [f"warning: {each['message']}" for each in as_json]


def test_many_warnings_are_counted_so_that_the_header_stays_short():
    many = [ReportedWarning(code="unseen_category", message="é\n" * 50)] * 200
    assert json.loads(as_header(many[:1]))[0]["message"] == many[0].message
    assert as_header(many[:1]).isascii()
    assert ["200 times" in each["message"] for each in json.loads(as_header(many))] == [True]


def in_shell(server, line, **more):
    variables = environment({"url": server.url}) | {"CARTSERVE": str(COMMAND), "LOANS": str(LOANS)}
    return subprocess.run(
        ["bash", "-c", line], env=variables | more, capture_output=True, text=True
    )


def test_a_table_may_come_through_a_pipe(server, client):
    trained = in_shell(
        server, "$CARTSERVE train <(cat $LOANS) --target approved --test <(cat $LOANS)"
    )
    assert client.read(f"/models/{trained.stdout.strip()}")["rows"] == 120


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", ["predict {} $LOANS", "score {} $LOANS"])
def test_an_answer_that_does_not_fit_on_the_disk_fails(server, loans, tmp_path, unbuffered, words):
    line = f"ulimit -f 1; $CARTSERVE {words.format(loans['id'])} > {tmp_path}/answer"
    result = in_shell(server, line, PYTHONUNBUFFERED=unbuffered, PYTHONDONTWRITEBYTECODE="1")
    assert (result.returncode, result.stderr) == (
        1,
        "cartserve: Standard output: File too large.\n",
    )


def test_the_bar_is_drawn_on_a_terminal(server):
    ours, theirs = pty.openpty()
    command = [COMMAND, "train", LOANS, "--target", "approved"]
    model_id = subprocess.check_output(command, env=environment({"url": server.url}), stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"[####################] %s: ready, 100%%" % model_id.strip() in terminal.read(9999)


@pytest.mark.slow
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, None])
def test_training_that_loses_sight_of_its_job_names_it(launch, end):
    service = launch("serve", "--no-worker")
    command = [COMMAND, "train", LOANS, "--target", "approved"]
    variables = environment({"url": service.url})
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: any(each["method"] == "GET" for each in service.events("request")))
        (job,) = service.client.read("/models")["items"]
        service.kill() if end is None else process.send_signal(end)
        assert f"its id is {job['id']}" in process.stderr.read()
    assert process.returncode == (1 if end is None else 130)


@pytest.mark.slow
def test_only_a_winner_on_fresh_rows_is_released(run, client, tmp_path):
    files = {}
    for name, seed, n_rows in (("old", 0, 3000), ("fresh", 1, 3000), ("few", 2, 15)):
        (files.setdefault(name, tmp_path / f"{name}.csv")).write_bytes(
            csv_of(borrowers(seed, n_rows))
        )
    stump, better = (
        client.train(file=files["old"].read_bytes(), target="status", **fields)["id"]
        for fields in ({"hyperparameters": {"max_depth": 1}}, {"algorithm": "additive"})
    )
    assert run("alias", "contest", stump, "--comment", "The first").returncode == 0
    attempts = [
        (("contest", better, files["old"]), 1, "has learned from this table"),
        (("contest", better, files["few"]), 3, "too close to call"),
        ((stump, better, files["fresh"]), 1, "moves an alias"),
        (("contest", better, files["fresh"], "--comment", "Approved."), 0, ""),
        (("contest", stump, files["fresh"]), 3, "It is worse"),
    ]
    for arguments, code, words in attempts:
        result = run("compare", *arguments, "--release")
        assert (result.returncode, words in result.stderr) == (code, True)
    latest, first = client.read("/aliases/contest")["history"]
    assert (latest["model_id"], first["comment"]) == (better, "The first")
    assert latest["comment"].startswith(f"Approved. It beat {stump} on 3,000 rows: roc_auc +0.")


@pytest.mark.slow
def test_keys_and_outcomes_from_the_command_line(run, client, tmp_path):
    model, file = client.train(data=borrowers(0, 300), target="status")["id"], tmp_path / "rows.csv"
    file.write_bytes(csv_of([*loans(1, 60), loans(1, 1)[0] | {"loan": ".."}]))
    run("predict", model, file, "--key", "loan", "--no-count")
    assert json.loads(run("outcomes", model).stdout)["served"] == 0
    run("predict", model, file, "--key", "loan")
    assert json.loads(run("outcomes", model, file, "--key", "loan").stdout)["matched"] == 61
    assert (
        json.loads(run("outcomes", model, "--find", "..").stdout)["items"][0]["model_id"] == model
    )
    assert [run("outcomes", model, "--delete", "..").returncode for _ in range(2)] == [0, 1]
    assert "60 keys, of which 60" in run("export", model, "--format", "report").stdout
    banded = run("score", model, file, "--by", "years", "--by-edges", "5,20", "--reference", "3")
    assert json.loads(banded.stdout)["reference"] == "years < 5"
