"""How probabilities become a decision: the likeliest class, the cheapest, or by a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, label_text
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.schema import Schema
from cartserve.model.values import ValueTable

_BLOCK_CELLS = 1_000_000
SAME_COST = 1e-12


@dataclass(frozen=True, eq=False)
class DecisionRule:
    n_classes: int
    positive: int | None = None
    """Of two classes, the index of the one that a threshold speaks of."""
    threshold: float | None = None
    costs: Floats | None = None
    """Shape (n_classes, n_classes), with a row for each true class."""

    @classmethod
    def of(cls, schema: Schema, commonest: int) -> Self | None:
        """None in regression. Refuses settings that cannot apply to this schema."""
        _check_task(schema)
        if schema.classes is None:
            return None
        positive = 1 - commonest if len(schema.classes) == 2 else None
        if schema.positive_class is not None:
            positive = index_of_class(schema.positive_class, schema, "positive_class")
        return cls(len(schema.classes), positive, schema.threshold, _cost_matrix(schema))

    @property
    def is_plain(self) -> bool:
        """It predicts the likeliest class."""
        return self.threshold is None and self.costs is None

    @property
    def own_threshold(self) -> float:
        """Of two classes: the probability at which the prediction turns to the positive one."""
        if self.threshold is not None or self.costs is None or self.positive is None:
            return self.threshold or 0.5
        regrets = (self.costs - self.costs.diagonal()[:, None]).sum(axis=1)
        return float(regrets[1 - self.positive] / regrets.sum()) if regrets.any() else 0.5

    def decide(self, values: ValueTable) -> Ints:
        """The class for each row of probabilities."""
        if self.is_plain:
            return values.likeliest
        rows = np.arange(len(values))
        if self.threshold is not None and self.positive is not None:
            is_flagged = values.at(rows, self.positive) >= self.threshold
            return np.where(is_flagged, self.positive, 1 - self.positive)
        assert self.costs is not None
        blocks = np.array_split(rows, 1 + len(rows) * self.n_classes // _BLOCK_CELLS)
        return np.concatenate([_cheapest(values.dense(block), self.costs) for block in blocks])

    def error_costs(self, n_true_classes: int = 0) -> Floats:
        """`costs`, or those under which this rule is best. A class beyond ours is one error."""
        costs = 1 - np.eye(max(n_true_classes, self.n_classes), self.n_classes)
        if self.costs is not None:
            costs[: self.n_classes] = self.costs
        elif self.threshold is not None and self.positive is not None:
            costs[self.positive] *= 2 * (1 - self.threshold)
            costs[1 - self.positive] *= 2 * self.threshold
        return costs


def _cheapest(probabilities: Floats, costs: Floats) -> Ints:
    """Of classes that cost the same, the likelier."""
    expected = probabilities @ costs
    is_cheapest = expected <= expected.min(axis=1, keepdims=True) * (1 + SAME_COST)
    cheapest: Ints = np.where(is_cheapest, probabilities, -1).argmax(axis=1)
    return cheapest


def _check_task(schema: Schema) -> None:
    n_classes = len(schema.classes or [])
    has = f"{n_classes:,} classes" if n_classes else "numbers to predict"
    for name in ("costs", "threshold", "positive_class"):
        fits = n_classes >= 2 if name == "costs" else n_classes == 2
        if getattr(schema, name) is not None and not fits:
            needs = "two classes or more" if name == "costs" else "two classes"
            raise BadInput(f"`{name}` needs {needs}, but this table has {has}.", field=name)
    if schema.threshold is not None and schema.costs is not None:
        raise BadInput("Send `costs` or a `threshold`, not both.", field="threshold")
    if schema.threshold is not None and schema.positive_class is None:
        raise BadInput(
            f"`threshold` needs `positive_class`, one of {listed(schema.classes or [])}.",
            field="positive_class",
        )


def index_of_class(label: Label, schema: Schema, field: str) -> int:
    if (index := schema.class_index(label)) is None:
        classes = listed(schema.classes or [])
        raise BadInput(
            f"`{field}` names {quoted(label)}, but the classes are {classes}.", field=field
        )
    return index


def _cost_matrix(schema: Schema) -> Floats | None:
    if schema.costs is None or schema.classes is None:
        return None
    costs, given = 1 - np.eye(len(schema.classes)), set()
    for truth, by_prediction in schema.costs.items():
        row = index_of_class(truth, schema, "costs")
        for prediction, cost in by_prediction.items():
            if (cell := (row, index_of_class(prediction, schema, "costs"))) in given:
                raise BadInput(
                    f"`costs` has {quoted(truth)} as {quoted(prediction)} twice.", field="costs"
                )
            given.add(cell)
            costs[cell] = cost
    for index, label in enumerate(schema.classes):
        if costs[index, index] > costs[index].min():
            raise BadInput(
                f"In `costs`, the right answer for {quoted(label_text(label))} costs more than a "
                "wrong one. The outer key is the true class, and the inner key the answer.",
                field="costs",
            )
    return costs
