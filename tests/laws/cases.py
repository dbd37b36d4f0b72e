"""A draw as a table to learn from, fresh rows of the same kind, a request, and the model."""

import warnings
import zlib
from functools import cached_property

import numpy as np
import pandas as pd

import cartserve
from tests.laws.draws import HAVE_AN_ORDER
from tests.laws.made_up_tables import DIRECTIONS, GRADES, made_up_table
from tests.laws.real_tables import REAL_TABLES, read_real_table

_LEARNERS = {
    "tree": ("Tree", {"pruning": "auto"}),
    "sized_tree": ("Tree", {"max_leaf_nodes": 20, "min_samples_leaf": 5}),
    "leaf_budget": ("Tree", {"leaf_budget": 12}),
    "forest": ("Forest", {"n_estimators": 20}),
    "boosting": ("Boosting", {}),
    "additive": ("Additive", {}),
    "short_card": ("Additive", {"leaf_budget": 20, "interactions": 0}),
}


class Case:
    def __init__(self, draw):
        self.draw, self.real = draw, REAL_TABLES.get(draw.get("table"))
        self.name = "-".join(str(value) for value in draw.values() if value)
        self.seed = zlib.crc32(self.name.encode())
        self.has_classes = draw["loss"] in ("gini", "entropy")
        self.is_single_tree = _LEARNERS[draw["learner"]][0] == "Tree"
        self.is_additive = _LEARNERS[draw["learner"]][0] == "Additive"
        self.is_wide = draw.get("width", 0) > 100
        self.positive = self.real.positive if self.real else "bad"

    @cached_property
    def _samples(self):
        if self.real:
            X, y = read_real_table(self.draw["table"])
            return [(X[half::2].reset_index(drop=True), y[half::2]) for half in (0, 1)]
        sizes = (120, 120) if self.is_wide else (1_000, 2_000)
        return [made_up_table(self.draw, [self.seed, i], size) for i, size in enumerate(sizes)]

    X = property(lambda self: self._samples[0][0])
    y = property(lambda self: self._samples[0][1])
    fresh = property(lambda self: self._samples[1][0])
    fresh_y = property(lambda self: self._samples[1][1])

    def weights_of(self, X, y):
        """They go with the target, so that a figure which ignores them is far off."""
        if not self.draw["weights"]:
            return np.ones(len(y))
        is_high = y == self.positive if self.has_classes else y > np.median(self.y)
        by_chance = np.random.default_rng(len(X)).uniform(0.3, 1, len(y))
        return (by_chance * np.where(is_high, 1.0, 0.35)).round(3)

    @cached_property
    def weights(self):
        return self.weights_of(self.X, self.y)

    @cached_property
    def learning_weights(self):
        """Row weights times class weights."""
        if self.draw["class_weight"] == "balanced":
            totals = pd.Series(self.weights).groupby(self.y).transform("sum").to_numpy()
            return self.weights * self.weights.sum() / len(set(self.y)) / totals
        factors = self.hyperparameters.get("class_weight", {})
        return self.weights * [factors.get(label, 1.0) for label in self.y]

    @cached_property
    def directions(self):
        if not self.draw["constraints"]:
            return {}
        if self.real:
            return self.real.monotonic
        has_order = self.draw["column"] in HAVE_AN_ORDER
        names = [name for name in DIRECTIONS if name in self.X and (name != "main" or has_order)]
        return {name: DIRECTIONS[name] for name in names}

    @cached_property
    def hyperparameters(self):
        draw, by_class = self.draw, {self.positive: 2.5}
        asked = {
            "criterion": draw["loss"],
            "leaf_model": draw["leaf_model"],
            "monotonic": self.directions,
            "class_weight": {"class_weights": by_class}.get(*[draw["class_weight"]] * 2),
        }
        return _LEARNERS[draw["learner"]][1] | {k: v for k, v in asked.items() if v}

    @cached_property
    def options(self):
        """The fields that are both a request's and an estimator's."""
        options = {"independent_rows": True} if self.real else {}
        if self.draw.get("column") == "ordered":
            options["ordered"] = {"main": GRADES}
        if self.draw["decision"] == "costs":
            others = sorted(set(self.y.tolist()) - {self.positive})
            options["costs"] = {self.positive: dict.fromkeys(others, 5)}
        if self.draw["decision"] == "threshold":
            options["threshold"] = 0.25
        if self.has_classes and len(set(self.y)) == 2:
            options["positive_class"] = self.positive
        return options

    @property
    def request(self):
        """For `table`."""
        return self.options | {
            "target": "y",
            "task": "classification" if self.has_classes else "regression",
            "algorithm": _LEARNERS[self.draw["learner"]][0].lower(),
            "hyperparameters": self.hyperparameters,
            **({"weight": "w"} if self.draw["weights"] else {}),
        }

    @property
    def table(self):
        beside = {"y": self.y} | ({"w": self.weights} if self.draw["weights"] else {})
        return pd.concat([self.X, pd.DataFrame(beside)], axis=1)

    def estimator(self, **changes):
        kind = _LEARNERS[self.draw["learner"]][0] + ["Regressor", "Classifier"][self.has_classes]
        if self.draw["learner"] == "sized_tree" and not self.has_classes:
            changes = {"intervals": True} | changes
        return getattr(cartserve, kind)(**self.options | self.hyperparameters | changes)

    def fit(self, estimator, rows=slice(None), columns=slice(None)):
        weights = self.weights[rows] if self.draw["weights"] else None
        return estimator.fit(self.X.iloc[rows, columns], self.y[rows], weights)

    @cached_property
    def _fit(self):
        estimator = self.estimator()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return self.fit(estimator), [str(each.message) for each in caught]

    fitted = property(lambda self: self._fit[0])
    raised = property(lambda self: self._fit[1])

    @property
    def for_class(self):
        return self.positive if self.has_classes else None

    def numbers(self, X, model=None):
        """Each row's number, or its probability of the positive class."""
        model = model or self.fitted
        if not self.has_classes:
            return model.predict(X)
        return model.predict_proba(X)[:, model.classes_.tolist().index(self.positive)]

    @property
    def truth(self):
        """What `numbers` aim at, for the training rows."""
        return (self.y == self.positive) * 1.0 if self.has_classes else self.y

    @cached_property
    def used_columns(self):
        return [feature.name for feature in self.fitted.model_.used_features]
