"""Draw tables and requests, so that every two features of the product meet in some draw.

A new feature joins with a line in `ADDED`, and says in `cases.py` what it means.
"""

import random
from itertools import combinations

import numpy as np

from tests.laws.real_tables import REAL_TABLES

REQUESTS = {
    "learner": ["tree", "sized_tree", "leaf_budget", "forest", "boosting"],
    "loss": ["gini", "entropy", "squared_error", "absolute_error", "poisson"],
    "leaf_model": [None, "linear"],
    "weights": [None, "weights"],
    "class_weight": [None, "balanced", "class_weights"],
    "decision": [None, "costs", "threshold"],
    "constraints": [None, "monotonic"],
}
TABLES = {
    "classes": [None, "2_classes", "3_classes"],
    "column": ["number", "flag", "category", "many_levels", "ordered", "date", "timestamp", "time"],
    "gaps": [None, "gaps"],
    "rare_class": [None, "rare_class"],
    "outlier": [None, "outlier"],
    "zeros": [None, "zeros"],
    "width": [1, 4, 30],
}
ADDED = [
    {"column": ["subject"]},
    {"column": ["text", "titles", "season"]},
    {"learner": ["additive", "short_card"]},
    {"loss": ["tweedie", "gamma"]},
]
"""Each gets draws of its own, in which it meets all before it. The other draws stay as they are."""
WIDE = [1_001, 10_000]
ADD_UP = {"boosting", "additive", "short_card"}
"""The learners whose trees add up to a score."""
HAVE_AN_ORDER = {"number", "ordered", "date", "timestamp", "time", "season"}


def is_valid(draw):
    """Whether the docs allow this request on this table."""
    real = REAL_TABLES.get(draw.get("table"))
    classes = real.classes if real else draw["classes"]
    is_linear, is_narrow = draw["leaf_model"], draw.get("width") == 1
    conflicts = [
        bool(classes) != (draw["loss"] in ("gini", "entropy")),
        draw["learner"] in ADD_UP and draw["loss"] == "gini",
        draw["learner"] not in ADD_UP and draw["loss"] in ("tweedie", "gamma"),
        draw["loss"] == "gamma" and draw.get("zeros"),
        is_linear and draw["learner"] not in ("tree", "leaf_budget"),
        is_linear and (draw["loss"] != "squared_error" or draw["constraints"]),
        not classes and (draw["class_weight"] or draw["decision"] or draw.get("rare_class")),
        draw["class_weight"] == "balanced" and draw["decision"],
        classes == "3_classes" and (draw["constraints"] or draw["decision"] == "threshold"),
        is_narrow and draw["constraints"] and draw["column"] not in HAVE_AN_ORDER,
        is_narrow and (draw["outlier"] or draw["zeros"]) and draw["column"] != "number",
    ]
    return not any(conflicts)


def pairs_of(draw):
    return set(combinations(draw.items(), 2))


def valid_draws(choices, seed, count=1_500):
    chance, found = random.Random(seed), []
    while len(found) < count:
        draw = {name: chance.choice(options) for name, options in choices.items()}
        found += [draw] * is_valid(draw)
    return found


def covering(choices, seed=0, met_in=()):
    """Few draws in which every pair meets that can, but for those that are `met_in` others."""
    candidates, numbers = valid_draws(choices, seed), {}
    pairs = np.array(
        [[numbers.setdefault(pair, len(numbers)) for pair in pairs_of(each)] for each in candidates]
    )
    met = set().union(*map(pairs_of, met_in))
    is_open, chosen = np.array([pair not in met for pair in numbers]), []
    while is_open.any():
        best = int(is_open[pairs].sum(axis=1).argmax())
        is_open[pairs[best]] = False
        chosen.append(candidates[best])
    return chosen


NARROW_DRAWS = covering(REQUESTS | TABLES)
WIDE_DRAWS = covering(REQUESTS | TABLES | {"width": WIDE}, met_in=NARROW_DRAWS)
CHOICES = REQUESTS | TABLES
for _added in ADDED:
    NARROW_DRAWS += covering(CHOICES | _added, met_in=NARROW_DRAWS)
    WIDE_DRAWS += covering(CHOICES | _added | {"width": WIDE}, met_in=NARROW_DRAWS + WIDE_DRAWS)
    CHOICES |= {name: CHOICES.get(name, [None]) + more for name, more in _added.items()}
REAL_DRAWS = covering(REQUESTS | {"table": list(REAL_TABLES)})
REAL_DRAWS += covering(REQUESTS | ADDED[2] | {"table": list(REAL_TABLES)}, met_in=REAL_DRAWS)
