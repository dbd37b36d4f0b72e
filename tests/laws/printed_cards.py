"""Add a printed scorecard up as a person would, with no help from the product."""

import io
import re

import numpy as np
import pandas as pd
from scipy.special import logit

from tests.laws.printed_rules import rows_meeting


def read_card(text):
    return pd.read_csv(io.StringIO(text))


def lines_met(card, X):
    """Shape (n_lines, n_rows)."""
    return np.array([rows_meeting(condition, X) for condition in card["condition"]])


def assert_card_gives_the_answers(card, fitted, X):
    """Within the rounding that its note states."""
    met, note = lines_met(card, X), card["note"][0]
    for _, lines in card.groupby([name for name in ("class", "term") if name in card]):
        assert set(met[lines.index].sum(axis=0)) == {1}
    most = float(re.search(r"at most ([\d.]*\d)", note)[1])
    if "factor" in card:
        totals = np.exp(np.log(card["factor"].to_numpy()) @ met)
        np.testing.assert_allclose(totals, fitted.predict(X), rtol=most / 100 + 1e-12)
    elif "mean" in card:
        totals = card["points"].to_numpy() @ met
        totals = totals.clip(min=0) if "or 0 if it is below" in note else totals
        np.testing.assert_allclose(totals, fitted.predict(X), atol=most, rtol=1e-12)
    elif "class" in card:
        totals = np.array([(card["points"] * (card["class"] == c)) @ met for c in fitted.classes_])
        exact = np.log2(fitted.predict_proba(X).T) * float(re.search(r"each (\S+) points", note)[1])
        np.testing.assert_allclose(totals - totals[0], exact - exact[0], atol=2 * most + 1e-6)
    else:
        _assert_points_give_the_odds(card["points"].to_numpy() @ met, note, most, fitted, X)
        assert card["points"].dtype.kind == "i"


def _assert_points_give_the_odds(totals, note, most, fitted, X):
    scale = r"total of (\S+) is odds of (\S+) to 1 for '(\S+)' against \S+, and each (\S+) more"
    points, odds, good, to_double = re.search(scale, note).groups()
    shares = fitted.predict_proba(X)[:, list(map(str, fitted.classes_)).index(good)]
    exact = float(points) + float(to_double) * (logit(shares) - np.log(float(odds))) / np.log(2)
    np.testing.assert_allclose(totals, exact, atol=most + 1e-3)
    turn = float(re.search(r"above (\S+),", note)[1])
    is_clear = abs(totals - turn) > most + 0.05
    assert ((fitted.predict(X).astype(str) == good) == (totals > turn))[is_clear].all()
