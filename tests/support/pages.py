"""Steps that several browser tests take."""

import io

import pandas as pd
from playwright.sync_api import expect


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
