"""InterpretML's EBM with ten pairs, on one core: fit_ebm.py LEARN FRESH ABOUT.

`ABOUT` gives the `target`, the `task`, the columns of `dates`, and the `measure` for classes.
"""

import json
import sys
import time
import warnings

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score

warnings.simplefilter("ignore")
learn, fresh = (pd.read_csv(path, low_memory=False) for path in sys.argv[1:3])
about = json.loads(sys.argv[3])
y, y_fresh = learn.pop(about["target"]), fresh.pop(about["target"])
for frame in (learn, fresh):
    for name in about["dates"]:
        times = pd.to_datetime(frame[name], format="mixed", errors="coerce")
        frame[name] = (times - pd.Timestamp(0)).dt.total_seconds()
        for part in ("day_of_week", "month", "hour"):
            frame[f"{name} {part}"] = getattr(times.dt, part)
strings = [name for name in learn if not pd.api.types.is_numeric_dtype(learn[name])]
# EBM knows no words, and takes many minutes over a column of thousands of levels.
texts = [name for name in strings if learn[name].nunique() > 1_000]
learn, fresh = learn.drop(columns=texts), fresh.drop(columns=texts)
strings = [name for name in strings if name not in texts]
for frame in (learn, fresh):
    frame[strings] = frame[strings].astype(object).fillna("missing").astype(str).astype(object)

is_number = about["task"] == "regression"
kind = ExplainableBoostingRegressor if is_number else ExplainableBoostingClassifier
started = time.process_time()
model = kind(interactions=10, n_jobs=1).fit(learn, y)
seconds = time.process_time() - started
if is_number:
    score = r2_score(y_fresh, model.predict(fresh))
elif about["measure"] == "accuracy":
    score = (model.predict(fresh) == y_fresh).mean()
else:
    score = roc_auc_score(y_fresh, model.predict_proba(fresh)[:, 1])
print(json.dumps({"score": score, "seconds": seconds}))
