"""Encodings, durations, dates and stray rows, as exports from other programs have them."""

import io
import locale

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cartserve import TreeClassifier
from cartserve.errors import BadInput, CartserveWarning


def column_of(cells, name="x"):
    return f"{name};y\n" + "".join(f"{cell};{row % 2}\n" for row, cell in enumerate(cells))


def codes(warnings):
    return [warning.code for warning in warnings if warning.code != "task_guessed"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["天津", "重庆", "成都"]),
        ("gbk", ["男", "女"]),
        ("big5", ["臺北", "高雄", "新竹"]),
        ("euc_kr", ["서울", "부산", "대구"]),
        ("shift_jis", ["はい", "いいえ"]),
        ("shift_jis", ["東京", "大阪", "福岡"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp1254", ["evet", "hayır"]),
        ("cp1252", ["£12", "£15x"]),
        ("cp1252", ["bière", "vin"]),
        ("cp1252", ["Málaga", "A Coruña"]),
        ("cp1252", ["Padmé", "Olié", "Cordé"]),
        ("cp1252", ["20°C", "5 µg"]),
    ],
)
def test_an_encoding_is_found(learn, encoding, words):
    content = "n,y\n" + "".join(f"{n % 7},{words[n % len(words)]}\n" for n in range(90))
    schema, _, warnings = learn(content.encode(encoding), target="y")
    assert (schema.classes, codes(warnings)) == (sorted(words), ["encoding_assumed"])


def test_two_encodings_that_fit_equally_are_named(learn):
    with pytest.raises(BadInput, match=r"could be cp125. or cp125.\. Set `encoding`"):
        learn("x,y\n1,нет\n".encode("cp1251"), target="y")


@pytest.mark.parametrize(
    "years", [range(1940, 1969), range(1930, 2006), range(1990, 2026), range(2020, 2051)]
)
def test_two_digit_years_get_the_century_that_fits(learn, read, years):
    schema, examples, _ = learn(column_of(f"14/03/{year % 100:02}" for year in years), target="y")
    days = np.array([f"{year}-03-14" for year in years], "M8[s]").astype(float)
    assert examples.features[:, 0].tolist() == days.tolist()
    assert read(schema, feature_names=["x"], X=[[f"14/03/{years[0] % 100:02}"]]).tolist() == [
        [days[0]]
    ]


def test_a_model_of_whole_years_reads_short_ones_near_them(learn, read):
    schema = learn(column_of(["1941-01-01", "1999-01-01"]), target="y")[0]
    assert read(schema, feature_names=["x"], X=[["14/03/50"]]) == read(
        schema, feature_names=["x"], X=[["1950-03-14"]]
    )


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["31:25", "9:07", "59:59.5", "1:02:03"], [1885, 547, 3599.5, 3723]),
        (["24:01:40", "00:00:07", "-1:00:00"], [86_500, 7, -3600]),
        (["1 days 05:00:00", "-1 days +23:00:00", "2 days, 0:00:01"], [104_400, -3600, 172_801]),
        (["2h 50m", "45m", "1d 30s"], [10_200, 2700, 86_430]),
        (["PT1H30M", "P1DT2S", "NA"], [5400, 86_402, np.nan]),
    ],
)
def test_durations_are_seconds(learn, read, cells, seconds):
    schema, examples, warnings = learn(column_of(cells), target="y")
    np.testing.assert_array_equal(examples.features[:, 0], seconds)
    assert codes(warnings) == ["read_as_seconds"]
    assert read(schema, feature_names=["x"], X=[["02:00:07"], ["5:07"], [12]]).ravel().tolist() == [
        7207,
        307,
        12,
    ]
    with pytest.raises(BadInput, match="not a number or a duration"):
        read(schema, feature_names=["x"], X=[["soon"]])


