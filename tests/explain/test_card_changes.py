"""An additive model's counterfactuals, against a search through every changed row."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from cartserve import AdditiveClassifier
from tests.support.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
EVERY_ROW = pd.DataFrame(product(range(6), range(6), range(6), "pqr"), columns=list("abcd"))


@pytest.fixture(scope="module")
def fitted():
    X = EVERY_ROW.sample(4000, replace=True, random_state=0)
    signal = X["a"] + 0.7 * X["b"] - 0.4 * X["c"] + 1.5 * (X["d"] == "q")
    y = signal + np.random.default_rng(0).logistic(size=4000) > 6
    return AdditiveClassifier(interactions=0, independent_rows=True).fit(X, y)


def changed(row, suggestion):
    return row | {each["feature"]: each["value"] for each in suggestion["changes"]}


@pytest.mark.parametrize(
    ("moves", "allows"),
    [
        ({}, lambda rows, row: rows == rows),
        ({"fixed": ["a"]}, lambda rows, row: rows[["a"]] == row["a"]),
        ({"only_up": ["c"]}, lambda rows, row: rows[["c"]] >= row["c"]),
    ],
)
def test_the_first_suggestion_has_the_fewest_changes_and_none_can_be_smaller(fitted, moves, allows):
    is_wanted = fitted.predict(EVERY_ROW)
    rows = EVERY_ROW[~is_wanted][::9].to_dict("records")
    sizes = set()
    for row, found in zip(rows, fitted.counterfactuals(rows, True, **moves), strict=True):
        reachable = EVERY_ROW[is_wanted & allows(EVERY_ROW, row).all(axis=1)]
        assert bool(found["suggestions"]) == bool(len(reachable))
        for place, suggestion in enumerate(found["suggestions"]):
            after = pd.Series(changed(row, suggestion))
            assert (reachable == after).all(axis=1).any()
            assert suggestion["probability"] == fitted.predict_proba([dict(after)])[0, 1]
            if not place:
                sizes.add(len(suggestion["changes"]))
                assert len(suggestion["changes"]) == (reachable != pd.Series(row)).sum(axis=1).min()
            for name in {each["feature"] for each in suggestion["changes"]} - {"d"}:
                nearer = dict(after) | {name: after[name] + np.sign(row[name] - after[name])}
                assert not fitted.predict([nearer])[0]
    assert sizes >= {1, 2}


def test_a_class_without_terms_of_its_own_has_the_reasons_against_the_others():
    x = np.arange(300.0)
    fitted = AdditiveClassifier(leaf_budget=4).fit(x[:, None], np.digitize(x, [100, 200]))
    assert sorted(fitted.explain([[150]])[0]["reasons"]) == ["x0 <= 199.5", "x0 > 99.5"]


def test_a_row_that_has_the_answer_needs_no_change(fitted):
    (found,) = fitted.counterfactuals([{"a": 5, "b": 5, "c": 0, "d": "q"}], True)
    assert [(each["changes"], each["leaf"]) for each in found["suggestions"]] == [([], None)]


def test_a_text_loses_and_gains_words_and_is_blanked_only_if_allowed():
    X, y = reviews()
    fitted = AdditiveClassifier().fit(X, y)
    rows = X[fitted.predict(X) == "unhappy"][:8].to_dict("records")
    wanted = next(label for label in fitted.classes_ if label != "unhappy")
    for allow_missing in (False, True):
        results = fitted.counterfactuals(rows, wanted, allow_missing=allow_missing)
        for row, found in zip(rows, results, strict=True):
            first = found["suggestions"][0]
            assert fitted.predict([changed(row, first)]) == [wanted]
            for change in first["changes"]:
                assert allow_missing or "contain" in change["condition"]
                assert change["current"] == row["review"]
