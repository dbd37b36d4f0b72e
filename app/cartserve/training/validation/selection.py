"""Choose a tree's size by cross-validation and, by default, its leaf size and shrinkage too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.report import CurvePoint
from cartserve.model.tree import Tree
from cartserve.training.growing.grower import Grower
from cartserve.training.growing.sorted_columns import Dataset
from cartserve.training.kernels.layout import FREE_LEVELS
from cartserve.training.pruning.losses import collapse_alphas, held_out, loss_curve
from cartserve.training.threads import available_threads, on_threads
from cartserve.training.validation.folds import FOLDS, Fold, deal, reshuffled

MOST_LEAVES = 256
LARGE_TABLE = 50_000
_GROWN_LEAVES = 4 * MOST_LEAVES
_SHRINKAGES = np.array([0.0, 1, 2, 4, 8, 16, 32, 64])
_TOLERANCE = 0.005
_LUCK = 4
"""On pure noise, the best tree can lead a single leaf by about this many rows' loss."""
_LEVELS = 48
_SMALL_TABLE, _ROUNDS_WHEN_SMALL = 3_000, 3
_ENOUGH_HELD_OUT = 60_000
_CELLS_FOR_PARALLEL_FOLDS = range(10_000, 8_000_000)
"""Below, threads cost more than they save. Above, a copy per thread costs too much memory."""


@dataclass(frozen=True, eq=False)
class Choice:
    """`tree` is grown with `settings`, but not yet pruned or shrunk."""

    settings: Hyperparameters
    tree: Tree
    curve: list[CurvePoint] | None = None


@dataclass(frozen=True, eq=False)
class _Path:
    """A candidate's tree, its levels of pruning, and the loss by level and shrinkage."""

    settings: Hyperparameters
    tree: Tree
    alphas: Floats
    leaves: Ints
    losses: Floats


