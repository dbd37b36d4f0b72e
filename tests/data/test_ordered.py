"""Categories with an order are split like numbers, wherever the order comes from."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cartserve
from tests.support.server import codes, refusal

SIZES = ["XS", "S", "M", "L", "XL", "XXL"]
SEEN = ["S", "M", "L", "XL"]
pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def table():
    sizes = np.random.default_rng(0).choice(SEEN, 200)
    return pd.DataFrame({"size": sizes, "y": np.where(np.isin(sizes, ["L", "XL"]), "big", "small")})


def ordered_table():
    return table().astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})


def enum_table():
    return pl.from_pandas(table()).cast({"size": pl.Enum(SIZES)})


def written(write):
    write(out := io.BytesIO())
    return out.getvalue()


def asked(sizes):
    return [{"size": size} for size in sizes]


@pytest.fixture(scope="module")
def model(client):
    return client.train(data=table().to_dict("records"), target="y", ordered={"size": SIZES})


@pytest.mark.parametrize("algorithm", ["tree", "forest", "boosting", "additive"])
def test_a_level_that_training_never_saw_goes_by_its_place(client, algorithm):
    model = client.train(
        data=table().to_dict("records"), target="y", ordered={"size": SIZES}, algorithm=algorithm
    )
    answer = client.predict(model, data=asked(["XS", "m", "XXL"]))
    assert (answer["predictions"], codes(answer)) == (["small", "small", "big"], [])
    assert model["features"][0]["ordered"] == SIZES


def test_conditions_speak_of_the_order(client, model):
    rules = client.export(model, "rules").text
    assert "if size is at most M" in rules
    assert "if size is at least L" in rules
    (explanation,) = client.predict(model, "?explain=true", data=asked(["XXL"]))["explanations"]
    assert explanation["path"] == [{"feature": "size", "condition": "size is at least L"}]
    assert client.nodes(model)[0]["split"]["categories"] == ["XS", "S", "M"]


def test_a_suggestion_is_the_nearest_level(client, model):
    for size, wanted, nearest in (("XXL", "small", "M"), ("XS", "big", "L")):
        path = f"/models/{model['id']}/counterfactuals"
        answer = client.post(path, json={"data": asked([size]), "wanted": wanted}).text
        assert f'"value":"{nearest}"' in answer


def test_a_value_outside_the_order_is_answered_as_a_gap_with_a_warning(client, model):
    answer = client.predict(model, data=asked(["huge", None]))
    assert answer["probabilities"][0] == answer["probabilities"][1]
    assert answer["warnings"][0]["code"] == "unseen_category"
    assert answer["warnings"][0]["rows"] == [0]


@pytest.mark.parametrize("frame", [ordered_table, enum_table, lambda: pa.table(ordered_table())])
def test_a_frame_brings_its_order(client, frame):
    features = frame()[["size"]] if hasattr(frame(), "dtypes") else frame().select(["size"])
    local = cartserve.TreeClassifier().fit(features, table()["y"])
    assert local.predict(asked(["XS", "XXL"])).tolist() == ["small", "big"]
    with cartserve.Client(str(client.base_url)) as library:
        assert library.train(frame(), target="y").info["features"][0]["ordered"] == SIZES


@pytest.mark.parametrize("write", [ordered_table().to_parquet, enum_table().write_parquet])
def test_a_parquet_file_brings_its_order(client, write):
    file = written(write)
    assert client.train(file=file, target="y")["features"][0]["ordered"] == SIZES
    without = client.train(file=file, target="y", ordered={"size": []})
    assert "ordered" not in without["features"][0]


def test_categories_without_an_order_get_none(client):
    file = written(table().astype({"size": "category"}).to_parquet)
    assert "ordered" not in client.train(file=file, target="y")["features"][0]


@pytest.mark.parametrize("kind", ["Tree", "Forest", "Boosting", "Additive"])
def test_a_monotonic_constraint_follows_the_order(kind):
    rng = np.random.default_rng(0)
    places = rng.integers(len(SIZES), size=600)
    y = np.array([0, 3, 1, 5, 4, 9])[places] + rng.normal(size=600)
    estimator = getattr(cartserve, f"{kind}Regressor")(
        ordered={"size": SIZES}, monotonic={"size": 1}
    )
    predictions = estimator.fit(asked(np.take(SIZES, places)), y).predict(asked(SIZES))
    assert (np.diff(predictions) >= -1e-12).all()
    assert predictions[-1] > predictions[0] + 5


def test_grades_that_differ_only_in_case_stay_apart():
    grades = ["aa", "Aa", "AA"]
    tree = cartserve.TreeRegressor(ordered={"size": grades}).fit(asked(grades), [1, 2, 3])
    assert tree.predict(asked(grades)).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ordered": {"size": ["S", "M", "L"]}}, "'XL' has no place"),
        ({"ordered": {"size": [*SIZES, "M"]}}, "twice"),
        ({"ordered": {"sise": SIZES}}, "no column 'sise'"),
        ({"ordered": {"y": ["small", "big"]}}, "the target"),
        ({"ordered": {"size": SIZES}, "column_types": {"size": "number"}}, "column_types"),
    ],
)
def test_an_order_that_cannot_hold_is_refused(client, fields, cause):
    sent = client.send_table("/models", data=table().to_dict("records"), target="y", **fields)
    assert cause in refusal(sent)
