"""Time one peer's forest on saved arrays: fit_forest.py PEER ARRAYS.npz SETTINGS_JSON."""

import json
import sys
import time
from importlib.metadata import version

import numpy as np

peer, arrays, settings = sys.argv[1], np.load(sys.argv[2]), json.loads(sys.argv[3])
X, y, X_new = arrays["X"], arrays["y"], arrays["X_new"]
is_regression = y.dtype.kind == "f"

if peer == "scikit-learn":
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if is_regression else RandomForestClassifier
    started = time.perf_counter()
    model = kind(n_jobs=-1, random_state=0, oob_score=True, **settings).fit(X, y)
    seconds, answers = time.perf_counter() - started, model.predict(X_new)
else:
    import ydf

    def named(matrix):
        return {f"x{i}": np.ascontiguousarray(column) for i, column in enumerate(matrix.T)}

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.REGRESSION if is_regression else ydf.Task.CLASSIFICATION,
        num_trees=settings["n_estimators"],
        num_candidate_attributes=settings["max_features"],
        min_examples=settings["min_samples_leaf"],
        max_depth=-1,
        winner_take_all=False,
    )
    columns = named(X) | {"y": y}
    started = time.perf_counter()
    model = learner.train(columns)
    seconds, answers = time.perf_counter() - started, model.predict(named(X_new))
    answers = answers if is_regression else answers > 0.5

result = {"seconds": seconds, "answers": answers.astype(float).tolist(), "version": version(peer)}
print(json.dumps(result))
