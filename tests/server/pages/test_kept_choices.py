"""The form keeps what was asked, and offers all that the API takes."""

import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cartserve.params.hyperparameters import Hyperparameters
from cartserve.server.schemas.training import TrainingOptions
from tests.laws.conftest import CASES
from tests.support.lending import borrowers
from tests.support.pages import (
    choose_target,
    csv_of,
    open_model,
    pick,
    press,
    train,
    train_again,
    type_into,
)
from tests.support.server import LOANS, codes

pytestmark = pytest.mark.slow

ROWS = borrowers(0, 400)


@pytest.fixture(scope="module")
def client(sqlite_server):
    return sqlite_server.client


@pytest.fixture
def form(page, client):
    page.goto(f"{client.base_url}/ui/new")
    for summary in ("How to read it", "Kind of model, size", "All other settings"):
        page.get_by_text(summary).click()
    return page


def assert_trains_the_same_again(page, client, file, asked):
    first = client.train(file=file, **asked)
    train_again(page, client, first)
    pick(page, file)
    again = train(page, client)
    # Names and classes take the file's own spelling.
    texts = [json.dumps(each["request"]).lower() for each in (first, again)]
    assert json.loads(texts[1]) == json.loads(texts[0])
    assert client.export(again, "sql").text == client.export(first, "sql").text
    assert again["score"] == first["score"]


NARROW = [case for case, _ in CASES if 0 < case.draw.get("width", 0) < 30][::3]


@pytest.mark.parametrize("case", NARROW, ids=lambda case: case.name)
def test_train_again_gives_the_same_model_for_the_requests_of_the_laws(page, client, case):
    assert_trains_the_same_again(
        page, client, case.table.to_csv(index=False).encode(), case.request
    )


ODD_REQUESTS = [
    {
        "target": "STATUS",
        "ignore": ["Region"],
        "task": "classification",
        "missing_values": [0, "n; a", 1.5],
        "guess_missing": False,
        "costs": {"BAD": {"Good": 2.5}, "good": {"good": 0.5}},
        "case_sensitive": {"HOME": True, "region": False},
        "hyperparameters": {"max_features": 1.0, "max_depth": -1, "pruning": "cross_validation"},
    },
    {
        "target": "status",
        "algorithm": "forest",
        "missing_values": [],
        "positive_class": "GOOD",
        "threshold": 0.9,
        "ordered": {"home": ["rent", "own", "other"]},
        "hyperparameters": {
            "n_estimators": 3,
            "max_features": 1,
            "class_weight": {"bad": 2},
            "monotonic": {"home": 1, "years": 0},
            "date_parts": False,
        },
    },
    {
        "target": "d",
        "algorithm": "additive",
        "column_names": ["a, 1", "b × 2", "c", "d", "e", "f"],
        "header_row": 1,
        "separator": ",",
        "encoding": "utf-8",
        "skip_rows": [9, 3],
        "ragged_rows": "refuse",
        "independent_rows": False,
        "missing_values": {"c": [0], "a, 1": []},
        "hyperparameters": {
            "interactions": [["b × 2", "c"]],
            "leaf_budget": 30,
            "max_leaf_nodes": 4,
        },
    },
    {"target": "years", "algorithm": "tree", "name": "null", "hyperparameters": {"leaf_budget": 1}},
]


@pytest.mark.parametrize("asked", ODD_REQUESTS, ids=lambda asked: asked["target"])
def test_train_again_gives_the_same_model_for_requests_that_no_form_would_make(page, client, asked):
    assert_trains_the_same_again(page, client, csv_of(ROWS), asked)


def test_a_poisson_tree_stays_one_when_its_depth_is_set(page, client):
    file = LOANS.with_name("claims.csv").read_bytes()
    first = client.train(
        file=file,
        target="claims_per_year",
        weight="years",
        hyperparameters={"criterion": "poisson"},
    )
    train_again(page, client, first)
    pick(page, file)
    expect(page.locator("#state")).to_contain_text("for a number")
    page.get_by_label("Greatest depth").fill("3")
    asked = train(page, client)["request"]["hyperparameters"]
    assert asked == {"criterion": "poisson", "max_depth": 3}


def test_a_criterion_decides_the_task_in_the_preview_too(form, client):
    pick(form, csv_of({"x": n, "count": n * 7 % 3, "word": "ab"[n % 2]} for n in range(60)))
    choose_target(form, "count")
    expect(form.locator("#state")).to_contain_text("for 3 classes")
    form.get_by_label("Criterion").select_option("poisson")
    expect(form.locator("#state")).to_contain_text("for a number")
    form.get_by_label("Column to predict").select_option("word")
    press(form, "Use the usual criterion")
    expect(form.locator("#state")).to_contain_text("for 2 classes")


def test_a_choice_stays_with_its_name_when_the_file_changes(form, client, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 4)).round(2)
    table = pd.DataFrame({"noise": x[:, 0], "size": x[:, 1], "y": 3 * x[:, 1], "age": x[:, 2]})
    table.to_csv(file := tmp_path / "table.csv", index=False)
    form.locator("#file").set_input_files(file)
    choose_target(form, "y")
    form.get_by_label("How to read noise").select_option("ignore")
    expect(form.locator("#state")).to_contain_text("with a label")
    table.drop(columns="noise").assign(other=x[:, 3] + 100).to_csv(file, index=False)
    form.locator("#file").set_input_files(file)
    expect(form.locator("#resting")).to_contain_text("no column noise")
    assert train(form, client)["request"] == {"target": "y"}


