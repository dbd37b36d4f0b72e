"""The library runs without what only Unix has."""

import subprocess
import sys

AS_ON_WINDOWS = """
import os, signal, sys, socket
import httpx, numba, numpy, polars, psutil  # These have their own ways on Windows.
for name in "fork register_at_fork nice sched_getaffinity sched_setscheduler getuid".split():
    delattr(os, name)
del signal.SIGKILL, signal.SIGCHLD, socket.AF_UNIX
sys.modules.update(dict.fromkeys(["uvloop", "fcntl", "resource", "pwd", "termios"]))
import cartserve
from cartserve import cli

rows = [[f"2024年1月{day}日", day % 3] for day in range(1, 29)]
for kind in (cartserve.TreeClassifier, cartserve.ForestClassifier, cartserve.BoostingClassifier):
    print(kind().fit(rows, [0] * 14 + [1] * 14).predict([["2024-01-27", 0]])[0])
cartserve.Client().close()
sys.platform, sys.argv = "win32", ["cartserve", "serve"]
cli.main()
"""


def test_estimators_and_the_client_need_no_unix_call():
    result = subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS], capture_output=True, text=True, check=False
    )
    assert result.stdout.split() == ["1", "1", "1"], result.stderr
    assert result.stderr.endswith("Use `docker compose up`, or WSL.\n")
