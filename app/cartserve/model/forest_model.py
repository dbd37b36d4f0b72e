"""A model that is a forest, and the way to one tree of any model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.errors import BadInput
from cartserve.model.answers import Answers
from cartserve.model.arrays import Flags, Floats
from cartserve.model.forest import Forest
from cartserve.model.model import Model
from cartserve.model.tree import Tree
from cartserve.model.tree_model import TreeModel

_SHOWN_DIGITS = 12


@dataclass(frozen=True, eq=False)
class ForestModel(Model):
    members: Sequence[Tree]
    n_rows: int

    @property
    def trees(self) -> Sequence[Tree]:
        return self.members

    @property
    def n_training_rows(self) -> int:
        return self.n_rows

    @cached_property
    def forest(self) -> Forest:
        """It takes a `split_matrix`."""
        return Forest(self.members, self.asked_features)

    @cached_property
    def most_steps(self) -> int:
        """Compiled steps count for less, as they are that much quicker."""
        return 1 + self.size.depth * len(self.members) // 10

    def answer(self, matrix: Floats) -> Answers:
        return Answers.from_dense(self.forest.means(self.split_matrix(matrix))).decided_by(
            self.rule
        )

    def asks_about(self, matrix: Floats, column: int, by_parts: bool) -> Flags:
        is_asked = by_parts or self.used_columns[column] in self.asked_features
        return np.full(len(matrix), is_asked)

    def _spreads_of(self, matrix: Floats, answers: Answers) -> Floats:
        return self.forest.spreads(self.split_matrix(matrix))


def pick_tree(model: Model, index: int | None) -> TreeModel:
    """For people to read. Of a single tree, the `index` can be left out."""
    count = len(model.trees)
    if isinstance(model, TreeModel) and not index:
        return model
    if index is None or not 0 <= index < count:
        trees = "1 tree" if count == 1 else f"{count:,} trees"
        raise BadInput(
            f"This model has {trees}. Pick one with `tree`, from 0 to {count - 1}.", field="tree"
        )
    tree = model.trees[index]
    shown = np.array([float(f"{each:.{_SHOWN_DIGITS}g}") for each in tree.threshold.tolist()])
    outcome = model.outcome.model_copy(update={"errors": None})
    return TreeModel(model.schema, outcome, tree, shown, observed=None)


def only_tree(model: Model, what: str) -> TreeModel:
    if not isinstance(model, TreeModel):
        raise BadInput(f"{what} need a single tree, and this model is a forest.")
    return model
