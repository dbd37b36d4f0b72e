"""The verdict on a challenger: a paired difference, whose interval covers as it says."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import cartserve
from cartserve.errors import BadInput
from cartserve.metrics.differences import influences_on, paired_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.params.base import Objective
from tests.support.lending import borrowers

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

RULE = DecisionRule(2, 1, costs=np.array([[0.0, 1], [4, 0]]))
POISSON = SimpleNamespace(hyperparameters=SimpleNamespace(objective=Objective.of("poisson", None)))
JUDGE = SimpleNamespace(rule=RULE, report=POISSON)


def two_models(measure, rng, n_rows, is_weighted=False, rows_per_subject=1):
    """Rows of a made-up world, as two models answer them that share most of their errors."""

    def noise():
        return rng.normal(size=n_rows // rows_per_subject).repeat(rows_per_subject)

    signal, shared, weights = noise(), noise() * 0.5, rng.uniform(0.2, 2, n_rows) ** is_weighted
    guesses = signal + shared + noise() * 0.3, signal + shared * 0.9 + noise() * 0.2
    if measure == "d2":
        targets, answers = rng.poisson(np.exp(signal / 2)), np.exp(np.divide(guesses, 2))[..., None]
    elif measure in ("r2", "mae"):
        targets, answers = signal + noise(), np.array(guesses)[..., None]
    else:
        targets, risks = rng.random(n_rows) < expit(signal - 1.5), expit(np.subtract(guesses, 1.5))
        answers = np.stack([1 - risks, risks], axis=-1)
    rule = RULE if answers.shape[-1] == 2 else None
    return [
        ScoredRows.of(Predictions.from_dense(each).decided_by(rule), targets * 1.0, weights, 0)
        for each in answers
    ]


def figure_of(measure, rows):
    """By scikit-learn."""
    truth, weighted = rows.targets, {"sample_weight": rows.weights}
    last, answers = rows.predictions.probabilities()[:, -1], rows.predictions.class_indexes()
    return {
        "roc_auc": lambda: metrics.roc_auc_score(truth, last, **weighted),
        "log_loss": lambda: metrics.log_loss(truth, last, **weighted),
        "accuracy": lambda: metrics.accuracy_score(truth, answers, **weighted),
        "cost": lambda: np.average(RULE.costs[truth.astype(int), answers], weights=rows.weights),
        "r2": lambda: metrics.r2_score(truth, last, **weighted),
        "mae": lambda: metrics.mean_absolute_error(truth, last, **weighted),
        "d2": lambda: metrics.d2_tweedie_score(truth, last, power=1, **weighted),
    }[measure]()


def coverage(measure, n_rows, units=(), **world):
    rng = np.random.default_rng(0)
    before, after = (
        figure_of(measure, each) for each in two_models(measure, rng, 500_000, **world)
    )
    hits = []
    for _ in range(600):
        pair = [
            influences_on(measure, each, JUDGE)
            for each in two_models(measure, rng, n_rows, **world)
        ]
        low, high = paired_interval(*pair, list(units))
        hits.append(low <= after - before <= high)
    return np.mean(hits)


MEASURES = ["roc_auc", "log_loss", "accuracy", "cost", "r2", "mae", "d2"]


@pytest.mark.parametrize("measure", MEASURES)
def test_the_figures_are_those_of_scikit_learn(measure):
    for rows in two_models(measure, np.random.default_rng(0), 500, is_weighted=True):
        figure, terms = influences_on(measure, rows, JUDGE)
        assert (figure, terms.sum()) == pytest.approx((figure_of(measure, rows), 0))


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("n_rows", "is_weighted"), [(200, False), (600, True)])
def test_a_paired_interval_covers_at_its_rate(measure, n_rows, is_weighted):
    assert 0.925 <= coverage(measure, n_rows, is_weighted=is_weighted) <= 0.99


def test_rows_of_one_subject_count_as_one():
    subjects = np.arange(600) // 10
    assert coverage("r2", 600, rows_per_subject=10) < 0.6
    assert 0.925 <= coverage("r2", 600, [subjects], rows_per_subject=10) <= 0.98


TRAINING, FRESH = (pd.DataFrame(borrowers(seed)) for seed in (0, 1))


def fitted(kind, target="status", **settings):
    return kind(**settings).fit(TRAINING.drop(columns=target), TRAINING[target])


def difference(first, second, target="status", rows=FRESH, **fields):
    found = first.compare(second, rows.drop(columns=target), rows[target], **fields)
    before, after = (each[found["difference"]["metric"]] for each in found["scores"])
    assert found["difference"]["value"] == pytest.approx(after - before)
    return found["difference"]


@pytest.mark.parametrize(
    ("target", "settings", "metric"),
    [
        ("status", {}, "roc_auc"),
        ("status", {"costs": {"bad": {"good": 4}}}, "cost"),
        ("home", {}, "accuracy"),
        ("years", {}, "r2"),
        ("debt", {"criterion": "poisson"}, "d2"),
    ],
)
def test_the_measure_fits_the_models_and_the_overgrown_one_loses(target, settings, metric):
    kind = cartserve.TreeRegressor if metric in ("r2", "d2") else cartserve.TreeClassifier
    small, overgrown = (fitted(kind, target, max_depth=each, **settings) for each in (3, -1))
    found, swapped = difference(small, overgrown, target), difference(overgrown, small, target)
    assert found["metric"] == metric
    assert swapped["interval"] == pytest.approx([-end for end in reversed(found["interval"])])
    assert target == "home" or (found["better"], swapped["better"]) == ("self", "other")
    assert difference(small, small, target) == {
        "metric": metric,
        "value": 0,
        "interval": [0, 0],
        "better": None,
    }


def test_other_costs_are_not_compared_and_few_rows_give_no_verdict():
    cheap = fitted(cartserve.TreeClassifier, max_depth=4, costs={"bad": {"good": 2}})
    dear = fitted(cartserve.TreeClassifier, max_depth=4, costs={"bad": {"good": 9}})
    assert difference(cheap, dear)["metric"] == "roc_auc"
    assert difference(cheap, dear, metric="accuracy")["better"] == "self"
    with pytest.raises(BadInput, match="not in 'cost'"):
        difference(cheap, dear, metric="cost")
    X = FRESH.drop(columns="status")
    disputed = FRESH[(cheap.predict(X) != dear.predict(X)) & (FRESH["status"] == "good")]
    found = difference(cheap, dear, rows=disputed.head(3))
    assert (found["metric"], found["value"], found["better"]) == ("accuracy", -1, None)
    assert "difference" not in cheap.compare(dear, X)


def test_a_models_group_widens_the_interval_where_its_rows_repeat():
    people = TRAINING.assign(person=TRAINING.index // 3)
    X, y = people.drop(columns="status"), people["status"]
    pair = [cartserve.TreeClassifier(max_depth=each, group="person").fit(X, y) for each in (2, 4)]
    once = FRESH.head(300).assign(person=range(300))
    repeated = pd.concat([once] * 9, ignore_index=True)
    widths = [
        np.ptp(difference(*pair, rows=rows)["interval"])
        for rows in (once, repeated, repeated.drop(columns="person"))
    ]
    assert widths == pytest.approx([widths[0], widths[0], widths[0] / 3], rel=0.1)


def test_a_time_that_the_models_do_not_read_need_not_be_readable():
    X, y = TRAINING.drop(columns="status"), TRAINING["status"]
    X["day"] = np.arange(len(X)) // 100
    pair = [cartserve.TreeClassifier(max_depth=each, time="day").fit(X, y) for each in (1, 2)]
    assert difference(*pair, rows=FRESH.assign(day="soon")) == difference(*pair)
