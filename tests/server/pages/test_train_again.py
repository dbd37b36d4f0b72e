"""Training again from a page, and telling like models apart."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import csv_of, open_model, pick, press, train, train_again

pytestmark = pytest.mark.slow

MAY, JUNE = (
    [row | {"day": n // 3} for n, row in enumerate(borrowers(seed, 500))] for seed in (0, 1)
)
SHOWN = {
    "target": "status",
    "name": "</p>'Loans\"",
    "ignore": ["region", "day"],
    "time": "day",
    "column_types": {"years": "category"},
    "costs": {"bad": {"good": 5}},
    "positive_class": "good",
    "missing_values": {"debt": [0], "income": []},
    "timezone": "Europe/Berlin",
    "hyperparameters": {"leaf_budget": 6, "monotonic": {"income": 1}},
}
NOT_SHOWN = {
    "target": "status",
    "threshold": 0.2,
    "positive_class": "bad",
    "ordered": {"home": ["rent", "other", "own"]},
    "case_sensitive": {"region": True},
    "missing_values": ["n; a"],
    "hyperparameters": {"max_depth": -1, "max_leaf_nodes": 5, "criterion": "entropy"},
}
FOREST = {
    "target": "debt",
    "algorithm": "forest",
    "skip_rows": [2, 3],
    "hyperparameters": {"n_estimators": 5, "max_leaf_nodes": 9, "criterion": "poisson"},
}


@pytest.mark.parametrize("asked", [SHOWN, NOT_SHOWN, FOREST], ids=["shown", "not shown", "forest"])
def test_the_form_needs_only_the_file_to_send_the_same_request(any_page, client, asked):
    train_again(any_page, client, client.train(file=csv_of(MAY), **asked))
    if asked is SHOWN:
        expect(any_page.get_by_label("Answering good when it is bad")).to_have_value("5")
        expect(any_page.get_by_label("How to read region")).to_have_value("ignore")
    pick(any_page, csv_of(JUNE))
    assert train(any_page, client)["request"] == asked


def test_what_has_no_control_can_be_dropped_and_what_cannot_apply_is_named(page, client):
    asked = {
        "ignore": ["region"],
        "costs": {"bad": {"good": 5}},
        "hyperparameters": {"max_depth": -1},
    }
    train_again(page, client, client.train(data=MAY, target="status", **asked))
    press(page, "Undo: Greatest depth: unlimited")
    pick(page, csv_of({"STATUS": row["status"].upper(), "debt": row["debt"]} for row in JUNE))
    expect(page.locator("#resting")).to_contain_text("no column region")
    assert train(page, client)["request"] == {"target": "STATUS", "costs": {"BAD": {"GOOD": 5}}}


def test_a_failed_job_can_be_trained_again(page, client):
    settings = {"n_estimators": 10_000, "max_depth": -1}
    table = csv_of(borrowers(0, 5000))
    job = client.submit(file=table, target="debt", algorithm="forest", hyperparameters=settings)
    failed = client.ended(job)
    assert failed["status"] == "failed"
    train_again(page, client, failed)
    page.get_by_label("Trees or rounds").fill("3")
    pick(page, table)
    assert train(page, client)["request"]["hyperparameters"] == settings | {"n_estimators": 3}


def test_settings_keep_asked_and_chosen_apart(page, client):
    model = client.train(data=MAY, target="status", hyperparameters={"shrinkage": 3})
    open_model(page, client, model)
    expect(page.locator("#asked dt")).to_have_text(["Column to predict", "shrinkage"])
    expect(page.locator("#chosen")).to_contain_text("ccp_alpha")
    expect(page.locator("#chosen")).not_to_contain_text("shrinkage")
    document = client.export(model, "json").json() | {"about": {}}
    open_model(page, client, client.post("/models/import", json=document).json())
    expect(page.locator("#request-note")).to_contain_text("recovered")


@pytest.mark.parametrize("width", [680, 1280])
def test_the_list_follows_new_models_and_shows_how_they_differ(page, client, width):
    name, page_size = f"Loans {uuid4().hex}", {"width": width, "height": 800}
    first = client.train(data=MAY, target="status", name=name, ignore=["region"])
    page.set_viewport_size(page_size)
    page.goto(f"{client.base_url}/?q={name}")
    page.get_by_role("button", name=f"Delete {name}").focus()
    second = client.train(data=JUNE, like=first["id"], costs={"bad": {"good": 5}})
    rows = page.locator("#models tbody tr")
    expect(rows.locator(".differences")).to_have_text(
        ["Costs of wrong answers: answering good when it is bad: 5", ""]
    )
    expect(rows.first.locator("td").nth(3)).to_contain_text(f"cost {second['cost']:.4g}"[:8])
    assert rows.first.locator("td").first.bounding_box()["width"] > 400
    assert page.evaluate("document.activeElement.dataset.delete") == first["id"]
