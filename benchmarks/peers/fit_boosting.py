"""Time one peer's boosting on saved arrays: fit_boosting.py PEER ARRAYS.npz SETTINGS_JSON."""

import json
import sys
import time

import numpy as np

peer, arrays, settings = sys.argv[1], np.load(sys.argv[2]), json.loads(sys.argv[3])
X, y, X_new = arrays["X"], arrays["y"], arrays["X_new"]
is_regression = y.dtype.kind == "f"
rounds, rate = settings["n_estimators"], settings["learning_rate"]
leaves, leaf_rows = settings["max_leaf_nodes"], settings["min_samples_leaf"]

if peer == "LightGBM":
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMRegressor if is_regression else LGBMClassifier)(
        n_estimators=rounds,
        learning_rate=rate,
        num_leaves=leaves,
        min_child_samples=leaf_rows,
        verbose=-1,
    )
elif peer == "XGBoost":
    from xgboost import XGBClassifier, XGBRegressor

    model = (XGBRegressor if is_regression else XGBClassifier)(
        n_estimators=rounds,
        learning_rate=rate,
        max_leaves=leaves,
        max_depth=0,
        grow_policy="lossguide",
        reg_lambda=0,
    )
else:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    model = (HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier)(
        max_iter=rounds,
        learning_rate=rate,
        max_leaf_nodes=leaves,
        min_samples_leaf=leaf_rows,
        early_stopping=False,
    )

started = time.perf_counter()
model.fit(X, y)
fitted = time.perf_counter()
answers = model.predict(X_new)
result = {"seconds": fitted - started, "seconds_to_predict": time.perf_counter() - fitted}
print(json.dumps(result | {"answers": answers.astype(float).tolist()}))
