"""What people who come from scikit-learn and pandas do with an estimator."""

import inspect
import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import cartserve
from cartserve import (
    AdditiveClassifier,
    AdditiveRegressor,
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from cartserve.errors import BadInput, CartserveWarning
from tests.support.tables import applicants, as_csv, mixed_records

pytestmark = [
    pytest.mark.quick,
    pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning"),
]

CLASSIFIERS = [TreeClassifier, ForestClassifier, BoostingClassifier, AdditiveClassifier]
REGRESSORS = [TreeRegressor, ForestRegressor, BoostingRegressor, AdditiveRegressor]


def split(frame):
    return frame.drop(columns="y"), frame.y


def small(kind, **settings):
    size = {"pruning": "auto"} if kind in (TreeClassifier, TreeRegressor) else {"n_estimators": 8}
    size = {"leaf_budget": 12} if kind in (AdditiveClassifier, AdditiveRegressor) else size
    return kind(**size | settings)


@pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)
def test_a_saved_model_comes_back_as_the_same_estimator(kind, tmp_path):
    X, y = split(pd.DataFrame(mixed_records(0, regression=kind in REGRESSORS)))
    fitted = small(kind).fit(X, y)
    fitted.save(tmp_path / "model.json")
    loaded = cartserve.load(tmp_path / "model.json")
    assert type(loaded) is kind
    assert loaded.export() == fitted.export()
    assert loaded.explain(X[X.columns[::-1]]) == fitted.explain(X)
    assert loaded.predict(X.to_numpy()).tolist() == fitted.predict(X).tolist()
    assert (loaded.score(X, y), loaded.score_) == (fitted.score(X, y), fitted.score_)
    assert clone(loaded).fit(X, y).predict(X).tolist() == fitted.predict(X).tolist()


def test_a_saved_model_keeps_its_labels_types_and_how_its_numbers_are_written(tmp_path):
    TreeClassifier(decimal=",").fit([[1], [2]], [False, True]).save(tmp_path / "model.json")
    loaded = cartserve.load(tmp_path / "model.json")
    assert loaded.predict([["1,250"], ["1,750"]]).tolist() == [False, True]
    assert (loaded.classes_.dtype, hasattr(loaded, "feature_names_in_")) == (bool, False)


def test_a_servers_export_loads(client, tmp_path):
    frame = applicants(0, 300)
    model = client.train(file=as_csv(frame), target="y", costs={"bad": {"good": 5}}, name="Ours")
    (tmp_path / "model.json").write_bytes(client.export(model, "json").content)
    loaded = cartserve.load(tmp_path / "model.json")
    served = client.predict(model, file=as_csv(frame))
    assert loaded.predict(frame).tolist() == served["predictions"]
    assert loaded.predict_proba(frame).tolist() == served["probabilities"]
    assert loaded.costs == {"bad": {"good": 5}}


@pytest.mark.parametrize("text", ["", "[1]", '{"format": "other"}', '{"version": 99}'])
def test_a_file_that_is_no_model_is_refused(tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(BadInput):
        cartserve.load(tmp_path / "model.json")


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_constraints_speak_of_the_positive_class(kind):
    (X, y), (fresh, truth) = split(applicants(0, 1500)), split(applicants(1, 3000))
    settings = {"monotonic": {"income": -1, "debt": 1}}
    fitted = small(kind, positive_class="bad", **settings).fit(X, y)
    assert metrics.roc_auc_score(truth == "bad", fitted.predict_proba(fresh)[:, 0]) > 0.78
    for open_one in (settings, {"threshold": 0.2}):
        with pytest.raises(BadInput, match="needs `positive_class`"):
            small(kind, **open_one).fit(X, y)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (-1, 1), ("no", "yes"), ("0", "1")])
def test_labels_that_say_which_is_positive_need_no_name(labels):
    y = [labels[1]] * 3 + [labels[0]]
    assert TreeClassifier(threshold=0.8).fit([[0]] * 4, y).predict([[0]]).tolist() == [labels[0]]
    assert TreeClassifier(threshold=0.7).fit([[0]] * 4, y).predict([[0]]).tolist() == [labels[1]]


