"""A tree of linear leaves in the table's own units, with numbers short enough to be read."""

from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.compiled_ensemble import Swapped
from cartserve.model.leaves import LinearLeaves
from cartserve.model.predictions import Predictions
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.binned.branches import tree_of
from cartserve.training.cart.pruning.refitting import refit
from cartserve.training.cart.residual_scales import node_residual_scales
from cartserve.training.linear.growing import GrownTree, Standardised, lower_median
from cartserve.training.sorting.kernels.layout import Record
from cartserve.training.sorting.training_rows import TrainingRows

_ROUNDING_SHARE = 0.02
"""Rounding a number may move a prediction by about this share of the leaf's usual error."""
_EXACT_SHARE = 1e-9
"""Or by this share of the target's spread, where the formula has no error."""


@dataclass(frozen=True, eq=False)
class FittedLinearTree:
    tree: Tree
    formulas: LinearLeaves
    means: ValueTable
    """Of each node's targets. A leaf's own value is that of its rounded formula."""
    scales: Floats
    """The usual size of each node's errors."""
    n_trees = 1

    def predict(self, matrix: Matrix, rows: Ints) -> Predictions:
        return self.formulas.predict(self.tree.predict(matrix, rows), matrix, rows)

    def residual_scales(self, matrix: Matrix, rows: Ints, predictions: Predictions) -> Floats:
        return self.scales[self.tree.leaves_of(matrix, rows)]

    def predict_swapped(self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints) -> Swapped:
        used = np.unique(columns[[*self.tree.used_features, *self.formulas.terms()[0]]])
        cells, places = matrix[rows], np.arange(len(rows))
        own, swapped = self.predict(cells, places).numbers(), np.empty((len(used), len(rows)))
        for numbers, column in zip(swapped, used, strict=True):
            features = np.flatnonzero(columns == column)
            cells[:, features] = matrix[np.ix_(others, features)]
            numbers[:] = self.predict(cells, places).numbers()
            cells[:, features] = matrix[np.ix_(rows, features)]
        return Swapped(
            own[:, None], np.tile(places, len(used)), used.repeat(len(rows)), swapped.reshape(-1, 1)
        )


def finish_tree(
    grown: GrownTree, n_leaves: int, data: TrainingRows, scaled: Standardised
) -> FittedLinearTree:
    root, records = grown.branches(n_leaves)
    tree, branches = tree_of(root, data)
    tree = refit(tree, data, root.rows, "squared_error")
    formulas, variances = LinearLeaves.without_terms(tree.values.numbers), tree.impurity.copy()
    in_target_units = scaled.target_scale**2 / len(root.rows)
    for leaf in tree.leaves.tolist():
        record, rows = records[branches[leaf]], branches[leaf].rows
        variances[leaf] = record["squared_error"] / record["weight"] * scaled.target_scale**2
        formulas.gains[leaf, : record["n_terms"]] = (
            record["gains"][: record["n_terms"]] * in_target_units
        )
        slack = max(
            _ROUNDING_SHARE * variances[leaf] ** 0.5, _EXACT_SHARE * tree.impurity[0] ** 0.5
        )
        _write_formula(formulas, leaf, record, rows, slack, data, scaled)
    values = formulas.own_values()
    # A leaf's errors are judged beside its neighbours', not beside the spread of a split's rows.
    for node in tree.splits[::-1].tolist():
        children = [node + 1, tree.right[node]]
        variances[node] = np.average(variances[children], weights=tree.weight[children])
    scales = node_residual_scales(
        replace(tree, impurity=variances), tree.values.numbers, "squared_error"
    )
    finished = replace(tree, values=ValueTable.from_dense(values[:, None]))
    return FittedLinearTree(finished, formulas, tree.values, scales)


def _write_formula(
    formulas: LinearLeaves,
    leaf: int,
    record: Record,
    rows: Ints,
    slack: float,
    data: TrainingRows,
    scaled: Standardised,
) -> None:
    """The formula is rounded in the model itself, so that what people read is what it computes."""
    weights, targets = data.weights_at(rows), data.targets.values[rows]
    shares = weights / weights.sum() if weights.any() else np.full(len(rows), 1 / len(rows))
    intercept = formulas.intercepts[leaf]
    for term, number in enumerate(record["columns"][: record["n_terms"]].tolist()):
        cells = data.columns.features[rows, scaled.features[number]]
        # Without gaps here, training gave the median of all rows no part in this leaf.
        fill = scaled.medians[number] if np.isnan(cells).any() else lower_median(cells)
        cells = np.nan_to_num(cells, nan=fill)
        exact = record["slopes"][term] * scaled.target_scale / scaled.scales[number]
        low, high = _short_range(cells, slack / abs(exact))
        cells, fill = cells.clip(low, high), min(max(fill, low), high)
        slope = _rounded(exact, min(slack / (high - low), abs(exact) / 20))
        centre = min(max(low + shares @ (cells - low), low), high)
        formulas.features[leaf, term], formulas.slopes[leaf, term] = scaled.features[number], slope
        formulas.lows[leaf, term], formulas.highs[leaf, term] = low, high
        formulas.fills[leaf, term], formulas.centres[leaf, term] = fill, centre
        intercept -= slope * centre
    formulas.least[leaf], formulas.most[leaf] = _short_range(targets, slack)
    formulas.intercepts[leaf] = _rounded(intercept, slack) if np.ptp(targets) else targets[0]


def _short_range(values: Floats, slack: float) -> tuple[float, float]:
    """The lowest and the highest, rounded towards each other."""
    low, high = float(values.min()), float(values.max())
    slack = min(slack, (high - low) / 100)
    short_low, short_high = _rounded(low, slack), _rounded(high, slack)
    if short_low < low:
        short_low = max(low, _rounded(short_low + _step_of(slack), slack))
    if short_high > high:
        short_high = min(high, _rounded(short_high - _step_of(slack), slack))
    return short_low, short_high


def _step_of(slack: float) -> float:
    return 10.0 ** floor(log10(slack))


def _rounded(number: float, slack: float) -> float:
    """To the largest power of ten that is within the slack."""
    return round(float(number), -floor(log10(slack))) + 0.0 if slack > 0 else float(number)
