"""LightGBM on flags of the commonest words: fit_words.py LEARN FRESH, two CSV files."""

import json
import sys
import time

import lightgbm
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

learn, fresh = map(pd.read_csv, sys.argv[1:3])
flags = CountVectorizer(binary=True, min_df=5, max_features=5_000, dtype=np.float32)
started = time.perf_counter()
model = make_pipeline(flags, lightgbm.LGBMClassifier(verbose=-1)).fit(learn["review"], learn["y"])
seconds = time.perf_counter() - started
score = roc_auc_score(fresh["y"], model.predict_proba(fresh["review"])[:, 1])
print(json.dumps({"score": score, "seconds": seconds}))
