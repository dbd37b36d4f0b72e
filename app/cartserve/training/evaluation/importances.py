"""How much worse the held-out rows are predicted when one column is shuffled."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.datasets.dataset import Examples
from cartserve.metrics.intervals import interval_of_sums
from cartserve.metrics.own_loss import losses_of_numbers
from cartserve.model.schema import Schema
from cartserve.params.base import Objective
from cartserve.reports.training import HeldOutImportance
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows

_FEWEST_TRIALS, _MOST_TRIALS, _MOST_REPEATS = 1_000, 10_000, 2
"""A trial is one row beside one other, from which each column in turn takes its value."""
_ROWS_PER_TRIAL = 8
"""With so few trials, many trees take about a tenth as long over them as they took to grow."""
_MOST_TRIED_CELLS, _BLOCK_NUMBERS = 2_000_000, 2_000_000


def held_out_importances(
    held_out: HeldOutPredictions,
    units: Ints | None,
    training: Examples,
    schema: Schema,
    objective: Objective,
) -> list[HeldOutImportance] | None:
    """For each column. `units` has equal codes for the scored rows whose errors go together.

    It is None if the baseline makes no error to compare with.
    """
    parts, n_columns = held_out.parts, len(schema.features)
    n_rows, chance = sum(len(part.rows) for part in parts), np.random.RandomState(0)
    is_one_tree = parts[0].fitted.n_trees == 1
    affordable = len(training) // (1 if is_one_tree else _ROWS_PER_TRIAL)
    n_trials = min(max(affordable, _FEWEST_TRIALS), _MOST_TRIALS)
    n_trials = min(n_trials, _MOST_TRIED_CELLS // n_columns, _MOST_REPEATS * n_rows)
    rises, of_baseline, tried, n_passed = [], [], [], 0
    for part in parts:
        places, others = _draw(part, -(-n_trials * len(part.rows) // n_rows), chance)
        rows, weights = part.rows[places], part.weights[places]
        rises.append(weights[:, None] * _rises(part, rows, others, schema, objective))
        baseline = np.tile(_baseline(training, part.training_rows, schema), (len(rows), 1))
        of_baseline.append(
            weights * _losses(baseline, part.examples.targets[rows], schema, objective)
        )
        tried.append(n_passed + places)
        n_passed += len(part.rows)
    places, total = np.concatenate(tried), float(np.concatenate(of_baseline).sum())
    if not total > 0:
        return None
    shares, lows, highs = interval_of_sums(
        np.concatenate(rises) / total,
        np.concatenate(of_baseline) / total,
        places if units is None else units[places],
    )
    if not np.isfinite([lows, highs]).all():
        return None
    return [
        HeldOutImportance(share=share, interval=[low, high])
        for share, low, high in zip(shares.tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]


def _draw(part: PredictedRows, count: int, chance: np.random.RandomState) -> tuple[Ints, Ints]:
    """Places among the part's rows, and for each a row that is drawn by its weight."""
    order = chance.permutation(len(part.rows))
    passed = part.weights[order].cumsum()
    drawn = passed.searchsorted((chance.permutation(count) + 0.5) / count * passed[-1])
    return np.resize(order, count), part.rows[order[drawn]]


def _rises(
    part: PredictedRows, rows: Ints, others: Ints, schema: Schema, objective: Objective
) -> Floats:
    """Of each row's loss. Shape (len(rows), n_columns)."""
    fitted, columns = part.fitted, np.array(schema.column_of_feature)
    rises = np.zeros((len(rows), len(schema.features)))
    step = max(1, _BLOCK_NUMBERS // (len(schema.features) * schema.n_outputs))
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        swapped = fitted.predict_swapped(
            part.examples.features, rows[block], others[block], columns
        )
        targets = part.examples.targets[rows[block]]
        before = _losses(swapped.own, targets, schema, objective)
        after = _losses(swapped.predictions, targets[swapped.places], schema, objective)
        rises[start + swapped.places, swapped.columns] = after - before[swapped.places]
    return rises


def _baseline(training: Examples, rows: Ints | None, schema: Schema) -> Floats:
    """The mean target of these rows or of all, or their classes' shares."""
    chosen = slice(None) if rows is None else rows
    targets = training.targets[chosen]
    weights = (
        None
        if training.weights is None or not training.weights[chosen].any()
        else training.weights[chosen]
    )
    if schema.classes is None:
        return np.array([np.average(targets, weights=weights)])
    counts = np.bincount(targets.astype(np.int64), weights, len(schema.classes))
    shares: Floats = counts / counts.sum()
    return shares


def _losses(predictions: Floats, targets: Floats, schema: Schema, objective: Objective) -> Floats:
    """The model's own loss of a number, or the squared error of the probabilities."""
    if schema.classes is None:
        return losses_of_numbers(targets, predictions[:, 0], objective)
    misses = predictions - (targets[:, None] == np.arange(len(schema.classes)))
    losses: Floats = np.einsum("ij,ij->i", misses, misses)
    return losses
