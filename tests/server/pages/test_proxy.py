"""Through nginx, with TLS and a path prefix."""

import re
import ssl
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.front_ends import tls_proxy
from tests.support.server import DIRECT, LOANS

pytestmark = pytest.mark.slow

KEY = "master-secret"
OPERATIONS = Path(__file__).parents[3] / "docs" / "operations.md"
DOCUMENTED = re.search(r"```nginx\n(.*?)```", OPERATIONS.read_text(), re.DOTALL)[1]
KEEPS_THE_PREFIX = """location /trees/ {
  proxy_pass http://127.0.0.1:8000;
  proxy_set_header X-Forwarded-Host $http_host;
  proxy_set_header X-Forwarded-Proto $scheme;
}"""


@pytest.fixture(params=[(DOCUMENTED, ""), (KEEPS_THE_PREFIX, "/trees")], ids=["header", "setting"])
def address(request, launch, nginx, tmp_path):
    location, root_path = request.param
    server = launch(api_key=KEY, root_path=root_path)
    with tls_proxy(nginx, tmp_path, location.replace(":8000", f":{server.port}")) as origin:
        yield f"{origin}/trees"


def test_pages_docs_and_locations_keep_the_prefix(address, page, tmp_path):
    trust = ssl.create_default_context(cafile=tmp_path / "certificate")
    with httpx.Client(verify=trust, **DIRECT) as caller:
        assert caller.get(f"{address}/models").status_code == 401
        caller.headers["Authorization"] = f"Bearer {KEY}"
        accepted = caller.post(f"{address}/models", json={"X": [[1]], "y": ["a"]})
        assert caller.get(accepted.url.join(accepted.headers["location"])).status_code == 200
        assert "error" in caller.get(f"{address}/v2/models/none").json()

    failed = []
    page.goto(f"{address}/")
    page.on("response", lambda response: response.status < 400 or failed.append(response.url))
    page.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Train a model").click()
    page.set_input_files("input[type=file]", LOANS)
    page.select_option("#target", "approved")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("#curl")).to_contain_text(f"{address}/models/")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#answer")).to_be_visible()
    (cookie,) = page.context.cookies()
    assert (cookie["secure"], cookie["path"]) == (True, "/trees/")

    page.get_by_role("link", name="API").click()
    page.locator("[id$=-list_models] .opblock-summary").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"{address}/models?limit=50") as tried:
        page.get_by_role("button", name="Execute").click()
    assert (len(tried.value.json()["items"]), failed) == (2, [])


def test_a_prefix_opens_no_route_and_leads_nowhere_else(launch):
    server = launch("serve", "--no-worker", api_key=KEY)
    for prefix in ("/health", "//other.example", '/"><b>', "/../x"):
        headers = {"X-Forwarded-Prefix": prefix}
        with httpx.Client(base_url=server.url, headers=headers, **DIRECT) as caller:
            assert {caller.get(path).status_code for path in ("/models", "/health/models")} == {401}
            location = caller.post("/ui/sign-in", data={"key": KEY}).headers["location"]
            assert location == ("/health/" if prefix == "/health" else "/")
    assert "servers" not in server.client.read("/openapi.json")
