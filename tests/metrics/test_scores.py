import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from cartserve import TreeClassifier, TreeRegressor
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.predictions import Predictions

pytestmark = pytest.mark.quick


def tried(kind, classes, weighted, **settings):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(900, 4))
    y = X[:, 0] + rng.normal(size=900)
    y = np.digitize(y, np.linspace(-1, 1, classes - 1)) if classes else y
    model = kind(max_depth=5, **settings).fit(X[:500], y[:500])
    X, y, w = X[500:], y[500:], rng.uniform(0.2, 3, 400) if weighted else None
    rows = ScoredRows.of(model.model_.tree.predict(X), y.astype(float), w, 0.0)
    return model, X, y, w, score_rows(rows, "test", list(range(classes)) or None)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shrinkage", [0.0, 10.0])
def test_class_scores_equal_scikit_learns(classes, weighted, shrinkage):
    model, X, y, w, score = tried(TreeClassifier, classes, weighted, shrinkage=shrinkage)
    answers, shares, by = model.predict(X), model.predict_proba(X), {"sample_weight": w}
    areas = [metrics.roc_auc_score(y == k, shares[:, k], **by) for k in range(classes)]
    assert score.accuracy == pytest.approx(metrics.accuracy_score(y, answers, **by))
    assert score.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(y, answers, **by)
    )
    assert score.roc_auc == pytest.approx(np.mean(areas))
    assert score.log_loss == pytest.approx(metrics.log_loss(y, shares, **by))
    assert score.baseline == pytest.approx(np.average(y == 0, weights=w))
    np.testing.assert_allclose(score.confusion_matrix, metrics.confusion_matrix(y, answers, **by))
    np.testing.assert_allclose(
        [[row.precision, row.recall, row.f1, row.support] for row in score.per_class],
        np.transpose(metrics.precision_recall_fscore_support(y, answers, zero_division=0, **by)),
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_number_scores_equal_scikit_learns(weighted):
    model, X, y, w, score = tried(TreeRegressor, 0, weighted)
    answers, by = model.predict(X), {"sample_weight": w}
    assert score.r2 == pytest.approx(metrics.r2_score(y, answers, **by))
    assert score.rmse == pytest.approx(metrics.root_mean_squared_error(y, answers, **by))
    assert score.mae == pytest.approx(metrics.mean_absolute_error(y, answers, **by))
    assert score.baseline == pytest.approx(metrics.r2_score(y, 0 * y, **by))


def test_a_score_needs_nothing_but_the_answers():
    model, X, y, w, score = tried(TreeClassifier, 5, weighted=True)
    rows = ScoredRows.of(Predictions.from_dense(model.predict_proba(X)), y.astype(float), w, 0.0)
    again = score_rows(rows, "test", list(range(5)))
    areas = {"roc_auc", "roc_auc_interval"}
    assert again.roc_auc == pytest.approx(score.roc_auc)
    assert again.model_dump(exclude=areas) == score.model_dump(exclude=areas)


def test_the_accuracy_interval_is_wilsons():
    score = tried(TreeClassifier, 2, weighted=False)[-1]
    expected = binomtest(round(score.score * 400), 400).proportion_ci(method="wilson")
    assert score.interval == pytest.approx(list(expected))


def test_the_r2_interval_covers_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    tree = TreeRegressor().fit([[0], [1]], [-1, 1]).model_.tree
    covered = 0
    for _ in range(1000):
        X = rng.integers(0, 2, (200, 1)).astype(float)
        y = 2 * X[:, 0] - 1 + rng.normal(size=200)
        low, high = score_rows(ScoredRows.of(tree.predict(X), y, None, 0), "test", None).interval
        covered += low <= 0.5 <= high
    assert 925 <= covered <= 975


def test_the_auc_interval_covers_the_truth_at_least_19_times_in_20():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        y = rng.random(600) < 0.1
        share = 1 / (1 + np.exp(-rng.normal(y * np.sqrt(2))))
        answers = Predictions.from_dense(np.column_stack([1 - share, share]))
        score = score_rows(ScoredRows.of(answers, y * 1.0, None, 0), "test", [False, True])
        covered += score.roc_auc_interval[0] <= 0.8413 <= score.roc_auc_interval[1]
    assert 376 <= covered <= 398


def test_answer_bins_hold_the_means_of_rows_with_like_answers():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(403, 1)).astype(float)
    X[:3], y = 9, X[:, 0] + rng.normal(size=403)
    tree = TreeRegressor(max_depth=5).fit(X, 2 * X[:, 0])
    bins = tree.evaluate(X, y)["answer_bins"]
    expected = [
        (len(own), 2 * x, own.mean(), own.std()) for x in range(4) for own in [y[X[:, 0] == x]]
    ]
    assert np.allclose([list(each.values()) for each in bins], expected)  # Three rows are too few.
