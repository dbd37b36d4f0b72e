"""Intervals and quantiles come from the errors of rows of the same kind."""

import io

import pandas as pd
import pytest

from tests.support.server import refusal
from tests.support.tables import applicants, as_csv
from tests.support.uses import (
    SLOW_ENSEMBLES,
    chosen,
    error_and_coverage,
    series,
    stores,
    train,
    widths,
)


@pytest.mark.parametrize("algorithm", SLOW_ENSEMBLES)
@pytest.mark.parametrize("name_of", [int, "S{}".format], ids=["numbers", "text"])
def test_a_row_gets_the_errors_of_its_own_kind_of_subject(client, algorithm, name_of):
    frame, fresh = (
        each.assign(store=each.store.map(name_of)) for each in (stores(40), stores(200, 1))
    )
    model, stored = train(client, frame, algorithm=algorithm)
    assert [each["column"] for each in stored["checks"]] == [None, "store"]
    assert chosen(stored) == ("group", "store")
    known, new = fresh[:1200], fresh[1200:]
    for rows in (known, new):
        assert 0.8 < error_and_coverage(client, model, rows)[1] < 0.995
    mixed = widths(client, model, fresh)
    assert mixed[1200:].mean() > 2.5 * mixed[:1200].mean()
    assert widths(client, model, known[:1]) == pytest.approx(mixed[:1])
    again = client.post("/models/import", content=client.export(model, "json").content).json()
    assert widths(client, again, fresh) == pytest.approx(mixed)


def test_a_row_that_does_not_say_whose_it_is_counts_as_new(client):
    frame = stores(40)
    model, _ = train(client, frame)
    gap, new = (widths(client, model, frame[:30].assign(store=each)) for each in (None, 999))
    assert gap.mean() > 0.8 * new.mean() > 2 * widths(client, model, frame[:30]).mean()


def test_quantiles_come_in_the_order_asked_for_in_json_and_in_csv(client):
    frame = stores(40)
    model, _ = train(client, frame)
    rows = as_csv(frame[:3].assign(offer=[0, "x", 1]))
    query = "?quantiles=0.9,0.1&interval=0.8&on_error=flag"
    answer = client.predict(model, query, file=rows)
    assert answer["quantiles"] == [
        each and pytest.approx(each[::-1]) for each in answer["intervals"]
    ]
    address, wants = f"/models/{model['id']}/predict{query}", {"Accept": "text/csv"}
    text = client.post(address, files={"file": ("rows.csv", rows)}, headers=wants).text
    written = pd.read_csv(io.StringIO(text))[["quantile_0.9", "quantile_0.1"]]
    assert written.iloc[2].tolist() == pytest.approx(answer["quantiles"][2])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        *((each, "between 0 and 1") for each in ("", "0", "1", "nan", "0.1;0.9", "0.1,")),
        ("0.001", "must lie from 0.0029 to 0.9971"),
        (",".join(["0.5"] * 100), "1 to 99"),
    ],
)
def test_quantiles_that_cannot_be_given_are_refused(client, asked, cause):
    model, _ = train(client, series(), hyperparameters={"max_depth": 2})
    address = f"/models/{model['id']}/predict?quantiles={asked}"
    assert cause in refusal(client.post(address, json={"data": [{"other": 1}]}))


def test_a_classifier_has_no_quantiles_and_no_coverage(client):
    frame = applicants(0, 200)
    address = f"/models/{train(client, frame)[0]['id']}"
    assert "for regression" in refusal(
        client.send_table(f"{address}/predict?quantiles=0.5", as_csv(frame))
    )
    assert "coverage" not in client.send_table(f"{address}/score", as_csv(frame)).json()
