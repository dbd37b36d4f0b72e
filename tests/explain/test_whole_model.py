"""Held-out importance and partial dependence, against brute force."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance

import cartserve
from cartserve import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from cartserve.errors import BadInput
from cartserve.model.packing import NO_SKIPS

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")

KINDS = {
    "tree": lambda: TreeRegressor(pruning="auto"),
    "forest": lambda: ForestRegressor(n_estimators=40),
    "boosting": lambda: BoostingRegressor(),
    "tree of classes": lambda: TreeClassifier(pruning="auto"),
    "forest of classes": lambda: ForestClassifier(n_estimators=40),
    "boosting of classes": lambda: BoostingClassifier(),
}


def table(seed, kind, rows=3_000):
    """Its columns are independent."""
    rng = np.random.default_rng(seed)
    when = pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.normal(9e3, 4e3, rows).round(), "D")
    X = pd.DataFrame(
        {
            "size": rng.normal(size=rows),
            "count": rng.poisson(2, rows),
            "kind": rng.choice(list("abcd"), rows, p=[0.5, 0.3, 0.1, 0.1]),
            "born": when,
            "noise": rng.normal(size=rows),
        }
    )
    y = 2 * X["size"] + X["count"] * (X["kind"] == "b") + 2.5 * (when.weekday > 4)
    y += rng.normal(size=rows)
    X.loc[rng.random(rows) < 0.05, "size"] = np.nan
    return X, (y > 3 if "classes" in kind else y).to_numpy()


def answers(fitted, X):
    return fitted.predict_proba(X)[:, 1] if hasattr(fitted, "classes_") else fitted.predict(X)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(kind):
    return KINDS[kind]().fit(*table(0, kind))


def test_importance_agrees_with_shuffling_fresh_rows(fitted, kind):
    def share_explained(fitted, X, y):
        return 1 - np.mean((answers(fitted, X) - y) ** 2) / y.var()

    fresh = permutation_importance(
        fitted, *table(1, kind), scoring=share_explained, n_repeats=2, random_state=0
    )
    found = fitted.model_.report.held_out_importances
    for own, expected in zip(found, fresh.importances_mean, strict=True):
        assert abs(own.share - expected) < 0.01 + 1.5 * (own.interval[1] - own.share)
    assert fitted.held_out_importances_[-1] == pytest.approx(0, abs=0.015)
    assert all(each.interval[0] > 0 for each in found[:-1])


def test_swapping_along_the_paths_equals_predicting_the_swapped_rows(fitted, kind):
    model, rows = fitted.model_, np.arange(300)
    matrix = model.split_matrix(fitted._predict(table(2, kind, 300)[0]).matrix)
    columns, others = model.column_of_used_feature, rows[::-1]
    found = model.walker.compiled.predict_swapped(matrix, rows, others, columns, NO_SKIPS)
    for column in set(columns):
        swapped, own = np.where(columns == column, matrix[others], matrix), found.own.copy()
        own[found.places[found.columns == column]] = found.predictions[found.columns == column]
        np.testing.assert_allclose(own, model.walker.compiled.predict(swapped), rtol=0, atol=1e-10)


@pytest.mark.parametrize("column", ["size", "count", "kind", "born"])
def test_dependence_agrees_with_setting_the_column_in_every_row(fitted, kind, column):
    X, y = table(0, kind)
    found = fitted.dependence(column, for_class=True if "classes" in kind else None)
    pairs = list(zip(found["values"], found["predictions"], strict=True))
    pairs = pairs[1 :: 1 + len(pairs) // 8]
    assert (found["if_missing"] is not None) == (column == "size")
    for value, prediction in pairs + [(np.nan, found["if_missing"])] * (column == "size"):
        expected = answers(fitted, X.assign(**{column: value})).mean()
        assert prediction == pytest.approx(expected, abs=0.1 * y.std())


def test_a_dates_weekday_has_a_dependence_of_its_own(fitted, kind):
    found = fitted.dependence("born", for_class=True if "classes" in kind else None, part="weekday")
    assert (found["values"][-1], "weekday" in found["parts"]) == ("Sunday", True)
    assert min(found["predictions"][5:]) > max(found["predictions"][:5])


def test_both_survive_saving(fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    loaded = cartserve.load(tmp_path / "model.json")
    assert np.array_equal(loaded.held_out_importances_, fitted.held_out_importances_)
    assert loaded.dependence("size") == fitted.dependence(0)


def test_a_lone_leaf_depends_on_nothing_and_has_held_no_rows_out():
    leaf = TreeRegressor().fit([[1.0], [2.0], [4.0]], [3, 3, 3])
    assert leaf.held_out_importances_ is None
    assert leaf.dependence(0)["values"] == [1, 2, 3, 4]
    assert set(leaf.dependence(0)["predictions"]) == {3}
    assert leaf.explain([[1.0]], method="shapley")[0]["base_value"] == 3
    for asked in ({"column": "x1"}, {"column": "x0", "part": "month"}):
        with pytest.raises(BadInput):
            leaf.dependence(**asked)
