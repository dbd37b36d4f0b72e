import json

import numpy as np
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


@pytest.fixture
def remote(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as remote:
        yield remote


def tensor(name, values, binary):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(remote, loans):
    assert (remote.is_server_live(), remote.is_server_ready()) == (True, True)
    assert remote.get_server_metadata()["name"] == "cartserve"
    assert remote.is_model_ready(loans["id"], loans["id"])
    assert not remote.is_model_ready(loans["id"], "1")
    assert not remote.is_model_ready("nothing")
    metadata = remote.get_model_metadata(loans["id"])
    assert [t["datatype"] for t in metadata["inputs"]] == ["FP64"] * 2 + ["BYTES"] * 3
    assert metadata["outputs"][1] == {"name": "probabilities", "datatype": "FP64", "shape": [-1, 2]}


@pytest.mark.parametrize("binary", [False, True])
def test_a_tensor_for_each_feature(remote, client, loans, binary):
    columns = {
        "family": np.array([["married"], ["NaN"], [""]], dtype=object),
        "age": np.array([40, 40, 70], dtype=np.int32),
        "annual_income": np.array([45_000, np.nan, 90_000]),
    }
    client.put("/aliases/v2-loans", json={"model_id": loans["id"]})
    inputs = [tensor(name, values, binary) for name, values in columns.items()]
    result = remote.infer("v2-loans", inputs, request_id="42")
    rows = [["married", 40, 45_000], ["NaN", 40, None], [None, 70, 90_000]]
    expected = client.predict(loans, X=rows, feature_names=list(columns))
    assert result.as_numpy("prediction").tolist() == expected["predictions"] == ["yes", "no", "no"]
    assert result.as_numpy("probabilities").tolist() == expected["probabilities"]
    answer = result.get_response()
    assert (answer["id"], answer["model_version"]) == ("42", loans["id"])
    assert json.loads(answer["parameters"]["warnings"]) == expected["warnings"]


@pytest.mark.parametrize("binary", [False, True])
def test_one_numeric_matrix(remote, client, binary):
    X = np.array([[0, 1], [0, 2], [0, 3]], dtype=np.float32)
    model = client.train(X=X.tolist(), y=[5, 7, 7])
    wanted = [triton.InferRequestedOutput("prediction", binary_data=False)]
    result = remote.infer(model["id"], [tensor("input-0", X, binary)], outputs=wanted)
    assert result.as_numpy("prediction").tolist() == [5, 7, 7]
    assert result.as_numpy("probabilities") is None
    with pytest.raises(InferenceServerException, match=r"\[400\].*2 features"):
        remote.infer(model["id"], [tensor("input-0", np.zeros((1, 3)), binary)])


def test_errors_follow_the_protocol(client, loans):
    short = {"name": "age", "datatype": "FP64", "shape": [2], "data": [1]}
    response = client.post(f"/v2/models/{loans['id']}/infer", json={"inputs": [short]})
    assert (response.status_code, list(response.json())) == (400, ["error"])
    assert "shape" in response.json()["error"]


@pytest.fixture(scope="module")
def one_feature(client):
    """Its threshold lies between 0.1 and the nearest FP32."""
    return client.train(
        data=[{"dose": 0.1, "y": "low"}, {"dose": 0.1 + 1e-12, "y": "high"}], target="y"
    )


@pytest.fixture
def infer(client, one_feature):
    with triton.InferenceServerClient(f"127.0.0.1:{client.base_url.port}") as remote:

        def infer(name, values, binary=True, **options):
            result = remote.infer(one_feature["id"], [tensor(name, values, binary)], **options)
            return result.as_numpy("prediction").tolist()

        yield infer


def test_a_single_tensor_must_name_the_feature_or_be_the_matrix(infer):
    assert infer("Dose", np.array([0.0])) == infer("input-0", np.zeros((1, 1))) == ["low"]
    for values in (np.zeros(1), np.zeros((1, 1))):
        with pytest.raises(InferenceServerException, match="no column 'dose'"):
            infer("weight", values)


@pytest.mark.parametrize("binary", [False, True])
def test_fp32_goes_where_the_same_decimal_goes_in_json(infer, binary):
    assert infer("dose", np.array([0.1, 0.2], dtype=np.float32), binary) == ["low", "high"]


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_a_compressed_body(infer, compression):
    assert infer("dose", np.array([0.0]), request_compression_algorithm=compression) == ["low"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("kind", [np.float64, np.float32, object])
def test_no_rows_get_no_answers(infer, binary, kind):
    assert infer("dose", np.zeros(0, dtype=kind), binary) == []


def test_a_cut_off_text_is_refused(client, one_feature):
    sent = {"name": "dose", "datatype": "BYTES", "shape": [1]}
    head = json.dumps({"inputs": [sent | {"parameters": {"binary_data_size": 7}}]}).encode()
    response = client.post(
        f"/v2/models/{one_feature['id']}/infer",
        content=head + b"\x05\0\0\x000.1",
        headers={"Inference-Header-Content-Length": str(len(head))},
    )
    assert (response.status_code, "not BYTES" in response.text) == (400, True)


def test_server_metadata_with_a_closing_slash(client):
    assert client.get("/v2/").json() == client.get("/v2").json()
