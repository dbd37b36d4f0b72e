"""Compile every kernel, or load it from the cache, before the first real job needs it."""

import numpy as np

from app.training.estimators import TreeClassifier


def warm_up() -> None:
    features = np.arange(80.0).reshape(40, 2)
    labels = np.arange(40) // 20
    for pruning in ("auto", "reduced_error"):
        TreeClassifier(pruning=pruning, threads=2).fit(features, labels)


if __name__ == "__main__":
    warm_up()
