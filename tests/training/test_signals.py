"""No default loses a signal or invents one, in the service or in the library."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_absolute_error_score, d2_tweedie_score, r2_score, roc_auc_score

import cartserve
from tests.support.server import LOANS, codes
from tests.support.tables import as_csv
from tests.support.uses import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def in_library(client, frame, algorithm, **hyperparameters):
    kind = "Regressor" if frame.y.dtype.kind == "f" else "Classifier"
    if algorithm == "tree":
        hyperparameters = {"pruning": "auto"} | hyperparameters
    estimator = getattr(cartserve, algorithm.title() + kind)(**hyperparameters)
    return estimator.fit(frame.drop(columns=["y", "w"], errors="ignore"), frame.y, frame.get("w"))


def in_service(client, frame, algorithm, **hyperparameters):
    model = client.train(
        file=as_csv(frame),
        target="y",
        task="regression" if frame.y.dtype.kind == "f" else "classification",
        weight="w" if "w" in frame else None,
        algorithm=algorithm,
        hyperparameters=hyperparameters,
    )
    return client.export(model, "json").content


@pytest.fixture(params=["library", "service"])
def fit(request, client, tmp_path):
    """Train through either interface, and give the model as an estimator."""

    def through_service(*arguments, **hyperparameters):
        (tmp_path / "model.json").write_bytes(in_service(client, *arguments, **hyperparameters))
        return cartserve.load(tmp_path / "model.json")

    return partial(in_library, client) if request.param == "library" else through_service


def credit(name, with_noise):
    frame = pd.read_csv(LOANS.parent / name).rename(columns={"status": "y"})
    levels = np.random.default_rng(len(frame)).integers(0, 300, len(frame))
    return frame.assign(noise=[f"n{level}" for level in levels]) if with_noise else frame


@pytest.mark.parametrize(
    ("algorithm", "asked"),
    [
        ("forest", {}),
        ("boosting", {}),
        ("additive", {}),
        ("tree", {"max_leaf_nodes": 8}),
        ("tree", {"pruning": "cross_validation"}),
    ],
)
def test_a_random_column_of_many_levels_is_of_no_use_and_no_harm(fit, algorithm, asked):
    plain, noisy = (fit(credit("credit.csv", flag), algorithm, **asked) for flag in (False, True))
    fresh = credit("credit-later.csv", True)
    without, despite = (
        roc_auc_score(fresh.y == "bad", each.predict_proba(fresh)[:, 0]) for each in (plain, noisy)
    )
    assert despite > without - 0.01
    assert noisy.feature_importances_[-1] < 0.02


def test_a_penalty_of_0_asks_for_the_textbook_tree(fit):
    tree = fit(credit("credit.csv", True), "tree", max_leaf_nodes=8, category_penalty=0.0)
    assert tree.feature_importances_[-1] > 0.3


def policies(n_rows, is_noise=False):
    """Claims are rare, so nearly all of their deviance is luck."""
    rng = np.random.default_rng(0)
    age, exposure = rng.integers(18, 80, n_rows), rng.uniform(0.02, 1, n_rows).round(3)
    rate = 0.16 if is_noise else np.where(age < 40, 0.2, 0.13)
    claims = rng.poisson(rate * exposure)
    value = rng.normal(size=n_rows).round(2)
    return pd.DataFrame({"age": age, "value": value, "w": exposure, "y": claims / exposure})


@pytest.mark.parametrize("algorithm", ["tree", "boosting", "additive"])
def test_a_weak_signal_in_many_rows_is_kept(fit, algorithm):
    model = fit(policies(60_000), algorithm, criterion="poisson")
    young, old = model.predict(pd.DataFrame({"age": [25, 60], "value": 0.0}))
    assert (young, old) == pytest.approx((0.2, 0.13), abs=0.02)


@pytest.mark.parametrize("criterion", ["poisson", "squared_error"])
@pytest.mark.parametrize("n_rows", [3_000, 60_000])
def test_noise_still_gives_one_leaf(client, criterion, n_rows):
    tree = in_library(client, policies(n_rows, is_noise=True), "tree", criterion=criterion)
    assert tree.get_n_leaves() == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_mistyped_target_does_not_hide_the_rest_from_absolute_error(fit, algorithm):
    rng = np.random.default_rng(0)
    x = rng.uniform(20, 120, 300).round(1)
    frame = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(scale=3, size=300)})
    frame.loc[7, "y"] = 2.1e7
    model = fit(frame, algorithm, criterion="absolute_error")
    assert model.predict(pd.DataFrame({"x": [30, 110]})) == pytest.approx([60, 220], abs=6)


def rates(n_rows=800):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, n_rows))
    y = np.exp(x + (z > 0)) * rng.gamma(400, 1 / 400, n_rows)
    return pd.DataFrame({"x": x, "z": z, "w": rng.uniform(0.5, 2, n_rows), "y": y})


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(("of_target", "of_weights"), [(1e-5, 1), (3e6, 1), (1, 1e-4), (1, 700)])
def test_a_unit_scales_the_predictions_and_nothing_else(
    client, algorithm, criterion, of_target, of_weights
):
    frame = rates(300)
    scaled = frame.assign(y=frame.y * of_target, w=frame.w * of_weights)
    plain, other = (
        in_library(client, each, algorithm, criterion=criterion).predict(frame)
        for each in (frame, scaled)
    )
    assert other / of_target == pytest.approx(plain, rel=0.01)


def test_poisson_boosting_learns_tiny_rates(fit):
    frame = rates().assign(y=lambda each: each.y * 1e-5)
    assert r2_score(frame.y, fit(frame, "boosting", criterion="poisson").predict(frame)) > 0.98


def test_boosting_learns_the_smallest_of_many_levels(fit):
    rng, sizes = np.random.default_rng(0), np.arange(96) % 8 + 2
    level, effects = np.arange(96).repeat(sizes), rng.normal(size=96)
    y = effects[level] + rng.normal(scale=0.1, size=len(level))
    model = fit(pd.DataFrame({"kind": [f"k{each}" for each in level], "y": y}), "boosting")
    smallest = np.flatnonzero(sizes == 2)
    predictions = model.predict(pd.DataFrame({"kind": [f"k{each}" for each in smallest]}))
    assert r2_score(effects[smallest], predictions) > 0.8


@pytest.mark.parametrize(("sign", "n_extreme"), [(1, 12), (-1, 12), (1, 55)])
def test_boosting_finds_a_few_extreme_rows(fit, sign, n_extreme):
    amounts = np.random.default_rng(0).lognormal(sigma=2, size=10_000)
    is_extreme = amounts >= np.sort(amounts)[-n_extreme]
    frame = pd.DataFrame({"amount": sign * amounts, "y": np.where(is_extreme, "big", "usual")})
    assert (fit(frame, "boosting").predict(frame) == frame.y).all()


@pytest.mark.parametrize("n_rows", [9, 10, 19, 20])
def test_boosting_is_unsure_of_a_few_coin_flips(fit, n_rows):
    sureness = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        flips = rng.permutation(np.resize(["heads", "tails"], n_rows))
        frame = pd.DataFrame(rng.normal(size=(n_rows, 3))).add_prefix("m").assign(y=flips)
        sureness.append(fit(frame, "boosting").predict_proba(frame).max(axis=1).mean())
    assert np.median(sureness) < 0.7


def test_boosting_never_predicts_below_0_where_no_target_was(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(size=(600, 3)), columns=list("abc"))
    frame["y"] = rng.poisson(200 * (frame > 0.4).all(axis=1) * frame.a).astype(float)
    model = fit(frame, "boosting")
    predictions = model.predict(frame)
    assert predictions.min() == 0
    rows = frame.iloc[[predictions.argmin(), predictions.argmax()]]
    totals = [
        each["base_value"] + sum(each["contributions"].values()) for each in model.explain(rows)
    ]
    assert totals == pytest.approx(model.predict(rows), abs=1e-9)


@pytest.mark.parametrize(
    ("criterion", "oracle"),
    [("poisson", partial(d2_tweedie_score, power=1)), ("absolute_error", d2_absolute_error_score)],
)
def test_d2_is_the_share_of_the_models_own_loss(client, criterion, oracle):
    frame = rates(301).drop(columns="w")
    model = client.train(file=as_csv(frame), target="y", hyperparameters={"criterion": criterion})
    predictions = client.predict(model, file=as_csv(frame))["predictions"]
    sent = client.send_table(f"/models/{model['id']}/score", as_csv(frame)).json()
    assert sent["d2"] == pytest.approx(oracle(frame.y, predictions))
    stored = client.read(f"/models/{model['id']}/score")
    assert 0.5 < stored["d2_interval"][0] < stored["d2"] < sent["d2"]


def test_a_model_of_rare_claims_is_judged_by_its_own_loss_and_shows_weighted_means(client):
    frame = policies(60_000)
    asked = {"criterion": "poisson", "max_depth": 1}
    model = client.train(file=as_csv(frame), target="y", weight="w", hyperparameters=asked)
    assert client.nodes(model)[0]["mean"] == pytest.approx(np.average(frame.y, weights=frame.w))
    frame["y"] = (
        np.random.default_rng(1).poisson(np.where(frame.age < 22, 0.19, 0.01) * frame.w) / frame.w
    )
    model = client.train(file=as_csv(frame[:4000]), target="y", weight="w", hyperparameters=asked)
    assert "no_better_than_baseline" not in codes(model)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([0] * 994 + [1] * 6, [0, 1] * 200),
        ([0] * 1000, [0, 7] * 200),
        ([1, 2, 3, 3] * 250, [1, 2, 99, 99] * 100),
        ([10, 20, 30, 40] * 250, [10, 21, 30, 40] * 100),
    ],
)
def test_a_number_with_few_values_drifts_as_text_would(client, before, after):
    def table(values):
        x = np.random.default_rng(len(values)).normal(size=len(values))
        return as_csv(pd.DataFrame({"code": values, "x": x, "y": x > 0}))

    model = client.train(file=table(before), target="y")
    for values, has_drifted in ((after, True), (before[1::3], False)):
        found = client.send_table(f"/models/{model['id']}/drift", table(values)).json()["features"]
        assert {each["name"]: each["drifted"] for each in found}["code"] == has_drifted
