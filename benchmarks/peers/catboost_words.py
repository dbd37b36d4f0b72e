"""CatBoost, told the categories, texts and dates: catboost_words.py LEARN FRESH ABOUT."""

import json
import sys
import time

import catboost
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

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
