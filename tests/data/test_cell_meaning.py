from math import nan

import numpy as np
import pytest

from cartserve.errors import BadInput

pytestmark = pytest.mark.quick


def one_column(cells, name="x", separator="\t"):
    return f"{name}{separator}k{separator}y\n" + "".join(
        f"{cell}{separator}1{separator}a\n" for cell in cells
    )


@pytest.fixture
def column(learn):
    def column(cells, name="x", separator="\t", **options):
        schema, examples, warnings = learn(
            one_column(cells, name, separator), target="y", **options
        )
        return schema.features[0], examples.features[:, 0], [warning.code for warning in warnings]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "NA", "n/a", "NaN", "null", "?", "#DIV/0!", " "], [1, *[nan] * 8]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["12,34,567", "−5", "+.5", "１２"], [1234567, -5, 0.5, 12]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["(1,155.36)", "1155.36-", "2", "\\N"], [-1155.36, -1155.36, 2, nan]),
        (["($5.50)", "$(5.50)", "-$5.50", "$-5.50", "$ 5"], [-5.5, -5.5, -5.5, -5.5, 5]),
        (["12 kr", "1 200,50 kr.", "7"], [12, 1200.5, 7]),
        (["R$ 5", "R$ 1.200,50"], [5, 1200.5]),
        (["£1,079", "£950"], [1079, 950]),
        (["1,079 €", "2,5 €"], [1.079, 2.5]),
        (["3 kg", "4.5 kg", "12 kg", "0"], [3, 4.5, 12, 0]),
        (["-3 °C", "4 °C", "12 °C"], [-3, 4, 12]),
        (["30 m²", "45 m²", "120 m²"], [30, 45, 120]),
        (["9007199254740991", "1.0000000000000002"], [9007199254740991, 1.0000000000000002]),
    ],
)
def test_numbers(column, cells, values):
    feature, found, _ = column(cells)
    assert feature.type == "number"
    np.testing.assert_array_equal(found, values)


def test_other_columns_settle_a_mark(learn):
    assert learn("a;b;y\n1.234;2,5;p\n", target="y")[1].features.tolist() == [[1234, 2.5]]
    assert learn("a;b;y\n1,234;2.5;p\n", target="y")[1].features.tolist() == [[1234, 2.5]]


@pytest.mark.parametrize(
    ("cells", "row", "option", "values"),
    [
        (["5", "1,234"], 3, {"decimal": ","}, [5, 1.234]),
        (["5", "1,234"], 3, {"decimal": "."}, [5, 1234]),
        (["1.234", "5"], 2, {"decimal": ","}, [1234, 5]),
        (["1", "2", "oops"], 4, {"missing_values": ["OOPS"]}, [1, 2, nan]),
        (["1", "2", "oops"], 4, {"column_types": {"X": "category"}}, [0, 1, 2]),
        (["02/01/1970"], 2, {"date_order": "day_first"}, [86_400]),
        (["02/01/1970"], 2, {"date_order": "month_first"}, [31 * 86_400]),
        (["1970-01-01", "1970-01-02", "soon"], 4, {"missing_values": ["soon"]}, [0, 86_400, nan]),
    ],
)
def test_a_doubtful_cell_is_refused_until_an_option_settles_it(column, cells, row, option, values):
    with pytest.raises(BadInput, match=f"row {row}, column 'x'.*`{next(iter(option))}`"):
        column(cells, separator=";")
    np.testing.assert_array_equal(column(cells, separator=";", **option)[1], values)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "inf"],
        ["1", "2", "1e999"],
        ["1.125", "2.375", "4.625", "3,5"],
        ["13/01/2024", "14/01/2024", "01/15/2024"],
        ["2024-01-01", "2024-01-02", "2024-02-30"],
        ["9007199254740992", "9007199254740993"],
        [*map(str, range(1, 41)), "007x"],
        [*map(str, range(1, 41)), "$5", "€5"],
    ],
)
def test_a_cell_that_does_not_fit_its_column_is_refused(column, cells):
    with pytest.raises(BadInput, match="column 'x'"):
        column(cells)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["007", "7", "12"], ["007", "12", "7"]),
        (["NA", "EU", "None", ""], ["EU", "NA", "None"]),
        (["Porto", "porto", "Porto ", "Ｐｏｒｔｏ"], ["Porto"]),
        (["a", "A", "b"], ["A", "a", "b"]),
        ([*"468" * 20, "rotary"], ["4", "6", "8", "rotary"]),
        (["2WD", "4WD", "6WD"], ["2WD", "4WD", "6WD"]),
        (["R5", "R6"], ["R5", "R6"]),
        (["a", "\\N"], ["a"]),
        (["0", "1", "2", "3+"] * 3, ["0", "1", "2", "3+"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["2010-11", "2011-12", "2012-13"], ["2010-11", "2011-12", "2012-13"]),
        (["may", "jun"], ["jun", "may"]),
    ],
)
def test_categories(column, cells, categories):
    assert column(cells)[0].categories == categories


