"""Seeded tables."""

import io
from itertools import product

import numpy as np
import pandas as pd
import polars as pl

# The people aboard the Titanic (Dawson, 1995), counted.
TITANIC = pd.DataFrame(
    product(["No", "Yes"], ["Child", "Adult"], ["Male", "Female"], ["1st", "2nd", "3rd", "Crew"]),
    columns=["y", "age", "sex", "class"],
)
TITANIC["count"] = [
    *(0, 0, 35, 0, 0, 0, 17, 0, 118, 154, 387, 670, 4, 13, 89, 3),
    *(5, 11, 13, 0, 1, 13, 14, 0, 57, 14, 75, 192, 140, 80, 76, 20),
]


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def repeated(frame, times):
    return frame.loc[frame.index.repeat(times)]


def applicants(seed, rows):
    """Independent rows, of which about three in ten are `bad`, by a noisy rule."""
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(size=(2, rows)).round(2)
    home, years = rng.choice(["own", "rent", "parents"], rows), rng.integers(0, 30, rows)
    risk = debt - 1.2 * income + (home == "rent") - years / 15 - 0.6
    y = np.where(rng.logistic(size=rows) < risk, "bad", "good")
    return pd.DataFrame({"income": income, "debt": debt, "home": home, "years": years, "y": y})


def scattered_customers(seed=0, n_rows=3000, name="customer_id"):
    """Customers who come again and again, some far more often, each with a level of their own."""
    rng = np.random.default_rng(seed)
    chances = 1 / (10 + np.arange(300))
    who, x = rng.choice(300, n_rows, p=chances / chances.sum()), rng.normal(size=n_rows)
    y = x + 2 * np.random.default_rng(99).normal(size=300)[who] + rng.normal(scale=0.3, size=n_rows)
    return pd.DataFrame({name: [f"C{each}" for each in who], "x": x, "y": y})


def drifting_days():
    """Sixteen rows a day. Each day has a level of its own, which no earlier row foretells."""
    rng, day = np.random.default_rng(0), np.arange(4000) // 16
    load = rng.integers(0, 2, 4000)
    y = 3 * load + rng.normal(size=250)[day] + rng.normal(scale=0.2, size=4000)
    return pd.DataFrame({"day": np.datetime64("2023-01-01") + day, "load": load, "y": y})


def mixed_records(seed, rows=300, regression=False):
    """Numbers, categories, dates and gaps, under awkward names."""
    rng = np.random.default_rng(seed)
    cities = ["Zürich", "O'Hare", 'the "Loop"', "a\\b", "<b>&amp;", "1", "007", "São Paulo"]
    records = []
    for _ in range(rows):
        size, city, day = rng.normal(), int(rng.integers(len(cities))), int(rng.integers(300))
        record = {
            'size "m²"': size,
            "it's a city": cities[city],
            "opened": str(np.datetime64("2024-01-01") + day),
            "count": int(rng.integers(6)),
            "member": bool(rng.integers(2)),
        }
        signal = size + city % 3 - day / 150 + record["member"] + rng.normal(scale=0.5)
        for name in record:
            if rng.random() < 0.1:
                record[name], signal = None, signal + 0.7
        labels = ["low", "it's mid", "high"]
        records.append(
            record | {"y": signal if regression else labels[np.digitize(signal, [0, 1])]}
        )
    return records


def noise_file(rows, columns=10, seed=0):
    """Parquet, with a target `y` that makes a full tree large and slow to grow."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(rows, columns))).with_columns(
        y=rng.integers(8, size=rows)
    )
    frame.write_parquet(out := io.BytesIO())
    return out.getvalue()


def slow_job(rows=25_000):
    """Alternating labels make a chain, whose cost is the square of its length."""
    return {
        "X": [[row] for row in range(rows)],
        "y": [row % 2 for row in range(rows)],
        "hyperparameters": {"max_depth": -1},
    }
