import stat

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import DIRECT, eventually, refusal, run_command

TABLE = {"X": [[1], [2]], "y": ["a", "b"]}


def test_a_browsers_cookie_works_only_from_our_own_pages(launch):
    server = launch(api_key="master-secret")
    with httpx.Client(base_url=server.url, **DIRECT) as browser:
        assert browser.post("/ui/sign-in", data={"key": "wrong"}).status_code == 401
        signed = browser.post("/ui/sign-in", data={"key": "master-secret"})
        assert "master-secret" not in signed.headers["set-cookie"]
        assert (
            browser.post("/models", json=TABLE, headers={"Origin": server.url}).status_code == 202
        )
        foreign = browser.post("/models", json=TABLE, headers={"Origin": "http://127.0.0.1:1"})
        assert "Origin" in refusal(foreign, 403)


@pytest.mark.slow
def test_signing_out_ends_every_copy_of_the_cookie_in_every_process(launch, store):
    one, other = (launch("serve", "--no-worker", api_key="secret", **store) for _ in range(2))

    def sign_in():
        signed = httpx.post(f"{one.url}/ui/sign-in", data={"key": "secret"}, **DIRECT)
        return {"Cookie": f"cartserve_ticket={signed.cookies['cartserve_ticket']}"}

    def status(server, cookie):
        return httpx.get(f"{server.url}/models", headers=cookie, **DIRECT).status_code

    copied, colleagues = sign_in(), sign_in()
    assert status(other, copied) == 200
    for _ in range(2):
        left = httpx.post(f"{one.url}/ui/sign-out", headers=copied, **DIRECT)
        assert (left.status_code, status(one, copied)) == (303, 401)
    eventually(lambda: status(other, copied) == 401)
    one.stop()
    assert (status(one.start(), copied), status(one, colleagues)) == (401, 200)


def test_a_ticket_expires_and_cannot_be_made_younger(launch):
    server = launch("serve", "--no-worker", api_key="master-secret", sign_in_seconds=2)
    signed = httpx.post(f"{server.url}/ui/sign-in", data={"key": "master-secret"}, **DIRECT)
    expires_at, rest = signed.cookies["cartserve_ticket"].split(".", 1)

    def status(expires_at):
        cookie = {"Cookie": f"cartserve_ticket={expires_at}.{rest}"}
        return httpx.get(f"{server.url}/models", headers=cookie, **DIRECT).status_code

    assert (status(expires_at), status(int(expires_at) + 1000)) == (200, 401)
    eventually(lambda: status(expires_at) == 401)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:8000"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Origin": "https://localhost:9", "X-Forwarded-Host": "localhost:9"}, 200),
        ({"Origin": "https://other.example", "X-Forwarded-Host": "other.example"}, 403),
        ({"Origin": "https://other.example", "Sec-Fetch-Site": "same-origin"}, 403),
    ],
)
def test_without_a_key_a_foreign_host_or_origin_is_refused(client, headers, status):
    assert client.get("/models", headers=headers).status_code == status


def test_a_host_can_be_allowed(launch):
    client = launch("serve", "--no-worker", allowed_hosts="trees.example, b.example").client
    assert client.get("/models", headers={"Host": "Trees.example:80"}).status_code == 200


def test_it_will_not_start_beyond_loopback_without_a_key(tmp_path):
    result = run_command("serve", "--host", "0.0.0.0", "--port", "0", data_dir=tmp_path)
    assert (result.returncode, "CARTSERVE_API_KEY" in result.stderr) == (1, True)


def test_the_data_folder_is_private(launch, tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    launch().client.train(**TABLE)
    paths = [tmp_path / "data", *(tmp_path / "data").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_logs_carry_the_request_id_and_never_a_cell(server, client, loans):
    row = {"age": "private-cell", "annual_income": 1, "family": "private-cell"}
    response = client.post(
        f"/models/{loans['id']}/predict?private-cell",
        json={"data": [row]},
        headers={"X-Request-Id": "r-17"},
    )
    client.get("/models/private-cell")
    assert response.headers["x-request-id"] == "r-17"
    (line,) = [line for line in server.events("request") if line["request_id"] == "r-17"]
    assert (line["route"], line["status"]) == ("/models/{id}/predict", 422)
    assert "private-cell" not in server.log.read_text()


def test_metrics_count_and_keep_their_labels_bounded(client, loans):
    def scrape():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = scrape()
    client.predict(loans, data=[{"age": 1, "annual_income": 1, "family": "new"}] * 3)
    client.request("PURGE", "/no/such/path")
    client.train(**TABLE)
    after = scrape()
    for name in ("cartserve_predictions_total", "cartserve_unseen_categories_total"):
        assert after[name,] - before[name,] == 3
    assert after["cartserve_jobs_total", "ready"] > before["cartserve_jobs_total", "ready"]
    assert after["cartserve_queue_depth",] == 0
    assert after["cartserve_request_duration_seconds_count", "other", "other", "404"] >= 1
    assert loans["id"] not in str(after)


def test_a_body_over_a_limit_is_refused_however_it_is_sent(launch):
    client = launch("serve", "--no-worker", max_bytes=5000, max_json_bytes=2000).client
    form = httpx.Request("POST", client.base_url, files={"file": b"x" * 6000})
    in_chunks = {
        "content": iter([form.read()]),
        "headers": {"Content-Type": form.headers["content-type"]},
    }
    assert "MAX_BYTES" in refusal(client.post("/models", **in_chunks), 413)
    assert "MAX_BYTES" in refusal(client.send_table("/models", file=b"x" * 6000), 413)
    assert "MAX_JSON_BYTES" in refusal(client.post("/models", content=b" " * 3000), 413)
    assert "the limit" in refusal(client.post("/models", content=iter([b" " * 1000] * 9)), 413)
    assert "NESTING" in refusal(client.post("/models", content=b"[" * 1500), 413)
