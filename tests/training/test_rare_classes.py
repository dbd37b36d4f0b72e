import numpy as np
from sklearn.metrics import roc_auc_score

from cartserve import TreeClassifier
from cartserve.training.sorting.training_rows import TrainingRows
from tests.support.oracle import assert_same_tree
from tests.support.server import codes


def defaults(seed, rows):
    """About 3% default, by a smooth risk."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, rng.logistic(size=rows) < 2.4 * X[:, 0] + 0.5 * X[:, 1] - 5.7


def test_the_default_keeps_the_ranking_that_squared_loss_prunes_away(monkeypatch):
    X_new, y_new = defaults(99, 20_000)

    def mean_auc(**settings):
        trees = (TreeClassifier(**settings).fit(*defaults(seed, 6000)) for seed in range(4))
        return np.mean([roc_auc_score(y_new, tree.predict_proba(X_new)[:, 1]) for tree in trees])

    by_default = mean_auc(pruning="auto")
    assert by_default > mean_auc(max_depth=4, min_samples_leaf=100) - 0.01
    monkeypatch.setattr(TrainingRows, "has_rare_class", False)
    assert by_default > mean_auc(pruning="auto") + 0.015


def test_the_choice_for_a_rare_class_can_be_repeated():
    X, y = defaults(0, 3000)
    chosen = TreeClassifier(pruning="auto").fit(X, y)
    again = TreeClassifier(**chosen.hyperparameters_.model_dump()).fit(X, y)
    assert_same_tree(chosen.model_.tree, again.model_.tree)


def test_a_model_that_ranks_well_is_not_called_useless_but_noise_is(client):
    X, y = defaults(0, 3000)
    model = client.train(X=X.tolist(), y=y.tolist())
    score = client.read(f"/models/{model['id']}/score")
    assert score["interval"][0] < score["baseline"]
    assert 0.8 < score["roc_auc_interval"][0] < score["roc_auc"] < score["roc_auc_interval"][1]
    assert "no_better_than_baseline" not in codes(model)
    assert "no_better_than_baseline" in codes(client.train(X=X.tolist(), y=y[::-1].tolist()))


def test_noise_with_a_rare_class_gives_a_leaf_or_nearly():
    tables = [defaults(seed, 2000) for seed in range(15)]
    leaves = [TreeClassifier(pruning="auto").fit(X, y[::-1]).get_n_leaves() for X, y in tables]
    assert np.median(leaves) == 1
    assert np.mean(np.array(leaves) > 5) < 0.15, leaves
