import socket

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cartserve import Client, TreeClassifier, TreeRegressor
from cartserve.errors import CartserveWarning, ServerError
from tests.support.proxy import faulty_proxy
from tests.support.server import LOANS
from tests.support.tables import mixed_records, slow_job

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


@pytest.fixture
def remote(server):
    with Client(server.url) as remote:
        yield remote


def test_a_frame_a_path_and_a_file_train_the_same_model(remote, client, capsys):
    expected = client.train_loans()
    answer = client.predict(expected, file=LOANS.read_bytes())
    frame = pd.read_csv(LOANS, parse_dates=["applied_on"])
    with LOANS.open() as file:
        for table in (frame, pl.read_csv(LOANS), LOANS, str(LOANS), file):
            model = remote.train(table, target="approved")
            assert model.export("rules") == client.export(expected, "rules").text
            assert model.score()["score"] == expected["score"]
    assert model.predict(frame).tolist() == answer["predictions"]
    assert model.predict_proba(LOANS).tolist() == answer["probabilities"]
    assert model.classes_.tolist() == answer["classes"]
    assert model.score(frame)["accuracy"] == np.mean(frame.approved == answer["predictions"])
    assert f"{model.id}: ready, 100%" in capsys.readouterr().err


def test_it_takes_any_field(remote):
    frame = pd.DataFrame(mixed_records(0)).astype({"count": "category"})
    frame["y"] = (frame.y == "high").astype("Int64")
    model = remote.train(
        frame[:200],
        target="y",
        test=frame[200:],
        ignore=("opened",),
        hyperparameters={"max_depth": np.int64(2)},
    )
    assert (model.score()["rows"], model.info["tree"]["depth"]) == (100, 2)
    types = {feature["name"]: feature["type"] for feature in model.info["features"]}
    assert (types["count"], "opened" in types) == ("category", False)
    assert model.predict(frame).dtype == np.int64
    assert remote.train(X=np.eye(2), y=["a", "b"]).predict(np.eye(2)).tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_a_published_estimator_answers_as_it_does_here(remote, client, kind):
    frame, fresh = (pd.DataFrame(mixed_records(s, 300, kind is TreeRegressor)) for s in (0, 1))
    frame, fresh = (each.astype({'size "m²"': "float32"}) for each in (frame, fresh))
    fitted = kind(shrinkage=2).fit(frame.drop(columns="y"), frame.y)
    client.put("/aliases/published", json={"model_id": remote.publish(fitted).id})
    model = remote.model("published")
    assert model.predict(fresh).tolist() == fitted.predict(fresh).tolist()
    assert model.explain(fresh) == fitted.explain(fresh)
    assert model.score(fresh)["score"] == pytest.approx(fitted.score(fresh, fresh.y))
    assert model.score()["method"] == "training"
    assert [model.export(name) for name in ("sql", "onnx")] == list(
        map(fitted.export, ("sql", "onnx"))
    )


def test_it_raises_and_warns_in_the_servers_own_words(remote, loans):
    with pytest.raises(ServerError, match="nearest is 'approved'") as caught:
        remote.train(LOANS, target="aproved")
    assert (caught.value.status, caught.value.field) == (422, "target")
    with pytest.raises(ServerError, match="no model or alias"):
        remote.model("nothing?wait=1")
    with pytest.raises(ServerError, match="row 1 lacks the column"):
        remote.model(loans["id"]).predict([{"age": 1, "annual_income": 1, "family": None}, {}])
    with pytest.warns(CartserveWarning, match="never met 'widowed'"):
        remote.model(loans["id"]).predict([{"age": 1, "annual_income": 1, "family": "widowed"}])


def test_a_key_is_sent_and_a_failed_job_is_raised(launch):
    server = launch(api_key="secret", job_seconds=0.2)
    with pytest.raises(ServerError, match="valid key"):
        Client(server.url).train(LOANS, target="approved")
    with pytest.raises(ServerError, match="time limit"):
        Client(server.url, key="secret").train(**slow_job())


def test_lost_answers_and_a_busy_server_make_no_second_model(client):
    def count():
        return len(client.read("/models?limit=1000")["items"])

    before, faults = count(), ["drop", 503, 429, None, "drop"]
    with faulty_proxy(client, faults) as url:
        assert Client(url).train(LOANS, target="approved").info["rows"] == 120
        Client(url).publish(TreeClassifier().fit([[1], [2]], ["a", "b"]))
    assert (faults, count()) == ([], before + 2)


def test_it_gives_up_with_the_reason(client):
    faults = [502, 502, 400, 503]
    with faulty_proxy(client, faults) as url:
        for status in (502, 400):
            with pytest.raises(ServerError, match=f"{status}.*Not now"):
                Client(url, retries=1).train(LOANS, target="approved")
    assert faults == [503]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match="No answer from"):
            Client(f"http://127.0.0.1:{closed.getsockname()[1]}", retries=1).model("loans")
