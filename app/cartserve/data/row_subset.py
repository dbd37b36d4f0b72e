"""A table without some of its rows. Messages still call the others by their own numbers."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from cartserve.basics.arrays import Flags, Ints
from cartserve.basics.labels import Label
from cartserve.data.table import Cells, Column, Table
from cartserve.reports.findings import Finding


class RowSubset(Table):
    def __init__(self, table: Table, is_kept: Flags, reason: Finding) -> None:
        self._table, self._is_kept, self._reason = table, is_kept, reason
        self._rows = np.flatnonzero(is_kept)
        self.names, self.field, self.typed = table.names, table.field, table.typed
        self.separator, self.unnamed = table.separator, table.unnamed
        self.index_names, self.precedent = table.index_names, table.precedent
        self.category_names = table.category_names
        if table.labels is not None:
            self.labels = Column("", table.labels, table).take(self._rows).cells
        if table.weights is not None:
            self.weights = table.weights[self._rows]

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def findings(self) -> Sequence[Finding]:  # type: ignore[override]
        return [*self._table.findings, self._reason]

    def cells(self, name: str, required: bool) -> Cells:
        return self._table.column(name).take(self._rows).cells

    def stated_orders(self) -> Mapping[str, list[Label]]:
        return self._table.stated_orders()

    def index_as_sent(self, indexes: Ints) -> Ints:
        return self._rows[indexes]

    def row_number(self, index: int) -> int:
        return self._table.row_number(int(self._rows[index]))

    def batches(self) -> Iterator[pl.DataFrame]:
        done = 0
        for batch in self._table.batches():
            yield batch.filter(self._is_kept[done : done + batch.height])
            done += batch.height

    def sample(self) -> pl.DataFrame:
        sample = self._table.sample()
        return sample.filter(self._is_kept[: sample.height])

    def shows_percent(self, name: str) -> bool | None:
        return self._table.shows_percent(name)

    def holds_durations(self, name: str) -> bool:
        return self._table.holds_durations(name)
