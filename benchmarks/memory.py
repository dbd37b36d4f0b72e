"""Peak memory of a fit, each in a process of its own."""

import json
import subprocess
import sys

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

from benchmarks.boosting import EQUAL, PLAIN
from benchmarks.common import HERE, heading, row
from benchmarks.shapes import sparse_table

_SCRIPT = """
import json, os, pathlib, sys, numpy as np, cartserve
from benchmarks.common import peak_memory
X, y = (np.load(f"{sys.argv[1]}/{name}.npy") for name in "Xy")
model = getattr(cartserve, sys.argv[2])(**json.loads(sys.argv[3]))
model.fit(X[:30_000], y[:30_000])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = peak_memory(os.getpid())
model.fit(X, y)
print((peak_memory(os.getpid()) - before) / X.nbytes)
"""
_SPARSE_SCRIPT = """
import json, os, sys, time, numpy as np, cartserve
from scipy import sparse
from benchmarks.common import peak_memory
X, y = sparse.load_npz(f"{sys.argv[1]}/sparse.npz"), np.load(f"{sys.argv[1]}/labels.npy")
started = time.perf_counter()
getattr(cartserve, sys.argv[2])(**json.loads(sys.argv[3])).fit(X, y)
print(f"{peak_memory(os.getpid()) >> 20} MiB | {time.perf_counter() - started:.0f} s")
"""
SPARSE_CASES = {
    "a tree of full depth": ("TreeClassifier", {}),
    "a forest of 20 trees": ("ForestClassifier", {"n_estimators": 20}),
    "boosting with all defaults": ("BoostingClassifier", {}),
}
CASES = {
    "a tree of depth 8": ("TreeClassifier", {"max_depth": 8}),
    "a tree of full depth": ("TreeClassifier", {"max_depth": -1}),
    "a forest of 20 trees": ("ForestClassifier", {"n_estimators": 20, "min_samples_leaf": 40}),
    "100 rounds of boosting": ("BoostingClassifier", EQUAL | PLAIN),
    "boosting with all defaults": ("BoostingClassifier", {}),
}


def run(folder):
    heading("1,000,000 × 20", "Peak memory above the input, as a share of it")
    for name, array in zip("Xy", make_classification(1_000_000, 20, random_state=0), strict=True):
        np.save(folder / name, array)
    for title, (kind, settings) in CASES.items():
        command = [sys.executable, "-c", _SCRIPT, folder, kind, json.dumps(settings)]
        row(title, f"{float(subprocess.check_output(command, cwd=HERE.parent)):.2f}×")
    heading("200,000 × 5,000, 0.3% set", "Peak memory of the whole process", "Time")
    X, y = sparse_table((200_000, 5_000), 0.003, of_flags=False)
    sparse.save_npz(folder / "sparse.npz", X, compressed=False)
    np.save(folder / "labels.npy", y)
    for title, (kind, settings) in SPARSE_CASES.items():
        command = [sys.executable, "-c", _SPARSE_SCRIPT, folder, kind, json.dumps(settings)]
        row(title, subprocess.check_output(command, cwd=HERE.parent, text=True).strip())
