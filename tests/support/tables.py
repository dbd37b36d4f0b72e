"""Seeded tables."""

import io

import numpy as np
import polars as pl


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
