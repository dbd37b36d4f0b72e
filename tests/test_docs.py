"""The examples in the docs run as they stand, against a real server."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.server import COMMAND, environment

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def results(page):
    """The lines that the page shows as its examples' output."""
    return "".join(examples(page, "text")).splitlines()


def run(script, server):
    """Against this server, in the environment that the README activates."""
    script = script.replace("localhost:8000", f"127.0.0.1:{server.port}")
    script = script.replace(". .venv/bin/activate", "")
    env = environment({"url": server.url})
    env["PATH"] = f"{Path(COMMAND).parent}:{env['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=ROOT, env=env, capture_output=True, text=True, check=True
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
    assert [line for line in results(page) if line not in output] == []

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
        "ensembles",
        "decisions",
        "explaining",
        "review",
        "tables",
        "dependent-rows",
    ],
)
def test_a_pages_commands_give_the_results_that_it_shows(server, name):
    page = f"docs/{name}.md"
    output = run("echo\n".join(examples(page, "sh")), server)
    assert results(page)
    assert [line for line in results(page) if line not in output] == []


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
    first = json.loads(output.splitlines()[-1])["features"][0]
    assert (first["name"], first["drifted"]) == ("income", True)
