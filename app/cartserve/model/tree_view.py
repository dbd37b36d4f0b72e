"""One tree of any model, with what people need to read it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, label_text
from cartserve.basics.rounding import without_noise
from cartserve.errors import BadInput
from cartserve.model.model import Model
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable

_RARE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class TreeView:
    """The arrays and `observed` have an item for each node, as in `NodeDetails`."""

    model: Model
    schema: Schema
    """A boosted tree is shown as a regression on the change that it makes to a score."""
    tree: Tree
    node_classes: Ints
    """The class that each node predicts. In regression, all are 0."""
    shown_threshold: Floats
    observed: ValueTable | None = None

    @classmethod
    def of(cls, model: Model, index: int | None = None) -> Self:
        """Show the tree with this index, which a single tree does not need."""
        count = len(model.trees)
        if (details := model.node_details) is not None and model.is_single_tree and not index:
            classes = model.single_tree.node_predictions.class_indexes()
            return cls(
                model, model.schema, model.tree, classes, details.shown_threshold, details.observed
            )
        if index is None or not 0 <= index < count:
            trees = "1 tree" if count == 1 else f"{count:,} trees"
            or_all = " Export `scorecard` for all of them." * (model.algorithm == "additive")
            raise BadInput(
                f"This model has {trees}. Pick one with `tree`, from 0 to {count - 1}.{or_all}",
                field="tree",
            )
        schema, tree, rule = model.schema, model.trees[index], model.rule
        if not model.ensemble.average:
            schema, rule = _schema_of_boosted_tree(model, index), None
            tree = replace(tree, values=ValueTable.from_dense(tree.values.numbers[:, None]))
        classes = tree.values.likeliest if rule is None else rule.decide(tree.values)
        shown = np.array(list(map(without_noise, tree.threshold.tolist())))
        return cls(model, schema, tree, classes, shown)

    @property
    def is_boosted(self) -> bool:
        """Whether its values only add to a score. Its nodes then have no impurity."""
        return not self.model.ensemble.average

    @cached_property
    def rare_class(self) -> int | None:
        """Of two classes, the positive one, if so few rows have it that most leaves say no."""
        positive = (
            None if self.schema.classes is None or not self.model.rule else self.model.rule.positive
        )
        return (
            positive if positive is not None and self.share_of(0, positive) < _RARE_SHARE else None
        )

    def share_of(self, node: int, class_index: int) -> float:
        """Among its real training rows, as far as the tree knows them."""
        amounts = (self.observed or self.tree.values).items(node)
        return amounts.get(class_index, 0.0) / (sum(amounts.values()) or 1.0)

    def node_prediction(self, node: int) -> Label:
        values, classes = self.tree.values, self.schema.classes
        return float(values.numbers[node]) if classes is None else classes[self.node_classes[node]]


def _schema_of_boosted_tree(model: Model, index: int) -> Schema:
    target, classes = model.schema.target.name, model.schema.classes
    if classes is None:
        score = f"log({target})" if model.ensemble.link == "log" else target
    else:
        label = label_text(classes[model.ensemble.output_of(index)])
        score = f"the log odds of {label}" if len(classes) == 2 else f"the score of {label}"
    return model.schema.changed(
        task="regression",
        target=Feature(name=f"change in {score}", type="number"),
        **dict.fromkeys(["classes", "costs", "threshold", "positive_class"]),
    )
