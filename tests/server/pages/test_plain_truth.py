"""A model's page leads with what matters, and says nothing untrue or stilted."""

import re
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import (
    card,
    csv_of,
    download,
    hold_back,
    open_model,
    pick,
    predict,
    press,
    until,
)
from tests.support.server import codes, refusal

pytestmark = pytest.mark.slow

ROWS = borrowers(0, 3000)


@pytest.fixture(scope="module")
def client(sqlite_server):
    return sqlite_server.client


@pytest.fixture(scope="module")
def rare(client):
    """One row in twenty is a 1, and no leaf has enough of them to say so."""
    rows = [
        row | {"status": int(row["status"] == "bad" and n % 4 == 0)} for n, row in enumerate(ROWS)
    ]
    return client.train(
        data=rows, target="status", hyperparameters={"max_depth": 2, "min_samples_leaf": 99}
    )


def test_a_rare_class_leads_with_ranking_and_its_leaves_have_their_share(any_page, client, rare):
    page, score = any_page, client.read(f"/models/{rare['id']}/score")
    open_model(page, client, rare)
    expect(page.locator("#overview .figure")).to_have_text(f"{score['roc_auc']:.3f}")
    expect(page.locator("#overview")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#overview")).not_to_contain_text("accuracy")
    expect(page.locator(".part > h2")).to_have_text(
        ["Read it", "Try it", "Check it", "Release it", "Watch it"]
    )

    root, *nodes = client.nodes(rare)
    shares = [node["counts"][1] / node["samples"] for node in nodes if node["left"] is None]
    press(page, "Expand all")
    shown = page.locator(".node.leaf .answer").all_inner_texts()
    percents = sorted(float(text.removeprefix("1: ").rstrip("%")) for text in shown)
    assert percents == pytest.approx(sorted(100 * each for each in shares), abs=0.06)
    lifts = np.array(shares) / (root["counts"][1] / root["samples"])
    press(page, "Rules")
    page.get_by_role("button", name="Lift").click()
    expected = [f"{each:.2f}×" for each in sorted(lifts, reverse=True)]
    expect(page.locator("#rules td:nth-child(4)")).to_have_text(expected)
    lines = client.export(rare, "csv").text.splitlines()[1:]
    assert [float(line.rpartition(",")[2]) for line in lines] == pytest.approx(lifts)
    assert re.search(r"\(1: \d+% of [\d,]+ rows\)", client.export(rare, "svg").text)


def test_a_boosted_model_opens_on_its_columns_and_dependence_says_that_it_loads(page, client):
    model = client.train(data=ROWS, target="debt", algorithm="boosting")
    held = hold_back(page, "**/dependence?column=*")
    open_model(page, client, model)
    expect(page.locator("#tree")).to_be_hidden()
    expect(card(page, "Importances")).to_be_in_viewport()
    expect(card(page, "Dependence")).to_contain_text("Working it out")
    until(page, lambda: held)
    held[0].continue_()
    expect(card(page, "Dependence")).to_contain_text("The mean debt")
    page.get_by_text("Look at one of its").click()
    expect(page.locator(".node").first).to_be_visible()


def test_conditions_and_messages_are_in_peoples_words(page, client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"open": rng.choice(["No", "Yes"], 900, p=[0.2, 0.8])})
    table["contract"] = rng.choice(["Monthly", "One year", "Two year"], 900, p=[0.6, 0.2, 0.2])
    table["y"] = (table["open"] == "Yes") * (10.5 + 5 * (table["contract"] == "Monthly"))
    table.loc[:29, "y"] += 1e-5
    file = table.to_csv(index=False).encode()
    model = client.train(file=file, target="y", hyperparameters={"max_depth": 2})
    open_model(page, client, model)
    expect(page.locator(".edge text").first).to_have_text("No")
    press(page, "Rules")
    rules = page.locator("#rules").inner_text()
    assert ("open is Yes" in rules, "contract is Monthly" in rules) == (True, True)
    for text in (rules, client.export(model, "rules").text):
        assert not re.search("is not No|neither", text)
    pick(page, file)
    press(page, "Score it")
    expect(page.locator("#file-result").get_by_role("row", name="Baseline")).to_contain_text(
        "0.000"
    )
    pick(page, file + b"Yes,Monthly,much\n")
    press(page, "Score it")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("^Row 902, column 'y'"))
    assert "`" not in page.get_by_role("main").inner_text()


def test_a_path_says_once_that_a_value_is_missing(page, client):
    model = client.train(X=[[n] for n in range(16)], y=list(range(16)), task="regression")
    open_model(page, client, model)
    predict(page, {})
    expect(page.locator("#path li")).to_have_text(["x0 is missing"])


def test_a_suggestion_has_its_condition(page, client):
    open_model(page, client, client.train(X=[[10], [20]], y=["no", "yes"]))
    predict(page, {"x0": "12"})
    press(page, "What would change it?")
    expect(page.locator("#suggestions")).to_contain_text("What it takes: x0 > 15")


def test_a_formula_says_which_limit_held(page, client):
    rows = [{"area": n, "y": 3 * n + n % 2} for n in range(20, 120)]
    settings = {"leaf_model": "linear", "leaf_budget": 1}
    open_model(page, client, client.train(data=rows, target="y", hyperparameters=settings))
    predict(page, {"area": "50"})
    expect(page.locator("#held")).to_be_empty()
    predict(page, {"area": "195"})
    expect(page.locator("#held")).to_contain_text("Here area counts as 119, the most among")


