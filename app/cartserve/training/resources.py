"""What one training may use, and who hears of its progress."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from cartserve.errors import BadInput

_BYTES_PER_NODE, _BYTES_PER_VALUE, _BYTES_PER_CATEGORY = 64, 12, 4


@dataclass(frozen=True)
class Resources:
    threads: int | None = None
    """None for all cores."""
    most_bytes: float = math.inf
    """The limit on a model of many trees."""
    on_progress: Callable[[float], None] = lambda share: None
    """It hears each share of the work once that is done."""

    def check_size(self, n_bytes: float) -> None:
        """Refuse a model that is going to be too large."""
        if n_bytes > self.most_bytes:
            raise BadInput(
                f"This model would take about {n_bytes / 2**20:,.0f} MiB, and may take "
                f"{self.most_bytes / 2**20:,.0f}. Lower `n_estimators` or `max_leaf_nodes`, or "
                "raise `min_samples_leaf`."
            )


class Stage:
    """A share of the work, which is spread over the steps that are still expected."""

    def __init__(self, resources: Resources, share: float) -> None:
        self._on_progress, self._share_left, self._steps_left = resources.on_progress, share, 1

    def expect(self, n_steps: int) -> None:
        self._steps_left = n_steps
        if not n_steps:
            self.step()

    def step(self) -> None:
        done = self._share_left / max(1, self._steps_left)
        self._share_left, self._steps_left = self._share_left - done, self._steps_left - 1
        self._on_progress(done)


def bytes_of(n_nodes: int, n_values: int, n_categories: int) -> int:
    """About how much room some trees take."""
    return (
        _BYTES_PER_NODE * n_nodes + _BYTES_PER_VALUE * n_values + _BYTES_PER_CATEGORY * n_categories
    )
