"""CatBoost with its defaults on two CSV files: catboost_table.py LEARN FRESH TARGET TASK."""

import json
import sys
import time

import catboost
import numpy as np
import pandas as pd

learn, fresh = (pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in sys.argv[1:3])
target, is_regression = sys.argv[3], sys.argv[4] == "regression"
y, y_fresh = learn.pop(target), fresh.pop(target).to_numpy()
texts = [name for name in learn if not pd.api.types.is_numeric_dtype(learn[name])]
for frame in (learn, fresh):
    frame[texts] = frame[texts].astype(object).fillna("").astype(str)

kind = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
started = time.perf_counter()
model = kind(verbose=0, allow_writing_files=False).fit(learn, y, cat_features=texts)
result = {"seconds": time.perf_counter() - started, "log_loss": None}
answers = model.predict(fresh).ravel()
if is_regression:
    result["score"] = 1 - ((answers - y_fresh) ** 2).mean() / y_fresh.var()
else:
    shares = (model.predict_proba(fresh) * (model.classes_ == y_fresh[:, None])).sum(axis=1)
    result["score"] = (answers == y_fresh).mean()
    result["log_loss"] = -np.log(shares.clip(min=1e-15)).mean()
print(json.dumps(result))
