"""The list, progress, signing in, and what all pages share."""

import re
from datetime import datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.pages import hold_back, until
from tests.support.server import refusal
from tests.support.tables import noise_file, slow_job

MARKUP = "<img src=x onerror=alert(1)>"


def test_names_stay_text_on_every_page(page, client):
    url = client.base_url
    content = f"{MARKUP},{MARKUP}y\n{MARKUP},{MARKUP}\nb,c\n".encode()
    model = client.train(
        file=(MARKUP, content), target=f"{MARKUP}y", name=MARKUP, description=f"</textarea>{MARKUP}"
    )
    page.goto(f"{url}/ui/new")
    page.locator("#file").set_input_files({"name": "a", "mimeType": "a/b", "buffer": content})
    expect(page.locator("#columns")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    for path in ("/", f"/ui/models/{model['id']}"):
        page.goto(f"{url}{path}")
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
    page.locator("#case select").select_option(MARKUP)
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#result")).to_contain_text(f"{MARKUP} is {MARKUP}")
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_the_docs_page_runs_its_example_with_a_key(page, launch):
    page.goto(launch(api_key="k").url + "/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill("k")
    page.keyboard.press("Enter")
    page.locator(".close-modal").click()
    page.get_by_text("Train Model").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("queued")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/ui/models/nothing", 404, "There is no model"),
        ("/ui/nowhere", 404, "nothing at this address"),
        ("/?cursor=x", 422, "cursor"),
        ("/models/nothing/export", 404, "There is no model"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(page, client, path, status, words):
    assert page.goto(f"{client.base_url}{path}").status == status
    expect(page.get_by_role("alert")).to_contain_text(words)


def test_a_program_still_gets_problem_documents(client):
    assert "no model" in refusal(
        client.get("/models/nothing", headers={"Accept": "text/html"}), 404
    )


def test_signing_in_leads_on_and_the_predict_key_is_offered_no_change(phone, launch):
    page, server = phone, launch(api_key="master", predict_key="reader")
    model = server.client.train_loans(name="Loans")
    server.client.put("/aliases/live", json={"model_id": model["id"]})
    page.goto(f"{server.url}/ui/models/live")
    for key in ("wrong", "reader"):
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#aliases")).to_contain_text("live")
    changes = re.compile("Train|Delete|Roll back|Remove|Point|Save")
    for path in ("/ui/models/live", "/"):
        page.goto(server.url + path)
        expect(page.get_by_role("main")).to_contain_text("Loans")
        expect(page.locator("a, button").filter(has_text=changes)).to_have_count(0)
    page.goto(f"{server.url}/ui/new")
    expect(page.get_by_role("alert")).to_contain_text("can only predict and read")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.context.cookies() == []
    for elsewhere in ("//other.example", "https://other.example/ui/", "/ui/%2e%2e/x", "/ui/../x"):
        response = server.client.post(
            "/ui/sign-in", data={"key": "master", "destination": elsewhere}
        )
        assert response.headers["location"] == "/"


def test_the_list_searches_filters_deletes_and_shows_local_times(any_page, client):
    page, word = any_page, uuid4().hex
    kept, gone = (client.train_loans(name=f"{word} {name} " * 3) for name in ("kept", "gone"))
    page.goto(f"{client.base_url}/")
    page.get_by_role("searchbox").fill(word.upper())
    page.keyboard.press("Enter")
    rows = page.locator("#models tbody tr")
    expect(rows).to_have_count(2)
    in_tokyo = datetime.fromisoformat(kept["created_at"]) + timedelta(hours=9)
    expect(rows.last.locator("time")).to_contain_text(in_tokyo.strftime("%-I:%M"))
    for part in ("a", "time"):
        expect(rows.last.locator(part)).to_be_in_viewport(ratio=1)
    rows.first.get_by_role("button", name="Delete").click()
    expect(rows).to_have_count(1)
    assert client.get(f"/models/{gone['id']}").status_code == 404
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No model fits")).to_be_visible()


def test_progress_has_a_share_and_a_time_and_ends_with_its_job(any_page, client):
    page, asked = any_page, []
    # With twice the trees, the job would soon fail for the model's size.
    settings = {"n_estimators": 5_000, "max_leaf_nodes": 30}
    job = client.submit(
        file=noise_file(30_000), target="y", algorithm="boosting", hyperparameters=settings
    )
    page.goto(f"{client.base_url}/ui/models/{job}")
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"training: \d+%.* \d+ s ago"))
    client.delete(f"/models/{job}")
    expect(page.get_by_role("status")).to_contain_text("was deleted")
    page.on("request", lambda request: asked.append(request.url))
    page.wait_for_timeout(2200)  # Longer than its pause after a failure.
    assert asked == []


@pytest.mark.slow
def test_the_sign_in_address_is_a_page_and_the_curl_line_says_what_its_key_is(page, launch):
    server = launch(api_key="secret")
    model = server.client.train(X=[[0]], y=["a"])
    page.goto(f"{server.url}/ui/sign-in")
    for key in ("wrong", "secret"):
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    page.goto(f"{server.url}/ui/sign-in")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    page.goto(f"{server.url}/ui/models/{model['id']}")
    expect(page.locator("#curl")).to_contain_text("$KEY")
    expect(page.locator("#key-note")).to_contain_text("export KEY")


@pytest.mark.slow
def test_the_time_left_goes_by_the_pace_since_the_work_began(page, client):
    job = client.submit(**slow_job())
    view, shown = client.read(f"/models/{job}") | {"status": "training", "waiting_for": None}, []
    page.clock.set_fixed_time(0)
    held = hold_back(page, f"**/models/{job}?wait=*")
    page.goto(f"{client.base_url}/ui/models/{job}")
    client.delete(f"/models/{job}")
    # Two minutes pass before the first step, and then each second brings one part in 250.
    for seconds in (0, 120, 121, 122, 123, 124, 125):
        until(page, lambda: held)
        page.clock.set_fixed_time(seconds)
        held.pop().fulfill(json=view | {"progress": max(0, seconds - 120) / 250})
        until(page, lambda: held)
        shown.append(page.get_by_role("status").inner_text())
    assert ["to go" in text for text in shown] == [False] * 5 + [True] * 2
    assert shown[-1].endswith("About 4 min to go.")
    page.clock.set_fixed_time(400)
    held.pop().fulfill(json=view | {"progress": 5 / 250})
    expect(page.get_by_role("status")).to_contain_text("The last steps are taking longer.")
