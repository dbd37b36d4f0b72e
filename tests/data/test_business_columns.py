"""Columns of real business tables, in which nothing is unclear to a person."""

import numpy as np
import pandas as pd
import pytest

from cartserve import TreeClassifier
from cartserve.errors import BadInput
from tests.support.tables import as_csv

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def table(cells, **others):
    columns = {name: np.resize(each, len(cells)) for name, each in others.items()}
    return pd.DataFrame({"x": cells, **columns, "y": np.resize(["a", "b"], len(cells))})


def among_numbers(*words):
    return [str(84_000 + number * 7) for number in range(60)] * 3 + list(words) * 2


@pytest.mark.parametrize(
    "codes",
    [
        ["84569B", "85123A", "84029G", "84029E", "POST"],
        ["84569B", "85123B", "84029B", "84030B"],
        ["C536379", "C536383", "C536391", "C536506"],
        ["12A", "14C", "7D", "110A"],
        ["AB-1001", "AB-1002", "CD-2001", "CD-2002"],
    ],
)
def test_many_words_of_one_shape_among_whole_numbers_are_codes(learn, codes):
    schema, _, _ = learn(as_csv(table(among_numbers(*codes))), target="y")
    assert set(schema.features[0].categories) >= {*codes, "84000"}


@pytest.mark.parametrize(
    "words",
    [
        ["8400O"],
        ["12k", "15k", "20k", "35k", "40k"],
        ["12K", "15K", "2M", "35K", "40K"],
        ["1200cc", "1500cc", "1600cc", "2000cc"],
        ["<100", "<200", ">300", "<400"],
    ],
)
def test_slips_and_quantities_among_numbers_are_refused(learn, words):
    with pytest.raises(BadInput, match="is not a number"):
        learn(as_csv(table(among_numbers(*words))), target="y")


@pytest.mark.parametrize("gap", [" bhp", "bhp", "null bhp", "NA bhp"])
def test_a_unit_without_its_number_is_missing(learn, read, gap):
    cells = [f"{60 + number}.5 bhp" for number in range(30)]
    schema, examples, _ = learn(as_csv(table([gap, *cells])), target="y")
    assert np.isnan(examples.features[:, 0]).tolist() == [True] + [False] * 30
    assert np.isnan(read(schema, data=[{"x": gap}])).all()


@pytest.mark.parametrize("form", ["csv", "parquet", "records", "frame"])
def test_the_decimals_of_other_columns_tell_that_a_comma_parts_thousands(learn, form):
    frame = table(["36", "1,134", "207", "2,500"] * 3, rating=[4.5, 3.25])
    if form == "frame":
        schema = TreeClassifier().fit(frame.drop(columns="y"), frame.y).model_.schema
    elif form == "records":
        schema = learn(data=frame.to_dict("records"), target="y")[0]
    else:
        schema = learn(as_csv(frame) if form == "csv" else frame.to_parquet(), target="y")[0]
    assert (schema.features[0].low, schema.features[0].high) == (36, 2500)


def test_whole_numbers_that_a_frame_holds_as_floats_tell_nothing():
    frame = table(["36", "1,134"] * 3, rooms=[4.0, np.nan])
    with pytest.raises(BadInput, match="`decimal`"):
        TreeClassifier().fit(frame.drop(columns="y"), frame.y)


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        (["744", "690", "1.952", "4.310"], {}),
        (["744", "690", "1.952", "4.311"], {}),
        (["744", "690", "1.952", "4.310"], {"rating": [4.5, 3.25]}),
    ],
)
def test_hundreds_beside_three_decimals_need_the_mark_named(learn, cells, others):
    file = as_csv(table(cells, **others))
    with pytest.raises(BadInput, match="`decimal`"):
        learn(file, target="y")
    if not others:
        assert learn(file, target="y", decimal=",")[0].features[0].low == 690


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        (["744", "690", "1.952", "4.31"], {}),
        (["2", "3", "1.952", "4.310"], {}),
        (["7440", "690", "1.952", "4.310"], {}),
        (["744", "690", "1.952", "4.311"], {"rating": [4.5, 3.25]}),
    ],
)
def test_three_decimals_are_decimals_where_the_table_shows_it(learn, cells, others):
    assert learn(as_csv(table(cells, **others)), target="y")[0].features[0].low == 1.952
