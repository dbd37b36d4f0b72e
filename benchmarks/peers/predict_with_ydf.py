"""Time YDF's boosted trees on their own training rows: predict_with_ydf.py ARRAYS.npz ROUNDS.

It prints the best seconds for an array, a frame, and a frame of float32. Only predicting is timed,
so the trees are grown on a sample.
"""

import json
import sys
import timeit

import numpy as np
import pandas as pd
import ydf

ydf.verbose(0)
arrays = np.load(sys.argv[1])
X, y = arrays["X"], arrays["y"]
frame = pd.DataFrame(X).add_prefix("x")
n_sampled = min(20_000, 2_000_000 // X.shape[1])
model = ydf.GradientBoostedTreesLearner(
    label="y",
    num_trees=int(sys.argv[2]),
    shrinkage=0.1,
    growing_strategy="BEST_FIRST_GLOBAL",
    max_num_nodes=31,
    max_depth=-1,
    min_examples=20,
    validation_ratio=0.0,
    early_stopping="NONE",
    discretize_numerical_columns=False,
).train(frame[:n_sampled].assign(y=y[:n_sampled]))
forms = dict(zip(frame.columns, X.T, strict=True)), frame, frame.astype(np.float32)
print(
    json.dumps(
        [min(timeit.repeat(lambda f=f: model.predict(f), number=1, repeat=5)) for f in forms]
    )
)
