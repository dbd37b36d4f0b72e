"""Outcomes, the verdict, the check by group and the report, on a model's page."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.outcomes import live, loans, outcomes_of
from tests.support.pages import card, csv_of, download, open_model, pick, predict, press

pytestmark = pytest.mark.slow

TRAINING = {"data": borrowers(0), "target": "status"}
ROWS = loans(1, 1500)


def test_trials_do_not_count_and_keyed_answers_get_a_live_score(any_page, client):
    page, model, alias = any_page, client.train(**TRAINING), f"a{uuid4().hex[:8]}"
    open_model(page, client, model)
    expect(page.locator("#outcomes")).to_contain_text("answered no row under a key")
    predict(page, {"years": "3"})
    pick(page, csv_of(ROWS))
    download(page, "Download answers")
    assert client.read(f"/models/{model['id']}/drift")["rows"] == 0

    page.get_by_label("Keep the answers under the column").fill("loan")
    download(page, "Download answers")
    expect(page.locator("#outcomes")).to_contain_text("0 of 1,500 keys")
    page.get_by_label("Alias", exact=True).fill(alias)
    page.get_by_label("Comment").fill("<b>Signed</b>")
    press(page, "Point it at this model")
    expect(page.locator("#aliases")).to_contain_text("<b>Signed</b>")
    expect(page.get_by_label("Post them to")).to_have_value(alias)
    shifted = [
        row | {"status": other["status"]} for row, other in zip(ROWS, ROWS[300:], strict=False)
    ]
    pick(page, csv_of(outcomes_of(shifted)), "outcomes.csv")
    page.get_by_label("Key column", exact=True).fill("loan")
    press(page, "Post outcomes")
    expect(page.locator("#file-result")).to_contain_text("1,200 of 1,200 outcomes met an answer")
    expect(page.locator("#outcomes")).to_contain_text("It does worse than its stored score")
    expect(card(page, "By month")).to_contain_text("80%")

    page.get_by_text("Delete a key").click()
    page.get_by_label("Key to delete").fill("L-7")
    press(page, "Delete this key")
    expect(page.locator("#outcomes")).to_contain_text("1,199 of 1,499 keys")
    assert live(client, model["id"])["served"] == 1499
    name, report = download(page, "Download the report")
    assert (name, b"&lt;b&gt;Signed" in report) == ("status.report.html", True)


def test_a_comparison_has_a_verdict_and_a_score_says_who_is_flagged(any_page, client):
    page, costs = any_page, {"costs": {"bad": {"good": 4}}}
    other = client.train(**TRAINING, **costs, algorithm="additive", name="The card")
    open_model(page, client, client.train(**TRAINING, **costs, hyperparameters={"max_depth": 1}))
    pick(page, csv_of(ROWS))
    page.get_by_label("Model to compare with").select_option(other["id"])
    press(page, "Compare")
    expect(page.locator("#file-result")).to_contain_text("“The card”")
    expect(page.locator("#verdict")).to_contain_text("is better. Cost of a row changes by -0.")
    for label, text in (
        ("Score by column", "debt"),
        ("Bands start at", "5; 20"),
        ("Reference group", "30"),
    ):
        page.get_by_label(label).fill(text)
    press(page, "Score it")
    expect(card(page, "Who is flagged")).to_contain_text("5 <= debt < 20")
    expect(card(page, "Who is flagged")).to_contain_text("The ratios are to debt >= 20")
