import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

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
from cartserve.compiled import threads
from cartserve.errors import BadInput
from tests.support.oracle import assert_same_tree

TABLES = [(TreeClassifier, load_wine), (TreeRegressor, load_diabetes)]


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_scikit_learns_own_checks_pass(kind):
    statuses = [check["status"] for check in check_estimator(kind())]
    assert statuses.count("passed") > 50


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize(
    "kind", [ForestClassifier, ForestRegressor, BoostingClassifier, BoostingRegressor]
)
def test_ensembles_pass_them_as_far_as_scikit_learns_own_do(kind):
    excused = {
        f"check_sample_weight_equivalence_on_{form}_data": "Each tree draws rows."
        for form in ("dense", "sparse")
    }
    checks = check_estimator(kind(n_estimators=8), expected_failed_checks=excused)
    assert [check["status"] for check in checks].count("passed") > 50


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
@pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
@pytest.mark.parametrize("kind", [AdditiveClassifier, AdditiveRegressor])
def test_additive_models_pass_them_but_for_repeated_rows(kind):
    excused = {
        f"check_sample_weight_equivalence_on_{form}_data": "A weight is no further evidence."
        for form in ("dense", "sparse")
    }
    checks = check_estimator(kind(), expected_failed_checks=excused)
    assert [check["status"] for check in checks].count("passed") > 50


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_it_works_in_pipelines_and_searches(kind, load):
    X, y = load(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), kind())
    depth = f"{kind.__name__.lower()}__max_depth"
    search = GridSearchCV(pipeline, {depth: np.arange(1, 4)}, error_score="raise").fit(X, y)
    best = search.best_params_[depth]
    assert best > 1
    assert search.best_score_ == pytest.approx(
        cross_val_score(kind(max_depth=best), X, y).mean(), abs=0.01
    )
    assert search.best_estimator_[-1].feature_names_in_.tolist() == list(X)


def test_it_can_be_the_base_of_an_ensemble():
    for ensemble, load in (
        (AdaBoostClassifier(TreeClassifier(max_depth=1), n_estimators=20), load_wine),
        (BaggingRegressor(TreeRegressor(max_depth=3), random_state=0), load_diabetes),
    ):
        X, y = load(return_X_y=True)
        assert ensemble.fit(X, y).score(X, y) > ensemble.estimator.fit(X, y).score(X, y)


@pytest.mark.parametrize(("kind", "load"), TABLES)
def test_copies_answer_alike_after_any_use_and_hold_no_rows(kind, load):
    X, y = load(return_X_y=True)
    fitted = kind(max_depth=2).fit(X.repeat(50, axis=0), y.repeat(50))
    expected = fitted.predict(X[:1]), fitted.explain(X), fitted.export("rules")
    assert len(pickle.dumps(fitted)) < X.nbytes
    for other in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert (other.predict(X[:1]), other.explain(X), other.export("rules")) == expected
    assert not hasattr(clone(fitted), "model_")


def test_numpy_scalars_are_taken_as_parameters():
    X, y = load_wine(return_X_y=True)
    X[:, 0] = X[:, 0].round()
    plain = TreeClassifier(max_depth=3, ccp_alpha=0.5**7, class_weight={1: 2}, categorical=[0])
    numpy = TreeClassifier(
        max_depth=np.int32(3),
        ccp_alpha=np.float32(0.5**7),
        class_weight={np.int64(1): np.int64(2)},
        categorical=np.array([0]),
        threads=np.int64(1),
    )
    assert_same_tree(plain.fit(X, y).model_.tree, numpy.fit(X, y).model_.tree)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"max_depth": 2.5}, "max_depth"),
        ({"threads": 0}, "threads"),
        ({"categorical": [2]}, "2 columns"),
        ({"categorical": ["x9"]}, "no column 'x9'"),
        ({"criterion": "squared_error"}, "for regression"),
        ({"class_weight": {"c": 2}}, "'c'"),
    ],
)
def test_a_bad_parameter_is_named_by_fit(parameters, cause):
    estimator = TreeClassifier(**parameters)
    with pytest.raises(BadInput, match=cause):
        estimator.fit([[1, 2], [3, 4]], ["a", "b"])


@pytest.mark.parametrize("pruning", ["none", "auto", "reduced_error"])
@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_one_thread_means_one_thread(monkeypatch, pruning):
    helpers, take_helper = [], threads._take_helper
    monkeypatch.setattr(threads, "_take_helper", lambda: helpers.append(1) or take_helper())
    X = np.random.default_rng(0).normal(size=(20_000, 20))
    TreeClassifier(threads=1, pruning=pruning).fit(X, X[:, 0] > 0)
    assert not helpers
    TreeClassifier(threads=2, pruning=pruning).fit(X, X[:, 0] > 0)
    assert helpers


def test_the_library_needs_no_server_code_scikit_learn_or_pandas():
    script = """
import sys
sys.modules["sklearn"] = sys.modules["pandas"] = None
import cartserve
assert "numba" not in sys.modules
from cartserve import BoostingClassifier, BoostingRegressor, Client, TreeClassifier
from cartserve.errors import NotFitted
try:
    TreeClassifier().predict([[1]])
except NotFitted:
    print(TreeClassifier().fit([["a"], ["b"]], [1, 2]).export("text"))
server = {"cartserve.server", "fastapi", "starlette", "uvicorn", "sqlalchemy", "dbos"}
assert not server & set(sys.modules)
"""
    assert b"x0 is a" in subprocess.check_output([sys.executable, "-c", script])