def test_arrow_tables_match_by_name():
    X, y = split(applicants(0, 300))
    table, expected = pa.table(X), TreeClassifier().fit(X, y).export()
    fitted = TreeClassifier().fit(table, y)
    assert json.loads(fitted.export())["nodes"] == json.loads(expected)["nodes"]
    backwards = table.select(table.column_names[::-1])
    for other in (backwards, backwards.to_batches()[0]):
        assert fitted.predict(other).tolist() == y.tolist()


@pytest.mark.parametrize(
    "form",
    [list, pd.Series, pl.Series, pa.array, lambda each: np.array(each, dtype="m8[h]")],
)
def test_a_duration_is_predicted_in_seconds(form):
    y = form([timedelta(hours=2), timedelta(hours=1)])
    fitted = TreeRegressor().fit([[0], [1]], y)
    assert (fitted.predict([[0]]).tolist(), fitted.score([[0], [1]], y)) == ([7200], 1)


def test_a_date_is_no_target():
    with pytest.raises(BadInput, match="Subtract a start date"):
        TreeRegressor().fit([[0], [1]], pd.Series(pd.date_range("2024-01-01", periods=2)))


def test_rows_in_another_order_than_their_labels_are_refused():
    X, y = split(applicants(0, 100))
    by_income, fitted = X.sort_values("income"), TreeClassifier().fit(X, y)
    for call in (TreeClassifier().fit, fitted.score, fitted.evaluate):
        with pytest.raises(BadInput, match="same index in another order"):
            call(by_income, y)
    with pytest.raises(BadInput, match="`sample_weight` have the same index"):
        TreeClassifier().fit(by_income, y.loc[by_income.index], X.years)
    assert fitted.score(by_income, y.loc[by_income.index]) == 1
    assert fitted.score(X[50:].reset_index(drop=True), y[50:]) == 1


@pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)
def test_older_versions_of_scikit_learn_can_tell_its_kind(kind):
    assert kind()._estimator_type == ("classifier" if kind in CLASSIFIERS else "regressor")


def test_weights_reach_it_through_metadata_routing():
    X, y = load_wine(return_X_y=True)
    weights = np.where(y == 0, 5.0, 1.0) * np.linspace(1, 2, len(y))
    alone = TreeClassifier(max_depth=1).fit(X, y, weights)
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(StandardScaler(), TreeClassifier()).fit(X, y).score(X, y) == 1
        tree = TreeClassifier(max_depth=1).set_fit_request(sample_weight=True)
        pipeline = clone(make_pipeline(tree.set_score_request(sample_weight=True)))
        pipeline.fit(X, y, sample_weight=weights)
        assert pipeline.score(X, y, sample_weight=weights) == alone.score(X, y, weights)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"criterion": "log_loss"}, {"criterion": "entropy"}),
        ({"threads": -1}, {}),
        ({"threads": -2}, {}),
        ({"max_features": None}, {"max_features": 1.0}),
        ({"random_state": np.random.RandomState(0)}, {"random_state": 209_652_396}),
    ],
)
@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier])
def test_scikit_learns_ways_to_say_a_thing(kind, theirs, ours):
    X, y = load_wine(return_X_y=True)
    one, other = (clone(small(kind, **settings)).fit(X, y) for settings in (theirs, ours))
    assert np.array_equal(one.predict_proba(X), other.predict_proba(X))


def test_what_a_sparse_matrix_leaves_out_is_zero():
    X, y = load_wine(return_X_y=True)
    X[np.median(X, axis=0) > X] = 0
    fitted = TreeClassifier(max_depth=3).fit(sparse.csr_matrix(X), y)
    assert fitted.export("rules") == TreeClassifier(max_depth=3).fit(X, y).export("rules")
    assert np.array_equal(fitted.predict(sparse.csc_array(X)), fitted.predict(X))


