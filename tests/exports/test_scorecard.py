"""The `scorecard` export: its scale and its limits. The laws add cards up by hand."""

import json

import numpy as np
import pandas as pd
import pytest

import cartserve
from cartserve.errors import BadInput
from tests.laws.printed_cards import assert_card_gives_the_answers, read_card
from tests.support.lending import borrowers
from tests.support.server import refusal

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


@pytest.fixture(scope="module")
def table():
    X = pd.DataFrame(borrowers(0, 2000))
    return X.drop(columns="status"), X["status"]


@pytest.fixture(scope="module")
def fitted(table):
    return cartserve.AdditiveClassifier(leaf_budget=14, costs={"bad": {"good": 4}}).fit(*table)


@pytest.fixture(scope="module")
def model(client, fitted):
    return client.post("/models/import", content=fitted.export("json")).json()


@pytest.mark.parametrize(
    ("scale", "opening"),
    [
        ({}, "A total of 600 is odds of 50 to 1 for 'good' against 'bad', and each 20 more"),
        ({"points": 0, "odds": 1, "points_to_double": 1000}, "of 0 is odds of 1 to 1"),
        ({"points": 700.5, "odds": 0.25}, "of 700.5 is odds of 0.25 to 1"),
    ],
)
def test_points_follow_the_scale_that_is_asked_for(client, model, fitted, table, scale, opening):
    text = client.export(model, "scorecard", **scale).text
    card = read_card(text)
    assert (text, opening in card["note"][0]) == (fitted.export("scorecard", **scale), True)
    assert list(card) == ["line", "term", "condition", "rows", "share_bad", "points", "note"]
    assert_card_gives_the_answers(card, fitted, table[0])


def test_more_points_speak_against_the_positive_class(table):
    for_good, for_bad = (
        read_card(
            cartserve.AdditiveClassifier(positive_class=label).fit(*table).export("scorecard")
        )
        for label in ("bad", "good")
    )
    assert for_good["points"][1:].tolist() == (-for_bad["points"][1:]).tolist()
    assert for_good["points"][1:].corr(for_good["share_bad"][1:]) < -0.5


def test_no_cell_is_a_formula_and_a_negative_bound_needs_no_apostrophe():
    x = np.linspace(-9, 9, 400)
    X = pd.DataFrame({"x": x, "=SUM(A1)": np.resize(["p", "q"], 400)})
    y = x + 5 * (X["=SUM(A1)"] == "p")
    card = read_card(cartserve.AdditiveRegressor(leaf_budget=5).fit(X, y).export("scorecard"))
    openings = {text[0] for text in [*card["term"], *card["condition"]]}
    assert openings == {"b", "a", "x", "(", "'"}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("scorecard&odds=0", "odds"),
        ("scorecard&points=nan", "points"),
        ("scorecard&points_to_double=-20", "points_to_double"),
        ("scorecard&tree=0", "whole model"),
        ("sql&points=500", "`points` is for `scorecard`"),
        ("rules", "Export `scorecard`"),
    ],
)
def test_what_cannot_apply_is_refused(client, model, query, message):
    assert message in refusal(client.get(f"/models/{model['id']}/export?format={query}"))


def test_only_an_additive_model_has_a_card_and_only_classes_have_odds(table):
    X, y = table
    with pytest.raises(BadInput, match="algorithm `additive`"):
        cartserve.TreeClassifier(max_depth=1).fit(X, y).export("scorecard")
    with pytest.raises(BadInput, match="`odds` is for classes"):
        cartserve.AdditiveRegressor().fit(X, (y == "bad") * 1.0).export("scorecard", odds=3)


def test_an_edited_card_is_printed_as_it_predicts(fitted, table, tmp_path):
    document = json.loads(fitted.export("json"))
    document["trees"][0][-1]["values"][0] += 1
    root = document["trees"][-1][0]
    kept = ("samples", "weight", "row_weight", "impurity", "classes", "counted_classes", "counts")
    document["trees"][-1] = [
        {"left": None, "right": None, "values": [0.7]} | {k: root[k] for k in kept}
    ]
    (tmp_path / "model.json").write_text(json.dumps(document))
    edited = cartserve.load(tmp_path / "model.json")
    assert edited.warnings_[-1]["code"] == "edited_model"
    assert_card_gives_the_answers(read_card(edited.export("scorecard")), edited, table[0])


def test_boosted_trees_cannot_pass_for_a_card(client, table):
    for depth, message in ((1, "`counts` of its own class"), (5, "one feature, or two")):
        boosted = cartserve.BoostingClassifier(n_estimators=1, max_depth=depth, max_features=None)
        document = json.loads(boosted.fit(*table).export("json")) | {"algorithm": "additive"}
        assert message in refusal(client.post("/models/import", json=document))
