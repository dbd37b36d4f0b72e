"""An additive model in the browser."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.laws.printed_cards import read_card
from tests.support.lending import borrowers
from tests.support.pages import (
    choose_target,
    csv_of,
    download,
    open_model,
    pick,
    predict,
    press,
    train,
)

CASE = {"income": "15", "debt": "40", "years": "0"}


def test_a_case_is_shown_as_its_lines_and_advice_holds_when_tried(any_page, client):
    page, fields = any_page, {"algorithm": "additive", "hyperparameters": {"leaf_budget": 14}}
    model = client.train(data=borrowers(0, 2000), target="status", **fields)
    open_model(page, client, model)
    text = download(page, "Download the scorecard")[1].decode()
    card = read_card(text)
    assert text == client.export(model, "scorecard").text
    expect(page.locator("#terms [data-line] th")).to_have_text(["Base", *card["condition"][1:]])
    expect(page.locator("#scorecard-note")).to_have_text(card["note"][0])

    assert predict(page, CASE).startswith("bad")
    row = dict.fromkeys(each["name"] for each in model["features"]) | CASE
    lines = client.predict(model, "?explain=true", data=[row])["explanations"][0]["lines"]
    expect(page.locator("#terms .lit th")).to_have_text(card["condition"][lines].tolist())
    expect(page.locator("#case-lines .total td")).to_have_text(
        str(card["points"][[0, *lines]].sum())
    )
    press(page, "What would change it?")
    page.get_by_role("button", name="Try it").first.click()
    expect(page.locator("#answer")).to_contain_text("good")
    page.get_by_label("debt", exact=True).fill("3")
    expect(page.locator("#terms .lit")).to_have_count(0)


def test_a_tariff_multiplies_to_its_answer_and_its_names_stay_text(page, client):
    rng, name = np.random.default_rng(0), "<img src=x>"
    table = pd.DataFrame({"age": rng.integers(18, 80, 2000), name: rng.choice(["<b>", "c"], 2000)})
    table["y"] = rng.gamma(5, np.where(table["age"] < 30, 60, 20) * (1 + (table[name] == "c")))
    fields = {"algorithm": "additive", "hyperparameters": {"criterion": "gamma", "leaf_budget": 4}}
    open_model(page, client, client.train(file=table.to_parquet(), target="y", **fields))
    answer = float(predict(page, {"age": "25"}))
    total = float(page.locator("#case-lines .total td").inner_text())
    assert abs(total - answer) < 0.1
    expect(page.locator("#terms")).to_contain_text(name)
    expect(page.locator("#terms img")).to_have_count(0)


@pytest.mark.slow
def test_the_form_trains_a_card_of_so_many_lines_and_trains_it_again(page, client):
    table = csv_of(borrowers(0, 600))
    page.goto(f"{client.base_url}/ui/new")
    pick(page, table)
    choose_target(page, "status")
    page.get_by_text("Kind of model, size, costs and limits").click()
    page.get_by_label("Kind of model").select_option("additive")
    page.get_by_label("Most leaves").fill("6")
    expect(page.get_by_label("Trees or rounds")).to_be_hidden()
    first = train(page, client)
    assert (first["algorithm"], first["hyperparameters"]["leaf_budget"]) == ("additive", 6)
    page.get_by_role("link", name="Train again").click()
    pick(page, table)
    expect(page.locator("#state")).to_contain_text("with a label")
    again = train(page, client)
    assert client.export(again, "scorecard").text == client.export(first, "scorecard").text
