"""The seeded table of a draw. Its rows are independent, so a second sample has not drifted."""

import numpy as np
import pandas as pd

GRADES = ["poor", "fair", "good", "fine", "best"]
DIRECTIONS = {"main": 1, "debt": 1, "years": -1}
"""The truth keeps to them only roughly, so that a constraint has work to do."""
_RANKS = ["Junior", "Staff", "Senior", "Lead", "Chief"]
_TRADES = "Baker Clerk Driver Nurse Pilot Tailor Welder Writer".split()
_START = pd.Timestamp("2022-01-03")


def made_up_table(draw, seed, n_rows):
    rng, width = np.random.default_rng(seed), draw["width"]
    main, signal = _main_column(draw["column"], rng, n_rows)
    X = pd.DataFrame({"main": main})
    if width > 1:
        X["debt"], X["years"] = rng.gamma(2, 5, n_rows).round(1), rng.integers(30, size=n_rows)
        X["home"] = rng.choice(["own", "rent", "other"], n_rows)
    amount = "debt" if width > 1 else "main"
    if draw["zeros"]:
        is_zero = rng.random(n_rows) < 0.9
        X.loc[is_zero, amount] = 0.0
        signal = signal if width > 1 else np.where(is_zero, 0.0, 1 + signal / 2)
    if width > 1:
        rents = (X["home"] == "rent").to_numpy()
        signal = signal + np.minimum(X["debt"], 30) / 12 + rents * 0.7 - 0.5
        signal = (signal - (X["years"] - 15) / 15 * np.where(rents, -0.3, 1.2)).to_numpy()
        noise = rng.normal(size=(n_rows, width - 4)).round(2)
        X = X.join(pd.DataFrame(noise).add_prefix("noise"))
    if draw["outlier"]:
        X.loc[n_rows // 2, amount] = 3e7
    if draw["gaps"]:
        for name in X.columns[:2]:
            is_gap = rng.random(n_rows) < 0.08
            X[name], signal = X[name].mask(is_gap), signal + is_gap * 0.8
    return X, _target(draw, signal, rng)


def _main_column(kind, rng, n_rows):
    """Its cells, and what they add to the signal."""
    share = rng.random(n_rows)
    rise = 2.4 * share - 1.2 + 0.3 * np.sin(14 * share)
    if kind == "number":
        return (share * 80).round(2), rise
    if kind == "flag":
        return pd.Series(share > 0.6, dtype=object), 1.6 * (share > 0.6) - 0.6
    if kind in ("category", "many_levels"):
        levels = (share**2 * (5 if kind == "category" else 120)).astype(int)
        return [f"town_{level}" for level in levels], levels * 7 % 5 / 2 - 0.8
    if kind == "subject":  # A panel, whose fresh rows are of the same subjects.
        subjects = share.argsort() % 20
        return [f"shop_{each}" for each in subjects], subjects * 7 % 20 / 6 - 1.5
    if kind == "text":
        return _reviews(rng, n_rows)
    if kind == "titles":
        ranks, trades = rng.integers(len(_RANKS), size=n_rows), (share * len(_TRADES)).astype(int)
        titles = [
            f"{_RANKS[rank]} {_TRADES[trade]}" for rank, trade in zip(ranks, trades, strict=True)
        ]
        return titles, ranks / 2 + trades % 3 / 2 - 1.4
    if kind == "season":
        days = _START + pd.to_timedelta((share * 1500).astype(int), "D")
        return days, 2.0 * days.isocalendar().week.between(11, 28).to_numpy(float) - 0.6
    if kind == "ordered":
        return np.array(GRADES)[(share * 5).astype(int)], rise
    if kind == "time":
        return (_START + pd.to_timedelta((share * 1440).astype(int), "min")).strftime("%T"), rise
    days = _START + pd.to_timedelta((share * 400).astype(int), "D")
    if kind == "date":
        return days, 2.0 * (days.day_of_week > 4) - 0.6
    times = days + pd.to_timedelta(rng.integers(1440, size=n_rows), "min")
    return times, 1.5 * (times.hour.to_numpy() > 16) - 0.4


def _reviews(rng, n_rows):
    """Some words tell, in any case and beside any punctuation, and most do not."""
    telling = {"Refund!": 1.8, "d\u00e9\u00e7u,": 1.0, "(GREAT)": -1.2, "\u9000\u6b3e": 0.8}
    has = rng.random((n_rows, len(telling))) < 0.25
    fillers = [f"{a}{b}{c}" for a in "bdkmt" for b in "aeiou" for c in ("ll", "sh", "nd")]
    texts = [
        " ".join(rng.permutation([*rng.choice(fillers, 6), *np.array([*telling])[own]]))
        for own in has
    ]
    return texts, has @ np.array([*telling.values()]) - 0.5


def _target(draw, signal, rng):
    n_rows = len(signal)
    if draw["classes"]:
        risk = 1.3 * signal + rng.logistic(size=n_rows)
        y = np.where(risk > (4.2 if draw["rare_class"] else 1.0), "bad", "good")
        return np.where((risk < -0.8) & (draw["classes"] == "3_classes"), "best", y)
    if draw["zeros"]:
        return rng.poisson(0.09 * np.exp(signal / 2)) * rng.uniform(1, 4, n_rows).round(2)
    if draw["loss"] == "gamma":
        return rng.gamma(4, 20 * np.exp(signal / 2)).round(3)
    if draw["loss"] == "tweedie":
        return rng.gamma(2 * rng.poisson(1.5 * np.exp(signal / 2)), 50).round(2)
    if draw["loss"] == "poisson":
        return rng.poisson(2 * np.exp(signal / 2)).astype(np.float64)
    return (50 + 10 * signal + rng.normal(size=n_rows) * np.where(signal > 0, 8, 3)).round(3)
