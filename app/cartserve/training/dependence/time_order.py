"""Find out whether a date in the table orders it in time, so that random folds flatter."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.jobs.dataset import FEWEST_PARTS, Examples
from cartserve.model.schema import Feature, Schema
from cartserve.params.tree import TreeParams
from cartserve.reports.score import Score
from cartserve.training.cart.fitted_tree import FittedTree, fit_tree
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions
from cartserve.training.evaluation.scoring import score_parts

_FEWEST_ROWS = 100
_MOST_MISSING = 0.1
_MOST_DATES_TRIED = 4
_BIRTH = re.compile(
    r"birth|born|(?<![a-z])(d\W?o\W?b|b\W?day)(?![a-z])|geb(urt|oorte)|naiss|nacim|nascit?"
)
_YEAR = 365.25 * 86_400
_YEARS_OF_A_GENERATION = 25
_PROBE_LEAVES, _PROBE_LEAF_SIZE, _PROBE_SHRINKAGE = 256, 5, 16
_SMALLEST_DROP = 0.02


class TimeOrder(NamedTuple):
    """A quick tree scores clearly worse on rows that are later by `feature`."""

    feature: int
    feature_name: str
    metric: str
    on_random_rows: float
    on_later_rows: float


def find_time_order(examples: Examples, schema: Schema, fold_maker: FoldMaker) -> TimeOrder | None:
    """The date by which the score drops most, if it clearly drops by any."""
    features = schema.split_features
    dates = [
        index
        for index, feature in enumerate(features)
        if feature.type == "datetime" and _could_order_rows(feature, examples.features[:, index])
    ]
    if not dates or fold_maker.count_independent(fold_maker.all_rows) < _FEWEST_ROWS:
        return None
    dates.sort(
        key=lambda index: (fold_maker.data.columns.info["n_missing"][index], features[index].name)
    )

    def probe(fold_maker: FoldMaker) -> Score:
        folds = fold_maker.scoring_folds()
        trees = [_quick_tree(fold_maker, fold.train) for fold in folds]
        held_out = HeldOutPredictions.by_folds(trees, folds, fold_maker, examples)
        return score_parts(held_out.parts, held_out.method, fold_maker, schema)

    random, orders = probe(fold_maker), []
    for index in dates[:_MOST_DATES_TRIED]:
        later = probe(replace(fold_maker, times=as_times(examples.features[:, index])))
        orders += [TimeOrder(index, features[index].name, *drop) for drop in _drops(random, later)]
    return max(
        orders,
        key=lambda time_order: time_order.on_random_rows - time_order.on_later_rows,
        default=None,
    )


def as_times(values: Floats) -> Floats:
    """A row without a time counts as the earliest, and so is never held out."""
    return np.where(np.isnan(values), np.nanmin(values), values)


def _could_order_rows(feature: Feature, values: Floats) -> bool:
    """A time of day does not, nor does a date of birth: new rows are not of younger people."""
    present = values[~np.isnan(values)]
    if feature.time_only or len(present) < (1 - _MOST_MISSING) * len(values):
        return False
    distinct = np.unique(present)
    if len(distinct) < FEWEST_PARTS or _BIRTH.search(feature.name.lower()):
        return False
    # Records that span decades come at regular steps. Births come at random, and thin out.
    steps = np.diff(distinct)
    is_regular = np.quantile(steps, 0.95) <= 4 * np.quantile(steps, 0.25)
    return bool(is_regular or distinct[-1] - distinct[0] < _YEARS_OF_A_GENERATION * _YEAR)


def _quick_tree(fold_maker: FoldMaker, rows: Ints) -> FittedTree:
    """The same whatever the caller asked for, so that the hyperparameters do not sway the split."""
    group_size = len(rows) / fold_maker.count_independent(rows)
    mean_weight = fold_maker.data.weight_of(rows) / len(rows)
    params = TreeParams(
        criterion="squared_error" if fold_maker.data.targets.is_regression else "gini",
        pruning="none",
        shrinkage=_PROBE_SHRINKAGE * mean_weight * group_size,
        max_leaf_nodes=_PROBE_LEAVES,
        min_samples_leaf=round(_PROBE_LEAF_SIZE * group_size),
        category_penalty=group_size,
    )
    return fit_tree(fold_maker, params, rows, None, lambda share: None)


def _drops(random: Score, later: Score) -> list[tuple[str, float, float]]:
    """The figures that are lower on later rows, by more than their intervals allow."""
    before, after = _figures(random), _figures(later)
    drops = []
    for metric in sorted(before.keys() & after.keys()):
        (high, (lowest, _)), (low, (_, highest)) = before[metric], after[metric]
        if high - low > max(_SMALLEST_DROP, np.hypot(high - lowest, highest - low)):
            drops.append((metric, high, low))
    return drops


def _figures(score: Score) -> dict[str, tuple[float, list[float]]]:
    """With their intervals. Where a class is rare, only ROC AUC may show a drop."""
    figures: dict[str, tuple[float, list[float]]] = {score.metric: (score.score, score.interval)}
    if score.roc_auc is not None and score.roc_auc_interval is not None:
        figures["roc_auc"] = score.roc_auc, score.roc_auc_interval
    return figures
