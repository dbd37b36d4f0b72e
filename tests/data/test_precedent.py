"""A later table is read as the model's own was, wherever it leaves something open."""

import numpy as np
import pandas as pd
import pytest

from tests.support.server import codes
from tests.support.tables import as_csv

RANDOM = np.random.default_rng(0)
CLAIMS = pd.DataFrame(
    {
        "kind": np.resize(["Glass", "Theft", "Total loss"], 90),
        "amount": RANDOM.integers(100, 900, 90) * np.resize([1, 1, 40], 90),
        "review": np.resize(["no", "no", "yes"], 90),
    }
)
SMALL_CLAIMS = CLAIMS[CLAIMS.kind != "Total loss"].head(12).drop(columns="review")


@pytest.fixture(scope="module")
def client(sqlite_server):
    return sqlite_server.client


@pytest.fixture(scope="module")
def claims(client):
    return client.train(file=as_csv(CLAIMS), target="review")


def ending_in(*row):
    return as_csv(pd.concat([SMALL_CLAIMS, pd.DataFrame([row], columns=SMALL_CLAIMS.columns)]))


@pytest.mark.parametrize("kind", ["Total loss", "TOTAL LOSS", "Glass"])
@pytest.mark.parametrize("amount", [25_000, SMALL_CLAIMS.amount.sum()])
def test_a_row_of_a_known_category_is_no_total(client, claims, kind, amount):
    answer = client.predict(claims, file=ending_in(kind, amount))
    assert (len(answer["predictions"]), "total_rows" in codes(answer)) == (13, False)


@pytest.mark.parametrize("kind", ["Total", None])
def test_a_real_total_is_still_left_out(client, claims, kind):
    answer = client.predict(claims, file=ending_in(kind, SMALL_CLAIMS.amount.sum()))
    assert (len(answer["predictions"]), codes(answer)) == (12, ["total_rows"])


def test_in_training_a_large_last_row_with_the_categories_of_others_is_data(learn):
    rows = CLAIMS[CLAIMS.kind != "Total loss"].assign(review=["no", "yes"] * 30)
    _, examples, _ = learn(as_csv(rows) + b"Total loss,25000,yes\n", target="review")
    assert len(examples) == 61


TOWNS = {"cp1250": ["Łódź", "Kraków"], "cp1254": ["Iğdır", "Muş"], "cp1251": ["Уфа", "Омск"]}


@pytest.mark.parametrize("encoding", TOWNS)
@pytest.mark.parametrize("trained_in", ["the same", "utf-8"])
def test_one_row_is_read_in_the_encoding_that_spells_a_known_level(client, encoding, trained_in):
    first, second = TOWNS[encoding]
    given = {"encoding": encoding} if trained_in == "the same" else {}
    text = "town,y\n" + f"{first},a\n{second},b\n{second},b\n" * 10
    model = client.train(file=text.encode(given.get("encoding", "utf-8")), target="y", **given)
    for sent_in in (encoding, "utf-8", "utf-16"):
        answer = client.predict(model, file=f"town\n{first}\n".encode(sent_in))
        assert (answer["predictions"], "unseen_category" in codes(answer)) == (["a"], False)


def test_a_new_word_is_read_in_the_encoding_of_the_models_table(client):
    model = client.train(file=b"town,y\n" + b"p,a\nq,b\n" * 10, target="y", encoding="cp1250")
    answer = client.predict(model, file="town\nŁódź\n".encode("cp1250"))
    assert "Łódź" in answer["warnings"][-1]["message"]
