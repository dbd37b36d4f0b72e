"""Using a model from its page."""

import csv
import io
import re
from datetime import datetime, timedelta
from uuid import uuid4

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import (
    card,
    csv_of,
    download,
    hold_back,
    lies_within,
    open_model,
    pick,
    predict,
    press,
    until,
)
from tests.support.reviews import reviews, salaries
from tests.support.server import LOANS

CASE = {"income": "15", "debt": "40", "years": "0"}
FRESH = borrowers(1, 300)


@pytest.fixture(scope="module")
def model(client):
    fields = {"hyperparameters": {"max_depth": 4}, "name": "Lending"}
    return client.train(data=borrowers(0, 2000), target="status", **fields)


def test_an_answer_goes_when_its_case_does_and_advice_holds_when_tried(any_page, client, model):
    page = any_page
    open_model(page, client, model)
    assert predict(page, CASE).startswith("bad")
    expect(page.locator(".node.lit")).to_have_count(model["tree"]["depth"] + 1)
    expect(page.locator(".node.split", has_text=re.compile("good|bad"))).to_have_count(0)
    page.get_by_label("debt", exact=True).fill("41")
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator(".node.lit")).to_have_count(0)

    predict(page, {})
    page.get_by_text("What cannot change").click()
    page.get_by_label("Keep years").check()
    press(page, "What would change it?")
    expect(page.locator("#suggestions li").first).to_be_visible()
    expect(page.locator("#suggestions")).not_to_contain_text("years")
    page.get_by_role("button", name="Try it").first.click()
    expect(page.locator("#answer")).to_contain_text("good")


def test_a_date_time_says_its_zone_and_can_be_in_the_devices(any_page, client):
    hours = [datetime(2024, 1, 1) + timedelta(hours=n) for n in range(12)]
    rows = [{"at": f"{each}Z", "y": "late" if each.hour > 5 else "early"} for each in hours]
    open_model(any_page, client, client.train(data=rows, target="y"))
    expect(any_page.get_by_label("Time zone")).to_have_value("UTC")
    assert predict(any_page, {"at": "2024-01-01T10:00"}).startswith("late")
    any_page.get_by_label("Time zone").select_option("Asia/Tokyo")
    expect(any_page.locator("#answer")).to_be_hidden()
    assert predict(any_page, {}).startswith("early")


def test_a_case_shows_the_probability_of_the_class_that_is_answered(page, client):
    model = client.train(X=[[0]] * 4, y=["bad", *["good"] * 3], costs={"bad": {"good": 5}})
    open_model(page, client, model)
    assert predict(page, {}) == "bad (25%)"


@pytest.mark.parametrize(("scale", "shown"), [(1, "294,415"), (1e-11, "0.000002944")])
def test_an_answer_reads_as_its_leaf_does(page, client, scale, shown):
    y = [scale * each for each in (100_000.5, 294_414.2, 294_416.1)]
    model = client.train(X=[[0], [1], [1]], y=y, task="regression")
    open_model(page, client, model)
    assert predict(page, {"x0": "1"}) == shown
    expect(page.locator(".node.lit .answer")).to_have_text(shown)
    expect(page.get_by_role("row", name="RMSE")).to_contain_text(re.compile("[1-9]"))


def test_no_number_is_rounded_to_nothing_or_to_all(page, client):
    page.goto(f"{client.base_url}/")
    texts = page.evaluate("""async () => {
      const { answerFormat, figure, score, share } = await import("/static/common/numbers.js");
      return [share(0.9997), share(0.00002), share(1), score(-0.00003), score(0.99996), score(-0),
        figure(0.00041234), figure(1e-20), answerFormat(0.05)(1000000.1234)];
    }""")
    assert texts == [
        *("99.97%", "0.002%", "100%", "-0.00003", "0.99996", "0.000"),
        *("0.0004123", "1E-20", "1,000,000.1234"),
    ]


