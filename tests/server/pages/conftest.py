from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="module")
def contexts(chromium):
    """By screen. They are in Tokyo, so that a time in UTC shows."""
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        expect.set_options(timeout=60_000)
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        shared = {"ignore_https_errors": True, "timezone_id": "Asia/Tokyo"}
        yield {name: browser.new_context(**shared, **own) for name, own in SCREENS.items()}


@contextmanager
def _page_in(context):
    """No script may fail, and no page be too wide."""
    context.clear_cookies()
    page = context.new_page()
    page.set_default_timeout(60_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    with page:
        yield page
        # A waiting page may be reloading just now, which `evaluate` would not survive.
        expect(page.locator("html")).to_have_js_property("scrollWidth", page.viewport_size["width"])
    assert errors == []


@pytest.fixture
def page(contexts):
    with _page_in(contexts["desktop"]) as page:
        yield page


@pytest.fixture
def phone(contexts):
    with _page_in(contexts["phone"]) as page:
        yield page


@pytest.fixture
def page_in_berlin(contexts):
    """Its clocks change, unlike Tokyo's."""
    with (
        contexts["desktop"].browser.new_context(timezone_id="Europe/Berlin") as context,
        _page_in(context) as page,
    ):
        yield page


@pytest.fixture(params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def any_page(request, contexts):
    with _page_in(contexts[request.param]) as page:
        yield page
