"""A later table is read as the model's own was, wherever it leaves something open."""

import numpy as np
import pandas as pd
import pytest

from tests.support.server import codes, refusal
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


def test_nor_is_it_in_a_batch_of_one_category(client, claims):
    file = b"kind,amount\n" + b"Glass,100\n" * 6 + b"Glass,600\n"
    assert len(client.predict(claims, file=file)["predictions"]) == 7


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


def month(seed, n_days=28, churn=0.4, rows=200):
    random = np.random.default_rng(seed)
    usage = random.random(rows).round(2)
    return pd.DataFrame(
        {
            "signed": [f"{day:02}/06/2024" for day in random.integers(1, n_days + 1, rows)],
            "usage": usage,
            "debt": random.integers(0, 9, rows),
            "outcome": np.where(usage < churn, "churn", "stay"),
        }
    )


@pytest.fixture(scope="module")
def may(client):
    return client.train(file=as_csv(month(0)), target="outcome")


def changes(model):
    return [each["column"] for each in model["warnings"] if each["code"] == "changed_column"]


def settled_by_earlier(model):
    found = (each for each in model["findings"] if each["set_by"] == "earlier_model")
    return {each["topic"]: each["value"] for each in found}


@pytest.mark.parametrize(
    ("june", "fields", "named"),
    [
        (month(1), {}, []),
        (month(1).rename(columns=str.upper), {}, []),
        (month(1).drop(columns="debt"), {}, ["debt"]),
        (month(1).assign(reminders=[0, 1] * 100), {}, ["reminders"]),
        (month(1).assign(debt=["low", "high"] * 100), {}, ["debt"]),
        (month(1).assign(debt=[f"n{row}" for row in range(200)]), {}, ["debt"]),
        (month(1), {"ignore": ["debt"]}, []),
        (month(1), {"column_types": {"debt": "category"}}, []),
        (month(1).assign(outcome=np.arange(200) / 7), {}, ["outcome"]),
    ],
)
def test_like_names_each_column_that_changed_unasked(client, may, june, fields, named):
    assert changes(client.train(file=as_csv(june), like=may["id"], **fields)) == named


def test_like_keeps_the_positive_class_and_the_date_order_month_after_month(client, may):
    model = may
    for seed in (1, 2):
        model = client.train(file=as_csv(month(seed, n_days=12, churn=0.7)), like=model["id"])
        assert model["positive_class"] == "churn"
        assert settled_by_earlier(model) == {"positive_class": "churn", "date_order": "day_first"}
    assert model["request"] == {"target": "outcome"}


def test_null_has_like_guess_afresh(client, may):
    june = as_csv(month(1, churn=0.7))
    assert (
        client.train(file=june, like=may["id"], positive_class="null")["positive_class"] == "stay"
    )


@pytest.mark.parametrize(
    ("steps", "later_steps", "task"), [(40, 4, "regression"), (4, 25, "classification")]
)
def test_like_keeps_the_task(client, steps, later_steps, task):
    first, later = (
        as_csv(month(0).assign(outcome=lambda own, n=n: (own.usage * n).astype(int)))
        for n in (steps, later_steps)
    )
    earlier = client.train(file=first, target="outcome")
    assert [earlier["task"], client.train(file=later, like=earlier["id"])["task"]] == [task, task]


def test_like_keeps_codes_marks_and_sentinels_that_this_table_does_not_show(client):
    def file(zips, amounts, wind):
        cells = {"zip": zips, "amount": amounts, "wind": wind, "heat": [*range(19), -999]}
        frame = month(0).assign(**{name: np.resize(each, 200) for name, each in cells.items()})
        return as_csv(frame.drop(columns="usage"))

    first = file(["01067", "10115"], ["1.200,5", "3,5"], [*range(19), -999])
    earlier = client.train(file=first, target="outcome")
    later = file(["20095", "10115"], ["1.200", "3.500"], list(range(20)))
    document = client.export(client.train(file=later, like=earlier["id"]), "json").json()
    features = {each["name"]: each for each in document["table"]["features"]}
    assert features["zip"]["type"] == "category"
    assert (features["amount"]["low"], features["heat"]["low"]) == (1200, 0)


def test_a_table_that_mixes_both_marks_is_read_so_in_every_batch(client):
    frame = month(0).assign(amount=["1.200,5", "3,5"] * 100, outcome=["a", "b"] * 100)
    model = client.train(file=as_csv(frame), target="outcome")
    assert client.predict(model, file=b"usage,amount\n0.25,1.200\n")["predictions"] == ["a"]
    later = as_csv(frame.assign(amount="1.200"))
    assert "`decimal`" in refusal(client.send_table("/models", later, like=model["id"]))


def test_much_text_in_another_script_is_read_by_its_own_letters(client):
    model = client.train(file=b"x,y\n" + b"1,a\n2,b\n" * 10, target="y", encoding="cp1252")
    notes = "".join(f"1,клиент просит перезвонить в день {day}\n" for day in range(30))
    file, as_text = f"x,note\n{notes}".encode("cp1251"), {"Accept": "text/csv"}
    assert "клиент" in client.send_table(f"/models/{model['id']}/predict", file, as_text).text


def test_like_keeps_the_clock_that_a_longer_table_showed(client):
    def file(start, step):
        times = pd.date_range(start, periods=200, freq=step, tz="Europe/Berlin")
        outcome = np.where(times.hour < 12, "early", "late")
        return as_csv(pd.DataFrame({"at": [each.isoformat() for each in times], "y": outcome}))

    year = client.train(file=file("2023-01-01", "43h"), target="y")
    june = client.train(file=file("2024-06-01", "1h"), like=year["id"])
    answer = client.predict(june, data=[{"at": "2025-01-06T10:30Z"}, {"at": "2025-01-06T11:30Z"}])
    assert answer["predictions"] == ["early", "late"]
    assert "clock_unknown" not in codes(june) + codes(answer)


def test_like_names_a_column_whose_unit_changed(client):
    first, later = (as_csv(month(0).assign(fee=f"5 {unit}")) for unit in ("€", "USD"))
    earlier = client.train(file=first, target="outcome")
    assert changes(client.train(file=later, like=earlier["id"])) == ["fee"]
