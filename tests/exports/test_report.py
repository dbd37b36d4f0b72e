"""The document for the file."""

import re
from hashlib import sha256
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cartserve
from cartserve.exports.charts import round_ticks
from tests.support.lending import borrowers
from tests.support.outcomes import loans, outcomes_of, post_outcomes
from tests.support.pages import csv_of
from tests.support.server import codes

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

TRAINING = borrowers(0, 600)
MARKUP = "</title></text><script>alert(1)</script><img src=x>\"'&amp;"


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self._parts = set(), set(), []
        self.feed(html)
        self.text = " ".join(" ".join(self._parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self._parts.append(data)


def test_it_has_the_models_whole_story_from_the_service(client):
    file, rows = csv_of(TRAINING), loans(1, 300)
    first = client.train(file=file, target="status", ignore=["region"], name="Spring")
    second = client.train(data=TRAINING, like=first["id"])
    for model, comment in ((first, "Signed off"), (second, "Newer")):
        client.put("/aliases/filed", json={"model_id": model["id"], "comment": comment})
    client.predict(first, "?key=loan", data=rows)
    post_outcomes(client, "filed", outcomes_of(rows[:240]))
    response, score = client.export(first, "report"), client.read(f"/models/{first['id']}/score")
    text = Document(response.text).text
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert first["fingerprint"] == second["fingerprint"]
    rules = pd.read_csv(BytesIO(client.export(first, "csv").content))["rule"]
    for expected in (
        *("Spring", first["id"], first["fingerprint"], sha256(file).hexdigest()),
        *('ignore ["region"]', f"ROC AUC {score['roc_auc']:.3g}", "probability of bad", *rules),
        *("Signed off", "next model said: Newer", "300 keys, of which 240", "300 240 80.0%"),
    ):
        assert expected in text


@pytest.mark.parametrize("algorithm", ["tree", "additive"])
def test_it_runs_nothing_fetches_nothing_and_keeps_text_as_text(sqlite_server, algorithm):
    client = sqlite_server.client
    rows = [
        {MARKUP: row["years"], "kind" + MARKUP: row["home"] + MARKUP, "y": row["status"] + MARKUP}
        for row in borrowers(0)
    ]
    model = client.train(
        data=rows, target="y", algorithm=algorithm, name=MARKUP, description=MARKUP
    )
    client.put(f"/aliases/marked-{algorithm}", json={"model_id": model["id"], "comment": MARKUP})
    html = client.export(model, "report").text
    document = Document(html)
    assert document.tags.isdisjoint({"script", "img", "link", "a", "iframe"})
    assert document.attributes.isdisjoint({"src", "href"})
    assert (document.text.count(MARKUP) > 8, re.search(r"url\(|@import|https?:", html)) == (
        True,
        None,
    )


def fingerprint_of(X, y, **weights):
    report = (
        cartserve.TreeRegressor(max_depth=1, intervals=True).fit(X, y, **weights).export("report")
    )
    return re.search(r"<code>([0-9a-f]{64})</code>", report)[1]


def test_the_fingerprint_follows_the_rows_and_not_how_they_lie_in_memory():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y, edited = X[:, 0], X.copy()
    edited[-1, -1] = np.nextafter(edited[-1, -1], 9)
    assert fingerprint_of(X, y) == fingerprint_of(np.asfortranarray(X), y)
    others = [(edited, y), (X, y + 1), (sparse.csr_array(X), y), (sparse.csr_array(edited), y)]
    found = {fingerprint_of(X, y), fingerprint_of(X, y, sample_weight=np.abs(y))}
    assert len(found | {fingerprint_of(*each) for each in others}) == 6


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0]], [1]),
        ([[row * 1e-300] for row in range(40)], [row * 1e40 for row in range(40)]),
        ([[1e15 + row] for row in range(40)], [-1e9 - row / 1e3 for row in range(40)]),
        ([[f"08:{row:02}"] for row in range(40)], range(40)),
    ],
)
def test_an_odd_model_has_a_report_too(X, y):
    text = Document(cartserve.TreeRegressor(max_depth=2).fit(X, list(y)).export("report")).text
    assert ("max_depth 2" in text, re.search(r"\b(nan|inf|None)\b", text)) == (True, None)


def test_ticks_are_round_and_span_the_values():
    assert round_ticks([0.3, 8.2]) == [0, 2, 4, 6, 8, 10]
    assert round_ticks([5, 5]) == [4, 6]


def test_a_comparison_on_a_models_own_file_says_so(client):
    file = csv_of(TRAINING)
    one, other = (client.train(file=each, target="status") for each in (csv_of(borrowers(2)), file))
    path = f"/models/{one['id']}/compare/{other['id']}"
    (warning,) = client.send_table(path, file).json()["warnings"]
    assert (warning["code"], other["id"] in warning["message"]) == ("optimistic_score", True)
    assert codes(client.send_table(path, csv_of(borrowers(3, 99))).json()) == []
