"""Read a table for a peer that is told its dates, from the arguments LEARN FRESH ABOUT."""

import json
import sys

import pandas as pd


def read_table():
    """Give the rows and targets to learn from, the fresh ones, and what `ABOUT` says."""
    learn, fresh = (pd.read_csv(path, low_memory=False) for path in sys.argv[1:3])
    about = json.loads(sys.argv[3])
    y, y_fresh = learn.pop(about["target"]), fresh.pop(about["target"])
    for frame in (learn, fresh):
        for name in about["dates"]:
            times = pd.to_datetime(frame[name], format="mixed", errors="coerce")
            frame[name] = (times - pd.Timestamp(0)).dt.total_seconds()
            for part in ("day_of_week", "month", "hour"):
                frame[f"{name} {part}"] = getattr(times.dt, part)
    return learn, y, fresh, y_fresh, about
