"""The example table, saved in the many ways that people save it, reads as the clean file does."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import pytest

from cartserve.data.formats import delimited, spool, text, typed
from cartserve.errors import BadInput, OverLimit
from tests.support.files import ods, xls, zipped
from tests.support.server import LOANS

HEADER, *ROWS = csv.reader(LOANS.read_text().replace("Graz", "São Paulo").splitlines())
INCOME, CITY, DATE = 1, 3, 4


def written(rows, separator=",", end="\n", change=None, header=HEADER, **style):
    column, rewrite = change or (0, str)
    rows = [[*row[:column], rewrite(row[column]), *row[column + 1 :]] for row in rows]
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator=end, **style).writerows(
        [header, *rows]
    )
    return out.getvalue()


def typed_rows(rows):
    return [[int(r[0]), float(r[1]), r[2], r[3], date.fromisoformat(r[4]), r[5]] for r in rows]


def workbook(rows, above=(), sheets=1, left=0):
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    for number in range(sheets):
        sheet = book.create_sheet(f"Loans {number}")
        for row in [*above, HEADER, *rows]:
            sheet.append([None] * left + list(row))
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(rows):
    frame = pl.DataFrame(typed_rows(rows), schema=HEADER, orient="row")
    frame.cast({"city": pl.Categorical, "age": pl.Int8}).write_parquet(out := io.BytesIO())
    return out.getvalue()


def records(rows):
    return [json.dumps(dict(zip(HEADER, r, strict=True)), default=str) for r in typed_rows(rows)]


def dates(form):
    return DATE, lambda cell: date.fromisoformat(cell).strftime(form)


def money(thousands, decimal, sign="{}"):
    marks = str.maketrans({",": thousands, ".": decimal})
    return INCOME, lambda cell: sign.format(f"{float(cell):,}".translate(marks))


FORMS = {
    "semicolons": lambda r: written(r, ";"),
    "tabs": lambda r: written(r, "\t"),
    "pipes": lambda r: written(r, "|"),
    "all quoted": lambda r: written(r, quoting=csv.QUOTE_ALL),
    "space after separator": lambda r: written(r).replace(",", ", "),
    "space around quotes": lambda r: written(r, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "sep line": lambda r: "sep=;\r\n" + written(r, ";"),
    "trailing separator": lambda r: written(r, end=",\n"),
    "trailing separator on rows": lambda r: written(r, end=",\n").replace(",\n", "\n", 1),
    "trailing separator on header": lambda r: written(r).replace("\n", ",\n", 1),
    "crlf": lambda r: written(r, end="\r\n"),
    "cr": lambda r: written(r, end="\r"),
    "no last line end": lambda r: written(r).strip(),
    "utf-8 bom": lambda r: written(r).encode("utf-8-sig"),
    "utf-16": lambda r: written(r, "\t").encode("utf-16"),
    "utf-16 be without bom": lambda r: written(r).encode("utf-16-be"),
    "utf-16 le without bom": lambda r: written(r).encode("utf-16-le"),
    "windows-1252": lambda r: written(r).encode("cp1252"),
    "decomposed accents": lambda r: unicodedata.normalize("NFD", written(r)),
    "title": lambda r: "Loans approved, by city\n\n" + written(r),
    "padded title": lambda r: "Loans;;;;;\ntarget;approved;;;;\n;;;;;\n" + written(r, ";"),
    "comments": lambda r: '# from the "old system\n# ' + ",".join(HEADER) + "\n" + written(r),
    "group names above": lambda r: "person,,,,loan,\n" + written(r),
    "empty rows": lambda r: written(r, end="\n\n") + "   \n,,,,,\n",
    "empty columns": lambda r: written([["", *x, ""] for x in r], header=["", *HEADER, ""]),
    "header case": lambda r: written(r, header=[f" {name.upper()} " for name in HEADER]),
    "decimal comma": lambda r: written(r, ";", change=money("", ",")),
    "quoted decimal comma": lambda r: written(r, change=money("", ",")),
    "thousands commas": lambda r: written(r, change=money(",", ".")),
    "thousands points": lambda r: written(r, ";", change=money(".", ",")),
    "thousands spaces": lambda r: written(r, ";", change=money("\u202f", ",", "{} €")),
    "thousands apostrophes": lambda r: written(r, change=money("'", ".", "${}")),
    "exponents": lambda r: written(r, change=(INCOME, lambda cell: f"{float(cell):.9E}")),
    "whole with point": lambda r: written(r, change=(0, lambda cell: cell + ".0")),
    "padded category": lambda r: written(r, change=(CITY, lambda cell: f" {cell}\xa0")),
    "day first": lambda r: written(r, change=dates("%d/%m/%Y")),
    "month first": lambda r: written(r, change=dates("%m/%d/%y")),
    "dotted dates": lambda r: written(r, ";", change=dates("%d.%m.%Y %H:%M")),
    "month names": lambda r: written(r, change=dates("%d-%b-%y")),
    "long dates": lambda r: written(r, change=dates("%A, %B %d, %Y 12:00 AM")),
    "zoned times": lambda r: written(r, change=dates("%Y-%m-%dT00:00:00+02:00")),
    "zip": lambda r: zipped(loans_csv=written(r), README_txt="About the loans"),
    "zipped workbook": lambda r: zipped(loans_xlsx=workbook(typed_rows(r))),
    "xls": lambda r: xls([HEADER, *typed_rows(r)]),
    "ods": lambda r: ods([HEADER, *typed_rows(r)]),
    "spaces": lambda r: written(r, " ").replace("\n", "  \n "),
    "row names": lambda r: written(
        [[n + 1, *row] for n, row in enumerate(r)], "\t", quoting=csv.QUOTE_ALL
    ),
    "gzip": lambda r: gzip.compress(written(r).encode()),
    "xlsx": lambda r: workbook(typed_rows(r)),
    "xlsx with title": lambda r: workbook(typed_rows(r), [[], ["Loans"], []], left=2),
    "parquet": parquet,
    "json lines": lambda r: "\n".join(records(r)) + "\n\n",
    "json lines gzip": lambda r: gzip.compress("\r\n".join(records(r)).encode("utf-8-sig")),
    "json list": lambda r: "[" + ",".join(records(r)) + "]",
}


@pytest.fixture(scope="module")
def clean(learn):
    return learn(written(ROWS), target="approved")


@pytest.fixture(params=["whole", "in small batches"])
def batching(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 900)
        monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 900)
        monkeypatch.setattr(text, "_BLOCK_BYTES", 1000)
        monkeypatch.setattr(typed, "_BATCH_CHARACTERS", 3000)
        monkeypatch.setattr(typed, "_BATCH_CELLS", 200)
        monkeypatch.setattr(spool, "_HELD_BYTES", 0)


@pytest.mark.usefixtures("batching")
@pytest.mark.parametrize("form", FORMS)
def test_training_reads_it_as_the_clean_file(learn, clean, form):
    schema, examples, _ = learn(FORMS[form](ROWS), target="Approved ")
    assert [(f.name.lower(), f.type, f.categories) for f in schema.features] == [
        (f.name, f.type, f.categories) for f in clean[0].features
    ]
    assert schema.classes == ["no", "yes"]
    np.testing.assert_array_equal(examples.features, clean[1].features)
    np.testing.assert_array_equal(examples.targets, clean[1].targets)


@pytest.mark.parametrize("form", FORMS)
def test_prediction_reads_it_as_the_clean_file(learn, read, clean, form):
    np.testing.assert_array_equal(read(clean[0], FORMS[form](ROWS)), clean[1].features)
    own = learn(FORMS[form](ROWS), target="approved")[0]
    for row in (0, 1, 3):  # Alone, these rows' dates could be read in two ways.
        one_row = FORMS[form](ROWS[row : row + 1])
        np.testing.assert_array_equal(read(own, one_row)[0], clean[1].features[row])


def test_the_example_has_the_types_that_a_person_would_give(clean):
    types = [feature.type for feature in clean[0].features]
    assert types == ["number", "number", "category", "category", "datetime"]
    assert clean[1].features[0].tolist() == [30, 35083.68, 0, 1, 1754352000]


UNITS = [["years", "EUR", "", "", "", "yes/no"]]
AMBIGUOUS = {
    "units": (written(UNITS + ROWS), "row 2, column 'age'", {"skip_rows": [2]}),
    "units in a sheet": (
        workbook(UNITS + ROWS, [[], []]),
        "row 4, column 'age'",
        {"skip_rows": [4]},
    ),
    "short row": (written([*ROWS, ["1", "2"]]), "row 122 has 2 cells", {"ragged_rows": "skip"}),
    "long row": (written([[*ROWS[0], "x"], *ROWS]), "row 2 has 7 cells", {"skip_rows": [2]}),
    "duplicate names": (
        written(ROWS, header=["age", "age", *HEADER[2:]]),
        "columns 1 and 2",
        {"column_names": HEADER},
    ),
    "several sheets": (workbook(ROWS, sheets=2), "'Loans 0', 'Loans 1'", {"sheet": "loans 1"}),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguity_is_refused_with_its_place_and_its_option(learn, clean, case):
    content, place, option = AMBIGUOUS[case]
    with pytest.raises(BadInput, match=place) as refused:
        learn(content, target="approved")
    assert f"`{next(iter(option))}`" in refused.value.detail
    examples = learn(content, target="approved", **option)[1]
    np.testing.assert_array_equal(examples.features, clean[1].features)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,y\n", "empty"),
        (b'x,y\n1,"a\n2,b\n', "quote in row 2"),
        (gzip.compress(b"x,y\n1,a\n" * 50)[:-12], "damaged"),
        (parquet(ROWS)[:-40], "damaged"),
        (workbook(ROWS)[:900], "damaged"),
        (b'{"x": 1, "y": "a"}\n[1]\n', "row 2"),
        (b'{"x": 1, "y": "a"}\n{"x": NaN}\n', "row 2.*NaN"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(128, 256)), "a picture"),
        (b"% iris\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1,a\n", "an ARFF file"),
        (bytes(range(1, 128)) * 9, "binary data"),
        (zipped(a_csv="x,y\n1,a\n", b_csv="x,y\n1,a\n"), "several files: 'a.csv', 'b.csv'"),
        (zipped(content_xml="<broken"), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged workbook"),
        (b"1,2.5,a\n2,3.5,b\n3,4.5,a\n", "no header.*`header_row`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused(learn, content, cause):
    with pytest.raises(BadInput, match=cause):
        learn(content, target="y")


def test_parquet_types_read_as_their_text_would(learn):
    columns = {
        "single": pl.Series([0.1], dtype=pl.Float32),
        "exact": pl.Series(["2.50"]).cast(pl.Decimal(5, 2)),
        "span": pl.Series([90_000]).cast(pl.Duration("ms")),
        "clock": pl.Series([61 * 10**9]).cast(pl.Time),
        "zoned": pl.Series([1500]).cast(pl.Datetime("ms", "Asia/Tokyo")),
        "y": pl.Series([10**25], dtype=pl.Int128),
    }
    pl.DataFrame(columns).write_parquet(out := io.BytesIO())
    schema, examples, _ = learn(out.getvalue(), target="y")
    assert examples.features.tolist() == [[0.1, 2.5, 90, 61, 9 * 3600 + 1.5]]
    assert schema.classes == [str(10**25)]


def test_a_label_spelled_like_its_column_is_not_the_header(learn):
    schema, examples, _ = learn(",x,paid\n0,1,paid\n1,2,open\n2,3,paid\n", target="paid")
    assert (schema.classes, len(examples)) == (["open", "paid"], 3)


def test_quotes_line_breaks_and_other_encodings(learn):
    schema = learn('x,y\n5" pipe,"a,\n""b"""\n6" pipe,c\n', target="y")[0]
    assert (schema.features[0].categories, schema.classes) == (
        ['5" pipe', '6" pipe'],
        ['a,\n"b"', "c"],
    )
    assert learn("x,y\n1,да\n".encode("cp1251"), target="y", encoding="cp1251")[0].classes == ["да"]


