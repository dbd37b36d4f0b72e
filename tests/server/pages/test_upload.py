"""The form that trains a model."""

import os
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import choose_target, csv_of, pick, press, train, type_into
from tests.support.server import LOANS

ROWS = [
    f"{n};{'-200' + ',0' * (n % 2) if n % 9 == 0 else f'{n % 7},5'};{'ab'[n % 2]}"
    for n in range(40)
]
SEMICOLONS = "\n".join(["size;dose;kind", *ROWS]).encode()


@pytest.fixture
def form(any_page, client):
    any_page.goto(f"{client.base_url}/ui/new")
    any_page.get_by_text("How to read it").click()
    return any_page


def test_every_option_reaches_the_model(form, client):
    more = ({"shop": f"s{n % 40}", "day": n // 3, "w": 1 + n % 2} for n in range(400))
    pick(form, csv_of(map(dict.__or__, borrowers(0, 400), more)), "spring.csv")
    choose_target(form, "status")
    form.get_by_label("How to read region").select_option("ignore")
    form.get_by_label("Name", exact=True).fill("Spring")
    expect(form.get_by_label("Greatest depth")).to_be_hidden()
    form.get_by_text("Kind of model, size").click()
    form.get_by_label("Kind of model").select_option("forest")
    form.get_by_label("Greatest depth").fill("3")
    form.get_by_label("Trees or rounds").fill("4")
    form.get_by_label("Answering good when it is bad").fill("5")
    form.get_by_label("Limit for income").select_option("1")
    for label, name in (("Group", "shop"), ("Time", "day"), ("Weight", "w")):
        form.get_by_label(f"{label} column").select_option(name)

    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("“Monotonic limits” needs “Positive class”")
    expect(form.get_by_role("alert")).to_be_in_viewport()
    press(form, "Go to “Positive class”")
    expect(form.get_by_label("Positive class")).to_be_focused()
    form.get_by_label("Positive class").select_option("good")
    model = train(form, client)
    expected = {"name": "Spring", "source": "spring.csv", "algorithm": "forest"}
    expected |= {"ignore": ["region"], "group": "shop", "time": "day", "weight": "w"}
    assert model | expected | {"costs": {"bad": {"good": 5}}} == model
    settings = {"max_depth": 3, "n_estimators": 4, "monotonic": {"income": 1}}
    assert model["hyperparameters"] | settings == model["hyperparameters"]
    expect(form.locator("#asked")).to_contain_text("region")


def test_another_file_gets_a_fresh_form_even_under_the_same_name(form):
    pick(form, SEMICOLONS)
    choose_target(form, "kind")
    type_into(form, "Rows to skip", "2-4")
    type_into(form, "Values that mean missing", "a")
    expect(form.locator("#state")).to_contain_text("37 rows, 19 with a label")
    pick(form, SEMICOLONS + b"\n1;1;a")
    expect(form.locator("#state")).to_have_text("3 columns and 41 rows.")
    for label in ("Rows to skip", "Values that mean missing", "Column to predict"):
        expect(form.get_by_label(label)).to_have_value("")


def test_markers_are_shown_as_understood_and_enter_trains_nothing(form):
    posted = []
    form.on("request", lambda request: request.url.endswith("/models") and posted.append(request))
    pick(form, SEMICOLONS)
    choose_target(form, "kind")
    type_into(form, "Values that mean missing", "-200,0, n/a;3")
    expect(form.locator("[data-chips=missing_values] li")).to_have_text(
        ["-200,0 (the number -200)", "n/a", "3"]
    )
    missing = form.locator("#columns td:nth-child(3)")
    expect(missing).to_have_text(["1", "5", "0"])  # The size 0 stays.
    assert posted == []


def test_choices_follow_their_columns_through_a_new_header_and_encoding(form, client):
    rows = [f"{n},{n % 5},{'да' if n % 2 else 'нет'}" for n in range(30)]
    pick(form, "\n".join(["ж,б,я", *rows]).encode("cp1251"))
    type_into(form, "Encoding", "latin-1")
    choose_target(form, "ÿ")
    form.get_by_label("How to read á").select_option("category")
    type_into(form, "Encoding", "cp1251")
    expect(form.get_by_label("Column to predict")).to_have_value("я")
    type_into(form, "Header row", "500")
    expect(form.get_by_role("alert")).to_contain_text("“Header row”")
    type_into(form, "Header row", "1")
    expect(form.get_by_label("How to read б")).to_have_value("category")
    model = train(form, client)
    assert (model["target"], model["column_types"]) == ("я", {"б": "category"})


def test_a_file_corrected_on_disk_is_chosen_again_and_keeps_its_choices(form, client, tmp_path):
    (file := tmp_path / "loans.csv").write_bytes(LOANS.read_bytes())
    form.locator("#file").set_input_files(file)
    choose_target(form, "approved")
    file.write_bytes(b"".join(LOANS.read_bytes().splitlines(keepends=True)[:101]))
    os.utime(file, (0, file.stat().st_mtime + 5))
    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("loans.csv has changed")
    form.locator("#file").set_input_files(file)
    expect(form.locator("#state")).to_contain_text("100 rows, 100 with a label")
    assert train(form, client)["rows"] == 100


@pytest.mark.slow
def test_neither_a_lost_answer_nor_back_makes_a_second_model(form, client):
    name = uuid4().hex
    form.locator("#file").set_input_files(LOANS)
    choose_target(form, "approved")
    form.get_by_label("Name", exact=True).fill(name)

    form.evaluate("""() => {
      const real = fetch;
      window.fetch = async (...given) => {
        window.fetch = real;
        await real(...given);
        throw new TypeError("lost");
      };
    }""")
    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("cannot be reached")
    first = train(form, client)
    form.go_back()
    expect(form.get_by_label("Column to predict")).to_have_value("approved")
    expect(form.locator("#state")).to_contain_text("Choose loans.csv again")
    form.locator("#file").set_input_files(LOANS)
    assert train(form, client)["id"] == first["id"]

    form.go_back()
    form.locator("#file").set_input_files(LOANS)
    form.get_by_label("Name", exact=True).fill(f"{name} again")
    assert train(form, client)["id"] != first["id"]
    assert len(client.read(f"/models?q={name}")["items"]) == 2


def test_like_warnings_are_merged_and_mended_by_a_button(form):
    rows = [
        {f"c{i}": -200 if (n + i) % 8 == 0 else 10 + n * i % 17 for i in range(1, 14)}
        for n in range(200)
    ]
    pick(form, csv_of(rows))
    press(form, "Keep -200 as a value")
    expect(form.locator("#warnings > li")).to_have_count(1)
    expect(form.locator("#warnings")).to_contain_text("and 6 more")
    expect(form.locator("#warnings")).not_to_contain_text("missing_values")
    press(form, "Read -200 as missing")
    expect(form.locator("#warnings > li")).to_have_count(0)
    expect(form.locator("#columns td:nth-child(3)")).to_have_text(["25"] * 13)
    press(form, "Undo: -200 in 13 columns")
    expect(form.locator("#columns td:nth-child(3)")).to_have_text(["0"] * 13)


def test_a_refusal_leads_to_the_field_that_mends_it(form):
    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("Choose a table first")
    pick(form, b"a|b,c\n1|2,3,4\n5|6\n7|8,9\n" + b"1,1|2\n" * 9)
    press(form, "Go to “Separator”")
    form.get_by_label("Separator").select_option("|")
    expect(form.locator("#state")).to_have_text("2 columns and 12 rows.")
    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("Choose the “Column to predict”")


def test_messages_call_each_field_what_the_form_calls_it(page, client):
    page.goto(f"{client.base_url}/ui/new")
    pairs = page.evaluate("""async () => {
      const { FIELD_LABELS } = await import("/static/common/labels.js");
      return [...document.querySelectorAll("form [name]")].map((control) =>
        [FIELD_LABELS[control.name] ?? control.name,
         control.labels[0].firstChild.textContent.trim()]);
    }""")
    assert len(pairs) > 20
    assert [pair for pair in pairs if pair[0] != pair[1]] == [["Most leaves", "max_leaf_nodes"]]


@pytest.mark.slow
def test_after_back_a_corrected_file_keeps_the_choices(form, client, tmp_path):
    (file := tmp_path / "loans.csv").write_bytes(LOANS.read_bytes())
    form.locator("#file").set_input_files(file)
    choose_target(form, "approved")
    form.get_by_label("How to read city").select_option("ignore")
    train(form, client)
    form.go_back()
    file.write_bytes(b"".join(LOANS.read_bytes().splitlines(keepends=True)[:101]))
    form.locator("#file").set_input_files(file)
    model = train(form, client)
    assert (model["rows"], model["request"]) == (100, {"target": "approved", "ignore": ["city"]})


@pytest.mark.slow
def test_a_role_leaves_what_was_chosen_for_its_column(form, client):
    pick(form, csv_of({"day": n, "x": n % 7, "grade": n % 30} for n in range(90)))
    form.get_by_label("How to read day").select_option("ignore")
    form.get_by_label("How to read grade").select_option("category")
    choose_target(form, "grade")
    form.get_by_text("Kind of model, size").click()
    form.get_by_label("Time column").select_option("day")
    expect(form.get_by_label("How to read day")).to_have_value("ignore")
    model = train(form, client)
    assert [feature["name"] for feature in model["features"]] == ["x"]
    assert (model["time"], model["task"]) == ("day", "classification")


@pytest.mark.slow
def test_the_first_click_on_train_counts_after_an_error_is_mended(form):
    pick(form, SEMICOLONS)
    choose_target(form, "kind")
    type_into(form, "Header row", "500")
    expect(form.get_by_role("alert")).to_be_visible()
    form.get_by_label("Header row").fill("1")
    button = form.get_by_role("button", name="Train", exact=True)
    place = button.bounding_box()
    form.mouse.move(place["x"] + 9, place["y"] + 9)
    form.mouse.down()
    expect(form.locator("#state")).to_contain_text("with a label")
    assert button.bounding_box() == place
    form.mouse.up()
    form.wait_for_url("**/ui/models/*")


@pytest.mark.slow
def test_a_failed_reading_is_marked_and_can_be_tried_again(form, client):
    pick(form, SEMICOLONS)
    choose_target(form, "kind")
    form.route("**/preview", lambda route: route.abort())
    form.get_by_label("How to read dose").select_option("ignore")
    expect(form.locator("#stale")).to_be_visible()
    expect(form.locator("#state")).to_contain_text("could not be read")
    press(form, "Train")
    expect(form.get_by_role("alert")).to_contain_text("cannot be reached")
    form.unroute("**/preview")
    press(form, "Read it again")
    expect(form.locator("#state")).to_contain_text("with a label")
    expect(form.locator("#stale")).to_be_hidden()
    assert train(form, client)["ignore"] == ["dose"]


@pytest.mark.slow
def test_a_columns_problem_stands_above_the_form(form):
    rows = [{f"c{i}": n * i % 11 + 0.5 * n for i in range(30)} for n in range(200)]
    rows[7]["c29"] = "twelve"
    pick(form, csv_of(rows))
    expect(form.locator("#column-problems")).to_contain_text("'twelve'")
    expect(form.locator("#trouble")).to_have_text("1 column cannot be read.")
    press(form, "Go to the column c29")
    expect(form.get_by_label("How to read c29")).to_be_in_viewport()
    press(form, "Leave out c29")
    expect(form.locator("#trouble")).to_be_hidden()
    expect(form.locator("#column-problems")).to_be_empty()


@pytest.mark.slow
def test_the_form_asks_for_the_best_small_tree_with_formulas(form, client):
    form.locator("#file").set_input_files(LOANS.with_name("flats.csv"))
    choose_target(form, "price")
    form.get_by_text("Kind of model, size").click()
    form.get_by_label("Most leaves").fill("4")
    form.get_by_label("Leaves hold").select_option("linear")
    model = train(form, client)
    assert model["request"]["hyperparameters"] == {"leaf_budget": 4, "leaf_model": "linear"}
    sizes = form.locator("#sizes tbody tr")
    expect(sizes).to_have_count(4)
    expect(sizes.filter(has_text="this tree")).to_contain_text(str(model["tree"]["leaves"]))
    form.locator(".node.leaf").first.click()
    expect(form.locator("#node")).to_contain_text("× area")