class Selector:
    def __init__(self, data: Dataset, on_tree: Callable[[float], None]) -> None:
        """`on_tree` hears what share of a choice each finished tree stands for."""
        self._data, self._on_tree = data, on_tree
        if data.features.size in _CELLS_FOR_PARALLEL_FOLDS:
            self._growers = [Grower(data, threads=1) for _ in range(available_threads())]
        else:
            self._growers = [Grower(data)]

    def choose(self, asked: Hyperparameters, rows: Ints, thorough: bool) -> Choice:
        """The smallest tree whose loss is within the tolerance of the best.

        With the other settings fixed to those chosen, the choice comes out the same again.
        """
        automatic = asked.pruning == "auto"
        candidates = self._candidates(asked, len(rows)) if automatic else [asked]
        shrinkages = np.array([asked.shrinkage or 0.0])
        if automatic and asked.shrinkage is None:
            weights = self._data.weights
            shrinkages = _SHRINKAGES * (_rounded(weights[rows].mean()) if len(weights) else 1)
        paths = self._measure(candidates, rows, self._folds(rows, thorough), shrinkages)

        def allowed(path: _Path) -> Floats:
            too_large = automatic & (path.leaves > MOST_LEAVES)
            return np.where(too_large[:, None], np.inf, path.losses)

        path = min(paths, key=lambda path: allowed(path).min())
        shrinkage = int(allowed(path).min(axis=0).argmin())
        losses = allowed(path)[:, shrinkage]
        tolerance = max(_TOLERANCE, _LUCK / len(rows))
        level = np.flatnonzero(losses <= losses.min() * (1 + tolerance))[-1]
        alpha = max(float(path.alphas[level]), asked.ccp_alpha or 0.0)
        level = path.alphas.searchsorted(alpha, side="right") - 1
        settings = path.settings.changed(
            pruning="cross_validation", ccp_alpha=alpha, shrinkage=float(shrinkages[shrinkage])
        )
        points = zip(path.leaves.tolist(), path.alphas, path.losses[:, shrinkage], strict=True)
        curve = [
            CurvePoint(leaves=leaves, ccp_alpha=at, loss=loss, chosen=bool(index == level))
            for index, (leaves, at, loss) in enumerate(points if thorough else [])
        ]
        return Choice(settings, path.tree, curve[::-1])

    def _candidates(self, asked: Hyperparameters, rows: int) -> list[Hyperparameters]:
        data, base = self._data, asked.changed(max_leaf_nodes=_GROWN_LEAVES)
        sizes = [1, 20] if rows >= LARGE_TABLE else [n for n in (1, 3, 10, 20) if 10 * n <= rows]
        found = [base.changed(min_samples_leaf=size) for size in sizes or [1]]
        many_levels = (data.distinct[data.is_category] > FREE_LEVELS).any()
        if many_levels and asked.category_penalty is None:
            return found[:1] + [settings.changed(category_penalty=1.0) for settings in found]
        return found

    def _folds(self, rows: Ints, thorough: bool) -> list[Fold]:
        """Small tables need more folds for a steady choice, and large ones fewer."""
        rounds = _ROUNDS_WHEN_SMALL if thorough and len(rows) < _SMALL_TABLE else 1
        enough = ceil(_ENOUGH_HELD_OUT * FOLDS / len(rows))
        return [
            fold
            for number in range(1, rounds + 1)
            for fold in deal(self._data, reshuffled(rows, number), take=enough)
        ]

    def _measure(
        self, candidates: list[Hyperparameters], rows: Ints, folds: list[Fold], shrinkages: Floats
    ) -> list[_Path]:
        data, share = self._data, 1 / (len(candidates) * (1 + len(folds)))
        trees: dict[int, Tree] = {}
        curves: dict[int, Floats] = {}

        def grow_whole(grower: Grower, index: int) -> None:
            trees[index] = grower.grow(candidates[index], rows)

        self._share_out(grow_whole, len(candidates), share)
        levels = [_levels(trees[index]) for index in range(len(candidates))]

        def try_fold(grower: Grower, task: int) -> None:
            index, (learn, held) = task // len(folds), folds[task % len(folds)]
            curves[task] = loss_curve(
                grower.grow(candidates[index], learn),
                held_out(data.matrix, held, data.targets, data.weights),
                not data.class_count,
                levels[index][0],
                shrinkages,
            )

        self._share_out(try_fold, len(candidates) * len(folds), share)
        weight = sum(
            data.weights[held].sum() if len(data.weights) else len(held) for _, held in folds
        )
        totals = np.array_split(np.arange(len(curves)), len(candidates))
        return [
            _Path(settings, trees[i], *levels[i], _sum([curves[t] for t in totals[i]]) / weight)
            for i, settings in enumerate(candidates)
        ]

    def _share_out(self, task: Callable[[Grower, int], None], count: int, share: float) -> None:
        numbers = iter(range(count))

        def take_tasks(thread: int) -> None:
            for number in numbers:
                task(self._growers[thread], number)
                self._on_tree(share)

        on_threads(take_tasks, min(count, len(self._growers)))


def _sum(curves: Sequence[Floats]) -> Floats:
    return sum(curves[1:], curves[0])


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _levels(tree: Tree) -> tuple[Floats, Ints]:
    """Rising alphas that span the tree's pruning path, and the leaves left at each."""
    collapses = np.sort(collapse_alphas(tree)[tree.splits])
    roots = np.sqrt(np.unique(collapses))
    # Between two collapses, and at the end so high that every fold's tree is a single leaf.
    alphas = np.concatenate([[0.0], roots[1:] * roots[:-1], [2 * tree.impurity[0]]])

    def leaves_at(alphas: Floats) -> Ints:
        return 1 + len(collapses) - collapses.searchsorted(alphas, side="right")

    if len(alphas) > _LEVELS:
        sizes = np.append(np.geomspace(1, tree.leaf_count, _LEVELS), MOST_LEAVES)
        alphas = alphas[(-leaves_at(alphas)).searchsorted(-sizes).clip(max=len(alphas) - 1)]
    alphas = np.array(sorted({_rounded(alpha) for alpha in alphas.tolist()}))
    return alphas, leaves_at(alphas)
