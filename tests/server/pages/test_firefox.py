"""Firefox keeps a page alive behind Back, and reads a changed file in its own way."""

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from tests.support.server import LOANS, eventually, free_port

pytestmark = pytest.mark.slow

LINES = LOANS.read_bytes().splitlines(keepends=True)


@pytest.fixture(scope="module")
def firefox(firefox_program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    browser = Marionette(
        bin=firefox_program,
        port=free_port(),
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
    )
    browser.start_session()
    browser.timeout.implicit = 60
    yield browser
    browser.cleanup()


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def wait_for_text(firefox, selector, words):
    script = "return document.querySelector(arguments[0])?.textContent"
    eventually(lambda: words in (firefox.execute_script(script, [selector]) or ""))


def train(firefox, client):
    find(firefox, "#train").click()
    eventually(lambda: "/ui/models/" in firefox.get_url())
    return client.ended(firefox.get_url().rpartition("/")[2])


@pytest.fixture
def chosen(firefox, client, tmp_path):
    """The file, in a form that has some choices for it."""
    (file := tmp_path / "loans.csv").write_bytes(b"".join(LINES))
    firefox.navigate("about:blank")
    firefox.navigate(f"{client.base_url}/ui/new")
    find(firefox, "#file").send_keys(str(file))
    find(firefox, "#target [value=approved]").click()
    wait_for_text(firefox, "#state", "120 with a label")
    find(firefox, "[aria-label='How to read city'] [value=ignore]").click()
    wait_for_text(firefox, "#state", "120 with a label")
    return file


def test_back_keeps_the_choices_for_the_same_file_and_for_a_corrected_one(firefox, client, chosen):
    first = train(firefox, client)
    for n_rows in (120, 100):
        wait_for_text(firefox, "#quality", "95% interval")
        firefox.go_back()
        if n_rows < 120:
            chosen.write_bytes(b"".join(LINES[: n_rows + 1]))
        find(firefox, "#file").send_keys(str(chosen))
        wait_for_text(firefox, "#state", f"{n_rows} with a label")
        model = train(firefox, client)
        assert (model["rows"], model["request"]) == (n_rows, first["request"])
        assert (model["id"] == first["id"]) == (n_rows == 120)
    assert first["request"] == {"target": "approved", "ignore": ["city"]}


def test_a_file_that_changed_on_disk_is_asked_for_again(firefox, client, chosen):
    chosen.write_bytes(b"".join(LINES[:101]))
    find(firefox, "#train").click()
    wait_for_text(firefox, "#problem", "loans.csv has changed")
    find(firefox, "#file").send_keys(str(chosen))
    wait_for_text(firefox, "#state", "100 with a label")
    model = train(firefox, client)
    assert (model["rows"], model["ignore"]) == (100, ["city"])
