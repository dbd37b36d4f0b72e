"""Additive models: their arithmetic against dense algebra, and what they find in made-up tables."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import roc_auc_score

from cartserve import AdditiveClassifier, AdditiveRegressor, TreeClassifier
from cartserve.errors import BadInput
from cartserve.training.additive.backfitting import Layer
from cartserve.training.additive.budget import _best_runs
from cartserve.training.additive.terms import Axis, Term
from tests.laws.printed_cards import read_card

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
NUMBER, LEVELS = Axis(0, np.zeros(7), False), Axis(1, np.zeros(4), True)


def prior_of(axis):
    """Correlations that fall to 1/e over an ordered axis. Levels and gaps are independent."""
    places = np.arange(axis.n_ordered)
    ordered = np.exp(-abs(places - places[:, None]) / max(axis.n_ordered, 1))
    return block_diag(ordered, np.eye(axis.n_cells - axis.n_ordered))


def swept(axes, direction=0):
    """One term after one sweep, with the rows' cells, targets and weights."""
    rng, n_cells = np.random.default_rng(0), np.prod([axis.n_cells for axis in axes])
    cells, weights = rng.integers(1, n_cells, size=300), rng.uniform(0.2, 1, 300)
    y, term = 5 + np.sin(cells) + rng.normal(size=300), Term.of(axes, cells)
    layer = Layer.of([Term(axes, term.rows, term.cells, term.usual_cell, 300, direction)])
    layer.variances[:], scores = 0.3, np.zeros(300)
    layer.sweep(2.0, np.column_stack([-weights * y, weights]), scores)
    np.testing.assert_allclose(scores, layer.values[cells])
    return layer, cells, y, weights


@pytest.mark.parametrize(
    "axes", [(NUMBER,), (LEVELS,), (NUMBER, NUMBER), (LEVELS, NUMBER), (LEVELS, LEVELS)]
)
def test_a_table_is_the_posterior_mean_of_its_gaussian_process(axes):
    layer, cells, y, weights = swept(axes)
    prior = 0.3 * np.kron(prior_of(axes[0]), prior_of(axes[1]) if axes[1:] else 1)
    free_mean = 1e6
    of_rows = prior[cells][:, cells] + free_mean
    inverse = np.linalg.inv(of_rows + np.diag(2.0 / weights))
    np.testing.assert_allclose(layer.values, (prior + free_mean)[:, cells] @ inverse @ y, atol=1e-5)
    assert 1 + layer.freedoms.sum() == pytest.approx(np.trace(of_rows @ inverse), abs=1e-4)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_constrained_table_is_the_isotonic_regression_of_the_free_one(direction):
    free, constrained = swept((NUMBER,))[0], swept((NUMBER,), direction)[0]
    expected = isotonic_regression(
        free.values[1:-1], sample_weight=free.hessians[1:-1], increasing=direction > 0
    )
    np.testing.assert_allclose(constrained.values[1:], [*expected, free.values[-1]])
    assert (direction * np.diff(constrained.values[:-1]) >= 0).all()


def test_neighbours_are_merged_in_the_best_of_all_ways():
    rng = np.random.default_rng(0)
    weights, values = rng.uniform(0.1, 1, 9), rng.normal(size=9)

    def gain(runs):
        return (np.bincount(runs, weights * values) ** 2 / np.bincount(runs, weights)).sum()

    for n_cuts, found in enumerate(_best_runs(weights * values, weights, 6)):
        ways = (
            np.searchsorted(cuts, range(9), "right") for cuts in combinations(range(1, 9), n_cuts)
        )
        assert (found.max(), gain(found)) == (n_cuts, pytest.approx(max(map(gain, ways))))


