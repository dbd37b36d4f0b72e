"""A date's weekday and hour are those of the clock that it was written in."""

import io
import re
import sqlite3
from contextlib import closing
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pytest

import cartserve
from cartserve import TreeClassifier
from cartserve.errors import BadInput, CartserveWarning
from cartserve.model.clocks import Clock, offsets_in
from tests.support.server import refusal

DAYS = pd.date_range("2023-01-01", periods=400, tz="Europe/Berlin")
SHUT = np.where(DAYS.day_of_week >= 5, "shut", "open")
WEEKEND = "day is a Saturday or Sunday"
TEXTS = [day.isoformat() for day in DAYS]


def parquet(frame):
    frame.to_parquet(out := io.BytesIO())
    return out.getvalue()


def answers(tree, *cells):
    return tree.predict([{"day": cell} for cell in cells]).tolist()


@pytest.mark.parametrize(
    ("X", "settings"),
    [
        (pd.DataFrame({"day": DAYS}), {}),
        (pl.DataFrame({"day": DAYS.to_pydatetime().tolist()}), {}),
        (pd.DataFrame({"day": DAYS.tz_convert("dateutil/Europe/Berlin")}), {}),
        (pd.DataFrame({"day": TEXTS}), {}),
        (pd.DataFrame({"day": DAYS.strftime("%d.%m.%Y %H:%M %Z")}), {}),
        (pd.DataFrame({"day": DAYS.tz_convert("UTC")}), {"timezone": "Europe/Berlin"}),
        (pd.DataFrame({"day": DAYS.date}), {"timezone": "Europe/Berlin"}),
    ],
)
def test_midnight_in_berlin_is_its_own_day(X, settings, tmp_path):
    TreeClassifier(**settings).fit(X, SHUT).save(tmp_path / "model.json")
    tree = cartserve.load(tmp_path / "model.json")
    assert WEEKEND in tree.export("rules")
    assert answers(tree, "2025-07-04", "2025-07-05", "2025-07-06") == ["open", "shut", "shut"]
    saturday = ["2025-07-05T00:00+02:00", "2025-07-04T22:00Z", "2025-07-04T18:00-04:00"]
    assert answers(tree, *saturday, "2025-01-03T22:30Z") == ["shut", "shut", "shut", "open"]


@pytest.mark.parametrize("form", ["csv", "parquet", "utc"])
def test_through_the_service(client, form):
    frame = pd.DataFrame({"day": DAYS.tz_convert("UTC") if form == "utc" else DAYS, "y": SHUT})
    file = parquet(frame) if form == "parquet" else frame.to_csv(index=False).encode()
    fields = {"timezone": "Europe/Berlin"} if form == "utc" else {}
    model = client.train(file=file, target="y", **fields)
    assert WEEKEND in client.export(model, "rules").text
    assert client.predict(model, X=[["2025-07-04"], ["2025-07-06"]])["predictions"] == [
        "open",
        "shut",
    ]
    path = f"/models/{model['id']}/predict"
    echo = client.send_table(path, file, {"Accept": "text/csv"}).content
    assert client.send_table(path, echo).json()["predictions"] == SHUT.tolist()


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Africa/Lagos", "America/Santiago", "Asia/Kolkata"]
)
def test_one_season_does_not_spoil_the_next(zone):
    days = pd.date_range("2023-11-05", periods=300)
    days = days[days.day_of_week != 5]  # Some zones change their clocks that night.
    X, early = (
        pd.DataFrame(
            {
                "day": [
                    (day + pd.Timedelta(hours=hour)).tz_localize(zone).isoformat() for day in days
                ]
            }
        )
        for hour in (23, 0)
    )
    y = days.day_of_week >= 5
    tree = TreeClassifier().fit(X[:75], y[:75])
    assert tree.predict(X).tolist() == y.tolist()
    assert tree.predict(early).tolist() == y.tolist()


