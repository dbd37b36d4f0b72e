"""What is not data is left out and reported, and what is data stays."""

import numpy as np
import pandas as pd
import pytest

from tests.support.files import delimited, ods, xlsx
from tests.support.tables import as_csv

HEADER = ["region", "units", "revenue"]
ROWS = [[("north", "south", "east")[n // 10], n % 7 + 1, 10.5 * (n % 7) + n] for n in range(30)]
REVENUES = [row[2] for row in ROWS]


def total(label, rows=ROWS, of=sum):
    return [label, of([row[1] for row in rows]), of([row[2] for row in rows])]


def with_subtotals():
    groups = [ROWS[start : start + 10] for start in (0, 10, 20)]
    rows = [row for group in groups for row in [*group, total(f"{group[0][0]} Total", group)]]
    return [*rows, total("Grand Total")]


NOT_DATA = {
    "total": ([*ROWS, total("Total")], "total_rows"),
    "total on top": ([total("All regions"), *ROWS], "total_rows"),
    "total apart": ([*ROWS, [], total("Summe:")], "total_rows"),
    "total without a label": ([*ROWS, total(None)], "total_rows"),
    "total of one column": ([*ROWS, ["TOTAL", None, sum(REVENUES)]], "total_rows"),
    "total out of date": ([*ROWS, total("Total", ROWS[3:])], "total_rows"),
    "total and average": ([*ROWS, total("Total"), total("Average", of=np.mean)], "total_rows"),
    "subtotals": (with_subtotals(), "total_rows"),
    "source": ([*ROWS, [], ["Source: the ledger", None, None]], "rows_below_table"),
    "note with a comma": ([*ROWS, ["Note: rounded", " as of 2024"]], "rows_below_table"),
    "note as wide as the table": ([*ROWS, ["Source: A", " B", " 2024"]], "rows_below_table"),
    "sentence": ([*ROWS, ["Figures may not add up", None, None]], "rows_below_table"),
    "note under the target": ([*ROWS, [], [None, None, "provisional"]], "rows_below_table"),
    "row count": ([*ROWS, ["(30 rows)"]], "rows_below_table"),
    "total and notes": ([*ROWS, total("Total"), [], ["Notes"], ["1. In euros"]], "total_rows"),
    "repeated header": ([*ROWS[:9], HEADER, *ROWS[9:]], "repeated_header"),
}


@pytest.mark.parametrize("write", [delimited, xlsx])
@pytest.mark.parametrize("case", NOT_DATA)
def test_what_is_not_data_is_left_out_and_reported(learn, read, case, write):
    rows, code = NOT_DATA[case]
    schema, examples, warnings = learn(write([HEADER, *rows]), target="revenue")
    assert examples.targets.tolist() == REVENUES
    assert schema.features[0].categories == ["east", "north", "south"]
    assert code in [warning.code for warning in warnings]
    np.testing.assert_array_equal(read(schema, write([HEADER, *rows])), examples.features)


def test_a_total_among_records_is_not_trained_on(learn):
    records = [dict(zip(HEADER, row, strict=True)) for row in [*ROWS, total("Total")]]
    assert learn(data=records, target="revenue")[1].targets.tolist() == REVENUES


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["Total", 3, 20]],
        [[("Total", "Partial")[n % 2], n % 3, n % 4] for n in range(40)],
        [*ROWS, ["north", None, None]],
        [*ROWS, ["far west", None, None]],
        [*ROWS, ["printed matter", 2, None]],
        [*ROWS, [], ["west", 2, None]],
    ],
)
def test_data_that_only_looks_like_a_footer_stays(learn, read, rows):
    schema = learn(delimited([HEADER, *ROWS]), target="revenue")[0]
    assert len(read(schema, delimited([HEADER, *rows]))) == sum(map(bool, rows))


@pytest.mark.parametrize("write", [delimited, xlsx])
@pytest.mark.parametrize(
    "options",
    [
        {"header_row": 0, "target": "column_3"},
        {"header_row": 0, "column_names": HEADER, "target": "revenue"},
        {"column_names": HEADER, "target": "revenue"},
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(learn, write, options):
    assert learn(write(ROWS), **options)[1].targets.tolist() == REVENUES


def test_a_last_group_of_text_with_gaps_is_data(learn):
    rows = [["name", "kind", "y", "remark"], ["Ann", "p", "a", "late"], ["Bob", "q", "b", None]]
    assert len(learn(delimited([*rows, [], ["Cyd", "p", "a", None]]), target="y")[1]) == 3


def test_the_centre_point_of_a_design_is_no_total(learn):
    rows = [["x", "y"], *[[-1, "a"], [1, "b"]] * 4, [0, "a"]]
    assert len(learn(delimited(rows), target="y")[1]) == 9


def test_a_first_row_that_counts_up_is_data(learn):
    examples = learn("1 2 a\n13 4 b\n", column_names=["p", "q", "y"], target="y")[1]
    assert examples.features.tolist() == [[1, 2], [13, 4]]


def test_column_names_still_replace_a_header_of_years(learn):
    content = delimited([["region", 2023, 2024], *ROWS])
    assert learn(content, column_names=HEADER, target="revenue")[1].targets.tolist() == REVENUES


def test_a_merged_cell_holds_for_all_that_it_covers(learn):
    rows = [["Sales"], HEADER, ["north", 1, 5], [None, 2, 6], ["south", 7, None]]
    examples = learn(xlsx(rows, merged=["A1:C1", "A3:A4", "B5:C5"]), target="revenue")[1]
    assert (examples.features.tolist(), examples.targets[2]) == ([[0, 1], [0, 2], [1, 7]], 2)
    spanned = {"valuetype": "float", "value": 4, "numberrowsspanned": 2}
    examples = learn(ods([["x", "y"], [spanned, "a"], [None, "b"]]), target="y")[1]
    assert examples.features.tolist() == [[4], [4]]


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_a_category_called_average_is_no_total_among_many_small_counts(client, share):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(np.linspace(0.02, 2, 40), (600, 40))).add_prefix("n")
    frame.insert(0, "condition", np.where(rng.random(600) < share, "Average", "Good"))
    assert (
        client.train(file=as_csv(frame.assign(y=rng.normal(size=600))), target="y")["rows"] == 600
    )
