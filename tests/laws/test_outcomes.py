"""Law 6: a model is judged alike however its rows come, and its report tells the same."""

import json
from html import unescape

import numpy as np
import pandas as pd
import pytest

from tests.support.outcomes import assert_same_score

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


@pytest.mark.slow
def test_the_live_score_is_the_score_on_the_same_rows(case, service):
    """It has a copy of its own, since the keys stay with a model."""
    model, rows = service.publish(case.fitted), case.fresh.head(300)
    rows = pd.concat([rows, pd.Series(range(len(rows)), name="number")], axis=1)
    records = json.loads(rows[:4].to_json(orient="records", date_format="iso", double_precision=15))
    for record in records:
        model.predict([record], key="number")
    model.predict(rows[4:], key="number")
    labels = {model.info["target"]: case.fresh_y[: len(rows)]}
    assert model.outcomes(rows[["number"]].assign(**labels), key="number")["matched"] == len(rows)
    live, expected = model.outcomes(), model.score(rows.assign(**labels))
    assert_same_score(live["score"], expected)


@pytest.mark.slow
def test_a_difference_is_that_of_the_two_scores(case):
    smaller = case.fit(case.estimator(), rows=slice(len(case.y) // 2))
    weights = case.weights_of(case.fresh, case.fresh_y)
    found = case.fitted.compare(smaller, case.fresh, case.fresh_y, sample_weight=weights)
    difference = found["difference"]
    before, after = (each[difference["metric"]] for each in found["scores"])
    assert difference["value"] == pytest.approx(after - before, abs=1e-9)
    assert difference["interval"][0] <= difference["value"] <= difference["interval"][1]


@pytest.mark.only(where=lambda case: case.has_classes and len(set(case.y)) == 2)
def test_groups_add_up_to_the_whole(case):
    rows = pd.concat([case.fresh, pd.Series(case.fresh.index % 7, name="lot")], axis=1)
    groups = case.fitted.evaluate(rows, case.fresh_y, by="lot", by_edges=[2, 5])["groups"]
    n_flagged = sum(group["flagged"] * group["rows"] for group in groups)
    assert n_flagged == pytest.approx(np.sum(case.fitted.predict(case.fresh) == case.positive))


@pytest.mark.widest_too
def test_the_report_has_the_score_and_the_warnings(case):
    report = unescape(case.fitted.export("report"))
    assert f">{case.fitted.score_['score']:,.3g}<" in report
    assert report.count("<li>") == len(case.fitted.warnings_)
