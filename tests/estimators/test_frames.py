import io
import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from cartserve import TreeClassifier, TreeRegressor
from cartserve.errors import BadInput, CartserveWarning
from tests.support.tables import mixed_records

CITY = "it's a city"


def split(records):
    return [{k: v for k, v in row.items() if k != "y"} for row in records], [
        r["y"] for r in records
    ]


def with_dates(frame):
    return frame.assign(opened=pd.to_datetime(frame["opened"]))


FORMS = {
    "records": lambda rows: rows,
    "pandas": pd.DataFrame,
    "pandas, objects": lambda rows: pd.DataFrame(rows, dtype=object),
    "pandas, nullable": lambda rows: with_dates(pd.DataFrame(rows)).convert_dtypes(),
    "pandas, categories": lambda rows: pd.DataFrame(rows).astype({CITY: "category"}),
    "pandas, zoned": lambda rows: pd.DataFrame(rows).assign(
        opened=lambda frame: pd.to_datetime(frame["opened"]).dt.tz_localize("Asia/Tokyo")
    ),
    "pandas, shuffled index": lambda rows: pd.DataFrame(rows, index=range(len(rows), 0, -1)),
    "polars": pl.DataFrame,
    "polars, typed and lazy": lambda rows: (
        pl.DataFrame(rows).cast({CITY: pl.Categorical}).lazy()
    ).with_columns(pl.col("opened").str.to_date()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_any_frame_gives_the_tree_that_the_service_grows(client, kind, form):
    records = mixed_records(0, 600, regression=kind is TreeRegressor)
    (rows, labels), fresh = split(records), split(mixed_records(1))[0]
    zone = {"timezone": "Asia/Tokyo"} if form == "pandas, zoned" else {}
    served = client.train(data=records, target="y", hyperparameters={"max_depth": 4}, **zone)
    fitted = kind(max_depth=4).fit(FORMS[form](rows), labels)
    for name in ("text", "rules", "dot", "svg", "sql"):
        assert fitted.export(name) == client.export(served, name).text
    expected = client.predict(served, "?explain=true", data=fresh)
    for other in FORMS.values():
        assert fitted.predict(other(fresh)).tolist() == expected["predictions"]
    assert fitted.explain(FORMS[form](fresh)) == expected["explanations"]


def test_columns_match_by_name_and_a_lacking_one_is_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    fitted = TreeRegressor().fit(frame, frame.a - frame.b * frame.c + frame.d)
    expected = fitted.predict(frame).tolist()
    others = (
        frame[list("dbac")],
        frame.assign(e="x"),
        pl.DataFrame(dict(frame[list("cdab")].items())),
    )
    for other in (*others, frame.rename(columns=str.upper), frame.to_numpy()):
        assert fitted.predict(other).tolist() == expected
    with pytest.raises(BadInput, match="no column 'b'"):
        fitted.predict(frame.rename(columns={"b": "z"}))
    with pytest.raises(BadInput, match="row 1, column 'c': inf is infinite"):
        fitted.predict(frame.assign(c=[0, np.inf] * 150))
    with pytest.raises(BadInput, match="duplicate"):
        fitted.predict(frame.rename(columns={"b": "a"}))


def test_columns_that_are_labelled_by_number_keep_their_place_when_moved():
    X = np.random.default_rng(0).normal(size=(200, 3))
    frame, y = pd.DataFrame(X), X[:, 0] - 2 * X[:, 2]
    for fitted in (TreeRegressor().fit(X, y), TreeRegressor().fit(frame, y)):
        assert fitted.predict(frame[[2, 0, 1]]).tolist() == y.tolist()
        with pytest.warns(CartserveWarning, match="go by their position"):
            assert fitted.predict(frame.set_axis(list("abc"), axis=1)).tolist() == y.tolist()


def test_slips_that_would_spoil_a_score_are_named():
    frame = pd.DataFrame({"x": [1, 2], "label": ["a", "b"]})
    with pytest.warns(CartserveWarning, match="holds the target 'label'"):
        fitted = TreeClassifier().fit(frame, frame.label)
    with pytest.raises(BadInput, match="same type"):
        fitted.score(frame, [0, 1])


@pytest.mark.parametrize("seed", range(5))
def test_plain_numbers_give_the_model_that_reading_them_by_column_gives(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 5)) * [1, 1e6, 3, 3, 1]
    X[:, 2], X[:, 3], X[:, 4] = X[:, 2].round(), np.abs(X[:, 3]).round(), np.nan
    X[rng.random(X.shape) < 0.1] = np.nan
    y = rng.integers(0, 3, 200)
    with pytest.warns(CartserveWarning, match="'x4' has no values"):
        fast = json.loads(TreeClassifier().fit(X, y).export())
    with pytest.warns(CartserveWarning, match="'x4' has no values"):
        plain = json.loads(TreeClassifier().fit(X.astype(object), y).export())
    assert (fast["table"], fast["nodes"]) == (plain["table"], plain["nodes"])


def test_a_category_of_numbers_stays_a_category():
    frame = pd.DataFrame({"shop": pd.Categorical([1, 2, 3, 1, 2, 3])})
    assert "shop is 2" in TreeClassifier(max_depth=1).fit(frame, list("abaaba")).export("text")


def test_cells_of_other_python_types_are_read():
    frame = pd.DataFrame(
        {
            "day": [date(2024, 1, 1), date(2024, 3, 1), None],
            "price": [Decimal("1.10"), Decimal("2.20"), pd.NA],
            "wait": pd.to_timedelta([1, 2, None], unit="h"),
            "month": pd.PeriodIndex(["2024-01", "2024-03", None], freq="M"),
            "band": pd.cut([1, 9, np.nan], [0, 5, 10]),
            "narrow": np.array([0.1, 0.3, np.nan], dtype=np.float32),
            "nullable": pd.array([0.1, 0.3, None], dtype="Float32"),
        }
    )
    features = TreeRegressor().fit(frame, [1, 2, 3]).model_.schema.features
    assert [(each.type, each.low) for each in features] == [
        ("datetime", 1704067200),
        ("number", 1.1),
        ("number", 3600),
        ("datetime", 1704067200),
        ("category", None),
        ("number", 0.1),
        ("number", 0.1),
    ]


def test_a_text_identifier_is_left_out_aloud():
    frame = pd.DataFrame({"name": [f"row {i}" for i in range(40)], "x": np.arange(40) % 7})
    with pytest.warns(CartserveWarning, match="'name' looks like an identifier") as caught:
        fitted = TreeClassifier().fit(frame, frame.x > 3)
    assert caught[0].filename == __file__
    assert fitted.feature_importances_.tolist() == [0, 1]
    assert fitted.predict(frame.to_numpy()).tolist() == (frame.x > 3).tolist()


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label_is_refused(missing):
    for labels in (["a", missing], pd.Series(["a", missing], dtype="string")):
        with pytest.raises(BadInput, match="missing label"):
            TreeClassifier().fit([[1], [2]], labels)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("settings", [{}, {"shrinkage": 9}, {"class_weight": "balanced"}])
def test_the_score_in_an_export_is_that_of_the_training_rows_and_says_so(weighted, settings):
    rng = np.random.default_rng(0)
    X, by = (
        rng.normal(size=(500, 3)),
        {"sample_weight": rng.uniform(1, 3, 500) if weighted else None},
    )
    y = X[:, 0] + rng.normal(size=500)
    labels = np.digitize(y, [0, 1.5])
    fitted = TreeClassifier(max_depth=4, **settings).fit(X, labels, **by)
    outcome = fitted.model_.report
    assert (outcome.score.method, outcome.score.rows) == ("training", 500)
    assert outcome.warnings[0].code == "optimistic_score"
    confusion = metrics.confusion_matrix(labels, fitted.predict(X), **by)
    np.testing.assert_allclose(outcome.score.confusion_matrix, confusion)
    assert outcome.score.log_loss == pytest.approx(
        metrics.log_loss(labels, fitted.predict_proba(X), **by)
    )
    fitted = TreeRegressor(max_depth=4, shrinkage=settings.get("shrinkage")).fit(X, y, **by)
    assert fitted.model_.report.score.r2 == pytest.approx(
        metrics.r2_score(y, fitted.predict(X), **by)
    )


def test_it_draws_itself_once_it_is_fitted():
    tree = TreeClassifier()
    assert (tree._repr_html_(), tree._repr_svg_(), repr(tree)) == (None, None, "TreeClassifier()")
    tree.fit(pd.read_csv(io.StringIO("<b>\n1\n2")), ["<i>", "b"])
    assert "data:image/svg+xml" in tree._repr_html_()
    assert "&lt;b&gt;" in tree._repr_svg_()
    large = TreeRegressor().fit(np.arange(6000)[:, None], np.arange(6000))
    assert (large._repr_svg_(), "5,000 leaves" in large._repr_html_()) == (None, True)
