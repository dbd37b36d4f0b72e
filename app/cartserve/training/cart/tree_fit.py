"""A single tree's part of a model, with what its nodes know of the training rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints, run_of_each_item
from cartserve.basics.rounding import round_numbers, round_times
from cartserve.datasets.dataset import Examples
from cartserve.metrics.evaluation import baseline_prediction
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.ensemble import Ensemble
from cartserve.model.node_details import NodeDetails
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.model.tree import BY_THRESHOLD, Nodes
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.training.cart.fitted_tree import FittedTree
from cartserve.training.cart.observed import Observer
from cartserve.training.evaluation.drift_bins import TypicalPredictions
from cartserve.training.learner import Fit
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.training_rows import TrainingRows


class ThresholdGaps(NamedTuple):
    """The nodes that have a threshold, and the nearest training values on each side of it."""

    nodes: Ints
    below: Floats
    above: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeFit(Fit):
    """It keeps what needs the rows, and leaves the rest until a model is made."""

    fitted: FittedTree
    observed: ValueTable
    weighted: ValueTable
    """Like `observed`, but under the weights that count in a score."""
    variances: Floats | None
    """Of each leaf's targets, in regression."""
    mean_errors: Floats | None
    gaps: ThresholdGaps

    @classmethod
    def of(cls, fitted: FittedTree, data: TrainingRows, examples: Examples) -> Self:
        observer = Observer(fitted, data, examples)
        tree, trials = observer.recounted_tree(), fitted.trials
        return cls(
            params=fitted.params,
            ensemble=Ensemble.mean_of(Trees.only(tree)),
            typical=TypicalPredictions(
                Predictions(tree.values, tree.leaves), tree.samples[tree.leaves]
            ),
            pruning_curve=None if trials is None else trials.curve(fitted.params, data, examples),
            fitted=replace(fitted, tree=tree, trials=None),
            observed=observer.observed(),
            weighted=observer.under_score_weights(),
            variances=observer.variances() if data.targets.is_regression else None,
            mean_errors=observer.mean_errors(),
            gaps=find_threshold_gaps(tree, data.columns),
        )

    def node_details(self, schema: Schema, has_intervals: bool) -> NodeDetails:
        shown = shown_thresholds(self.fitted.tree, self.gaps, schema)
        scales = self.fitted.scales_by_node() if has_intervals else None
        return NodeDetails(shown, self.observed, scales, self.mean_errors)

    def summary_of_training_rows(self) -> ScoredRows:
        """Each leaf gives a row for each of its classes, or two rows in regression."""
        tree = self.fitted.tree
        if self.variances is not None:
            # Two rows, one deviation to each side of a leaf's mean, have its mean and its variance.
            leaves = tree.leaves.repeat(2)
            sides = np.tile([-1.0, 1.0], tree.leaf_count)
            targets = self.weighted.numbers[leaves] + sides * np.sqrt(self.variances[leaves])
            weights = tree.weight[leaves] / 2
        else:
            by_class = self.weighted.take(tree.leaves)
            is_held = by_class.numbers > 0
            leaves = tree.leaves[run_of_each_item(by_class.starts)][is_held]
            targets = by_class.columns[is_held].astype(np.float64)
            weights = by_class.numbers[is_held]
        baseline = baseline_prediction(targets, weights, regression=self.variances is not None)
        repeats = tree.samples[leaves] * weights / np.bincount(leaves, weights)[leaves]
        baselines = np.full(len(targets), baseline)
        return ScoredRows(Predictions(tree.values, leaves), targets, weights, baselines, repeats)


def find_threshold_gaps(tree: Nodes, columns: SortedColumns) -> ThresholdGaps:
    nodes = np.flatnonzero(tree.split_kind == BY_THRESHOLD)
    return ThresholdGaps(nodes, *columns.neighbours(tree.feature[nodes], tree.threshold[nodes]))


def shown_thresholds(tree: Nodes, gaps: ThresholdGaps, schema: Schema) -> Floats:
    """Shape (n_nodes,)."""
    shown = tree.threshold.copy()
    is_time_feature = np.array([feature.type == "datetime" for feature in schema.split_features])
    is_time = is_time_feature[tree.feature[gaps.nodes]]
    for shorten, chosen in ((round_times, is_time), (round_numbers, ~is_time)):
        nodes = gaps.nodes[chosen]
        shown[nodes] = shorten(shown[nodes], gaps.below[chosen], gaps.above[chosen])
    return shown