def shapes(n_rows=3000, seed=0):
    """The features, a target that is a sum of their shapes and noise, and that sum."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 4)).round(3), columns=["wave", "jump", "u", "v"])
    X["kind"] = rng.choice(list("abcdef"), n_rows)
    X["wave"] = X["wave"].mask(rng.random(n_rows) < 0.1)
    truth = np.sin(3 * X["wave"]).fillna(2) + (X["jump"] > 0.3) + X["kind"].map(ord) % 3 / 2 - 9
    return X, truth + rng.normal(size=n_rows) / 2, truth


def terms_of(fitted):
    return list(dict.fromkeys(read_card(fitted.export("scorecard"))["term"][1:]))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_each_shape_and_no_pair_where_effects_add_up(seed):
    (X, y, _), (fresh, _, truth) = shapes(seed=seed), shapes(seed=9)
    fitted = AdditiveRegressor().fit(X, y)
    assert np.sqrt(np.square(fitted.predict(fresh) - truth).mean()) < 0.11
    assert terms_of(fitted)[0] == "wave"
    assert not any("×" in term for term in terms_of(fitted))
    assert fitted.feature_importances_[2:4].sum() < 0.005


@pytest.mark.slow
def test_many_classes_that_are_nearly_certain_do_not_make_it_diverge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10))
    scores = X @ rng.normal(size=(10, 30))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    fitted = AdditiveClassifier(interactions=0).fit(X[:2000], y[:2000])
    assert fitted.score(X[2000:], y[2000:]) > (scores.argmax(axis=1) == y).mean() - 0.15


def test_a_terms_value_is_its_contribution():
    X, y, _ = shapes()
    fitted = AdditiveRegressor(interactions=0).fit(X, y)
    card = read_card(fitted.export("scorecard"))
    for method in ("shapley", "path"):
        for found in fitted.explain(X[:20], method=method):
            lines = card.loc[found["lines"]]
            expected = dict(zip(lines["term"], lines["points"], strict=True))
            assert found["contributions"] == pytest.approx(expected, abs=1e-4)
            assert found["base_value"] == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("pair", "effect"),
    [
        ("u × v", lambda X: (X["u"] > 0.2) != (X["v"] > -0.1)),
        ("u × kind", lambda X: X["u"] * np.where(X["kind"] < "d", 1, -1)),
    ],
)
def test_a_pair_joins_where_it_helps_or_where_it_is_named(pair, effect):
    (X, y, _), (fresh, _, truth) = shapes(), shapes(seed=9)
    for asked in (None, 1, [pair.split(" × ")[::-1]]):
        fitted = AdditiveRegressor(interactions=asked).fit(X, y + 2 * effect(X))
        assert [term for term in terms_of(fitted) if "×" in term] == [pair]
        assert np.abs(fitted.predict(fresh) - truth - 2 * effect(fresh)).mean() < 0.2
    without = AdditiveRegressor(interactions=0).fit(X, y + 2 * effect(X))
    assert without.score_["score"] < fitted.score_["score"] - 0.2


def test_a_named_pair_takes_the_part_of_a_date_that_tells():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(300, size=2000), "D")
    X = pd.DataFrame({"day": days, "shop": rng.choice(["city", "mall"], 2000)})
    y = ((days.day_of_week > 4) == (X["shop"] == "mall")) + rng.normal(size=2000) / 4
    assert terms_of(AdditiveRegressor(interactions=[[0, 1]]).fit(X, y))[0] == "shop × day weekday"


@pytest.mark.parametrize("budget", [1, 2, 3, 9, 30])
def test_a_budget_caps_the_lines_and_goes_to_the_strongest_terms(budget):
    X, y, _ = shapes()
    fitted = AdditiveRegressor(leaf_budget=budget).fit(X, y)
    assert len(read_card(fitted.export("scorecard"))) - 1 == (budget if budget > 1 else 0)
    assert terms_of(fitted)[:3] == ["wave", "jump", "kind"][: (budget > 1) + 2 * (budget > 3)]
    assert fitted.predict(X).mean() == pytest.approx(y.mean())


def test_an_even_slope_is_cut_into_even_steps():
    x = np.linspace(0, 90, 3000)
    card = read_card(AdditiveRegressor(leaf_budget=3).fit(x[:, None], x).export("scorecard"))
    assert card["rows"][1:].tolist() == pytest.approx([1000] * 3, abs=20)


def test_thirty_lines_give_up_little_and_beat_a_tree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 8))
    y = X @ [1, 0.8, 0.6, 0.5, 0.4, 0.2, 0, 0] + rng.logistic(size=len(X)) > 1
    kinds = AdditiveClassifier(), AdditiveClassifier(leaf_budget=30), TreeClassifier(pruning="auto")
    full, short, tree = (
        roc_auc_score(y[4000:], each.fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1])
        for each in kinds
    )
    assert tree + 0.02 < short > full - 0.015


@pytest.mark.parametrize("budget", [None, 12])
def test_limits_on_a_step_hold_in_every_term(budget):
    X, y, _ = shapes()
    fitted = AdditiveRegressor(min_samples_leaf=200, max_leaf_nodes=5, leaf_budget=budget)
    card = read_card(fitted.fit(X, y + 2 * X["u"] * X["v"]).export("scorecard"))
    assert (card["rows"].min() >= 200, card["term"].value_counts().max()) == (True, 5)


@pytest.mark.parametrize("budget", [None, 10])
def test_a_constraint_can_be_seen_in_its_term(budget):
    X, y, _ = shapes()
    fitted = AdditiveRegressor(monotonic={"wave": 1, "jump": -1}, leaf_budget=budget).fit(X, y)
    card = read_card(fitted.export("scorecard"))
    wave = card[(card["term"] == "wave") & (card["condition"] != "wave is missing")]["points"]
    assert (wave.is_monotonic_increasing, len(wave) > 2) == (True, True)
    assert "jump" not in terms_of(fitted)


def test_a_new_level_and_a_first_gap_take_a_middling_line():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rain": rng.exponential(size=2000).round(1) * (rng.random(2000) < 0.1)})
    X["kind"] = rng.choice(["low", "middle", "high"], 2000)
    y = X["kind"].map({"low": -5, "middle": 0, "high": 5}) - 9 * (X["rain"] > 0)
    fitted = AdditiveRegressor().fit(X, y + rng.normal(size=2000))
    with pytest.warns(match="middling line") as caught:
        assert fitted.predict([{"rain": None, "kind": "new"}]) == pytest.approx([0], abs=0.6)
    assert len(caught) == 2


@pytest.mark.parametrize("width", [5, pytest.param(1000, marks=pytest.mark.slow)])
def test_noise_is_not_learned_and_its_score_says_so(width):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, width)), rng.normal(size=1200)
    fitted = AdditiveRegressor().fit(X[:200], y[:200])
    assert -0.1 < fitted.score_["score"] < 0.03
    assert fitted.score(X[200:], y[200:]) > -0.08


@pytest.mark.parametrize("criterion", ["poisson", "tweedie"])
def test_a_few_claims_are_not_learned_by_heart(criterion):
    X = np.random.default_rng(0).normal(size=(400, 4))
    fitted = AdditiveRegressor(criterion=criterion).fit(X, 5.0 * (np.arange(400) < 2))
    assert fitted.predict(X).max() < 0.1


@pytest.mark.parametrize("scale", [1e-80, 1e80])
def test_the_units_of_the_target_and_the_weights_do_not_matter(scale):
    X, y, _ = shapes(500)
    weights = np.random.default_rng(0).uniform(size=500).round(1)
    plain, scaled = (
        AdditiveRegressor().fit(X, y * unit, weights * unit**0.1).predict(X) / unit
        for unit in (1, scale)
    )
    np.testing.assert_allclose(scaled, plain, rtol=1e-6)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1]], ["only"]),
        ([[1], [2], [3], [4]], list("aabb")),
        ([[0], [1], [2]] * 5, list("abc") * 5),
        ([[5, None]] * 30, ["same"] * 30),
        ([[1]], [2.5]),
        ([[number] for number in range(30)], [7.5] * 30),
        ([[0], [1]] * 15, [1e9, 1e9 + 0.5] * 15),
    ],
)
def test_a_table_without_noise_is_answered_exactly(X, y):
    has_classes = isinstance(y[0], str)
    fitted = (AdditiveClassifier if has_classes else AdditiveRegressor)().fit(X, y)
    assert fitted.predict(X).tolist() == (y if has_classes else pytest.approx(y, abs=1e-4, rel=0))
    rows = read_card(fitted.export("scorecard"))["rows"]
    assert (rows[0], rows.min() > 0) == (len(y), True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interactions": [["u", "w"]]}, "'w'"),
        ({"interactions": [["u", "u"]]}, "twice"),
        ({"interactions": [["u"]]}, "interactions"),
        ({"interactions": -1}, "interactions"),
        ({"interactions": 101}, "interactions"),
        ({"interactions": [["u", "v"]], "monotonic": {"v": 1}}, "could undo"),
        ({"max_features": 0.5}, "not for `additive`"),
        ({"criterion": "gini"}, "not `gini`"),
    ],
)
def test_what_cannot_apply_is_refused(settings, message):
    X, y, _ = shapes(50)
    with pytest.raises(BadInput, match=message):
        AdditiveRegressor(**settings).fit(X, y)
