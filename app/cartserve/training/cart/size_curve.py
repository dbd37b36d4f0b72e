"""What a tree of each size would score, by the trees that cross-validation grew."""

from dataclasses import dataclass

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.datasets.dataset import Examples
from cartserve.model.decisions import DecisionRule
from cartserve.params.tree import TreeParams
from cartserve.reports.training import CurvePoint
from cartserve.training.cart.kernels.arguments import as_held_out
from cartserve.training.cart.pruning.losses import node_errors, sum_by_level
from cartserve.training.cart.pruning.shrinkage import shrink
from cartserve.training.cart.pruning_paths import PruningPath
from cartserve.training.evaluation.folds import Fold
from cartserve.training.sorting.kernels.arguments import as_vector
from cartserve.training.sorting.training_rows import TrainingRows


@dataclass(frozen=True, eq=False)
class SizeTrials:
    paths: list[PruningPath]
    chosen: PruningPath
    folds: list[Fold]
    shrinkage: int
    """The place of the chosen one among those that were tried, as is `level`."""
    level: int

    def curve(self, params: TreeParams, data: TrainingRows, examples: Examples) -> list[CurvePoint]:
        """From the smallest tree to the largest. Scores go by the `examples`' own weights."""
        points = self._points(self.chosen, params.shrinkage, data, examples)
        larger = [path for path in self.paths if path.levels.n_leaves[0] > points[-1].leaves]
        if params.look_ahead and larger:
            best = min(larger, key=lambda path: path.losses[0, self.shrinkage])
            more = self._points(best, params.shrinkage, data, examples)
            points += more[len(points) :]
        return points

    def _points(
        self, path: PruningPath, shrinkage: float, data: TrainingRows, examples: Examples
    ) -> list[CurvePoint]:
        levels, rule, by_fold, weight = path.levels, data.rule, [], 0.0
        for tree, fold in zip(path.fold_trees, self.folds, strict=True):
            held = as_held_out(data, fold.test)._replace(weights=as_vector(examples.weights))
            shrunk = shrink(tree, shrinkage)
            errors = [
                node_errors(shrunk, held, "squared_error", rule, each) for each in _costs(rule)
            ]
            by_fold.append(sum_by_level(tree, levels, np.column_stack(errors)))
            weight += held.weights[fold.test].sum() if len(held.weights) else len(fold.test)
        means = np.sum(by_fold, axis=0) / (weight or 1.0)
        scores = 1 - means[:, 0] / (1.0 if rule else means[-1, 0] or 1.0)
        return [
            CurvePoint(
                leaves=int(levels.n_leaves[level]),
                ccp_alpha=0.0 if levels.alphas is None else levels.alphas[level],
                loss=path.losses[level, self.shrinkage],
                score=scores[level],
                cost=means[level, 1] if means.shape[1] > 1 else None,
                chosen=path is self.chosen and level == self.level,
            )
            for level in reversed(range(len(levels)))
        ]


def _costs(rule: DecisionRule | None) -> list[Floats | None]:
    """Those that count wrong classes, and then any of the caller's own."""
    if rule is None:
        return [None]
    return [1 - np.eye(rule.n_classes), *([] if rule.costs is None else [rule.costs])]
