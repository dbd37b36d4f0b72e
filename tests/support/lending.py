"""Made-up borrowers, of whom about a fifth default."""

import numpy as np


def borrowers(seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    income, years = rng.lognormal(3.7, 0.5, n_rows).round(), rng.integers(0, 30, n_rows)
    debt, home = rng.exponential(10, n_rows).round(), rng.choice(["rent", "own", "other"], n_rows)
    odds = np.exp(3.2 - 1.2 * np.log(income) - 0.08 * years + 0.05 * debt + 0.7 * (home == "rent"))
    columns = {
        "income": np.where(rng.random(n_rows) < 0.05, None, income),
        "years": years,
        "debt": debt,
        "home": home,
        "region": rng.choice(["north", "south", None], n_rows, p=[0.5, 0.4, 0.1]),
        "status": np.where(rng.random(n_rows) < odds / (1 + odds), "bad", "good"),
    }
    rows = zip(*(cells.tolist() for cells in columns.values()), strict=True)
    return [dict(zip(columns, cells, strict=True)) for cells in rows]