@pytest.mark.parametrize("offsets", [["+09:00", "-08:00", "+01:00"], ["", "", ""]])
@pytest.mark.parametrize("engine", [sqlite3, duckdb])
def test_without_one_zone_each_time_keeps_its_own_clock(offsets, engine):
    cells = [f"{day}T00:30:00{offsets[i % 3]}" for i, day in enumerate(DAYS.date)]
    tree = TreeClassifier().fit(pd.DataFrame({"day": cells}), SHUT)
    sent = ["2025-07-05T00:30:00+09:00", "2025-07-04T23:30:00-08:00", "2025-07-05"]
    assert answers(tree, *sent) == ["shut", "open", "shut"]
    with closing(engine.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (day TEXT)")
        connection.executemany("INSERT INTO data VALUES (?)", [[cell] for cell in sent])
        sql = tree.export("sql", dialect="duckdb" if engine is duckdb else "sqlite")
        assert [row[-1] for row in connection.execute(sql).fetchall()] == ["shut", "open", "shut"]


def test_the_tables_own_clock_holds_against_the_field():
    with pytest.warns(CartserveWarning, match="shows the clock of Europe/Berlin"):
        tree = TreeClassifier(timezone="America/Denver").fit(pd.DataFrame({"day": DAYS}), SHUT)
    assert WEEKEND in tree.export("rules")


@pytest.mark.parametrize("name", ["Berlin", "../../etc/passwd", "", "Europe", "localtime"])
def test_an_unknown_zone_is_refused(client, name):
    with pytest.raises(BadInput, match="IANA"):
        TreeClassifier(timezone=name).fit([[1], [2]], [0, 1])
    response = client.post("/models", json={"X": [[1], [2]], "y": [0, 1], "timezone": name})
    assert "IANA" in refusal(response)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Africa/Casablanca"])
def test_offsets_are_those_of_the_zone(zone):
    instants = np.random.default_rng(0).integers(0, 2_000_000, 5000) * 1800.0
    times = pd.to_datetime(instants, unit="s", utc=True).to_pydatetime()
    expected = [time.astimezone(ZoneInfo(zone)).utcoffset().total_seconds() for time in times]
    assert offsets_in(zone, instants).tolist() == expected


def desk(zone, start, periods, form=None):
    """It is open from nine to five."""
    hours = pd.date_range(start, periods=periods, freq="h", tz=zone)
    cells = hours.strftime(form) if form else [hour.isoformat() for hour in hours]
    is_open = (hours.hour >= 9) & (hours.hour < 17)
    return pd.DataFrame({"day": cells}), np.where(is_open, "open", "shut"), hours


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize(
    "zone", ["Europe/London", "Europe/Berlin", "America/Chicago", "Africa/Lagos"]
)
@pytest.mark.parametrize(
    ("seen", "other"), [("2024-06-03", "2025-01-06"), ("2024-01-08", "2024-07-01")]
)
def test_one_season_names_no_place_and_gives_an_instant_one_answer(zone, seen, other):
    X, y, hours = desk(zone, seen, 900)
    tree = TreeClassifier().fit(X, y)
    assert not re.search("(Africa|America|Atlantic|Europe)/", tree.export("json"))
    soon = hours + pd.Timedelta(days=7)
    for offset in (0, 1, 2, -5, -6):
        elsewhere = [each.isoformat() for each in soon.tz_convert(f"Etc/GMT{-offset:+}")]
        assert answers(tree, *elsewhere) == y.tolist()

    later, expected, _ = desk(zone, other, 48)
    if hours[0].utcoffset():  # London's winter is all in UTC, which shows no clock.
        assert tree.predict(later).tolist() == expected.tolist()
        for engine, dialect in ((sqlite3, "sqlite"), (duckdb, "duckdb")):
            cells = [*later.day, *elsewhere[:24]]
            assert in_sql(tree, engine, dialect, cells) == answers(tree, *cells)


def in_sql(tree, engine, dialect, cells):
    with closing(engine.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (n INTEGER, day TEXT)")
        connection.executemany("INSERT INTO data VALUES (?, ?)", list(enumerate(cells)))
        rows = connection.execute(tree.export("sql", dialect=dialect)).fetchall()
        return [row[-1] for row in sorted(rows)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
def test_postgresql_keeps_the_times_of_an_open_season(postgres):
    X, y, hours = desk("Europe/London", "2024-06-03", 900)
    tree, (later, expected, _) = TreeClassifier().fit(X, y), desk("Europe/London", "2025-01", 48)
    cells = [*later.day, *(each.isoformat() for each in hours[:48].tz_convert("UTC"))]
    with psycopg.connect(postgres.new_database()) as connection:
        connection.execute("CREATE TABLE data (n INTEGER, day TEXT)")
        connection.cursor().executemany("INSERT INTO data VALUES (%s, %s)", list(enumerate(cells)))
        rows = sorted(connection.execute(tree.export("sql", dialect="postgresql")))
    assert [row[-1] for row in rows] == [*expected, *y[:48]]


def test_a_time_in_utc_of_an_open_season_is_named():
    with pytest.warns(CartserveWarning, match="Set `timezone`"):
        tree = TreeClassifier().fit(*desk("Europe/Berlin", "2024-01-08", 900)[:2])
    with pytest.warns(CartserveWarning, match="^1 times .* Train with `timezone`"):
        answers(tree, "2024-07-01T07:30Z", "2024-07-01T09:30+02:00", "2024-12-02T07:30Z")


@pytest.mark.parametrize(
    ("zone", "suffix", "is_named"),
    [
        ("Asia/Shanghai", " %Z", True),
        ("America/Chicago", " %Z", True),
        ("Asia/Kolkata", " %Z", True),
        ("Asia/Jerusalem", " %Z", True),
        ("Europe/Dublin", " %Z", True),
        ("Pacific/Auckland", " %Z", False),
        ("Europe/Paris", " Europe/Paris", False),
        ("Europe/Paris", "[Europe/Paris]", False),
        ("America/New_York", "%z[America/New_York]", False),
    ],
)
def test_a_cell_may_name_its_zone(zone, suffix, is_named):
    seasons = [desk(zone, day, 500, "%Y-%m-%d %H:%M:%S" + suffix) for day in ("2024-01", "2024-07")]
    X, y = pd.concat(each[0] for each in seasons), np.concatenate([each[1] for each in seasons])
    tree = TreeClassifier(timezone=zone if is_named else None).fit(X, y)
    later, expected, hours = desk(zone, "2025-07-07", 48, "%Y-%m-%d %H:%M:%S" + suffix)
    assert tree.predict(later).tolist() == expected.tolist()
    assert (
        answers(tree, *(each.isoformat() for each in hours.tz_convert("UTC"))) == expected.tolist()
    )


def test_an_abbreviation_of_several_zones_stays_as_written_or_is_refused():
    X, y, _ = desk("Asia/Kolkata", "2024-01", 500, "%Y-%m-%d %H:%M %Z")
    assert answers(TreeClassifier().fit(X, y), "2025-01-06 09:00", "2025-01-06 08:00 IST") == [
        "open",
        "shut",
    ]
    with pytest.raises(BadInput, match="is not a date"):
        TreeClassifier(timezone="Europe/Berlin").fit(X, y)


def test_the_offsets_that_an_earlier_format_kept_hold_all_year():
    clock = Clock.model_validate({"zone": "Africa/Lagos", "kept_offsets": [3600, 7200]})
    noon = np.full(3, 43_200.0)
    assert (clock.read(noon, np.array([3600.0, 7200, 0])) - noon).tolist() == [0, 0, 3600]
