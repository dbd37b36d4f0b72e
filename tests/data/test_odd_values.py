import numpy as np
import pandas as pd
import pytest

from tests.support.tables import as_csv

pytestmark = pytest.mark.quick


def sensors():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 40, (200, 4)).round(1), columns=["a", "b", "clean", "y"])
    frame["balance"] = np.arange(-1000, 1000, 10)
    frame.loc[:9, "a"] = frame.loc[5:19, "b"] = -200
    return frame


def test_a_stand_in_in_several_columns_is_missing_where_it_stands_out(learn, read):
    schema, examples, warnings = learn(as_csv(sensors()), target="y")
    assert np.isnan(examples.features).sum(axis=0).tolist() == [10, 15, 0, 0]
    assert [warning.code for warning in warnings] == ["read_as_missing"]
    assert schema.features[0].low > 0
    for form in (
        {"data": [dict.fromkeys(sensors(), -200)]},
        {"content": "a,b,clean,balance\n-200,-200.0,-200,-200\n"},
    ):
        np.testing.assert_array_equal(read(schema, **form), [[np.nan, np.nan, np.nan, -200]])


@pytest.mark.parametrize("classes", [False, True])
def test_a_stand_in_in_the_target_is_no_label(learn, classes):
    frame = sensors().drop(columns="b")
    frame["y"] = frame.y // 10 if classes else frame.y
    frame.loc[100:103, "y"] = -200
    schema, examples, warnings = learn(as_csv(frame), target="y")
    assert (len(examples), np.isnan(examples.features[:, 0]).sum()) == (196, 10)
    assert schema.classes == ([0, 1, 2, 3] if classes else None)
    assert "'y', 'a'" in warnings[-1].message


def test_a_lone_top_code_and_the_callers_own_list_leave_values_alone(learn):
    capped = sensors().assign(a=np.arange(200) * 200, b=0)
    capped.loc[:4, "a"] = 99_999
    for frame, fields in (
        (capped, {"target": "y"}),
        (capped, {"target": "a"}),
        (sensors(), {"target": "y", "missing_values": []}),
    ):
        _, examples, warnings = learn(as_csv(frame), **fields)
        assert (len(examples), np.isnan(examples.features).any()) == (200, False)
        assert "likely_missing_value" in [warning.code for warning in warnings]


def test_a_target_that_swamps_the_loss_is_named_by_its_row(learn):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(12, 0.4, (3000, 2)), columns=["x", "y"])
    assert learn(as_csv(frame), target="y")[2] == []
    frame.loc[3, "y"] = None
    frame.loc[[70, 900], "y"] = [15_000_000, 16_000_000]
    warning = learn(as_csv(frame), target="y")[2][-1]
    assert (warning.code, warning.rows) == ("extreme_target", [70, 900])
    assert "15000000 in row 72" in warning.message