@pytest.mark.parametrize(
    ("button", "n_rows", "warns"),
    [(None, 398, True), ("Keep all rows", 400, False), ("Skip them here too", 398, False)],
)
def test_an_earlier_files_rows_are_not_skipped_unsaid(page, client, button, n_rows, warns):
    train_again(page, client, client.train(file=csv_of(ROWS), target="status", skip_rows=[2, 3]))
    pick(page, csv_of(borrowers(1, 400)))
    expect(page.locator("#warnings")).to_contain_text("as they were from the earlier model")
    if button:
        press(page, button)
    model = train(page, client)
    assert (model["rows"], "same_rows_skipped" in codes(model)) == (n_rows, warns)


def test_a_wrong_file_undoes_nothing(page, client):
    asked = {"target": "status", "ignore": ["region"], "costs": {"bad": {"good": 5}}}
    train_again(page, client, client.train(data=ROWS, **asked))
    page.get_by_label("Greatest depth").fill("2")
    page.get_by_label("How to read home").select_option("ignore")
    pick(page, csv_of(dict.fromkeys("uvwxyz", 1) for _ in range(9)), "wrong.csv")
    expect(page.locator("#resting")).to_contain_text("no column status")
    pick(page, csv_of(ROWS), "right.csv")
    changed = {"ignore": ["home", "region"], "hyperparameters": {"max_depth": 2}}
    assert train(page, client)["request"] == asked | changed


def test_a_sentinel_is_kept_as_a_value_beside_a_typed_marker(form, client):
    cells = [-200, "gone", *range(10, 16)]
    rows = [{"a": cells[n % 8], "b": cells[(n + 3) % 8], "y": "pq"[n % 2]} for n in range(200)]
    type_into(form, "Values that mean missing", "gone")
    pick(form, csv_of(rows))
    choose_target(form, "y")
    missing = form.locator("#columns td:nth-child(3)")
    expect(missing).to_have_text(["50", "50", "0"])
    press(form, "Keep -200 as a value")
    expect(missing).to_have_text(["25", "25", "0"])
    assert "read_as_missing" not in codes(train(form, client))


def test_saving_a_name_in_an_older_tab_keeps_the_newer_description(page, client):
    model = client.train(X=[[0]], y=["a"], description="Old\r\nlines")
    open_model(page, client, model)
    client.patch(f"/models/{model['id']}", json={"description": "New"})
    page.get_by_label("Name", exact=True).fill("Renamed")
    press(page, "Save")
    expect(page.get_by_label("Description")).to_have_value("New")
    saved = client.read(f"/models/{model['id']}")
    assert (saved["name"], saved["description"]) == ("Renamed", "New")


def test_every_setting_of_the_api_has_a_control_and_none_is_on_the_first_screen(page, client):
    page.goto(f"{client.base_url}/ui/new")
    names = set(page.locator("form [name]").evaluate_all("(all) => all.map((each) => each.name)"))
    by_column_or_class = {"ignore", "column_types", "ordered", "costs", "monotonic"}
    wanted = {*TrainingOptions.model_fields, *Hyperparameters.model_fields}
    assert wanted - names == {"like", "hyperparameters", *by_column_or_class}
    expect(page.locator("form [name]:visible")).to_have_count(4)


def test_a_category_is_put_in_order_and_can_then_have_a_limit(form, client):
    pick(form, csv_of(ROWS))
    choose_target(form, "status")
    form.get_by_label("How to read home").select_option("ordered")
    order = form.get_by_label("Order of home")
    expect(order).to_have_value("other\nown\nrent")
    order.fill("own\nother\nrent\n")
    order.blur()
    expect(form.locator("#state")).to_contain_text("with a label")
    form.get_by_label("Limit for home").select_option("1")
    form.get_by_label("Positive class").select_option("bad")
    asked = train(form, client)["request"]
    assert asked["ordered"] == {"home": ["own", "other", "rent"]}
    assert asked["hyperparameters"] == {"monotonic": {"home": 1}}


@pytest.mark.parametrize(
    ("target", "typed", "expected"),
    [
        (
            "debt",
            {"algorithm": "additive", "criterion": "tweedie", "tweedie_power": "1.2"}
            | {"interactions": "years × home"},
            {"criterion": "tweedie", "tweedie_power": 1.2, "interactions": [["years", "home"]]},
        ),
        (
            "status",
            {"shrinkage": "2", "algorithm": "boosting", "word_share": "0.5", "level_means": "false"}
            | {"max_features": "1.0", "class_weight": "bad: 3"},
            {
                "word_share": 0.5,
                "level_means": False,
                "max_features": 1.0,
                "class_weight": {"bad": 3},
            },
        ),
    ],
)
def test_the_newer_settings_reach_the_model(form, client, target, typed, expected):
    pick(form, csv_of(ROWS))
    choose_target(form, target)
    for name, text in typed.items():
        control = form.locator(f"[name={name}]")
        is_choice = control.evaluate("(control) => 'options' in control")
        (control.select_option if is_choice else control.fill)(text)
        control.blur()
    test = {"name": "test.csv", "mimeType": "text/csv", "buffer": csv_of(borrowers(1, 50))}
    form.get_by_label("Table to score on").set_input_files(test)
    model = train(form, client)
    asked = model["request"]["hyperparameters"]
    assert (asked, type(asked.get("max_features", 1.0))) == (expected, float)
    assert client.read(f"/models/{model['id']}/score")["rows"] == 50
