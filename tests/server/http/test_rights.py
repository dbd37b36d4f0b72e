import asyncio
import re

import httpx
import pytest
from fastapi import FastAPI
from starlette.routing import Mount

from cartserve.server.application import build_api
from cartserve.server.http.gateway import Gateway
from cartserve.server.http.rights import Right, handler_of, needs
from cartserve.server.services.context import Services
from cartserve.server.settings import Settings
from cartserve.server.storage.database import Database, database_url
from cartserve.server.storage.migrations import migrate
from tests.support.server import DIRECT

KEYS = {"api_key": "master-secret", "predict_key": "reader-secret"}
OPEN = {
    *("/health", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"),
    *("/docs", "/docs/oauth2-redirect", "/openapi.json", "/static-offline-docs", "/static"),
    *("/ui/sign-in", "/ui/sign-out"),
}
POSTS_THAT_ONLY_READ = ("predict", "score", "counterfactuals", "drift", "{other}", "infer")


@pytest.fixture
def services(tmp_path):
    settings = Settings(data_dir=tmp_path / "own", **KEYS)
    database = Database(database_url(settings))
    migrate(database)
    return Services(settings, database)


def expected_right(method, path):
    if path in OPEN:
        return Right.ANY_HOST if "/health" in path else Right.NONE
    if path == "/ui/new" or "/keys/" in path:
        return Right.WRITE
    only_reads = method in ("GET", "HEAD") or path.endswith(POSTS_THAT_ONLY_READ)
    return Right.READ if only_reads else Right.WRITE


def status_from(api, services, method, path):
    """Through the gateway, with the key that may do everything."""
    gateway = Gateway(api, services, api.state.monitor, lambda *refusal: None)
    caller = httpx.AsyncClient(transport=httpx.ASGITransport(gateway), base_url="http://localhost")
    headers = {"Authorization": "Bearer master-secret"}
    return asyncio.run(caller.request(method, path, headers=headers)).status_code


def test_every_route_of_the_app_lets_in_just_the_keys_that_it_should(launch, services):
    server, routes = launch("serve", "--no-worker", **KEYS), build_api(services).routes
    assert len(routes) > 35
    holders = {None: Right.NONE, "master-secre": Right.NONE, "master-secret2": Right.NONE}
    holders |= {"reader-secret": Right.READ, "master-secret": Right.WRITE}
    with httpx.Client(base_url=server.url, **DIRECT) as caller:
        for route in routes:
            path = re.sub(r"\{[\w:]+\}", "predict", route.path) + "/x" * isinstance(route, Mount)
            methods = {"GET"} if isinstance(route, Mount) else route.methods
            for method in methods | ({"HEAD"} if "GET" in methods else set()):
                needed = expected_right(method, route.path)
                assert handler_of(route).needed_right == needed, route.path
                for key, held in holders.items():
                    headers = {"Authorization": f"Bearer {key}"} if key else {}
                    sign_in = {"key": "reader-secret"} if path == "/ui/sign-in" else None
                    status = caller.request(method, path, headers=headers, data=sign_in).status_code
                    caller.cookies.clear()
                    refusal = None if held >= needed else 403 if held else 401
                    assert (status if status in (401, 403) else None) == refusal, (
                        method,
                        path,
                        key,
                    )
        assert caller.get("/no/such/route").status_code == 401
    assert server.client.get("/no/such/route").status_code == 404
    assert server.client.get("/models/m/predict").status_code == 405
    assert "secret" not in server.log.read_text()


def test_a_route_that_declares_no_right_is_closed_to_everybody(services):
    api = build_api(services)
    api.get("/forgotten")(lambda: "secret")
    api.mount("/mounted", FastAPI())
    api.get("/declared")(needs(Right.READ)(lambda: "public"))
    for path, status in (("/forgotten", 403), ("/mounted/docs", 403), ("/declared", 200)):
        assert status_from(api, services, "GET", path) == status


def test_a_middleware_sees_every_prediction(services):
    api, seen = build_api(services), []

    @api.middleware("http")
    async def watch(request, call_next):
        seen.append(request.url.query)
        return await call_next(request)

    for query in ("", "explain=true"):
        assert status_from(api, services, "POST", f"/models/m/predict?{query}") == 404
    assert seen == ["", "explain=true"]
