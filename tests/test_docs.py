"""The examples in the docs run as they stand, against a real server."""

import json
import re
import subprocess
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.server import COMMAND, environment

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def results(page):
    """The lines of text that the page shows as its examples' output."""
    return "".join(examples(page, "text")).splitlines()


def excerpts(page):
    """The JSON that the page shows right below a command, or below another such excerpt."""
    text = (ROOT / page).read_text()
    found = re.findall(r"(?<=```\n\n)```json\n(.*?)(?=```)", text, re.DOTALL)
    return [json.loads(each, parse_float=Decimal) for each in found]


def is_excerpt(shown, answer):
    """It may leave out fields, and objects of a list. A number may be rounded."""
    if isinstance(shown, dict):
        has_keys = isinstance(answer, dict) and shown.keys() <= answer.keys()
        return has_keys and all(is_excerpt(shown[key], answer[key]) for key in shown)
    if isinstance(shown, list) and isinstance(answer, list):
        if shown and isinstance(shown[0], dict):
            rest = iter(answer)
            return all(any(is_excerpt(item, each) for each in rest) for item in shown)
        return len(shown) == len(answer) and all(map(is_excerpt, shown, answer))
    if isinstance(shown, Decimal):
        return isinstance(answer, int | float) and Decimal(answer).quantize(shown) == shown
    return shown == answer


def answers_and_lines(output):
    """The JSON answers and the other lines. An answer has no line break, so more may follow it."""
    answers, lines = [], []
    for line in output.splitlines():
        rest = line
        while rest.startswith("{"):
            answer, end = json.JSONDecoder().raw_decode(rest)
            answers.append(answer)
            rest = rest[end:]
        lines.append(rest)
    return answers, lines


def assert_shows_its_results(page, output):
    answers, lines = answers_and_lines(output)
    assert results(page) or excerpts(page)
    assert [line for line in results(page) if line not in lines] == []
    for shown in excerpts(page):
        alike = [each for each in answers if shown.keys() <= each.keys()]
        assert any(is_excerpt(shown, each) for each in alike), (shown, alike)


def run(script, server):
    """Against this server, in the environment that the README activates."""
    script = script.replace("localhost:8000", f"127.0.0.1:{server.port}")
    script = script.replace(". .venv/bin/activate", "")
    env = environment({"url": server.url})
    env["PATH"] = f"{Path(COMMAND).parent}:{env['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    with TemporaryDirectory() as folder:  # An example may write a file.
        Path(folder, "examples").symlink_to(ROOT / "examples")
        return subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, check=True
        ).stdout


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(server, page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    script = "\n".join(examples(page, "python")).replace("http://127.0.0.1:8000", server.url)
    exec(script, {})
    printed = capsys.readouterr().out
    assert "annual_income" in printed
    assert [line for line in results(page) if line not in printed] == []


def test_the_readmes_first_example_runs_and_stops_at_a_typo(server):
    (script,) = (block for block in examples("README.md", "sh") if "curl" in block)
    output = run(script, server)
    for expected in ('"explanations"', '"cross_validation"', "|-- annual_income"):
        assert expected in output
    for right, typo in (("approved", "aproved"), ("loans/score", "laons/score")):
        with pytest.raises(subprocess.CalledProcessError) as failure:
            run(script.replace(right, typo), server)
        assert typo.partition("/")[0] in failure.value.stderr + failure.value.stdout


def test_the_monthly_job_runs_and_so_does_its_line_for_cron(launch):
    page, server = "docs/monthly.md", launch()
    output = run("echo\n".join(examples(page, "sh")), server)
    assert_shows_its_results(page, output)

    (line,) = examples(page, "cron")
    command = line.split(maxsplit=5)[5].replace("/srv/cartserve", str(ROOT))
    command = command.replace(".venv/bin/cartserve", COMMAND)
    before = server.client.read("/aliases/credit-next")["model_id"]
    bare = {"CARTSERVE_URL": server.url, "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["sh", "-c", command], env=bare, capture_output=True, check=True)
    candidate = server.client.read("/models/credit-next")
    assert (done.stdout, candidate["id"] != before, candidate["ignore"]) == (b"", True, ["region"])


@pytest.mark.parametrize(
    "name",
    [
        "method",
        "small-trees",
        "scorecards",
        "ensembles",
        "decisions",
        "explaining",
        "review",
        "outcomes",
        "tables",
        "words",
        "dependent-rows",
    ],
)
def test_a_pages_commands_give_the_results_that_it_shows(server, name):
    page = f"docs/{name}.md"
    output = run("echo\n".join(examples(page, "sh")), server)
    assert_shows_its_results(page, output)


def test_every_link_between_the_pages_leads_to_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_lenders_walk_through_runs_and_shows_what_it_says(launch):
    output = run("echo\n".join(examples("docs/lending.md", "sh")), launch())
    for expected in ('"baseline_cost"', '"value":"north"', ",reason_3", '"condition"'):
        assert expected in output
    assert_shows_its_results("docs/lending.md", output)
    first = next(each for each in answers_and_lines(output)[0] if "drifted" in each)["features"][0]
    assert (first["name"], first["drifted"]) == ("income", True)
