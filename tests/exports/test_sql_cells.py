"""A query reads a cell as the server does, whatever the session's settings, or else it fails."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from cartserve import ForestRegressor, TreeClassifier, TreeRegressor
from cartserve.errors import BadInput
from tests.support.engines import DIALECTS, TRANSLATED, run_query

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
each_engine = pytest.mark.parametrize("dialect", DIALECTS)
HOURS = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=29 * step) for step in range(300)]


def fitted(cells, **keywords):
    """Each different cell gets an answer of its own, so that any misreading shows."""
    y = pd.factorize(np.array(cells, dtype=object), use_na_sentinel=False)[0] * 1.5
    return TreeRegressor(**keywords).fit([{"x": cell} for cell in cells], y)


def in_engine(request, dialect, tree, kind, cells, settings=()):
    sql, rows = tree.export("sql", dialect), [[cell] for cell in cells]
    return [
        row[0] for row in run_query(request, dialect, sql, {"x": kind}, rows, settings=settings)
    ]


def on_server(tree, cells):
    return tree.predict([{"x": cell} for cell in cells]).tolist()


def by_hour(zone):
    times = pd.Series(pd.DatetimeIndex(HOURS).tz_convert(zone or "UTC"))
    return TreeRegressor(timezone=zone).fit(pd.DataFrame({"x": times}), times.dt.hour * 1.5)


@each_engine
@pytest.mark.parametrize("words", [("t", "f"), ("Yes", "No"), ("Y", "N"), ("true", "false")])
def test_booleans_are_the_words_that_training_had(request, dialect, words):
    tree, cells = fitted([*words, None] * 3), [True, False, None]
    assert in_engine(request, dialect, tree, "BOOLEAN", cells) == [0, 1.5, 3]
    assert on_server(tree, cells) == [0, 1.5, 3]


@each_engine
def test_spaces_and_case_do_not_count(request, dialect):
    tree = fitted(["New York", "York", "New Haven", "${env:HOME}", "a\\", "O'Hare", "Rome"] * 3)
    cells = ["new  YORK ", "\tNew\xa0york", "New \n Haven", "${env:HOME}", "A\\", " o'hare", "x"]
    assert in_engine(request, dialect, tree, "TEXT", cells) == on_server(tree, cells)
    assert on_server(tree, cells)[:6] == [0, 0, 3, 4.5, 6, 7.5]


@each_engine
@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "CET", "Asia/Calcutta"])
def test_an_offset_can_be_written_in_any_iso_way(request, dialect, zone):
    tree = by_hour(zone)
    ends = ["+02", "+0200", "+02:00", " +02:00", "-0330", "Z", " UTC", " GMT", ".250+02", ""]
    cells = [f"{time:%Y-%m-%d %H:%M:%S}{end}" for time in HOURS[::9] for end in ends]
    cells += ["2024-07-01", "2024-07-01T09:30", "2024-07-01T09:30Z", None]
    assert in_engine(request, dialect, tree, "TEXT", cells) == on_server(tree, cells)


@pytest.mark.parametrize("style", ["German", "SQL, DMY", "SQL, MDY", "Postgres"])
@pytest.mark.parametrize("kind", ["TIMESTAMPTZ", "TIMESTAMP", "DATE"])
def test_the_date_style_of_postgresql_changes_nothing(request, style, kind):
    form = {"TIMESTAMPTZ": "%F %T+00", "TIMESTAMP": "%F %T", "DATE": "%F"}[kind]
    tree = fitted([each.isoformat() for each in HOURS], timezone="CET")
    cells = [each.strftime(form) for each in HOURS[::7]]
    found = in_engine(request, "postgresql", tree, kind, cells, [f"DateStyle = '{style}'"])
    assert found == on_server(tree, cells)


@each_engine
def test_a_time_of_day_with_an_offset_comes_round_midnight(request, dialect):
    tree = fitted([f"{hour:02}:00:00+00:00" for hour in range(24)])
    cells = ["01:00:00+03", "23:00:00-0200", "12:00", "07:00:00.5Z"]
    assert in_engine(request, dialect, tree, "TEXT", cells) == on_server(tree, cells)


@each_engine
def test_text_for_a_number_is_read_if_it_is_plain(request, dialect):
    tree, cells = fitted([1, 12, 1200, -3.5, None]), [" 12 ", "1.2e3", "-3.5", "", "NA", "NaN"]
    assert in_engine(request, dialect, tree, "TEXT", cells) == [1.5, 3, 4.5, 6, 6, 6]


NUMBERS, COMMAS, TIMES = [1, 12, 1200], ["1,5", "12,25", "1.200,5"], ["2024-01-31", "2024-03-02"]
UNREADABLE = [
    *((NUMBERS, cell) for cell in ("1,200", "$12", "12 kg", "much", "1-2", "1d")),
    *(
        (TIMES, cell)
        for cell in ("01/02/2024", "2024-02-30", "2024-01-31 25:00", "soon", "20240131")
    ),
    *((TIMES, f"2024-01-31 09:30{end}") for end in (" PM", " CET", " Europe/Paris", "+2")),
]


@each_engine
def test_a_cell_that_cannot_be_read_ends_the_query(request, dialect):
    careless = ["spark.sql.ansi.enabled=false"] if dialect == "spark" else []
    # In a translation, these would only show what the types and casts of DuckDB do.
    more = [] if dialect in TRANSLATED else [(COMMAS, "1.200"), (NUMBERS, "0x10"), (NUMBERS, "1_2")]
    for cells, cell in UNREADABLE + more:
        tree = fitted(cells)
        assert in_engine(request, dialect, tree, "TEXT", [None], careless) == on_server(
            tree, [None]
        )
        with pytest.raises(Exception, match=cell[:10].replace("$", r"\$")):
            in_engine(request, dialect, tree, "TEXT", [cell], careless)


@each_engine
def test_columns_may_have_the_names_of_the_querys_own_values(request, dialect):
    X = pd.DataFrame({"total": [1, 2, 3, 4], "p0": [4, 1, 3, 2], "order": [0, 1, 1, 0]})
    tree = TreeClassifier().fit(X, ["a/b", "c d", "a/b", "e"])
    sql = tree.export("sql", dialect, probabilities=True, leaf=True)
    found = run_query(request, dialect, sql, dict.fromkeys(X, "INTEGER"), X.to_numpy().tolist())
    expected = zip(tree.predict(X), tree.predict_proba(X), tree.apply(X), strict=True)
    assert found == [[label, *shares, leaf] for label, shares, leaf in expected]


def test_what_an_engine_would_misread_or_cannot_take_is_refused():
    with pytest.raises(BadInput, match="variable"):
        TreeRegressor().fit([{"${env:HOME}": 1}, {"${env:HOME}": 2}], [1, 2]).export("sql", "spark")
    rng = np.random.default_rng(0)
    forest = ForestRegressor(n_estimators=20, min_samples_leaf=1)
    forest.fit(rng.normal(size=(2000, 3)), rng.normal(size=2000))
    with pytest.raises(BadInput, match="bigquery takes up to 1,024,000"):
        forest.export("sql", "bigquery")
    with pytest.raises(BadInput, match="single tree"):
        forest.export("sql", leaf=True)
    with pytest.raises(BadInput, match="is for `sql`"):
        fitted([1, 2]).export("rules", leaf=True)