def test_a_duration_is_shown_as_one_and_can_be_the_target(learn):
    cells = [f"{minutes}:25" for minutes in range(20, 42)]
    with pytest.warns(CartserveWarning, match="durations"):
        tree = TreeClassifier().fit(pd.DataFrame({"finish": cells}), [0] * 12 + [1] * 10)
    assert "finish <= 31:" in tree.export("rules") or "finish <= 32:" in tree.export("rules")
    schema, examples, _ = learn(column_of(cells[:9]), target="x")
    assert (schema.task, examples.targets[0]) == ("regression", 1225)


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024. 6. 5. 15:04",
            "2024. 6. 5. 오후 3:04:00",
            "2024년 6월 5일 15:04",
            "5. 6. 2024. 15:04",
        ),
        *("2024/06/05 3:04:00 PM GMT+1", "2024-06-05 15:04 UTC-03:30", "5 June 2024 3:04 p.m."),
        "Wed Jun 05 2024 15:04:00 GMT+0200 (Central European Summer Time)",
        *("Wed Jun  5 15:04:00 CEST 2024", "June 5, 2024 at 3:04 PM"),
    ],
)
def test_more_ways_to_write_a_time(learn, cell):
    schema, examples, _ = learn(column_of([cell]), target="y", date_order="day_first")
    assert schema.features[0].type == "datetime"
    assert examples.features[0, 0] == np.datetime64("2024-06-05T15:04:00").astype(int)


def test_month_names_are_not_asked_of_the_locale(learn, monkeypatch):
    monkeypatch.setattr(locale, "getlocale", None)  # `strptime` would call it.
    assert (
        learn(column_of(["3 October 2024", "4-May-23"]), target="y")[0].features[0].low
        == 1683158400
    )


@pytest.mark.parametrize("form", ["{} mai 2023", "q{}w"])
def test_text_that_mostly_differs_is_never_a_category_in_silence(learn, form):
    cells = [form.format(row % 28 + 1) for row in range(45)]
    assert codes(learn(column_of(cells), target="y")[2]) == ["rare_categories"]


def test_serial_dates_are_pointed_out(learn):
    serials = [45_000 + 3 * row for row in range(10)]
    assert codes(learn(column_of(serials, "OrderDate"), target="y")[2]) == ["likely_dates"]
    assert codes(learn(column_of(serials, "salary"), target="y")[2]) == []


@pytest.mark.parametrize(
    "rows",
    [
        ["How did you travel here?;How old are you?;Would you come again?"],
        [
            "Means of travel;Age in years;Would you come again?",
            "QID1_import;QID2_import;QID3_import",
        ],
    ],
)
def test_a_surveys_questions_are_no_answers(learn, rows):
    answers = [
        f"{['Car', 'Bike'][n % 2]};{20 + n % 9};{['No', 'Yes'][n % 3 > 0]}" for n in range(30)
    ]
    schema, examples, warnings = learn("\n".join(["Q1;Q2;Q3", *rows, *answers]), target="Q3")
    assert (schema.classes, len(examples)) == (["No", "Yes"], 30)
    assert codes(warnings) == ["rows_below_header"]


def test_a_rare_first_row_is_data(learn):
    rows = ["Long-distance coach;Not applicable;Yes", *(f"Car;Day;{y}" for y in ["Yes", "No"] * 9)]
    assert len(learn("\n".join(["a;b;y", *rows]), target="y")[1]) == 19


def test_merged_and_hidden_cells_outside_the_table_do_no_harm(learn):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [1, "a"], [2, "b"]]:
        book.active.append(row)
    book.active.merge_cells("E2:F3")
    notes = book.create_sheet("notes")
    notes.sheet_state, notes["A1"], notes["XFD1048576"] = "hidden", "start", "stray"
    book.save(out := io.BytesIO())
    assert learn(out.getvalue(), target="y")[1].features.tolist() == [[1], [2]]
    with pytest.raises(Exception, match="limit"):
        learn(out.getvalue(), target="y", sheet="notes")


def test_a_parquet_file_is_not_called_damaged_for_what_the_reader_lacks(learn):
    pd.DataFrame({"x": range(99), "y": 1}).to_parquet(out := io.BytesIO(), compression="gzip")
    content = out.getvalue()
    with pytest.raises(BadInput, match="cut short"):
        learn(content[:-20], target="y")
    with pytest.raises(BadInput, match="reader, polars, cannot decode"):
        learn(content.replace(b"\x1f\x8b", b"??"), target="y")
