"""InterpretML's EBM with ten pairs, on one core: fit_ebm.py LEARN FRESH ABOUT.

`ABOUT` gives the `target`, the `task`, the columns of `dates`, and the `measure` for classes.
"""

import json
import time
import warnings

import pandas as pd
from business_table import read_table
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score

warnings.simplefilter("ignore")
learn, y, fresh, y_fresh, about = read_table()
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
