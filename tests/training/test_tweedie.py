"""The Tweedie losses: one deviance, with Poisson's and the gamma distribution's at its ends."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import cartserve
from cartserve.errors import BadInput
from cartserve.metrics.own_loss import half_deviance

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
KINDS = ["BoostingRegressor", "AdditiveRegressor"]


def policies(n_rows=4_000, seed=0, has_zeros=True):
    """The features, the cost for each year, the years, and the true mean cost for a year."""
    rng = np.random.default_rng(seed)
    X, years = rng.integers(20, size=(n_rows, 3)), rng.uniform(0.2, 1, n_rows)
    rate = np.exp(X[:, 0] / 12 - (X[:, 1] > 9) * 0.6 - 0.7)
    if not has_zeros:
        return X, rng.gamma(3, 100 * rate), years, 300 * rate
    return X, rng.gamma(3 * rng.poisson(rate * years), 100) / years, years, 300 * rate


@pytest.mark.parametrize("power", [1, 1.000001, 1.3, 1.9, 2])
def test_the_deviance_is_that_of_scikit_learn(power):
    _, y, _, means = policies(has_zeros=power < 2)
    expected = mean_tweedie_deviance(y, means, power=power)
    assert 2 * half_deviance(y, means, power).mean() == pytest.approx(expected, rel=1e-7)


def test_gamma_boosting_grows_the_same_trees_as_scikit_learn():
    X, y, years, _ = policies(has_zeros=False)
    shared = {"learning_rate": 0.2, "max_leaf_nodes": 6, "min_samples_leaf": 25}
    shared["l2_regularization"] = 1.5
    oracle = HistGradientBoostingRegressor(loss="gamma", max_iter=6, **shared).fit(X, y, years)
    fitted = cartserve.BoostingRegressor(
        criterion="gamma", n_estimators=6, subsample=1.0, max_features=1.0, **shared
    ).fit(X, y, years)
    ratios = fitted.predict(X) / oracle.predict(X)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-5)  # Only our base is balanced.


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("gamma", 2)])
def test_the_named_losses_are_its_ends(kind, name, power):
    X, y, years, _ = policies(1_000, has_zeros=power < 2)
    named = getattr(cartserve, kind)(criterion=name).fit(X, y, years)
    by_power = getattr(cartserve, kind)(criterion="tweedie", tweedie_power=power).fit(X, y, years)
    assert named.predict(X).tolist() == by_power.predict(X).tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_it_finds_the_rates_and_the_total_in_any_unit(kind, unit):
    (X, y, years, _), (fresh, fresh_y, fresh_years, truth) = policies(), policies(seed=1)
    fitted = getattr(cartserve, kind)(criterion="tweedie").fit(X, y * unit, years)
    assert fitted.hyperparameters_.tweedie_power == 1.5
    assert fitted.predict(X) @ years == pytest.approx(y @ years * unit, rel=1e-9)
    assert np.abs(np.log(fitted.predict(fresh) / unit / truth)).mean() < 0.15
    score = fitted.evaluate(fresh, fresh_y * unit, sample_weight=fresh_years)
    expected = d2_tweedie_score(
        fresh_y * unit, fitted.predict(fresh), sample_weight=fresh_years, power=1.5
    )
    assert score["d2"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "settings", "shift", "message"),
    [
        ("TreeRegressor", {"criterion": "tweedie"}, 0, "`boosting` or `additive`"),
        ("ForestRegressor", {"criterion": "gamma"}, 1, "`boosting` or `additive`"),
        ("BoostingRegressor", {"criterion": "gamma"}, 0, "holds a 0. Take `tweedie`"),
        ("BoostingRegressor", {"criterion": "tweedie"}, -1, "negative value -1"),
        ("BoostingRegressor", {"tweedie_power": 1.2}, 0, "needs the `criterion` `tweedie`"),
        ("BoostingRegressor", {"criterion": "tweedie", "tweedie_power": 2.5}, 1, "tweedie_power"),
    ],
)
def test_what_cannot_apply_is_refused(kind, settings, shift, message):
    X, y, _, _ = policies(100)
    with pytest.raises(BadInput, match=message):
        getattr(cartserve, kind)(**settings).fit(X, y + shift)