def test_a_rare_leading_zero_is_a_slip_unless_it_marks_another_code(column):
    ages = [str(age) for age in range(20, 70)] * 2
    assert column([*ages, "07"])[0].type == "number"
    feature, _, warnings = column([*ages, "021"])
    assert (feature.type, warnings) == ("category", ["read_as_codes"])


def test_merging_is_reported_and_the_caller_can_decide(column):
    assert column(["no", "No", "no"])[2] == ["merged_spellings"]
    assert column(["no", "No"], case_sensitive={"x": True})[0].categories == ["No", "no"]
    assert column(["a", "A", "a"], case_sensitive={"x": False})[0].categories == ["a"]


def test_listed_missing_values_add_to_the_default(column):
    values = column(["-200", "-200,0", "2,5", "", "NA"], missing_values=[-200])[1]
    np.testing.assert_array_equal(values, [nan, nan, 2.5, nan, nan])
    assert column(["?", "a"], missing_values=["?"])[0].categories == ["a"]


def test_missing_values_by_column_hold_there_alone_and_stay_with_the_model(learn, read):
    schema, examples, _ = learn("a,b,y\n0,0,p\n1,1,q\n", target="y", missing_values={"A": [0]})
    np.testing.assert_array_equal(examples.features, [[nan, 0], [1, 1]])
    np.testing.assert_array_equal(read(schema, data=[{"a": 0, "b": 0}]), [[nan, 0]])
    more = read(schema, data=[{"a": 0, "b": 1}], missing_values={"b": [1]})
    np.testing.assert_array_equal(more, [[nan, nan]])
    with pytest.raises(BadInput, match="no column 'c', named in `missing_values`"):
        learn("a,y\n0,p\n", target="y", missing_values={"c": [0]})


@pytest.mark.parametrize(
    ("cell", "when"),
    [
        ("20230215T110500", "2023-02-15 11:05"),
        ("20230215T110500Z", "2023-02-15 11:05"),
        ("15FEB2023:11:05:00", "2023-02-15 11:05"),
        ("15FEB23", "2023-02-15"),
        ("Feb-23", "2023-02-01"),
        ("February 2023", "2023-02-01"),
        ("02/2023", "2023-02-01"),
        ("2023-Feb-15", "2023-02-15"),
        ("2023年2月15日", "2023-02-15"),
        ("Wed, 15 Feb 2023 11:05:00 +0530", "2023-02-15 11:05"),
        ("Sept. 1st, 2023, 1:05 PM", "2023-09-01 13:05"),
        ("15.02.2023 11.05", "2023-02-15 11:05"),
        ("2/15/23 1:05:00.5 am", "2023-02-15 01:05:00.5"),
        ("2023-02-15 11:05:00 UTC", "2023-02-15 11:05"),
    ],
)
def test_dates(column, cell, when):
    feature, values, _ = column([cell])
    assert feature.type == "datetime"
    assert values[0] == np.datetime64(when, "ms").astype(int) / 1000


@pytest.mark.parametrize(
    "form", ["{} kg|{} g", "{}k|{}", "2023-W{}|2024-W{}", "{} mai 2023|{} juin"]
)
def test_what_cannot_be_read_is_not_called_an_identifier(column, form):
    cells = [form.split("|")[row % 3 == 0].format(row) for row in range(1, 41)]
    assert column(cells)[2][0] == "unreadable_column"


def test_json_text_is_never_missing_by_default(learn):
    with pytest.raises(BadInput, match="row 2, column 'x0': 'NA'"):
        learn(X=[[1], [2], ["NA"]], y=[1, 2, 3])


def test_times_of_day(column):
    feature, values, _ = column(["18:00:00", "6:30 pm", "00.00.30"])
    assert (feature.type, values.tolist()) == ("datetime", [64_800, 66_600, 30])


