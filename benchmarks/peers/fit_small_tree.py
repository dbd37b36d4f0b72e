"""Fit STreeD or Cubist on a Parquet file's rows, and predict those that are marked as fresh."""

import json
import sys
import time

import numpy as np
import pandas as pd

peer, path, n_leaves = sys.argv[1], sys.argv[2], int(sys.argv[3])
frame = pd.read_parquet(path)
is_fresh, y = frame.pop("is_fresh").to_numpy(), frame.pop("y").to_numpy()
if peer == "cubist":
    from cubist import Cubist

    # Its parser trips over many names, punctuation, a new category, and a column of one value.
    frame = frame.loc[:, frame[~is_fresh].nunique() > 1]
    frame.columns = [f"x{place}" for place in range(frame.shape[1])]
    for name in frame.select_dtypes(exclude="number"):
        cells = frame[name].where(
            frame[name].isin(frame[name][~is_fresh]), frame[name][~is_fresh].iloc[0]
        )
        frame[name] = [f"level{code + 1}" for code in cells.factorize()[0]]
    X, model = frame, Cubist(n_rules=n_leaves, random_state=0)
else:
    from pystreed import STreeDClassifier, STreeDRegressor

    # It takes yes-or-no columns: here each decile of a number, and the ten commonest categories.
    flags = []
    for _, cells in frame.items():
        learned = cells[~is_fresh]
        if pd.api.types.is_numeric_dtype(cells):
            flags += [cells <= cut for cut in learned.quantile(np.arange(1, 10) / 10).unique()]
        else:
            flags += [cells == level for level in learned.value_counts().index[:10]]
    X = np.unique(np.column_stack(flags).astype(np.int32), axis=1)
    kind = STreeDRegressor if y.dtype.kind == "f" else STreeDClassifier
    model = kind(max_depth=4, max_num_nodes=n_leaves - 1, cost_complexity=0.0, time_limit=60)
started = time.perf_counter()
model.fit(X[~is_fresh], y[~is_fresh])
seconds = time.perf_counter() - started
print(json.dumps({"seconds": seconds, "answers": np.ravel(model.predict(X[is_fresh])).tolist()}))
