"""Boosting can rank the levels of a large category by their mean target."""

import numpy as np
import pandas as pd
import pytest

from cartserve import BoostingClassifier, BoostingRegressor
from tests.support.engines import TRANSLATED, run_query
from tests.support.reviews import loaded

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def trips(seed, effect, n_rows=3000):
    """Each of two columns has 400 zones, whose effects have this size."""
    rng, by_zone = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(2, 400))
    zones, miles = rng.integers(400, size=(2, n_rows)), rng.random(n_rows).round(3)
    X = pd.DataFrame({"start": zones[0], "end": zones[1]}).map("z{}".format).assign(miles=miles)
    X["end"] = X["end"].mask(zones[1] < 20)
    signal = 2 * miles + effect * (by_zone[0, zones[0]] + by_zone[1, zones[1]] * (zones[1] >= 20))
    return X, signal + rng.normal(size=n_rows)


def test_ranked_levels_of_noise_cost_nothing_and_flatter_no_score():
    (X, y), (fresh, fresh_y) = trips(0, 0), trips(1, 0)
    ranked, without = (
        BoostingRegressor(level_means=True).fit(X, y),
        BoostingRegressor().fit(X[["miles"]], y),
    )
    assert ranked.score(fresh, fresh_y) > without.score(fresh, fresh_y) - 0.01
    assert ranked.score_["score"] == pytest.approx(ranked.score(fresh, fresh_y), abs=0.04)


def test_held_out_rows_choose_the_better_way():
    (X, y), (fresh, fresh_y) = trips(0, 0.4), trips(1, 0.4)
    chosen, *fixed = (
        BoostingRegressor(level_means=way).fit(X, y).score(fresh, fresh_y)
        for way in (None, False, True)
    )
    assert (fixed[1] > fixed[0], chosen) == (True, fixed[1])


def test_its_splits_are_sets_of_levels_which_an_export_keeps(tmp_path):
    X, y = trips(0, 1)
    model = BoostingClassifier(level_means=True, n_estimators=10).fit(X, np.digitize(y, [0, 2]))
    assert "start is z" in "".join(model.export("rules", tree=number) for number in range(3))
    kept, fresh = loaded(model.export("json"), tmp_path), trips(1, 1)[0]
    assert kept.predict_proba(fresh).tolist() == model.predict_proba(fresh).tolist()


@pytest.mark.parametrize(
    "dialect",
    ["sqlite", "duckdb", "postgresql", *TRANSLATED, pytest.param("spark", marks=pytest.mark.slow)],
)
def test_sql_numbers_the_levels_of_such_long_sets(request, dialect):
    model = BoostingRegressor(level_means=True, n_estimators=8).fit(*trips(0, 1))
    fresh, sql = trips(1, 1, 300)[0], model.export("sql", dialect)
    fresh.loc[:9, "start"], fresh.loc[5:20, "end"] = None, "new"
    cells = fresh.astype(object).where(fresh.notna(), None).to_numpy().tolist()
    types = {"start": "TEXT", "end": "TEXT", "miles": "FLOAT8"}
    found = [row[0] for row in run_query(request, dialect, sql, types, cells)]
    assert ("substr(" in sql, found) == (True, pytest.approx(model.predict(fresh), rel=1e-12))