@pytest.mark.parametrize("labels", [(False, True), (0, 1)])
@pytest.mark.parametrize("weights", [{True: 9}, {1: 9}, {0: 1, 1: 9, 2: 4}])
def test_a_class_weight_goes_to_the_class_that_equals_its_key(labels, weights):
    fitted = TreeClassifier(class_weight=weights).fit([[0], [0]], list(labels))
    assert fitted.predict_proba([[0]]).tolist() == [[0.1, 0.9]]


def test_a_fold_may_lack_a_weighted_class():
    X, y = np.arange(13)[:, None], ["a"] * 6 + ["b"] * 6 + ["c"]
    tree = TreeClassifier(class_weight={"a": 1, "b": 1, "c": 5})
    folds = [(np.arange(0, 12, 2), np.arange(1, 12, 2))]
    assert cross_val_score(tree, X, y, cv=folds, error_score="raise")[0] == 1


def test_evaluate_takes_weights():
    (X, y), weights = split(applicants(0, 300)), np.random.default_rng(0).uniform(0, 3, 300)
    fitted = TreeClassifier(max_depth=2).fit(X, y)
    score = fitted.evaluate(X, y, sample_weight=weights)
    expected = metrics.accuracy_score(y, fitted.predict(X), sample_weight=weights)
    assert score["accuracy"] == pytest.approx(expected) == fitted.score(X, y, weights)


def test_labels_come_back_as_the_callers_own_objects():
    for y in (pd.cut([1, 9], [0, 5, 10]), np.array(["a", " b"]), pd.to_datetime(["2020", "2021"])):
        fitted = TreeClassifier().fit([[0], [1]], y)
        assert (list(fitted.predict([[0], [1]])), fitted.score([[0], [1]], y)) == (list(y), 1)


def test_the_callers_array_is_never_changed():
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[::9] = -999
    before = X.copy()
    with pytest.warns(CartserveWarning, match="-999 lies far"):
        TreeRegressor().fit(X, np.arange(100) % 7)
    assert np.array_equal(X, before)
    assert X.flags.writeable


def test_another_librarys_estimator_cannot_be_published(server):
    other = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    with cartserve.Client(server.url) as service, pytest.raises(BadInput, match="own estimators"):
        service.publish(other)


@pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)
def test_help_explains_every_keyword(kind):
    for name, keyword in inspect.signature(kind).parameters.items():
        explanation = kind.__doc__.split(f"\n{name} : default={keyword.default!r}\n    ")[1]
        assert len(explanation.splitlines()[0]) > 25


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_a_full_tree_tells_a_leak_from_noise_that_it_learned_by_heart(kind):
    rng = np.random.default_rng(0)
    x, noise = np.sort(rng.normal(size=(200, 1)), axis=0), rng.normal(size=200)
    as_target = (lambda each: each > 0) if kind is TreeClassifier else (lambda each: each)
    assert len(kind().fit(x, as_target(x[:, 0] + noise)).warnings_) == 1
    with pytest.warns(CartserveWarning, match="'x0' alone all but gives the target away"):
        kind().fit(x, as_target(x[:, 0]))


@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
def test_a_loaded_model_reads_a_table_as_the_saved_one_did(tmp_path):
    random = np.random.default_rng(0)
    at = pd.Series(pd.date_range("2024-01-01", periods=600, freq="7h", tz="UTC"))
    X = pd.DataFrame(
        {"at": at, "branch": random.integers(6, size=600), "age": np.resize([0, 30], 600)}
    )
    y = 10 * (at.dt.tz_convert("Asia/Tokyo").dt.day_of_week >= 5) + 5 * (X.branch % 2)
    keywords = {"timezone": "Asia/Tokyo", "categorical": ["branch"], "missing_values": {"age": [0]}}
    tree = TreeRegressor(max_depth=2, **keywords).fit(X, y)
    tree.save(tmp_path / "first.json")
    cartserve.load(tmp_path / "first.json").save(tmp_path / "second.json")
    again = clone(cartserve.load(tmp_path / "second.json")).fit(X, y)
    assert again.model_.schema == tree.model_.schema
    assert again.predict(X).tolist() == tree.predict(X).tolist() == y.tolist()
