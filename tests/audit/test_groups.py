"""The check by group: who is flagged, who wrongly, and bands of a number."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import cartserve
from cartserve.errors import BadInput
from cartserve.metrics.fairness import Rate, fairness_fields
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.predictions import Predictions
from tests.support.lending import borrowers
from tests.support.server import codes, refusal

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

TRAINING, FRESH = (pd.DataFrame(borrowers(seed, 1500)) for seed in (0, 1))
X, Y = FRESH.drop(columns="status"), FRESH["status"]


@pytest.fixture(scope="module")
def model():
    tree = cartserve.TreeClassifier(max_depth=4, costs={"bad": {"good": 4}})
    return tree.fit(TRAINING.drop(columns=["status", "region"]), TRAINING["status"])


def test_each_groups_rates_are_counted_from_its_own_rows(model):
    score = model.evaluate(X, Y, by="home", reference="OWN")
    is_flagged, is_bad = model.predict(X) == "bad", (Y == "bad").to_numpy()
    of_owners = is_flagged[X["home"] == "own"].mean()
    assert score["reference"] == "own"
    for group in score["groups"]:
        own = (X["home"] == group["value"]).to_numpy()
        rates = {
            "flagged": is_flagged[own],
            "false_positive_rate": is_flagged[own & ~is_bad],
            "false_negative_rate": ~is_flagged[own & is_bad],
        }
        for name, hits in rates.items():
            wilson = binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
            assert group[name] == pytest.approx(hits.mean())
            assert group[f"{name}_interval"] == pytest.approx(list(wilson))
        assert group["flagged_ratio"] == pytest.approx(group["flagged"] / of_owners)
        assert group["unflagged_ratio"] == pytest.approx((1 - group["flagged"]) / (1 - of_owners))
        low, high = group["flagged_ratio_interval"]
        assert low == high == 1 if group["value"] == "own" else low < group["flagged_ratio"] < high


def rows_flagged(is_flagged):
    predictions = Predictions.from_dense(np.column_stack([~is_flagged, is_flagged]) * 1.0)
    return ScoredRows.of(predictions, np.zeros(len(is_flagged)), None, 0)


@pytest.mark.parametrize(("share", "n_rows", "of_reference"), [(0.6, 30, 0.2), (0.03, 80, 0.1)])
def test_the_interval_of_a_ratio_covers_at_its_rate(share, n_rows, of_reference):
    rng, hits = np.random.default_rng(0), []
    for _ in range(1000):
        reference = Rate.of(rng.random(200) < of_reference, np.ones(200))
        fields = fairness_fields(rows_flagged(rng.random(n_rows) < share), 1, reference)
        low, high = fields["flagged_ratio_interval"]
        hits.append(low <= share / of_reference <= high)
    assert 0.93 <= np.mean(hits) <= 0.98


def test_what_the_rows_do_not_define_is_left_out():
    nobody = Rate.of(np.zeros(9, bool), np.ones(9))
    fields = fairness_fields(rows_flagged(np.ones(5, bool)), 1, nobody)
    assert not {"flagged_ratio", "false_negative_rate"} & fields.keys()
    assert (fields["unflagged_ratio"], fields["false_positive_rate"]) == (0, 1)


def test_a_band_starts_at_its_edge_and_any_number_in_it_names_it(model):
    score = model.evaluate(X, Y, by="income", by_edges=np.array([30, 50]), reference=55)
    income = X["income"]
    assert [(group["value"], group["rows"]) for group in score["groups"]] == [
        ("income < 30", (income < 30).sum()),
        ("30 <= income < 50", income.between(30, 50, "left").sum()),
        ("income >= 50", (income >= 50).sum()),
        (None, income.isna().sum()),
    ]
    assert score["reference"] == "income >= 50"
    assert model.evaluate(X, Y, by="income", by_edges=[30, 50], reference="income >= 50") == score


def test_a_number_of_many_values_is_banded_unless_told_not_to_be(model):
    score = model.evaluate(X, Y, by="debt")
    assert "banded" in codes(score)
    assert [0.12 < group["rows"] / len(X) < 0.3 for group in score["groups"]] == [True] * 5
    assert len(model.evaluate(X, Y, by="debt", by_edges=[])["groups"]) == X["debt"].nunique()
    mostly_zero = X.assign(claims=np.where(X.index % 10, 0, X.index))
    assert len(model.evaluate(mostly_zero, Y, by="claims")["groups"]) == 5


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"by": "home", "reference": "boat"}, "the groups are"),
        ({"by": "home", "by_edges": [1]}, "is for numbers"),
        ({"by": "debt", "by_edges": [3, 3]}, "must rise"),
        ({"by": "debt", "by_edges": [np.nan]}, "finite"),
        ({"by": "debt", "by_edges": [3, 1e9], "reference": 2e9}, "the groups are"),
        ({"reference": "own"}, "needs a column"),
    ],
)
def test_what_cannot_be_grouped_is_refused(model, asked, words):
    with pytest.raises(BadInput, match=words):
        model.evaluate(X, Y, **asked)


def test_the_service_takes_the_same_fields_in_a_form(sqlite_server, model):
    with cartserve.Client(sqlite_server.url) as service:
        published = service.publish(model)
        asked = {"by": "years", "by_edges": [5, 20], "reference": 3}
        assert published.score(FRESH, **asked)["groups"] == model.evaluate(X, Y, **asked)["groups"]
    client = sqlite_server.client
    numbers = client.train(data=borrowers(0, 100), target="debt")
    asked = {"data": borrowers(1, 50), "by": "home", "reference": "own"}
    assert "two classes" in refusal(client.post(f"/models/{numbers['id']}/score", json=asked))
