"""A name that the service does not know is refused as unknown."""

import pytest

TABLE = {"X": [[1], [2]], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/models?max_depth=1"),
        ("POST", "/models/{id}/predict?explain=true&max_depth=1"),
        ("GET", "/models/{id}/score?max_depth="),
        ("GET", "/models?max_depth=1"),
        ("GET", "/aliases?max_depth=1"),
    ],
)
def test_an_unknown_query_parameter(client, method, path):
    path = path.format(id=client.train(**TABLE)["id"])
    response = client.request(method, path, json=TABLE if method == "POST" else None)
    assert (response.status_code, response.json()["field"]) == (422, "max_depth")


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("targt", "unknown field. The nearest known one is 'target'", "JSON"),
        ("colour", "unknown field", "nearest"),
        ("ignore", "not valid JSON", "unknown"),
    ],
)
def test_a_form_field_that_is_not_json(client, name, said, unsaid):
    response = client.post("/models", files={"file": b"x,y\n1,a\n"}, data={name: "y"})
    assert said in response.json()["detail"]
    assert unsaid not in response.json()["detail"]
