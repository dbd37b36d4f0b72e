"""What other programs' HTTP clients, proxies and probes send."""

import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from cartserve.client.connection import _refusal
from cartserve.server.http.connections import Protocol
from tests.support.server import refusal

ROWS = json.dumps({"X": [[0], [1]]}).encode()


@pytest.fixture(scope="module")
def path(client):
    return f"/models/{client.train(X=[[0], [1]], y=['a', 'b'])['id']}/predict"


@pytest.mark.parametrize("content", [lambda: ROWS, lambda: iter([ROWS[:5], ROWS[5:]])])
def test_an_offer_of_http2_is_declined_and_the_body_read(client, path, content):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
    }
    for _ in range(2):  # On the same connection.
        assert client.post(path, content=content(), headers=offer).json()["predictions"] == [
            "a",
            "b",
        ]


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("text/csv;q=0", "application/json"),
        ("text/csv; q=0.5, application/json", "application/json"),
        ("application/json;q=0.1, text/csv", "text/csv"),
        ("text/csv, application/json", "text/csv"),
        ("*/*", "application/json"),
    ],
)
def test_accept_is_weighed(client, path, accept, kind):
    assert (
        client.post(path, content=ROWS, headers={"Accept": accept})
        .headers["content-type"]
        .startswith(kind)
    )


def test_a_gzipped_body(client, path):
    packed, says_so = gzip.compress(ROWS), {"Content-Encoding": "gzip"}
    assert client.post(path, content=packed, headers=says_so).json()["predictions"] == ["a", "b"]
    assert "Content-Encoding: gzip" in refusal(client.post(path, content=packed))
    assert "not valid gzip" in refusal(client.post(path, content=ROWS, headers=says_so))
    assert "'br'" in refusal(client.post(path, content=ROWS, headers={"Content-Encoding": "br"}))


def test_a_probe_may_name_any_host_but_learns_only_the_health(client):
    pod = {"Host": "10.1.2.3:8000"}
    for route in (
        "/health",
        "/health/live",
        "/health/ready",
        "/v2/health/live",
        "/v2/health/ready",
    ):
        assert client.get(route, headers=pod).status_code == 200
    assert "Host" in refusal(client.get("/models", headers=pod), 403)


def test_a_silent_connection_is_closed_but_a_waiting_one_is_not(launch):
    server = launch("serve", "--no-worker", silence_seconds=0.5)
    post = b"POST /models HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
    for sent in (b"", post[:20], post):
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
            connection.sendall(sent)
            assert connection.recv(100) == b""
    queued = server.client.submit(X=[[0], [1]], y=["a", "b"])
    assert server.client.read(f"/models/{queued}?wait=1.5")["status"] == "queued"


def test_an_idle_connection_outlasts_the_silence_limit_and_then_ends(monkeypatch):
    monkeypatch.setattr(Protocol, "silence_seconds", 0.2)
    app = PlainTextResponse("ok")
    config = uvicorn.Config(
        app, http=Protocol, timeout_keep_alive=1, lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        thread.submit(server.run, [listener])
        try:
            with socket.create_connection(listener.getsockname(), timeout=30) as connection:
                sent_at = time.monotonic()
                connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 2)
                answers = b"".join(iter(lambda: connection.recv(999), b""))
        finally:
            server.should_exit = True
        assert (answers.count(b"200 OK"), time.monotonic() - sent_at > 0.9) == (2, True)


@pytest.mark.parametrize("content", [b'{"title": "Bad Gateway"}', b"[]", b"<html>"])
def test_a_gateways_error_is_quoted_whatever_it_lacks(content):
    error = _refusal(
        httpx.Response(502, content=content, headers={"content-type": "application/problem+json"})
    )
    assert (error.status, error.detail) == (502, f"502 Bad Gateway: {content.decode()}")
