from playwright.sync_api import expect

from tests.support.server import LOANS

MARKUP = "<img src=x onerror=alert(1)>"


def test_sign_in_upload_train_view_and_try_a_case(page, launch):
    server = launch(api_key="a key")
    page.goto(server.url)
    page.get_by_label("API key").fill("a key")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No models yet")).to_be_visible()
    page.get_by_role("main").get_by_role("link", name="Train a tree").click()

    page.locator("#file").set_input_files({"name": "a", "mimeType": "a/b", "buffer": b"a,b\n"})
    expect(page.get_by_role("alert")).to_contain_text("empty")
    page.locator("#file").set_input_files(LOANS)
    expect(page.get_by_label("How to read applied_on")).to_have_value("datetime")
    page.get_by_label("Column to predict").select_option("approved")
    page.get_by_role("button", name="Train").click()

    expect(page.get_by_text("95% interval")).to_be_visible()
    page.get_by_label("age", exact=True).fill("40")
    page.get_by_label("annual_income", exact=True).fill("90000")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_contain_text("yes")
    expect(page.locator("#path li").first).to_contain_text("annual_income >")
    expect(page.locator(".node.lit")).to_have_count(page.locator("#path li").count() + 1)

    page.locator(".split").first.press("Enter")
    expect(page.locator(".node:visible")).to_have_count(1)
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".node:visible")).to_have_count(page.locator(".node").count())


def test_names_stay_text_on_every_page(page, launch):
    server = launch()
    content = f"{MARKUP},{MARKUP}y\n{MARKUP},{MARKUP}\nb,c\n".encode()
    model = server.client.train(file=content, target=f"{MARKUP}y")
    page.goto(f"{server.url}/ui/new")
    page.locator("#file").set_input_files({"name": "a", "mimeType": "a/b", "buffer": content})
    expect(page.locator("#columns")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    for path in ("/", f"/ui/models/{model['id']}"):
        page.goto(server.url + path)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
    page.locator("#case select").select_option(MARKUP)
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#result")).to_contain_text(f"{MARKUP} is {MARKUP}")
    assert page.locator("img").count() == 0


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


def test_a_missing_model_has_a_page_that_says_so(client):
    response = client.get("/ui/models/nothing")
    assert (response.status_code, "There is no model" in response.text) == (404, True)


def test_a_case_shows_the_probability_of_the_class_that_is_answered(page, one_client):
    model = one_client.train(X=[[0]] * 4, y=["bad", *["good"] * 3], costs={"bad": {"good": 5}})
    page.goto(f"{one_client.base_url}/ui/models/{model['id']}")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#answer")).to_contain_text("bad (25%)")


def test_a_forest_shows_its_first_tree_and_answers_a_case(page, one_client):
    model = one_client.train_loans(algorithm="forest", hyperparameters={"n_estimators": 9})
    page.goto(f"{one_client.base_url}/ui/models/{model['id']}")
    expect(page.get_by_role("heading", name="Its first tree")).to_be_visible()
    page.get_by_label("annual_income", exact=True).fill("90000")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#contributions")).to_contain_text("annual_income")
