"""One model in the making: its rows' scores so far, and the trees that gave them."""

import math
import time

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.compiled.threads import on_threads
from cartserve.model.trees import Trees
from cartserve.params.boosting import BoostingParams
from cartserve.training.boosting.binning import BinnedTable
from cartserve.training.boosting.flattening import as_trees, count_listed_levels
from cartserve.training.boosting.kernels.barrier import CALLED_OFF
from cartserve.training.boosting.kernels.layout import GROWN_NODE, Records
from cartserve.training.boosting.kernels.rounds import add_rounds
from cartserve.training.boosting.losses import Loss
from cartserve.training.boosting.workspace import (
    new_rows,
    new_scratch,
    new_settings,
    new_shared,
    shared_among,
)

_MOST_NODES_PER_CALL = 200_000
_SECONDS_PER_CALL = 0.03
"""So soon, threads can give way to another process."""
_LEAST_SHARE = 0.75
"""If even the busiest thread runs for less of the time, they all wait for one without a core."""
_FIRST_PAUSE, _SHORTEST_LOOK = 0.2, 0.04
"""In seconds."""


class Crew:
    """It halves where the cores are shared, and tries all threads again ever more rarely."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._seconds = self._cpu_seconds = 0.0
        self._pause = _FIRST_PAUSE

    def report(self, seconds: float, cpu_seconds: float) -> None:
        """Hear how long some rounds took, and how long the busiest thread ran meanwhile."""
        self._seconds += seconds
        self._cpu_seconds += cpu_seconds
        if self._seconds < _SHORTEST_LOOK:
            return
        if self.size > 1 and self._cpu_seconds < _LEAST_SHARE * self._seconds:
            self.size //= 2
        elif self.size == self._most:
            self._pause = max(_FIRST_PAUSE, self._pause / 2)
        elif self._seconds < self._pause:
            return
        else:
            self.size, self._pause = self._most, 3 * self._pause
        self._seconds = self._cpu_seconds = 0.0


class Booster:
    """`targets` and `weights` go by the rows of `table`. A row of weight 0 is only scored."""

    def __init__(
        self,
        table: BinnedTable,
        targets: Floats,
        weights: Floats,
        loss: Loss,
        params: BoostingParams,
        threads: int,
    ) -> None:
        self._table, self._loss = table, loss
        self._weight_unit = float(weights.max())
        self.base_scores = loss.base_scores(targets, weights)
        # Scores that start at 0 keep their precision, however large the targets' offset.
        self._offset = self.base_scores[0] if loss.link == "identity" else 0.0
        self._rows = new_rows(
            targets - self._offset, weights / self._weight_unit, self.base_scores - self._offset
        )
        # Under the identity link, a node's sum of hessians is its rows' weight already.
        is_weighted = bool(((weights > 0) & (weights < self._weight_unit)).any())
        self._sums_weights = is_weighted and loss.link != "identity"
        self._settings = new_settings(
            params, loss, table.bins, self._weight_unit, self._sums_weights
        )
        self._shared = new_shared(self._settings, table.bins, threads)
        self._scratches = [new_scratch(table.bins) for _ in range(threads)]
        self._crew, self._seconds_per_round = Crew(threads), math.inf
        self._grown: list[Records] = []
        self._sizes: list[Ints] = []
        self.n_rounds = self.n_nodes = self.n_categories = 0

    def boost_to(self, n_rounds: int) -> None:
        most_per_round = self._loss.n_scores * self._shared.nodes.shape[1]
        while self.n_rounds < n_rounds:
            at_once = _MOST_NODES_PER_CALL // most_per_round
            at_once = max(1, int(min(at_once, _SECONDS_PER_CALL / self._seconds_per_round)))
            self._add_rounds(min(at_once, n_rounds - self.n_rounds), most_per_round)

    def balance(self) -> None:
        """Move the base scores so that the predictions add up. No round may follow."""
        rows = self._rows
        shifts = self._loss.balancing_shifts(rows.scores, rows.targets, rows.weights)
        self.base_scores = self.base_scores + shifts
        rows.scores[:] += shifts[:, None]

    def losses(self, rows: Ints) -> Floats:
        """Of each of these rows, as the scores stand."""
        return self._loss.by_row(self._rows.scores[:, rows], self._rows.targets[rows])

    def trees(self, n_rounds: int, n_outputs: int) -> Trees:
        """Of the first rounds."""
        roots = offsets(np.concatenate(self._sizes)[:n_rounds].ravel())
        grown = np.concatenate(self._grown)[: roots[-1]]
        grown["weight"] *= self._weight_unit
        return as_trees(grown, roots, self._table, self._loss.n_scores, n_outputs)

    def row_weights(self, n_nodes: int) -> Floats | None:
        """Of the first nodes, unless their `samples` or their `weight` tell as much."""
        if not self._sums_weights:
            return None
        by_node: Floats = np.concatenate([grown["row_weight"] for grown in self._grown])
        return by_node[:n_nodes] * self._weight_unit

    def _add_rounds(self, count: int, most_per_round: int) -> None:
        grown = np.zeros(count * most_per_round, dtype=GROWN_NODE)
        sizes = np.empty((count, self._loss.n_scores), dtype=np.int64)
        n_threads, started = self._crew.size, time.perf_counter()
        shared = shared_among(self._shared, n_threads)
        arguments = self.n_rounds, self._settings, self._table.bins, self._rows, shared
        cpu_seconds = []

        def add(thread: int) -> None:
            try:
                before = time.thread_time()
                add_rounds(*arguments, thread, self._scratches[thread], grown, sizes)
                cpu_seconds.append(time.thread_time() - before)
            except BaseException:  # Such as Ctrl-C while it compiles. The others must not wait.
                shared.barrier[CALLED_OFF] = 1
                raise

        on_threads(add, n_threads)
        seconds = time.perf_counter() - started
        self._crew.report(seconds, max(cpu_seconds))
        self._seconds_per_round = max(seconds / count, 1e-6)
        self._grown.append(grown[: sizes.sum()].copy())
        self._sizes.append(sizes)
        self.n_rounds += count
        self.n_nodes += len(self._grown[-1])
        self.n_categories += int(count_listed_levels(self._grown[-1], self._table).sum())
