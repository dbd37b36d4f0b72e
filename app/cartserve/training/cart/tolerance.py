"""How much more loss than the best tree's a smaller tree may have."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.cart.kernels.layout import ABSOLUTE_LOSS, LOG_LOSS, POISSON_LOSS, ROUNDING
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.sorting.training_rows import TrainingRows

_LUCKY_ROWS = 4
"""On pure noise, the best tree can lead a single leaf by about this many rows' loss."""
_SHARE_OF_GAIN = 0.05
_CHANCE_GAINS = 16
"""A gain of so many chance gains lies two standard errors above 0."""
_WILD_SHARE, _FEWEST_WILD_ROWS = 0.01, 2


def choose_level(
    losses: Floats,
    share: float | None,
    loss_kind: int,
    fold_maker: FoldMaker,
    rows: Ints,
    folds: list[Fold],
) -> int:
    """The last of the losses that is close enough to the best. They are those of the `folds`.

    Whoever gives a budget has said what size they can read, so no `share` is given up for a smaller
    one. Then it is the best level, unless that beats a single leaf only by luck.
    """
    n_independent = fold_maker.count_independent(rows)
    # Small tables are dealt several times, and each row counts once.
    held = rows[np.isin(rows, np.concatenate([fold.test for fold in folds]), kind="table")]
    excess = _tolerated_excess(
        losses,
        share or 0.0,
        loss_kind,
        fold_maker.data,
        held,
        n_independent,
        len(rows) / n_independent,
    )
    if share is None and losses[-1] > losses.min() + excess:
        excess = ROUNDING * losses[-1]
    return int(np.flatnonzero(losses <= losses.min() + excess)[-1])


def _tolerated_excess(
    losses: Floats,
    share: float,
    loss_kind: int,
    data: TrainingRows,
    held: Ints,
    n_independent: int,
    group_size: float,
) -> float:
    """`losses` are those of the `held` rows at each size, with that of a single leaf last.

    It is a `share` of the best loss. Where most of that loss is noise that no tree can remove, this
    could be the whole gain. So it is also at most a small part of a gain that is beyond chance.
    """
    targets = data.targets.values[held]
    weights = data.weights_at(held)
    if not weights.any():
        return 0.0
    weights = weights / weights.max()
    shares = weights / weights.sum()
    best, gain = float(losses.min()), float(losses[-1] - losses.min())
    if loss_kind == ABSOLUTE_LOSS:
        best = max(0.0, best - _loss_beyond_reach(targets, shares))
    by_loss = best * max(share, _LUCKY_ROWS / n_independent)
    by_chance = group_size * _chance_gain(best, loss_kind, targets, shares, data.targets.n_classes)
    return min(by_loss, max(_SHARE_OF_GAIN * gain, _CHANCE_GAINS * by_chance))


def _loss_beyond_reach(targets: Floats, shares: Floats) -> float:
    """No median follows the wildest targets, so they add the same absolute error to every tree."""
    ordered = np.sort(targets)
    n_wild = min(max(_FEWEST_WILD_ROWS, int(_WILD_SHARE * len(ordered))), (len(ordered) - 1) // 2)
    return float(shares @ np.abs(targets - targets.clip(ordered[n_wild], ordered[-1 - n_wild])))


def _chance_gain(
    best: float, loss_kind: int, targets: Floats, shares: Floats, n_classes: int
) -> float:
    """What one needless split takes off the mean loss of independent rows that it was fitted to."""
    if loss_kind == POISSON_LOSS and (mean := float(shares @ targets)):
        return float(np.square(shares * (targets / mean - 1)).sum()) * mean / 2
    of_one_row = (n_classes - 1) / 2 if loss_kind == LOG_LOSS else best
    return of_one_row * float(np.square(shares).sum())
