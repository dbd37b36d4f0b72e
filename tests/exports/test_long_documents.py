"""A document that is read piece by piece gives what it gives when it is read whole."""

import json

import numpy as np
import pytest

from cartserve import BoostingClassifier, ForestRegressor, TreeClassifier
from cartserve.data.formats import json_text, long_json
from cartserve.data.limits import NO_LIMITS
from cartserve.errors import BadInput
from cartserve.exports.formats import export
from cartserve.exports.reading import read_document
from cartserve.exports.sql import SqlOptions

X = [[n % 17, ['"]}', "\\", "[{"][n % 3]] for n in range(200)]
Y = np.random.default_rng(0).integers(3, size=200)


@pytest.fixture(
    params=[TreeClassifier(), ForestRegressor(n_estimators=5), BoostingClassifier(n_estimators=2)]
)
def text(request, monkeypatch):
    monkeypatch.setattr(long_json, "_PIECE_BYTES", 500)
    monkeypatch.setattr(json_text, "_BLOCK", 7)
    return request.param.fit(X, Y).export()


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "sort_keys": True}])
def test_it_comes_back_the_same(text, layout):
    content = json.dumps(json.loads(text), **layout).encode()
    assert len(list(long_json.parse_long_json(content, ["nodes", "trees"], NO_LIMITS)[1])) > 1
    model, about = read_document(content, NO_LIMITS)
    again = export(model, "json", SqlOptions(), about=about.model_dump(exclude_none=True))
    assert again.decode() == text


def test_a_late_fault_is_named(text):
    document = json.loads(text)
    key = "nodes" if "nodes" in document else "trees"
    last = len(document[key]) - 1
    node = document[key][last] if key == "nodes" else document[key][last][0]
    node["weight"] = -1
    with pytest.raises(BadInput, match=rf"`{key}\.{last}\..*weight"):
        read_document(json.dumps(document).encode(), NO_LIMITS)
    for spoiled in (text[:-40], text[::-1].replace("{,}", "{ }", 1)[::-1], text[:-2] + ",7]}"):
        with pytest.raises(BadInput):
            read_document(spoiled.encode(), NO_LIMITS)
