"""What a model says of some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.decisions import DecisionRule
from cartserve.model.values import ValueTable

BLOCK_NUMBERS = 200_000


@dataclass(eq=False, slots=True)
class Predictions:
    """A number, or a probability for each class, for each of n_rows rows.

    Many rows may get the same prediction, which is then held once: row `i` gets
    `options[chosen[i]]`. So a million rows of a thousand classes take little room.
    """

    options: ValueTable
    chosen: Ints
    decisions: Ints | None = None
    """The class that each option is given. None for its likeliest."""

    @classmethod
    def from_dense(cls, matrix: Floats) -> "Predictions":
        """`matrix` has the shape (n_rows, n_outputs)."""
        return cls(ValueTable.from_dense(matrix), np.arange(len(matrix)))

    @classmethod
    def concatenated(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Their classes are then to be decided anew."""
        firsts = offsets(np.array([len(part.options) for part in parts]))
        return cls(
            ValueTable.stacked([part.options for part in parts]),
            np.concatenate([part.chosen + firsts[i] for i, part in enumerate(parts)]),
        )

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, rows: Ints | slice) -> "Predictions":
        return Predictions(self.options, self.chosen[rows], self.decisions)

    def blocks(self) -> Iterator["Predictions"]:
        """Runs of rows whose `probabilities` are at most about `BLOCK_NUMBERS` numbers."""
        step = max(1, BLOCK_NUMBERS // self.options.n_outputs)
        return (self[start : start + step] for start in range(0, len(self), step))

    def decided_by(self, rule: DecisionRule | None) -> "Predictions":
        if rule is None or self.decisions is not None:
            return self
        return Predictions(self.options, self.chosen, rule.decide(self.options))

    def numbers(self) -> Floats:
        """In regression. Shape (n_rows,)."""
        return self.options.numbers.take(self.chosen)

    def class_indexes(self) -> Ints:
        """In classification, the class that each row is given. Shape (n_rows,)."""
        decisions = self.options.likeliest if self.decisions is None else self.decisions
        return decisions.take(self.chosen)

    def probabilities(self) -> Floats:
        """Shape (n_rows, n_classes)."""
        return self.options.dense(self.chosen)

    def probability_of(self, class_indexes: Ints | int) -> Floats:
        """Each row's probability of one class. A class that the model lacks has 0."""
        return self.options.at(self.chosen, class_indexes)
