"""Aliases on a page that may be out of date, and what a model has served."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import csv_of, download, hold_back, open_model, pick, press, until

pytestmark = pytest.mark.slow


@pytest.fixture
def released(client):
    """An alias, and the three models that it pointed at in turn."""
    alias, models = (
        f"a{uuid4().hex[:8]}",
        [client.train(X=[[0]], y=["a"], name=name) for name in ("May", "June", "July")],
    )
    for model in models:
        client.put(f"/aliases/{alias}", json={"model_id": model["id"]})
    return alias, models


@pytest.mark.parametrize("action", ["Roll back", "Remove"])
def test_a_second_tab_cannot_change_an_alias_that_has_moved(page, client, released, action):
    alias, (_, june, july) = released
    open_model(page, client, july)
    expect(page.locator("#alias-badges")).to_contain_text(alias)
    client.post(f"/aliases/{alias}/rollback")
    press(page, f"{action} {alias}")
    expect(page.get_by_role("alert")).to_contain_text("has moved to “June”")
    expect(page.locator("#aliases")).to_contain_text("No alias points at this model")
    assert client.read(f"/aliases/{alias}")["model_id"] == june["id"]


def test_an_alias_that_moves_while_the_question_is_open_is_left_alone(page, client, released):
    alias, (_, june, july) = released
    open_model(page, client, july)
    held = hold_back(page, "**/rollback*")
    press(page, f"Roll back {alias}")
    until(page, lambda: held)
    client.post(f"/aliases/{alias}/rollback")
    held[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert client.read(f"/aliases/{alias}")["model_id"] == june["id"]


def test_the_question_names_what_goes_live_past_a_deleted_model(page, client, released):
    (alias, (may, june, july)), questions = released, []
    client.delete(f"/models/{june['id']}")
    open_model(page, client, july)
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.get_by_role("button", name=f"Roll back {alias}").press("Enter")
    expect(page.locator("#alias-state")).to_contain_text("now points at “May”")
    assert ("“May”" in questions[0], may["id"][:8] in questions[0]) == (True, True)
    expect(page.locator("#aliases")).to_be_focused()


def test_the_page_shows_the_drift_of_what_was_served(any_page, client):
    model = client.train(data=borrowers(0, 1000), target="status", hyperparameters={"max_depth": 3})
    open_model(any_page, client, model)
    expect(any_page.locator("#served")).to_contain_text("no rows")
    client.predict(model, data=[row | {"debt": row["debt"] * 9} for row in borrowers(1, 300)])
    any_page.get_by_label("Period").select_option("7")
    expect(any_page.locator("#served")).to_contain_text(
        "300 rows have drifted from the training rows in debt"
    )


def test_only_models_of_the_target_are_compared_by_the_files_own_row_numbers(page, client):
    target = f"t{uuid4().hex[:8]}"

    def model_of(labels, name):
        return client.train(data=[{"x": x, name: y} for x, y in enumerate(labels)], target=name)

    old, new, _ = model_of("aaab", target), model_of("aabb", target), model_of("abbb", f"{target}2")
    open_model(page, client, old)
    expect(page.locator("#other option")).to_have_count(1)
    expect(page.locator("#other")).to_have_value(new["id"])
    pick(page, b"x,note\nunits,\n0,\n1,\n2,changes\n")
    page.get_by_text("How to read it").click()
    page.get_by_label("Rows to skip").fill("2")
    press(page, "Compare")
    expect(page.locator("#file-result tbody th")).to_have_text(["5"])


def test_a_bad_cell_can_be_flagged_so_that_the_rest_is_answered(page, client):
    open_model(page, client, client.train(X=[[0], [1]], y=["a", "b"]))
    pick(page, csv_of({"x0": cell} for cell in ("0", "many", "1")))
    press(page, "Download answers")
    expect(page.get_by_role("alert")).to_contain_text("'many'")
    lines = download(page, "Flag such rows, and answer the rest")[1].decode().splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == ["a", "", "b"]
    assert "unreadable_cell" in lines[2]
