"""Time one peer on saved arrays: fit.py PEER ARRAYS.npz SETTINGS_JSON REPEATS."""

import json
import sys
import time
from importlib.metadata import version

import numpy as np

peer, arrays, settings, repeats = sys.argv[1], np.load(sys.argv[2]), *map(json.loads, sys.argv[3:])
X, y, X_new = arrays["X"], arrays["y"], arrays["X_new"]
depth = settings.get("max_depth")

if peer == "scikit-learn":
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    weights = arrays.get("weights")

    def fit():
        return kind(random_state=0, **settings).fit(X, y, sample_weight=weights).predict

elif peer == "ydf":
    import ydf

    ydf.verbose(0)
    columns = {f"x{i}": np.ascontiguousarray(column) for i, column in enumerate(X.T)} | {"y": y}

    def fit():
        # YDF counts the root as a level.
        model = ydf.CartLearner(
            label="y", validation_ratio=0.0, min_examples=1, max_depth=depth + 1 if depth else -1
        ).train(columns)
        return lambda new: model.predict({f"x{i}": c.copy() for i, c in enumerate(new.T)}) > 0.5

else:
    import lightgbm

    def fit():
        one_tree = {"objective": "l2", "learning_rate": 1, "min_data_in_leaf": 1, "verbose": -1}
        size = {"max_depth": depth, "num_leaves": 2**depth}
        model = lightgbm.train(one_tree | size, lightgbm.Dataset(X, y), num_boost_round=1)
        return lambda new: model.predict(new) > 0.5


times = []
for _ in range(repeats):
    started = time.perf_counter()
    predict = fit()
    times.append(time.perf_counter() - started)
answers = predict(X_new).astype(float).tolist()
print(json.dumps({"seconds": np.median(times), "answers": answers, "version": version(peer)}))
