import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.both_databases


def test_every_example_runs(client):
    paths, model_id, ran = client.read("/openapi.json")["paths"], None, 0
    for path in sorted(paths, key=len):
        body = paths[path].get("post", {}).get("requestBody", {}).get("content", {})
        if example := body.get("application/json", {}).get("example"):
            response = client.post(re.sub(r"\{\w+\}", str(model_id), path), json=example)
            assert response.is_success, (path, response.text)
            model_id, ran = model_id or client.ended(response.json()["id"])["id"], ran + 1
    assert ran == 10


def test_the_docs_need_no_internet(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) == 4
    assert all(link.startswith("/") and client.get(link).is_success for link in links)


@pytest.mark.slow
def test_schemathesis_finds_no_error_and_no_answer_off_its_schema(launch, store, tmp_path):
    server = launch(**store)
    model_id = server.client.train_loans()["id"]
    server.client.put("/aliases/kept", json={"model_id": model_id})
    known = "".join(f'"path.{name}" = "{model_id}"\n' for name in ("id", "other", "version"))
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n{known}"path.name" = "kept"\n"query.wait" = 0\n'
        '[[operations]]\ninclude-name = "DELETE /aliases/{name}"\n'
        'parameters = { "path.name" = "other" }\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--seed=1", "--max-examples=25", "--phases=examples,fuzzing", "--no-color"]
    command += [f"--checks={checks},response_schema_conformance", "--suppress-health-check=all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-6000:]
    assert len(server.events("request")) > 200
    assert server.events("unhandled") == []


def test_a_generated_client_has_every_operation_under_a_short_name(server, client, tmp_path):
    paths = client.read("/openapi.json")["paths"]
    names = [operation["operationId"] for path in paths.values() for operation in path.values()]
    assert len(set(names)) == len(names)
    assert paths["/models/{id}/predict"]["post"]["operationId"] == "predict"
    (tmp_path / "openapi.json").write_bytes(client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    command = [Path(sys.executable).with_name("openapi-python-client"), "generate", "--meta=none"]
    command += ["--path=openapi.json", "--config=config.json", "--output-path=made"]
    result = subprocess.run(
        [*command, "--fail-on-warning"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert {file.stem for file in (tmp_path / "made").glob("api/*/[!_]*.py")} == set(names)

    script = f"""
from made import Client
from made.api.models import train_model
from made.api.predictions import predict
from made.models import PredictionRequest, TrainingRequest
client = Client({server.url!r})
table = TrainingRequest.from_dict({{"X": [[1], [2]], "y": ["a", "b"]}})
model = train_model.sync(client=client, body=table, wait=100)
print(predict.sync(model.id, client=client, body=PredictionRequest(x=[[2]])).predictions)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"['b']\n"