def test_a_file_is_answered_scored_compared_and_checked_for_drift(any_page, client, model):
    page, other = any_page, client.train(data=FRESH, target="status", name="Other")
    open_model(page, client, model)
    pick(page, csv_of(FRESH), "june.csv")
    page.get_by_label("With reasons").check()
    name, content = download(page, "Download answers")
    answers = list(csv.DictReader(io.StringIO(content.decode())))
    assert (name, "reason_1" in answers[0]) == ("june-answers.csv", True)
    expected = client.predict(model, data=FRESH)["predictions"]
    assert [row["prediction"] for row in answers] == expected

    result, path = page.locator("#file-result"), f"/models/{model['id']}"
    page.get_by_label("Score by column").fill("region")
    press(page, "Score it")
    score = client.send_table(f"{path}/score", data=FRESH).json()["roc_auc"]
    expect(result.locator(".figure")).to_have_text(f"{score:.3f}")
    expect(card(page, "By group")).to_contain_text("north")

    page.get_by_label("Model to compare with").select_option(other["id"])
    press(page, "Compare")
    changed = client.send_table(f"{path}/compare/{other['id']}", data=FRESH).json()["changed"]
    expect(result).to_contain_text(f"differs in {changed} of 300 rows")

    press(page, "Check drift")
    expect(result).to_contain_text("show no drift")
    pick(page, csv_of(row | {"debt": row["debt"] * 12} for row in FRESH))
    expect(result).to_be_empty()
    press(page, "Check drift")
    expect(result).to_contain_text("drifted from the training rows in debt")


def test_an_alias_is_set_moved_and_rolled_back(any_page, client):
    page, alias = any_page, f"a{uuid4().hex[:8]}"
    first, second = (client.train_loans(name=name) for name in ("First", "Second"))
    for each in (first, second):
        open_model(page, client, each)
        page.get_by_label("Alias", exact=True).fill(alias)
        press(page, "Point it at this model")
        expect(page.locator("#curl")).to_contain_text(f"/models/{alias}/predict")
        expect(page.locator("#alias-badges")).to_contain_text(alias)
    press(page, "Delete this model")
    expect(page.get_by_role("alert")).to_contain_text("Move or delete it first")
    press(page, f"Roll back {alias}")
    expect(page.locator("#alias-state")).to_contain_text("now points at “First”")
    expect(page.locator("#curl")).to_contain_text(second["id"])
    assert client.read(f"/aliases/{alias}")["model_id"] == first["id"]

    page.get_by_label("Name", exact=True).fill("Retired")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Retired")


def test_exports_are_saved_and_a_refusal_stays_on_the_page(any_page, client):
    page, table = any_page, {"X": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": list("abba")}
    model = client.train(**table, feature_names=["t", "prediction"], name="x/or")
    open_model(page, client, model)
    address = page.url
    for label, name in (("Rules", "x-or.rules.txt"), ("SVG", "x-or.svg"), ("JSON", "x-or.json")):
        saved = download(page, f"Download {label}")
        assert saved == (name, client.export(model, label.lower()).content)
    press(page, "Download ONNX")
    expect(page.get_by_role("alert")).to_contain_text("ONNX cannot have an input named")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert page.url == address


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_many_trees_show_a_curve_contributions_and_any_one_tree(any_page, client, algorithm):
    page, fields = any_page, {"algorithm": algorithm, "hyperparameters": {"n_estimators": 9}}
    model = client.train(data=FRESH, target="status", **fields)
    open_model(page, client, model)
    expect(card(page, "Learning curve").locator("polyline")).to_have_count(2)
    expect(card(page, "Importances")).to_contain_text("income")
    predict(page, CASE)
    expect(page.locator("#contributions")).to_contain_text("income")
    page.get_by_text("Look at one of its").click()
    page.get_by_role("spinbutton", name="Tree").fill("7")
    page.keyboard.press("Enter")
    root = client.read(f"/models/{model['id']}/tree?tree=7")["nodes"][0]
    expect(page.locator("#node")).to_contain_text(root["split"]["condition"])
    assert download(page, "Download Text")[1] == client.export(model, "text", tree=7).content


def test_charts_keep_their_ticks_in_sight_and_apart(any_page, client, model):
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    prices = client.train(X=X.tolist(), y=(1e6 * X.sum(axis=1) + 1e5 * rng.random(600)).tolist())
    for each, titles in (
        (model, ["Thresholds", "Calibration"]),
        (prices, ["What each size would score", "Predicted against actual"]),
    ):
        open_model(any_page, client, each)
        for title in titles:
            expect(card(any_page, title).locator("polyline").first).to_be_attached()
            frame, *boxes = (
                card(any_page, title)
                .locator("svg, text")
                .evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().toJSON())")
            )
            assert len(boxes) > 6
            for index, box in enumerate(boxes):
                assert frame["left"] - 1 <= box["left"] < box["right"] <= frame["right"] + 1
                assert not any(overlap(box, other) for other in boxes[:index]), title


