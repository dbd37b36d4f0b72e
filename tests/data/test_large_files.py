"""The ways that only long columns take give what the plain ways give, whatever turns up late."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cartserve.basics.float32 import shown_decimals
from cartserve.basics.narrowing import narrowed, widened
from cartserve.data import dictionaries, threads
from cartserve.data.cells import dates, numbers
from cartserve.data.formats import delimited, spool
from cartserve.data.formats.opening import open_file
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.errors import BadInput

LATE_ROWS = [
    *("1.5,x,2.25,a", "NA,NA,,a", "nan,,1e3,a", "1.5 ,x,+2,a", "?,x,1,a", "inf,x,1,a"),
    *("oops,x,1,a", "1,x,a", "1,x,1,a,b", "1,x,1,a,", "", ",,,", "u,kind,v,y", "007,x,7,a"),
    *("9007199254740993,x,1,a\n9007199254740992,x,1,a", '"1,5",x,1,a', "1,x,1\n1,x,1,a,b"),
    *('1,5" pipe,1,a', '1,"two\nlines",1,a', '1,"never closed,1,a', '1,"a,b",a', "1,Total,1,"),
]


def table_with(late):
    values = np.random.default_rng(0).normal(size=(700, 2)).round(4).tolist()
    rows = [f"{u},{'xz'[u > 1]},{v},{'ab'[v > 0]}" for u, v in values]
    return "\n".join(["u,kind,v,y", *rows[:400], late, *rows[400:], ""])


def as_if_large(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 2000)
    monkeypatch.setattr(spool, "_HELD_BYTES", 10_000)
    monkeypatch.setattr(dictionaries, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(threads, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(dates, "_FEWEST_TO_CUT", 1)


def outcome(learn, read, content, **options):
    try:
        schema, examples, warnings = learn(content, target="y", **options)
        return schema, warnings, repr([examples.features.tolist(), read(schema, content).tolist()])
    except BadInput as error:
        return error.detail


@pytest.mark.parametrize("options", [{}, {"column_types": {"u": "category"}}, {"decimal": ","}])
@pytest.mark.parametrize("marks", [",.", ";,"])
@pytest.mark.parametrize("late", LATE_ROWS)
def test_numbers_and_text(learn, read, monkeypatch, late, marks, options):
    content = table_with(late).translate(str.maketrans(",.", marks))
    with monkeypatch.context() as patch:
        patch.setattr(numbers, "_cast", lambda *_: None)
        patch.setattr(delimited, "_may_be_well_formed", lambda *_: False)
        plain = outcome(learn, read, content, **options)
    as_if_large(monkeypatch)
    assert outcome(learn, read, content, **options) == plain


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M%z", "%d.%m.%y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
        *("%H:%M:%S", "%d%b%Y:%H:%M:%S", "%Y-%m-%dT%H+05:30", "%Y-%m-%d %H:%M:%S,%f"),
    ],
)
def test_times(learn, read, monkeypatch, form):
    microseconds = np.random.default_rng(0).integers(10**15, size=300)
    times = pd.to_datetime(microseconds, unit="us", utc=True).tz_convert("Europe/Berlin")
    content = "when;y\n" + "".join(f"{text};1\n" for text in [*times.strftime(form), "", "NA"])
    plain = outcome(learn, read, content)
    as_if_large(monkeypatch)
    assert plain[0].features[0].type == "datetime"
    assert outcome(learn, read, content) == plain


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "¦"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_cells_come_back_as_python_wrote_them(monkeypatch, separator, quoting):
    as_if_large(monkeypatch)
    rng = np.random.default_rng(0)
    pieces = ["a", "é", '"', "\n", ",", ";", "x y", "#", "x^", "\\", "'"]
    rows = [
        [f"r{''.join(rng.choice(pieces, rng.integers(4)))}" for _ in range(3)] for _ in range(900)
    ]
    rows[500][1] = "long\n" * 2000
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        ["abc", *rows]
    )
    options = ReadOptions(separator=separator, header_row=1)
    table = open_file(io.BytesIO(text.getvalue().encode()), "file", options, Limits(), [])
    assert list(map(list, zip(*(table.column(name).texts for name in "abc"), strict=True))) == rows
    assert table.row_number(899) == 901
    table.close()


def test_a_float32_is_the_decimal_that_it_shows():
    rng = np.random.default_rng(0)
    values = np.concatenate(
        [
            rng.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32),
            rng.normal(size=200_000) * 10.0 ** rng.integers(-6, 17, 200_000),
            rng.normal(size=10_000).round(2),
            2.0 ** np.arange(-149, 128),
        ],
        dtype=np.float32,
    )
    printed = pl.Series(values).cast(pl.String).cast(pl.Float64).to_numpy()
    np.testing.assert_array_equal(shown_decimals(values), printed)


@pytest.mark.parametrize(
    ("values", "n_bytes"),
    [
        ([0, 127, -127, np.nan], 1),
        ([-128, 1], 2),
        ([19.99, 0.07, np.nan], 2),
        ([1.7e9, 0], 4),
        ([np.nan], 1),
        ([1.0] * 600 + [0.5], 4),
        ([1 / 3, 1e308, 2.0**31], 8),
        ([1e308, 0.5], 8),
    ],
)
def test_a_jobs_columns_are_stored_narrow_and_come_back_the_same(values, n_bytes):
    stored, places = narrowed(np.array(values, dtype=np.float64))
    assert stored.itemsize == n_bytes
    np.testing.assert_array_equal(widened(stored, places), values)
