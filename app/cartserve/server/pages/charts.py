"""Where the marks of the pruning curve go."""

import math
from dataclasses import dataclass

from cartserve.model.report import CurvePoint

LEFT, RIGHT, TOP, BOTTOM = 64, 440, 14, 180
_MOST_TICKS = 6


@dataclass(frozen=True)
class CurveChart:
    points: list[tuple[float, float, CurvePoint]]
    leaf_ticks: list[tuple[float, int]]
    loss_ticks: list[tuple[float, str]]


def curve_chart(curve: list[CurvePoint] | None) -> CurveChart | None:
    """Leaves go on a logarithmic axis, since most of the change is among small trees."""
    if not curve or len(curve) < 2:
        return None
    doublings = math.log2(max(2, *(point.leaves for point in curve)))
    low, high = min(point.loss for point in curve), max(point.loss for point in curve)

    def x(leaves: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * math.log2(leaves) / doublings, 1)

    def y(loss: float) -> float:
        return round(BOTTOM - 10 - (BOTTOM - 10 - TOP) * (loss - low) / ((high - low) or 1), 1)

    powers = range(0, int(doublings) + 1, math.ceil(doublings / _MOST_TICKS))
    return CurveChart(
        points=[(x(point.leaves), y(point.loss), point) for point in curve],
        leaf_ticks=[(x(1 << power), 1 << power) for power in powers],
        loss_ticks=[(y(loss), f"{loss:.3g}") for loss in (low, low / 2 + high / 2, high)],
    )
