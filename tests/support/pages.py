"""Steps that several browser tests take."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.support.server import eventually


def csv_of(records):
    pd.DataFrame(records).to_csv(text := io.StringIO(), index=False)
    return text.getvalue().encode()


def pick(page, content, name="table.csv"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def type_into(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_model(page, client, model):
    page.goto(f"{client.base_url}/ui/models/{model['id']}")
    expect(page.locator("#model")).to_have_attribute("aria-busy", "false")


def download(page, button):
    """The name and the content of the file that a button saves."""
    with page.expect_download() as saved:
        press(page, button)
    return saved.value.suggested_filename, saved.value.path().read_bytes()


def lies_within(inner, outer):
    one, other = inner.bounding_box(), outer.bounding_box()
    return all(
        other[start] - 1 <= one[start] and one[start] + one[size] <= other[start] + other[size] + 1
        for start, size in (("x", "width"), ("y", "height"))
    )


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True)).last


def predict(page, case):
    for name, text in case.items():
        page.get_by_label(name, exact=True).fill(text)
    press(page, "Predict")
    expect(page.locator("#answer")).to_be_visible()
    return page.locator("#answer").inner_text()


def choose_target(page, name):
    page.get_by_label("Column to predict").select_option(name)
    expect(page.locator("#state")).to_contain_text("with a label")


def train(page, client):
    press(page, "Train")
    expect(page.get_by_text("95% interval")).to_be_visible()
    return client.ended(page.url.rpartition("/")[2])


def train_again(page, client, model):
    page.goto(f"{client.base_url}/ui/models/{model['id']}")
    page.get_by_role("link", name="Train again").click()
    expect(page.get_by_label("Column to predict")).not_to_have_value("")


def hold_back(page, pattern):
    """Requests that fit wait in the list that is returned, until the test lets them go on."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def until(page, check):
    """Unlike a sleep, this lets the browser's events come in."""
    eventually(lambda: page.wait_for_timeout(10) or check())
