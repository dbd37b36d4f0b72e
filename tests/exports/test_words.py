"""Every export finds a word just where the server does."""

import random
import unicodedata

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from cartserve import TreeRegressor
from tests.support.engines import TRANSLATED, run_query

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
WORDS = "strasse déçu οδοσ й iyi việt 환불 退款 かな office 7 अच्छा don't 've".split()
SPELLINGS = [
    *(form(word) for word in WORDS for form in (str, str.upper, str.title)),
    *"Straße STRAẞE οδος İYİ ıyı viê\u0323t oﬃce oﬀice".split(),
    *"がな かなゃ 退 款 deçu offices 77 ७ x don’t don t I’VE we've ve 'very".split(),
]
BETWEEN = [
    *" ,.\n\t'\"\\%_*[]$\xa0’。…😀",
    "",
    "",
    "❤️",
    "\u0301",
    "é",
    "好",
    "${x}",
    "x'",
    "'x",
    "x’",
    "x''",
    "''x",
    "'''",
    ".'",
    "’.",
]


@pytest.fixture(scope="module")
def tree():
    """Its answer tells which of the words a text has."""
    has = np.vstack([np.eye(len(WORDS), dtype=bool), np.zeros(len(WORDS), bool)]).repeat(9, axis=0)
    X = pd.DataFrame({"note": [" ".join(["a", *np.array(WORDS)[own]]) for own in has]})
    keywords = {"column_types": {"note": "text"}, "missing_values": ["office 7"]}
    fitted = TreeRegressor(**keywords).fit(X, has @ 2.0 ** np.arange(len(WORDS)))
    assert sorted(fitted.model_.schema.features[0].words) == sorted(WORDS)
    return fitted


@pytest.fixture(scope="module")
def cells():
    chance = random.Random(0)
    texts = [
        "".join(chance.choice(each) for each in (BETWEEN, SPELLINGS, BETWEEN)) for _ in range(900)
    ]
    decomposed = [unicodedata.normalize("NFD", text) for text in texts[:300]]
    return [*texts, *decomposed, *SPELLINGS, "Office  7", "", None]


@pytest.mark.parametrize(
    "dialect",
    ["sqlite", "duckdb", "postgresql", *TRANSLATED, pytest.param("spark", marks=pytest.mark.slow)],
)
def test_sql(request, tree, cells, dialect):
    sql, rows = tree.export("sql", dialect), [[cell] for cell in cells]
    found = [row[0] for row in run_query(request, dialect, sql, {"note": "TEXT"}, rows)]
    expected = tree.predict(pd.DataFrame({"note": cells})).tolist()
    assert len(set(expected)) == len(WORDS) + 1
    assert [
        cell for cell, *both in zip(cells, found, expected, strict=True) if len({*both}) > 1
    ] == []


def test_onnx(tree, cells):
    session = onnxruntime.InferenceSession(tree.export("onnx"))
    (found,) = session.run(None, {"note": np.array([[cell or ""] for cell in cells], object)})
    differs = found != tree.predict(pd.DataFrame({"note": cells}))
    assert np.array(cells, object)[differs].tolist() == []
