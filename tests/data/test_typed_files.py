"""Cells that a workbook or Parquet file has typed stay as they are."""

import io

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cartserve.errors import BadInput, OverLimit
from tests.support.files import delimited, ods, xls, xlsx

SHARES = [["rate", "y"], [0.07, "a"], [0.125, "b"]]
PERCENTAGES = {
    "csv": delimited([["rate", "y"], ["7%", "a"], ["12.5%", "b"]]),
    "xlsx": xlsx(SHARES, formats={"A": "0.0%"}),
    "ods": ods([SHARES[0], *([{"valuetype": "percentage", "value": x}, y] for x, y in SHARES[1:])]),
}


@pytest.mark.parametrize("sent", PERCENTAGES)
@pytest.mark.parametrize("trained", PERCENTAGES)
def test_a_percentage_means_the_same_in_a_sheet_and_in_text(learn, read, trained, sent):
    schema, examples, _ = learn(PERCENTAGES[trained], target="y")
    expected = [[7], [12.5]] if trained == "csv" else [[0.07], [0.125]]
    assert read(schema, PERCENTAGES[sent]).tolist() == examples.features.tolist() == expected


def test_a_workbook_that_does_not_tell_its_percentages_is_refused(learn, read):
    schema = learn(PERCENTAGES["csv"], target="y")[0]
    assert read(schema, xlsx([["rate"], [7]])).tolist() == [[7]]
    with pytest.raises(BadInput, match="percentage"):
        read(schema, xls(SHARES))


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_decimal_comma_is_for_text_alone(learn, write):
    content = write([["x", "y"], [1.125, 1], ["2,5", 0], [None, 1]])
    schema, examples, _ = learn(content, target="y", decimal=",")
    assert (examples.features[:2].tolist(), repr(schema.classes)) == ([[1.125], [2.5]], "[0, 1]")


def test_repeated_ods_cells_count_towards_the_limit(learn):
    many = {"valuetype": "float", "value": 1, "numbercolumnsrepeated": 10**9}
    with pytest.raises(OverLimit):
        learn(ods([["y"], [many]]), target="y")


def parquet(column):
    columns = {"x": [1, 2], "y": ["a", "b"], "odd": column}
    is_pandas = isinstance(column, pd.Index)
    table = pa.Table.from_pandas(pd.DataFrame(columns)) if is_pandas else pa.table(columns)
    pq.write_table(table, out := io.BytesIO())
    return out.getvalue()


def test_a_parquet_interval_does_not_spoil_the_other_columns(learn, tmp_path):
    duckdb.sql("SELECT 1 AS x, 'a' AS y, INTERVAL 3 DAY AS odd").write_parquet(f"{tmp_path}/file")
    content = (tmp_path / "file").read_bytes()
    assert learn(content, target="y", ignore=["odd"])[1].features.tolist() == [[1]]
    with pytest.raises(BadInput, match="column 'odd'"):
        learn(content, target="y")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pa.array([b"p", b"q"]), [0, 1]),
        (pa.array([0, 60], pa.timestamp("s", "+05:30")), [19_800, 19_860]),
        (pa.array([0.1, 2], pa.float32()).cast(pa.float16()), [0.1, 2]),
    ],
)
def test_parquet_columns_of_less_usual_types(learn, column, values):
    assert learn(parquet(column), target="y")[1].features[:, 1].tolist() == values


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2020-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pa.array([0, 2**62], pa.timestamp("ms")),
        pa.array([0, 2**31 - 1], pa.date32()),
        pa.array([{"at": 2**62}, None], pa.struct({"at": pa.timestamp("ms")})),
        pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        pa.array([1, 2]).cast(pa.decimal256(50, 2)),
        pa.array([b"a", b"\xff"]),
    ],
    ids=range(8),
)
def test_a_column_of_no_use_is_named_and_does_no_harm_when_unused(client, column):
    files = {"file": parquet(column)}
    refused = client.post("/models", files=files, data={"target": "y"})
    assert (refused.status_code, refused.json()["column"]) == (422, "odd")
    model = client.train(file=files["file"], target="y", ignore=["odd"])
    path = f"/models/{model['id']}/predict"
    assert client.post(path, files=files).json()["predictions"] == ["a", "b"]
    assert client.post(path, files=files, headers={"Accept": "text/csv"}).text.count("\n") == 3
