import re
import subprocess
import sys
from pathlib import Path


def test_every_example_runs(client):
    paths, model_id, ran = client.read("/openapi.json")["paths"], None, 0
    for path in sorted(paths, key=len):
        body = paths[path].get("post", {}).get("requestBody", {}).get("content", {})
        if example := body.get("application/json", {}).get("example"):
            response = client.post(re.sub(r"\{\w+\}", str(model_id), path), json=example)
            assert response.is_success, (path, response.text)
            model_id, ran = model_id or client.ended(response.json()["id"])["id"], ran + 1
    assert ran == 8


def test_the_docs_need_no_internet(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) == 3
    assert all(link.startswith("/") and client.get(link).is_success for link in links)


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
