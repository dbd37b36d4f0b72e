"""What a category's many levels gain by chance, which every learner holds against them."""

from cartserve.compiled.compiling import helper

FREE_LEVELS = 4
"""A column with so few levels gains no more by chance than a number does."""


@helper
def chance_gains(n_levels: int, n_rows: int, n_levels_of_column: int) -> float:
    """Bound what a split of so many levels gains from noise, in rows' worth of impurity.

    Each level gains up to one. Where a level has hardly more than one row, a split can all but sort
    the rows by their targets, so such levels count up to twice.
    """
    if n_levels_of_column <= FREE_LEVELS:
        return 0.0
    return max(0, n_levels - FREE_LEVELS) + n_levels * n_levels / n_rows