def overlap(one, other):
    return all(
        one[a] < other[b] and other[a] < one[b] for a, b in (("left", "right"), ("top", "bottom"))
    )


def test_many_classes_columns_and_fields_fit_or_scroll(any_page, client):
    page, rng = any_page, np.random.default_rng(0)
    labels = [f"subcompact {n}" for n in rng.integers(7, size=500)]
    model = client.train(
        X=rng.random((500, 30)).tolist(), y=labels, hyperparameters={"max_depth": 9}
    )
    open_model(page, client, model)
    expect(card(page, "Importances").locator("tr")).to_have_count(30)
    page.locator("#case input").last.scroll_into_view_if_needed()
    assert lies_within(page.locator("#case input").last, page.locator("#case-card"))
    for title in ("Importances", "Confusion matrix"):
        frame = card(page, title).locator(".scroll")
        last_cell = frame.locator("td").last
        last_cell.scroll_into_view_if_needed()
        assert lies_within(last_cell, frame)
        assert lies_within(frame, card(page, title))


def test_the_page_shows_the_score_for_new_subjects_beside_that_for_known_ones(any_page, client):
    shops = client.train(file=(LOANS.parent / "shops.csv").read_bytes(), target="sales")
    open_model(any_page, client, shops)
    rows = any_page.locator("#uses tbody tr")
    expect(rows).to_have_text(
        [
            re.compile(r"like the training rows0\.91"),
            re.compile(r"New values of shop \(the score\)0\.1"),
        ]
    )


def test_a_boosted_case_goes_from_the_base_to_the_probability_of_one_class(any_page, client):
    page = any_page
    model = client.train(data=FRESH, target="status", algorithm="boosting")
    case = dict.fromkeys(FRESH[0]) | CASE
    (shares,) = client.predict(model, data=[case])["probabilities"]
    open_model(page, client, model)
    predict(page, CASE)
    for index in (1, 0):
        expect(page.locator("#scale")).to_contain_text(f"probability of {model['classes'][index]}")
        last = page.locator("#contributions td").last.inner_text()
        assert float(last.rstrip("%")) == pytest.approx(100 * shares[index], abs=0.06)
        page.get_by_label("Class to explain").select_option(model["classes"][0])
    expect(card(page, "Importances")).to_contain_text("±")


def test_dependence_is_plotted_for_numbers_categories_and_dates(any_page, client):
    page, rng = any_page, np.random.default_rng(0)
    days = np.datetime64("1980-01-07") + rng.normal(0, 4_000, 900).astype(int)
    sizes, kinds = rng.normal(size=900), rng.choice(["a", "<b>"], 900)
    y = sizes + 2 * (kinds == "a") + 3 * np.is_busday(days)
    rows = zip(sizes.tolist(), kinds.tolist(), days.astype(str).tolist(), strict=True)
    model = client.train(X=list(rows), y=y.tolist(), feature_names=["size", "kind", "day"])
    open_model(page, client, model)
    plot = card(page, "Dependence")
    for column, text in (("size", "size"), ("kind", "<b>"), ("day", "19")):
        page.get_by_label("Column to plot").select_option(column)
        expect(plot.locator("svg, table")).to_contain_text(text)
    page.get_by_label("Part of the date").select_option("weekday")
    expect(plot.locator("tr")).to_have_count(7)


def test_a_model_with_costs_leads_with_them_and_states_its_cut_off(page, client):
    model = client.train(data=FRESH, target="status", costs={"BAD": {"good": 5}})
    open_model(page, client, model)
    assert float(page.locator("#overview .figure").inner_text()) == pytest.approx(
        model["cost"], abs=1e-4
    )
    predict(page, {})
    for place in ("#answer-support", "#cut-off"):
        expect(page.locator(place)).to_contain_text("answers bad from a probability of 16.7% on")


def test_a_suggested_time_is_in_the_chosen_zone_and_works_when_typed(page, client):
    hours = [datetime(2024, 1, 1) + timedelta(hours=n) for n in range(12)]
    rows = [{"at": f"{each}Z", "y": "late" if each.hour > 5 else "early"} for each in hours]
    open_model(page, client, client.train(data=rows, target="y"))
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    assert predict(page, {"at": "2024-01-01T10:00"}).startswith("early")
    press(page, "What would change it?")
    expect(page.locator("#suggestions")).to_contain_text("from 2024-01-01 10:00:00 (Asia/Tokyo)")
    day, time, zone = page.locator("#suggestions b").inner_text().split()
    assert zone == "(Asia/Tokyo)"
    assert predict(page, {"at": f"{day}T{time.removesuffix(':00')}"}).startswith("late")


