"""The examples in the docs run as they stand, against a real server."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def results(page):
    """The lines that the page shows as its examples' output."""
    return "".join(examples(page, "text")).splitlines()


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(server, page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    script = "\n".join(examples(page, "python")).replace("http://127.0.0.1:8000", server.url)
    exec(script, {})
    printed = capsys.readouterr().out
    assert "annual_income" in printed
    assert [line for line in results(page) if line not in printed] == []


def test_the_readmes_curl_lines_run(server):
    (script,) = (block for block in examples("README.md", "sh") if "curl" in block)
    script = script.replace("localhost:8000", f"127.0.0.1:{server.port}")
    result = subprocess.run(["bash", "-ec", script], cwd=ROOT, capture_output=True, check=True)
    for expected in (b'"explanations"', b'"cross_validation"', b"|-- annual_income"):
        assert expected in result.stdout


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
    script = "echo\n".join(examples(page, "sh")).replace("localhost:8000", server.url)
    command = ["bash", "-eo", "pipefail", "-c", script]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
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
    script = "echo\n".join(examples("docs/lending.md", "sh"))
    script = script.replace("localhost:8000", f"127.0.0.1:{launch().port}")
    command = ["bash", "-eo", "pipefail", "-c", script]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for expected in ('"baseline_cost"', '"value":"north"', ",reason_3", '"condition"'):
        assert expected in output
    first = json.loads(output.splitlines()[-1])["features"][0]
    assert (first["name"], first["drifted"]) == ("income", True)
