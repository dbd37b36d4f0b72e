from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@contextmanager
def _page_on(browser, screen):
    """In Tokyo, so that a time in UTC shows. No script may fail, and no page be too wide."""
    page = browser.new_page(ignore_https_errors=True, timezone_id="Asia/Tokyo", **SCREENS[screen])
    page.set_default_timeout(60_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    with page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert errors == []


@pytest.fixture
def page(browser):
    with _page_on(browser, "desktop") as page:
        yield page


@pytest.fixture
def phone(browser):
    with _page_on(browser, "phone") as page:
        yield page


@pytest.fixture(params=SCREENS)
def any_page(request, browser):
    with _page_on(browser, request.param) as page:
        yield page
