"""What the types of a frame or a Parquet file say holds, whichever way it comes."""

import io
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import cartserve
from cartserve import TreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
Y = np.repeat(["a", "b"], 20)
BANDS = ["low", "mid", "high", "top"]


def feature_of(X):
    return TreeClassifier().fit(X, Y).model_.schema.features[0]


def as_parquet(*tables):
    with parquet.ParquetWriter(out := io.BytesIO(), tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)
    return out.getvalue()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("-1 days -09:13:21", -119_601),
        ("-1 days +14:46:39", -33_201),
        ("-1 day, 14:46:39", -33_201),
        ("1 day -02:00:00", 79_200),
        ("-02:45:15", -9_915),
        ("-2 days", -172_800),
    ],
)
def test_each_part_of_a_negative_duration_has_its_own_sign(learn, text, seconds):
    _, examples, _ = learn(f"x;y\n{text};a\n5 days 01:40:26;b\n", target="y")
    assert examples.features[0, 0] == seconds


@pytest.mark.parametrize("dtype", [bool, "uint8", float])
def test_sparse_columns_give_the_tree_of_dense_ones(dtype):
    towns = pd.Series(np.repeat(BANDS, 10))
    sparse, dense = (pd.get_dummies(towns, sparse=each, dtype=dtype) for each in (True, False))
    tree = TreeClassifier().fit(sparse, Y)
    assert tree.export("rules") == TreeClassifier().fit(dense, Y).export("rules")
    assert tree.predict(sparse).tolist() == Y.tolist()


def test_decimals_of_256_bits_are_numbers():
    amounts = pa.array([Decimal(number) / 10 for number in range(40)], pa.decimal256(76, 38))
    assert feature_of(pa.table({"x": amounts})).high == 3.9


def ordered_bands(codes, levels):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), levels, ordered=True)


def test_a_frame_with_arrow_types_keeps_its_order():
    table = pa.table({"x": ordered_bands(np.repeat(range(4), 10), BANDS)})
    feature = feature_of(table.to_pandas(types_mapper=pd.ArrowDtype))
    assert (feature.categories, feature.ordered) == (BANDS, True)


@pytest.mark.parametrize(
    ("first", "is_ordered"),
    [(["low", "mid"], True), (["mid", "low"], False), (["low", "x"], False)],
)
def test_row_groups_give_an_order_only_if_they_agree(learn, first, is_ordered):
    groups = [
        pa.table({"x": ordered_bands(np.resize(range(len(levels)), 40), levels), "y": Y})
        for levels in (first, BANDS)
    ]
    feature = learn(as_parquet(*groups), target="y")[0].features[0]
    assert (feature.categories == BANDS, bool(feature.ordered)) == (is_ordered, is_ordered)


@pytest.mark.parametrize("writer", ["polars", "pyarrow"])
def test_an_order_is_read_beside_columns_of_any_type_and_after_a_gap(learn, writer):
    bands = pa.DictionaryArray.from_arrays([None, *np.resize([2, 0, 1], 39)], BANDS, ordered=True)
    frame = pl.DataFrame({"y": Y}).with_columns(
        text=pl.col("y").cast(pl.String),
        kind=pl.col("y").cast(pl.String).cast(pl.Categorical),
        long=pl.lit(1, pl.Decimal(9, 2)),
        nested=pl.struct(some=pl.lit([1, 2])),
        half=pl.lit(1, pl.Float16),
        nothing=None,
    )
    if writer == "polars":
        frame.with_columns(x=pl.Series(bands).cast(pl.Enum(BANDS))).write_parquet(
            out := io.BytesIO()
        )
        file = out.getvalue()
    else:
        file = as_parquet(
            frame.drop("kind")
            .to_arrow(compat_level=pl.CompatLevel.newest())
            .append_column("x", bands)
        )
    feature = learn(file, target="y", ignore=["nested"])[0].features[-1]
    assert (feature.categories, feature.ordered) == (BANDS, True)


def test_numbers_that_pandas_saved_as_categories_stay_so(learn):
    frame = pd.DataFrame({"x": pd.Categorical(np.repeat([3, 1, 4, 2], 10)), "y": Y})
    assert learn(frame.to_parquet(), target="y")[0].features[0].type == "category"
    as_asked = learn(frame.to_parquet(), target="y", column_types={"x": "number"})
    assert as_asked[0].features[0].type == "number"


def test_uuids_are_their_text(learn):
    ids = [UUID(bytes=np.random.default_rng(seed).bytes(16)) for seed in range(40)]
    table = pa.table({"key": pa.array([each.bytes for each in ids], pa.uuid()), "x": range(40)})
    file = as_parquet(table.append_column("y", pa.array(Y)))
    assert [(each.code, each.column) for each in learn(file, target="y")[2]] == [
        ("identifier", "key")
    ]
    kept = learn(file, target="y", column_types={"key": "category"})[0].features[0]
    assert kept.categories == sorted(map(str, ids))
    for frame in (table, pd.DataFrame({"key": ids, "x": range(40)})):
        assert feature_of(frame).name == "x"


@pytest.mark.parametrize("way", ["pandas", "polars", "parquet", "client"])
def test_a_typed_duration_can_be_asked_as_text(sqlite_server, way):
    X = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40) * 150, unit="s")})
    with cartserve.Client(sqlite_server.url, progress=False) as service:
        if way in ("pandas", "polars"):
            model = TreeClassifier().fit(X if way == "pandas" else pl.from_pandas(X), Y)
        else:
            frame = X.assign(y=Y)
            model = service.train(frame if way == "client" else frame.to_parquet(), target="y")
        sent = [{"wait": wait} for wait in ("0 days 00:10:00", "0 days 01:30:00", 600, "5400")]
        assert model.predict(sent).tolist() == ["a", "b", "a", "b"]
        assert model.predict(X).tolist() == Y.tolist()