def test_one_odd_date_does_not_turn_the_others_around(learn, read):
    schema = learn(one_column(["13/01/2024", "14/01/2024"]), target="y")[0]
    with pytest.raises(BadInput, match=r"row 3.*day first"):
        read(schema, one_column(["02/01/2024", "01/13/2024"]))


def test_a_one_row_file_is_read_by_the_models_types(learn, read):
    schema = learn(one_column(["007", "7", "NA"]), target="y")[0]
    assert [read(schema, one_column([cell]))[0, 0] for cell in ("007", "7", "NA")] == [0, 1, 2]


ROWS = range(40)


@pytest.mark.parametrize(
    ("name", "cells", "code"),
    [
        ("id", ROWS, "identifier"),
        ("customerId", [10**18 + row for row in ROWS], "identifier"),
        ("index", ROWS, "identifier"),
        *(
            (name, ROWS, "identifier")
            for name in ("No", "Sr. No.", "X", "...1", "loanid", "#", "Nr")
        ),
        *((name, ROWS, "identifier") for name in ("S.No", "row_number", "Obs", "Loan No", "序号")),
        ("code", [f"K{row}" for row in ROWS], "identifier"),
    ],
)
def test_identifiers_are_left_out(column, name, cells, code):
    feature, _, warnings = column(cells, name)
    assert (feature.name, warnings) == ("k", [code])
    assert column(cells, name, column_types={name or "column_1": "category"})[0].name != "k"
    assert column(cells[:1], name)[0].name != "k"


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "Unnamed: 0.1", "__index_level_0__"])
@pytest.mark.parametrize("cells", [[0, 1, 2], [row % 9 for row in ROWS]])
def test_a_pandas_index_is_always_left_out(column, name, cells):
    feature, _, warnings = column(cells, name)
    assert (feature.name, warnings) == ("k", ["identifier"])
    assert column(cells, name, column_types={name or "column_1": "number"})[0].name != "k"


def test_one_to_n_is_a_counter_under_any_name_beside_other_columns(learn):
    rows = [[row + 1, row + 1, row % 2, row % 3, row % 5] for row in reversed(ROWS)]
    schema = learn(X=rows, y=list("ab") * 20, feature_names=["Sıra", "day", *"abc"])[0]
    assert [feature.name for feature in schema.features] == ["day", *"abc"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ROWS),
        ("paid", ROWS),
        ("No of rooms", ROWS),
        ("humid", ROWS),
        ("X", [1000 * row for row in ROWS]),
        ("price index", ROWS),
        ("shop_id", [row % 4 for row in ROWS]),
    ],
)
def test_real_features_stay(column, name, cells):
    feature, _, warnings = column(cells, name)
    assert (feature.name, warnings) == (name, [])


@pytest.mark.parametrize(
    ("extra", "warned"), [([-200, -200], True), ([-999], True), ([9999], True), ([-9, -9], False)]
)
def test_a_stand_in_for_missing_is_pointed_out(column, extra, warned):
    assert ("likely_missing_value" in column([*range(-8, 30), *extra])[2]) == warned


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["0", "1.0", "NA"], [0, 1]),
        (["hi", "lo", "NA", "?"], ["hi", "lo"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
        (["EU", "NA", "APAC"], ["APAC", "EU", "NA"]),
        (["2 stars", "3 stars", "4 stars"], ["2 stars", "3 stars", "4 stars"]),
        (["K", "Na", "Cl"], ["Cl", "K", "Na"]),
        (["TRUE", "false"], [False, True]),
        (["007", "7"], ["007", "7"]),
        (["yes", "Yes", "yes ", "no"], ["no", "yes"]),
        (["1.5", "2"], None),
        (list(map(str, range(21))), None),
    ],
)
def test_labels_in_a_file_get_their_json_type(learn, labels, classes):
    found = learn("x,y\n" + "".join(f"1,{label}\n" for label in labels), target="y")[0].classes
    assert repr(found) == repr(classes)


def test_whole_numbers_past_64_bits_stay_apart(learn):
    codes = [10**25, 10**25 + 1]
    lines = "\n".join(f'{{"x": {code}, "y": {code}}}' for code in codes)
    schema = learn(lines, target="y", column_types={"x": "category"})[0]
    assert schema.classes == schema.features[0].categories == list(map(str, codes))
    with pytest.raises(BadInput, match="too many digits"):
        learn(lines, target="y")
