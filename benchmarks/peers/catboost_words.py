"""CatBoost, told the categories, texts and dates: catboost_words.py LEARN FRESH ABOUT."""

import json
import time

import catboost
import pandas as pd
from business_table import read_table
from sklearn.metrics import r2_score, roc_auc_score

learn, y, fresh, y_fresh, about = read_table()
strings = [name for name in learn if not pd.api.types.is_numeric_dtype(learn[name])]
for frame in (learn, fresh):
    frame[strings] = frame[strings].astype(object).fillna("").astype(str)

is_number = about["task"] == "regression"
model = (catboost.CatBoostRegressor if is_number else catboost.CatBoostClassifier)(
    verbose=0,
    thread_count=1,
    allow_writing_files=False,
    cat_features=[name for name in strings if name not in about["text"]],
    text_features=about["text"] or None,
)
started = time.process_time()
model.fit(learn, y)
seconds = time.process_time() - started
if is_number:
    score = r2_score(y_fresh, model.predict(fresh))
else:
    score = roc_auc_score(y_fresh, model.predict_proba(fresh)[:, 1])
print(json.dumps({"score": score, "seconds": seconds}))