def test_an_accent_late_in_a_long_file_decides_its_encoding(learn):
    content = ("x,y\n" + "1,plain\n" * 100_000 + "2,São\n").encode("cp1252")
    assert learn(content, target="y")[0].classes == ["São", "plain"]


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["NTO1048576"] = "y", 1
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "limits"),
    [
        (gzip.compress(written(ROWS * 100).encode()), {"max_bytes": 100_000}),
        (workbook(ROWS), {"max_bytes": 20_000}),
        (far_corner(), {"max_cells": 200_000_000}),
        (written(ROWS), {"max_cells": 700}),
        (parquet(ROWS), {"max_cells": 700}),
        (written(ROWS), {"max_columns": 5}),
        ("x,approved\n1,a\n2,b\n3,c", {"max_classes": 2}),
        ('{"x": [[[[[[1]]]]]]}', {"max_nesting": 5}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_each_limit_is_named(learn, content, limits):
    with pytest.raises(OverLimit, match=next(iter(limits)).upper()):
        learn(content, limits, target="approved")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("word", ["доставлено в срок", "配達済みです", "ไม่", "é", "€"])
def test_unicode_in_any_script(learn, encoding, word):
    content = f"{word}\t{word}2\n" + f"{word}\t{word}\n" * 3
    schema, _, warnings = learn(content.encode(encoding), target=word)
    assert (schema.classes, warnings) == ([word], [])


@pytest.mark.parametrize("word", ["да", "доставлено"])
def test_an_assumed_encoding_is_reported(learn, word):
    warnings = learn(f"x,y\n1,{word}\n".encode("cp1251"), target="y")[2]
    assert [warning.code for warning in warnings] == ["encoding_assumed"]


@pytest.mark.parametrize("cell", ['5" , steel', '" ', 'a" \nb', '" ,"', 'x," ,'])
def test_a_quoted_cell_keeps_its_spaces(learn, cell):
    content = written([[cell + "!", "a"]], header=["x", "y"], quoting=csv.QUOTE_ALL)
    assert learn(content, target="y")[0].features[0].categories == [cell + "!"]


def test_names_that_differ_only_in_case_are_two_columns(learn, read):
    schema = learn("X,x,y\n1,2,a\n", target="y")[0]
    assert read(schema, "x,X\n5,6\n").tolist() == [[6, 5]]


@pytest.mark.parametrize("quote", ["", '"'])
def test_an_overlong_line_is_refused(learn, quote):
    with pytest.raises(OverLimit, match="line of over"):
        learn(f"x,y\n{quote}{'a' * 20_000_000}{quote},b\n", target="y")