@pytest.mark.slow
def test_a_suggested_time_in_an_hour_that_comes_twice_is_in_utc(page_in_berlin, client):
    page, turn = page_in_berlin, datetime(2024, 10, 27, 1, 30)
    moments = [turn + timedelta(minutes=10 * n) for n in range(-6, 6)]
    rows = [{"at": f"{each}Z", "y": "late" if each >= turn else "early"} for each in moments]
    open_model(page, client, client.train(data=rows, target="y"))
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    assert predict(page, {"at": "2024-10-27T02:40"}).startswith("early")
    press(page, "What would change it?")
    expect(page.locator("#suggestions b")).to_have_text(re.compile(r"2024-10-27 01:.* \(UTC\)"))
    press(page, "Try it")
    expect(page.locator("#answer")).to_contain_text("late")
    expect(page.get_by_label("Time zone")).to_have_value("UTC")


@pytest.mark.slow
def test_a_late_reply_suggests_nothing_against_a_ticked_keep(page, client, model):
    open_model(page, client, model)
    predict(page, CASE)
    held, failed = hold_back(page, "**/counterfactuals"), []
    page.on("requestfailed", lambda request: failed.append(request))
    press(page, "What would change it?")
    until(page, lambda: held)
    page.get_by_text("What cannot change").click()
    page.get_by_label("Keep debt").check()
    until(page, lambda: failed)
    held[0].continue_()
    expect(page.locator("#suggestions")).to_be_empty()


@pytest.mark.slow
def test_no_tree_is_shown_under_anothers_number(page, client):
    fields = {"algorithm": "forest", "hyperparameters": {"n_estimators": 9}}
    model = client.train(data=FRESH, target="status", **fields)
    open_model(page, client, model)
    page.get_by_text("Look at one of its").click()
    held, number = hold_back(page, "**/outline?tree=3"), page.get_by_role("spinbutton", name="Tree")
    number.fill("3")
    until(page, lambda: held)
    expect(page.locator("#tree")).to_be_hidden()
    number.fill("7")
    expect(page.locator("#tree")).to_be_visible()
    held[0].continue_()
    root = client.read(f"/models/{model['id']}/tree?tree=7")["nodes"][0]
    expect(page.locator("#node")).to_contain_text(root["split"]["condition"])
    number.fill("70")
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 8")
    expect(page.locator("#tree")).to_be_hidden()


@pytest.mark.slow
def test_the_focus_stays_at_hand_after_each_button(page, client, model):
    open_model(page, client, model)
    predict(page, CASE)
    for name in ("Download Rules", "Save", "Refresh", "What would change it?"):
        button = page.get_by_role("button", name=name, exact=True)
        button.press("Enter")
        page.wait_for_load_state("networkidle")
        expect(button).to_be_focused()
    page.get_by_role("button", name="Try it").first.press("Enter")
    expect(page.locator("#answer")).to_contain_text("good")
    expect(page.locator("#case-card:focus-within")).to_have_count(1)
    page.get_by_label("Method of explaining").focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#scale")).to_contain_text("Shapley")
    expect(page.get_by_label("Method of explaining")).to_be_focused()
    press(page, "Rules")
    page.get_by_role("button", name="Show").first.press("Enter")
    expect(page.locator(".node.leaf:focus")).to_have_count(1)


def test_a_case_takes_a_text_and_a_new_title(page, client):
    (X, y), (titles, pay) = reviews(), salaries(600)
    table = X.join(titles).assign(y=pay + 100 * (y == "unhappy"))
    open_model(
        page,
        client,
        client.train(file=csv_of(table.to_dict("records")), target="y", algorithm="boosting"),
    )
    predict(page, {"review": "<b>Refund</b>", "title": "Chief Cook"})
    expect(page.locator("#contributions")).to_contain_text('review contains "refund"')
    expect(page.locator("#contributions")).to_contain_text('title contains "chief"')
    page.get_by_label("Column to plot").select_option("review")
    expect(card(page, "Dependence").locator("tr").first).to_contain_text("refund")
