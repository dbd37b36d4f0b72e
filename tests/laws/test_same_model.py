"""Law 4: the same request and table give the same model, however the request was carried over."""

import numpy as np
import pytest
from sklearn.base import clone

import cartserve
from cartserve.errors import CartserveWarning

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")


def assert_same_model(case, other):
    rows = case.fresh.head(200)
    np.testing.assert_allclose(case.numbers(rows, other), case.numbers(rows), rtol=1e-9, atol=1e-12)
    assert other.predict(rows).tolist() == pytest.approx(case.fitted.predict(rows).tolist())


def test_a_clone_on_one_thread_with_rows_and_columns_in_another_order(case):
    rows = np.random.default_rng(0).permutation(len(case.X))
    again = case.fit(clone(case.fitted).set_params(threads=1), rows, slice(None, None, -1))
    assert_same_model(case, again)
    assert again.score_["score"] == pytest.approx(case.fitted.score_["score"])


def test_the_values_that_were_chosen_when_they_are_sent_back(case):
    chosen = {name: value for name, value in case.fitted.hyperparameters_ if value is not None}
    assert_same_model(case, case.fit(case.estimator(**chosen)))


@pytest.mark.slow
def test_a_clone_of_a_model_that_was_saved_and_loaded(case, tmp_path):
    case.fitted.save(tmp_path / "model.json")
    assert_same_model(case, case.fit(clone(cartserve.load(tmp_path / "model.json"))))


@pytest.mark.slow
def test_the_service_and_a_model_like_that_one(case, service):
    first = service.train(case.table, **case.request)
    assert_same_model(case, first)
    again = service.train(case.table.to_csv(index=False).encode(), like=first.id)
    assert_same_model(case, again)
    assert again.info["fingerprint"] == first.info["fingerprint"]
    assert "changed_column" not in [each["code"] for each in again.info["warnings"]]
    assert first.info["request"].items() >= case.request.items()


@pytest.mark.slow
@pytest.mark.only(where=lambda case: case.draw.get("classes") == "2_classes")
def test_a_model_like_another_keeps_its_positive_class_when_the_shares_cross(case, service):
    first = service.train(case.table, **case.request)
    target, (one, other) = first.info["target"], first.info["classes"]
    crossed = case.table.assign(**{target: case.table[target].map({one: other, other: one})})
    again = service.train(crossed, like=first.id)
    assert again.info["positive_class"] == first.info["positive_class"]


def test_fit_raises_each_warning_that_the_model_keeps(case):
    """Whoever gives a size has not asked for a score, so its being optimistic is no news."""
    kept = [each["message"] for each in case.fitted.warnings_ if each["code"] != "optimistic_score"]
    assert case.raised == kept


@pytest.mark.only(where=lambda case: not case.real and case.draw["width"] == 4)
def test_fit_warns_of_a_column_that_gives_the_target_away(case):
    leak = np.char.upper(case.y.astype(str)) if case.has_classes else case.y * 3
    settings = {"forest": {"max_features": None}, "boosting": {"max_features": None}}
    estimator = case.estimator(**settings.get(case.draw["learner"], {}))
    with pytest.warns(CartserveWarning, match="'outcome' alone all but gives the target away"):
        estimator.fit(case.X.assign(outcome=leak), case.y)


@pytest.mark.only(where=lambda case: case.draw["learner"] == "tree" and case.draw["constraints"])
def test_a_constrained_tree_that_was_published_is_chosen_anew(case, published):
    asked = published.info["request"]["hyperparameters"]
    assert asked.keys().isdisjoint({"max_leaf_nodes", "pruning", "ccp_alpha"})


@pytest.mark.slow
def test_mostly_constant_columns_whether_they_are_kept_sparse_or_dense(case, keep_sparse):
    rng, n_rows = np.random.default_rng(case.seed), len(case.y)
    X = case.X.iloc[:, :100].copy()
    is_high = case.y == case.positive if case.has_classes else case.y > np.median(case.y)
    is_set = rng.random((4, n_rows)) < np.where(is_high, 0.13, 0.04)
    X["flag"], X["remark"] = is_set[0], np.where(is_set[1], rng.choice(list("abc"), n_rows), "no")
    X["fee"] = np.where(is_set[2], rng.normal(size=n_rows).round(2), 0)
    X["rebate"] = np.where(is_set[3], rng.integers(9, size=n_rows), np.nan)
    models = []
    for is_sparse in (False, True):
        keep_sparse(is_sparse)
        fitted = case.estimator().fit(X, case.y, case.weights if case.draw["weights"] else None)
        models.append(
            (fitted.score_, fitted.feature_importances_.tolist(), fitted.predict(X).tolist())
        )
    assert models[0] == models[1]
