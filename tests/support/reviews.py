"""Made-up tables with words."""

import numpy as np
import pandas as pd

import cartserve

FILLERS = [a + b + c for a in "bdfgklmnpt" for b in "aeiou" for c in ("ck", "ll", "mp", "sh", "zz")]
RANKS = {"Junior": 0, "Staff": 15, "Senior": 30, "Principal": 50, "Chief": 90}
TRADES = "Analyst Baker Clerk Driver Engineer Lawyer Nurse Pilot".split()


def sentences(rng, n_rows, length=8):
    """Of words that mean nothing."""
    return [" ".join(words).capitalize() + "." for words in rng.choice(FILLERS, (n_rows, length))]


def reviews(n_rows=600, seed=0, word="refund"):
    """A customer is unhappy just where the review has the word."""
    rng = np.random.default_rng(seed)
    has_it = rng.random(n_rows) < 0.3
    texts = [
        f"{before[:-1]} {word}, {after}" if flag else f"{before} {after}"
        for flag, before, after in zip(
            has_it, *(sentences(rng, n_rows, 4) for _ in "ab"), strict=True
        )
    ]
    return pd.DataFrame({"review": texts}), np.where(has_it, "unhappy", "happy")


def salaries(n_rows=2000, seed=0):
    """A rank and a trade each add their part."""
    rng = np.random.default_rng(seed)
    ranks, trades = rng.choice([*RANKS], n_rows), rng.integers(len(TRADES), size=n_rows)
    titles = [f"{rank} {TRADES[trade]}" for rank, trade in zip(ranks, trades, strict=True)]
    pay = 40 + np.array([RANKS[rank] for rank in ranks]) + 3 * trades + rng.normal(size=n_rows) * 3
    return pd.DataFrame({"title": titles}), pay


def loaded(document, folder):
    """The estimator that this JSON export is."""
    (folder / "model.json").write_text(document, encoding="utf-8")
    return cartserve.load(folder / "model.json")
