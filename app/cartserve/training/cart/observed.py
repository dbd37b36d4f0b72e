"""What the training rows really hold at each node, which weights and shrinkage can hide."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.datasets.dataset import Examples
from cartserve.model.tree import LEAF, Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.fitted_tree import FittedTree
from cartserve.training.cart.kernels.arguments import leaves_of
from cartserve.training.cart.kernels.routing import sum_subtrees
from cartserve.training.sorting.training_rows import TrainingRows


class Observer:
    def __init__(self, fitted: FittedTree, data: TrainingRows, examples: Examples) -> None:
        self._fitted, self._data, self._examples = fitted, data, examples
        self._has_moments = fitted.params.criterion not in ("absolute_error", "poisson")
        # Without weights, the tree has counted the rows already.
        is_plain = data.weights is None and examples.weights is None and self._has_moments
        self._leaves = None if is_plain else _leaves_of_all(fitted.tree, data)

    def recounted_tree(self) -> Tree:
        """Its `samples` include rows of no weight, and all that a row stands for."""
        tree = self._fitted.tree
        if self._leaves is None:
            return tree
        samples = self._sum_by_node(self._leaves, self._examples.repeats)
        return replace(tree, samples=samples.round().astype(np.int32))

    def observed(self) -> ValueTable:
        """Each node's number of rows in each class or, in regression, their weighted mean."""
        if not self._data.targets.is_regression:
            if self._leaves is None:
                counts = self._shares_times(self._fitted.tree.samples)
            else:
                counts = self._class_totals(self._leaves, self._examples.repeats)
            return replace(counts, numbers=counts.numbers.round())
        if self._leaves is None:
            return self._fitted.unshrunk_values
        return self.under_score_weights()

    def variances(self) -> Floats:
        """Of each leaf's targets under the score's weights, in regression."""
        if self._leaves is None or self._has_moments:
            return self._fitted.tree.impurity
        leaves, weights = self._leaves, self._examples.weights
        means = self._means(leaves, weights).numbers
        return self._average(leaves, (self._data.targets.values - means[leaves]) ** 2, weights)

    def mean_errors(self) -> Floats | None:
        """The standard error of each leaf's mean, where its impurity cannot tell that."""
        if self._leaves is None or not self._data.targets.is_regression:
            return None
        leaves, examples = self._leaves, self._examples
        weights = np.ones(len(leaves)) if examples.weights is None else examples.weights
        shares = weights / self._sum_by_node(leaves, weights)[leaves]
        residuals = self._data.targets.values - self.observed().numbers[leaves]
        squares = np.square(shares * residuals) / (
            1 if examples.repeats is None else examples.repeats
        )
        counts = self._sum_by_node(leaves, examples.repeats)
        errors = np.sqrt(self._sum_by_node(leaves, squares) * counts / np.maximum(counts - 1, 1))
        return np.where(self._fitted.tree.right == LEAF, errors, 0.0)

    def _means(self, leaves: Ints, weights: Floats | None) -> ValueTable:
        # Measured from the root's value, so that a large offset cannot cancel.
        values = self._fitted.unshrunk_values
        residuals = self._data.targets.values - values.numbers[0]
        return replace(
            values, numbers=values.numbers[0] + self._average(leaves, residuals, weights)
        )

    def _average(self, leaves: Ints, amounts: Floats, weights: Floats | None) -> Floats:
        totals = self._sum_by_node(leaves, amounts if weights is None else amounts * weights)
        return totals / self._sum_by_node(leaves, weights)

    def under_score_weights(self) -> ValueTable:
        """Like `observed`, but by the examples' own weights, which leave out class weights."""
        if self._leaves is None:
            return self.observed()
        if self._data.targets.is_regression:
            if self._has_moments:
                return self._fitted.unshrunk_values
            return self._means(self._leaves, self._examples.weights)
        if self._data.weights is self._examples.weights:
            return self._shares_times(self._fitted.tree.weight)
        return self._class_totals(self._leaves, self._examples.weights)

    def _shares_times(self, totals: Floats | Ints) -> ValueTable:
        shares = self._fitted.unshrunk_values
        return replace(shares, numbers=shares.numbers * totals.repeat(np.diff(shares.starts)))

    def _class_totals(self, leaves: Ints, weights: Floats | None) -> ValueTable:
        tree, targets = self._fitted.tree, self._data.targets
        order = targets.classes.argsort(kind="stable")
        starts = offsets(np.bincount(targets.classes, minlength=targets.n_classes))
        nodes, classes, totals = [], [], []
        for label, rows in enumerate(np.split(order, starts[1:-1])):
            by_node = self._sum_by_node(leaves[rows], None if weights is None else weights[rows])
            nodes.append(np.flatnonzero(by_node))
            classes.append(np.full(len(nodes[-1]), label, dtype=np.int32))
            totals.append(by_node[nodes[-1]])
        node_of_item = np.concatenate(nodes)
        by_node_order = node_of_item.argsort(kind="stable")
        return ValueTable(
            starts=offsets(np.bincount(node_of_item, minlength=len(tree))),
            columns=np.concatenate(classes)[by_node_order],
            numbers=np.concatenate(totals)[by_node_order],
            n_outputs=targets.n_classes,
        )

    def _sum_by_node(self, leaves: Ints, amounts: Floats | None) -> Floats:
        tree = self._fitted.tree
        if amounts is not None:  # Summed in sorted order, which is the same for any order of rows.
            order = amounts.argsort()
            leaves, amounts = leaves[order], amounts[order]
        sums = np.bincount(leaves, amounts, len(tree)).astype(np.float64)
        sum_subtrees(tree.right, sums)
        return sums


def _leaves_of_all(tree: Tree, data: TrainingRows) -> Ints:
    return leaves_of(tree, data.columns.features, np.arange(len(data)), data.columns.threads)
