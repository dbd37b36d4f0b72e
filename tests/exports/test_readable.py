import re
import subprocess
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from cartserve.basics.rounding import is_rounding_of, round_numbers
from tests.support.server import refusal

pytestmark = pytest.mark.quick

MARKUP = "<i>&amp;\"\\N'</i>"


@pytest.fixture(scope="module")
def small(client):
    rows = [[48_100, "single"], [48_300, "single"], [48_300, "married"], [48_300, "single"]]
    return client.train(X=rows, y=["no", "yes", "no", "yes"], feature_names=["income", "family"])


@pytest.fixture(scope="module")
def marked(client):
    return client.train(X=[[MARKUP], ["b\x01\nc"]], y=[MARKUP, "z"], feature_names=[MARKUP])


def test_text(client, small):
    assert client.export(small, "text").text.splitlines() == [
        "y: no (50%, 4 rows: 2 no, 2 yes)",
        "|-- family is married: no (100%, 1 row)",
        "|-- family is not married",
        "|   |-- income <= 48,200: no (100%, 1 row)",
        "|   |-- income > 48,200: yes (100%, 2 rows)",
    ]


def test_rules_merge_the_conditions_on_a_feature(client):
    model = client.train(X=[[x] for x in (1, 1, 1, 1, 2, 2, 3)], y=list("aaaabbc"))
    assert client.export(model, "rules").text.splitlines() == [
        "if x0 <= 1.5 then y = a (100%, 4 rows)",
        "if 1.5 < x0 <= 2.5 then y = b (100%, 2 rows)",
        "if x0 > 2.5 then y = c (100%, 1 row)",
    ]


def test_splits_of_dates_read_as_dates(client):
    model = client.train(X=[["3 Mar 2025"], ["2025-03-04"]], y=["a", "b"])
    split = client.nodes(model)[0]["split"]
    assert (split["threshold"], split["condition"]) == ("2025-03-03T12:00:00", "x0 <= 2025-03-03")


def texts_of(svg):
    return {
        "".join(element.itertext())
        for element in ElementTree.fromstring(svg).iterfind(".//{*}text")
    }


def test_names_stay_text_in_svg(client, marked):
    assert f"{MARKUP} is {MARKUP}" in texts_of(client.export(marked, "svg").content)


def test_names_stay_text_in_dot(client, marked, graphviz):
    dot = client.export(marked, "dot").content
    drawn = subprocess.run([graphviz, "-Tsvg"], input=dot, capture_output=True, check=True)
    assert f"{MARKUP} is {MARKUP}" in texts_of(drawn.stdout)


@pytest.mark.parametrize(
    ("node", "change", "cause"),
    [
        (2, {"left": 0}, "cycle"),
        (2, {"right": 99}, "past the last node"),
        (0, {"right": 1}, "preorder"),
        (0, {"right": None}, "one child"),
        (2, {"left": None, "right": None}, "cannot be reached"),
        (0, {"feature": 2}, "feature index"),
        (0, {"feature": -1}, "feature"),
        (0, {"categories": [2]}, "category indexes"),
        (0, {"threshold": 0.5}, "threshold on a category"),
        (1, {"classes": [2]}, "class indexes"),
        (1, {"values": [0.5]}, "add up to 1"),
        (None, {"version": 99}, "version, 99, is unknown"),
        (None, {"nodes": []}, "nodes"),
    ],
)
def test_a_broken_document_is_not_imported(client, small, node, change, cause):
    document = client.export(small, "json").json()
    (document if node is None else document["nodes"][node]).update(change)
    assert cause in refusal(client.post("/models/import", json=document))


@pytest.mark.parametrize("algorithm", ["tree", "forest"])
def test_a_threshold_a_hair_from_a_value_is_short_and_still_true(client, algorithm):
    rows = [[0, 19.2], [0, 19.4]] * 9 + [[1, 19.3], [1, 19.0], [1, 19.6]] * 9
    settings = {"max_depth": 3} | (
        {"n_estimators": 1, "max_features": 2} if algorithm == "forest" else {}
    )
    y = ["a", "b"] * 9 + ["c"] * 27
    model = client.train(
        X=rows, y=y, algorithm=algorithm, hyperparameters=settings, independent_rows=True
    )
    (shown,) = set(re.findall(r"x1 \S+ ([\d.]+)", client.export(model, "text", tree=0).text))
    assert len(shown) <= 7
    assert 19.2 < float(shown) < 19.3
    assert client.predict(model, X=[[0, 19.3]])["predictions"] == ["b"]


def test_nearly_all_is_not_called_all(client):
    model = client.train(X=[[0]] * 3000, y=["a"] + ["b"] * 2999, hyperparameters={"max_depth": 1})
    assert "99.97%" in client.export(model, "text").text


def test_a_picture_keeps_signs_apart_from_right_to_left_words(client):
    model = client.train(X=[[-1], [0]], y=["a", "b"], feature_names=["גיל הלקוח"])
    assert "גיל הלקוח\u200e &lt;= -0.5" in client.export(model, "svg").text


@pytest.mark.parametrize(("threshold", "shown"), [(None, "52,000"), (61_234.5, "61,234.5")])
def test_an_export_without_a_checksum_shows_a_threshold_that_fits(client, threshold, shown):
    document = client.export(client.train_loans(hyperparameters={"max_depth": 1}), "json").json()
    del document["checksum"]
    document["nodes"][0]["threshold"] = threshold or document["nodes"][0]["threshold"]
    model = client.post("/models/import", json=document | {"version": 5}).json()
    assert f"annual_income <= {shown} " in client.export(model, "rules").text


def test_every_short_threshold_is_known_for_a_rounding_of_its_own():
    rng = np.random.default_rng(0)
    for decimals in (-2, 0, 1, 3):
        values = np.unique((rng.normal(size=3_000) * 10.0 ** (3 - decimals)).round(decimals))
        for width in (1, 2, 7):  # A node's own rows can have others between them.
            exact = values[:-width] / 2 + values[width:] / 2
            places = values.searchsorted(exact, "right")
            shown = round_numbers(exact, values[places - 1], values[places])
            assert all(map(partial(is_rounding_of, is_time=False), shown.tolist(), exact.tolist()))
