"""Which of two columns' splits is the better."""

from cartserve.compiled.compiling import helper
from cartserve.training.sorting.kernels.entries import rank_of
from cartserve.training.sorting.kernels.layout import Record


@helper
def rank_gap_between(below: int, above: int, column: Record) -> float:
    """Of a number column's two entries. A part must do better than its column, not as well."""
    gap = min(1.0, (rank_of(above) - rank_of(below)) / column.n_distinct)
    return 0.0 if column.is_part else gap


@helper
def beats(penalized_proxy: float, rank_gap: float, tie_rank: int, best: Record) -> bool:
    """Equal gains go to the wider gap between the sides, then to the earlier column."""
    if penalized_proxy != best.penalized_proxy:
        return penalized_proxy > best.penalized_proxy
    if rank_gap != best.rank_gap:
        return rank_gap > best.rank_gap
    return tie_rank < best.tie_rank
