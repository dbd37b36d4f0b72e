"""Explanations, importance and dependence, as the service and its client give them."""

import io

import pandas as pd
import pytest

import cartserve
from tests.support.server import refusal
from tests.support.tables import mixed_records

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

ROWS = mixed_records(0)
FRAME = pd.DataFrame(ROWS).drop(columns="y")


@pytest.fixture(scope="module", params=["tree", "forest", "boosting", "additive"])
def model(client, request):
    settings = {} if request.param in ("tree", "additive") else {"n_estimators": 10}
    return client.train(data=ROWS, target="y", algorithm=request.param, hyperparameters=settings)


def test_the_client_gives_what_the_library_gives(client, model, tmp_path):
    (tmp_path / "model.json").write_bytes(client.export(model, "json").content)
    local, label = cartserve.load(tmp_path / "model.json"), model["classes"][0]
    with cartserve.Client(str(client.base_url)) as service:
        remote = service.model(model["id"])
        for asked in ({}, {"for_class": label, "method": "shapley"}, {"method": "path"}):
            assert remote.explain(FRAME.head(5), **asked) == local.explain(FRAME.head(5), **asked)
        for feature in model["features"]:
            found = remote.dependence(feature["name"], label)
            assert found == local.dependence(feature["name"], label) | {"model_id": model["id"]}
        assert remote.held_out_importances_.sum() == pytest.approx(
            local.held_out_importances_.sum()
        )


def test_reasons_in_a_file_follow_the_class_and_the_method(client, model):
    query = f"?explain=true&method=shapley&for_class={model['classes'][0]}"
    path, headers = f"/models/{model['id']}/predict{query}", {"Accept": "text/csv"}
    file = client.post(path, json={"data": ROWS[:30]}, headers=headers).content
    explanations = client.predict(model, query, data=ROWS[:30])["explanations"]
    for reason, why in zip(pd.read_csv(io.BytesIO(file))["reason_1"], explanations, strict=True):
        raised = [name for name, amount in why["contributions"].items() if amount > 0]
        if model["algorithm"] == "additive":  # Its reasons are lines of its card.
            assert reason == why["reasons"][0]
        else:
            assert reason.startswith(f"{raised[0]} is " if raised else "no column")


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("explain=true&for_class=nobody", "for_class"),
        ("explain=true&method=lime", "method"),
        ("method=shapley", "explain"),
    ],
)
def test_a_bad_question_is_refused(client, model, query, field):
    response = client.post(f"/models/{model['id']}/predict?{query}", json={"data": ROWS[:1]})
    assert field in response.json()["field"]
    assert refusal(response)


def test_dependence_on_an_unknown_column_names_the_known_ones(client, model):
    problem = refusal(client.get(f"/models/{model['id']}/dependence?column=y"))
    assert model["features"][0]["name"] in problem