def test_a_download_says_that_no_row_was_answered(page, client):
    open_model(page, client, client.train(X=[[0], [1]], y=["a", "b"]))
    pick(page, b"x0,note\nmany,a\nfew,b\n")
    page.get_by_label("Flag rows that cannot be read").check()
    download(page, "Download answers")
    expect(page.locator("#file-result")).to_contain_text("No row could be answered")
    expect(page.locator("#file-result")).to_contain_text("'many' is not a number")


def test_drift_owns_up_to_few_rows_and_to_unlabelled_ones(page, client):
    rows = [row | {"status": None, "debt": 99} if n % 2 else row for n, row in enumerate(ROWS)]
    open_model(page, client, client.train(data=rows, target="status"))
    pick(page, csv_of(ROWS[:4]))
    press(page, "Check drift")
    expect(page.locator("#file-result")).to_contain_text("These 4 rows are too few to tell")
    expect(page.locator("#file-result")).not_to_contain_text("no drift")
    pick(page, csv_of(rows))
    press(page, "Check drift")
    expect(page.locator("#file-result")).to_contain_text(
        "Only 1,500 of these 3,000 rows have a label"
    )


def test_models_of_one_name_are_told_apart_wherever_one_is_named(page, client):
    target, alias, questions = f"t{uuid4().hex[:8]}", f"a{uuid4().hex[:8]}", []
    first, second, third = (
        client.train(data=[{"x": 0, target: "a"}], target=target) for _ in "123"
    )
    for model in (first, third):
        client.put(f"/aliases/{alias}", json={"model_id": model["id"]})
    open_model(page, client, third)
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    expect(page.locator("#other option")).to_contain_text([second["id"][:8], first["id"][:8]])
    press(page, f"Roll back {alias}")
    expect(page.locator("#alias-state")).to_contain_text(first["id"][:8])
    press(page, "Delete this model")
    page.wait_for_url(f"{client.base_url}/")
    assert third["id"][:8] in questions[-1]


def test_an_alias_warns_of_another_target_and_takes_one_click_of_two(page, client):
    alias, questions = f"a{uuid4().hex[:8]}", []
    first, other = (client.train(data=ROWS[:30], target=name) for name in ("status", "home"))
    open_model(page, client, first)
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    for name in ("a/b", "..", "a b"):
        page.get_by_label("Alias", exact=True).fill(name)
        press(page, "Point it at this model")
        expect(page.get_by_role("alert")).to_contain_text("An alias has up to 64")
    assert "up to 64" in refusal(client.put("/aliases/a/b", json={"model_id": first["id"]}))

    held = hold_back(page, f"**/aliases/{alias}?*")
    page.get_by_label("Alias", exact=True).fill(alias)
    page.get_by_role("button", name="Point it at this model").dblclick()
    until(page, lambda: held)
    page.wait_for_timeout(300)
    (only,) = held
    only.continue_()
    expect(page.locator("#alias-state")).to_contain_text("now points at this model")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.unroute(f"**/aliases/{alias}?*")

    open_model(page, client, other)
    page.get_by_label("Alias", exact=True).fill(alias)
    press(page, "Point it at this model")
    expect(page.locator("#alias-state")).to_contain_text("now points at this model")
    assert "predicts status (classes) now, and would then predict home" in questions[0]
    assert codes(client.read(f"/aliases/{alias}")) == ["other_target"]


def test_the_lit_leaf_and_its_rule_are_in_sight_and_show_zooms_to_a_leaf(page, client):
    model = client.train(data=ROWS, target="status", hyperparameters={"max_leaf_nodes": 80})
    open_model(page, client, model)
    predict(page, {"income": "30", "debt": "12", "years": "9"})
    leaf, details = page.locator(".node.leaf.lit"), page.locator("#node")
    for each in (leaf, details, page.locator("#answer")):
        expect(each).to_be_in_viewport(ratio=0.99)
    assert leaf.bounding_box()["y"] + leaf.bounding_box()["height"] <= details.bounding_box()["y"]
    for button in ("Expand all", "Fit", "Rules"):
        press(page, button)
    page.locator("#rules").get_by_role("button", name="Show").last.click()
    selected = page.locator(".node[aria-selected=true]")
    expect(selected).to_be_in_viewport(ratio=0.99)
    assert selected.bounding_box()["width"] > 120


def test_the_list_stays_where_it_is_and_finds_a_kind_of_model(page, client):
    word = uuid4().hex
    ids = [client.train(X=[[0]], y=["a"], name=f"{word} {n}")["id"] for n in range(25)]
    boosted = client.train(data=ROWS[:40], target="status", algorithm="boosting", name=word)
    page.goto(f"{client.base_url}/?q={word}")
    page.locator(f"[data-delete='{ids[2]}']").press("Enter")
    expect(page.locator("#models tbody tr")).to_have_count(25)
    expect(page.locator(f"[data-delete='{ids[1]}']")).to_be_focused()
    assert (before := page.evaluate("scrollY")) > 500

    page.route("**/?q=*", lambda route: route.abort())
    expect(page.get_by_text("This list may be out of date")).to_be_in_viewport()
    assert page.evaluate("scrollY") == before
    page.unroute("**/?q=*")

    page.get_by_label("Status").focus()
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No model fits")).to_be_visible()
    expect(page.get_by_label("Status")).to_be_focused()
    page.get_by_label("Status").select_option("")
    page.get_by_role("searchbox").fill(f"{word} Boosting")
    page.keyboard.press("Enter")
    expect(page.locator("#models tbody tr")).to_have_text([re.compile(boosted["id"][:8])])


def test_the_api_docs_have_a_way_back(page, client):
    page.goto(f"{client.base_url}/docs")
    page.get_by_role("link", name="Back to the models").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
