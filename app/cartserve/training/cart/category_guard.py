"""The default handicap for categories with many levels, which fit noise easily."""

from typing import TypeVar

from cartserve.basics.rounding import rounded
from cartserve.model.schema import Schema
from cartserve.params.tree import ExactTreeParams
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sorting.kernels.levels import FREE_LEVELS

AnyExact = TypeVar("AnyExact", bound=ExactTreeParams)


def with_category_guard(params: AnyExact, schema: Schema, fold_maker: FoldMaker) -> AnyExact:
    """Set `category_penalty` where it is open. Rows that belong together count as one."""
    if not any(
        each.is_nominal and len(each.categories) > FREE_LEVELS for each in schema.split_features
    ):
        return params
    groups = fold_maker.groups
    group_size = 1.0 if groups is None else len(groups) / (int(groups.max()) + 1)
    return params.with_defaults(category_penalty=rounded(group_size))
