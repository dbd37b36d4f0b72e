"""What is guessed about a target: classes or amounts, and which of its values are sentinels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from tests.support.server import codes
from tests.support.tables import as_csv


def train(client, frame, **fields):
    return client.train(file=as_csv(frame), target="y", **fields)


def counts(strength):
    rng = np.random.default_rng(0)
    age, wealth = rng.normal(size=(2, 1500)).round(2)
    visits = rng.poisson(np.exp(1.2 + strength * age)).clip(max=15)
    return pd.DataFrame({"age": age, "wealth": wealth, "y": visits})


@pytest.mark.parametrize("strength", [0, 0.5])
def test_a_count_is_an_amount(client, strength):
    model = train(client, counts(strength))
    assert (model["task"], "task_guessed" in codes(model)) == ("regression", True)


@pytest.mark.parametrize(
    "fields", [{"task": "classification"}, {"hyperparameters": {"class_weight": "balanced"}}]
)
def test_a_setting_for_classes_keeps_a_count_as_classes(client, fields):
    assert train(client, counts(0.5), **fields)["task"] == "classification"


def test_digits_and_class_codes_stay_classes(client):
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "y"})
    assert train(client, digits)["task"] == "classification"
    rng = np.random.default_rng(0)
    code = rng.integers(0, 9, 900)
    coded = pd.DataFrame(rng.normal(size=(9, 4))[code] + rng.normal(scale=0.4, size=(900, 4)))
    assert train(client, coded.add_prefix("m").assign(y=code + 1))["task"] == "classification"


def returns(is_predictable):
    rng = np.random.default_rng(0)
    leverage, size = rng.normal(size=(2, 1000)).round(2)
    is_lost = (leverage if is_predictable else rng.normal(size=1000)) > 1.5
    y = np.where(is_lost, -100, 5 + size + rng.normal(size=1000)).round(2)
    return pd.DataFrame({"leverage": leverage, "size": size, "y": y})


def test_a_value_that_the_features_predict_is_no_sentinel(client):
    model = train(client, returns(is_predictable=True))
    assert (model["rows"], "read_as_missing" in codes(model)) == (1000, False)
    (loss,) = client.predict(model, data=[{"leverage": 2.5, "size": 0}])["predictions"]
    assert loss == pytest.approx(-100, abs=5)


@pytest.mark.parametrize(
    ("markers", "is_guessed"),
    [(None, True), (["error"], True), ({"size": []}, True), ([], False), ({"y": []}, False)],
)
def test_markers_add_to_the_sentinels_and_only_an_empty_list_ends_them(client, markers, is_guessed):
    frame = returns(is_predictable=False)
    model = train(client, frame, missing_values=markers)
    assert model["rows"] == ((frame.y != -100).sum() if is_guessed else 1000)


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        (["late."], True),
        (["ltae"], True),
        (["late."] * 3, True),
        (["lost"] * 3, False),
        ([], False),
    ],
)
def test_a_class_that_looks_mistyped_is_named(learn, odd, named):
    labels = ["late", "paid"] * 100 + odd
    rows = "".join(f"{row % 7},{label}\n" for row, label in enumerate(labels))
    _, _, warnings = learn("x,y\n" + rows, target="y")
    messages = [each.message for each in warnings if each.code == "rare_class"]
    assert [odd[0] in each and "for 'late'" in each for each in messages] == [True] * named
