import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(
            ignore_https_errors=True
        )
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []
