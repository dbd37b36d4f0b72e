"""Tell from a row's own cells whether it is a later one, and whether its subject is new."""

from contextlib import suppress
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.data.encoding import Encoder
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput
from cartserve.model.schema import UNSEEN, Schema
from cartserve.reports.intervals import Errors, RowKinds


class KindReader:
    """A row that does not say when it is, or whose, is taken to be of the less certain kind."""

    def __init__(self, schema: Schema, errors: Errors) -> None:
        self._latest, self._time = errors.latest_time, errors.time or schema.time
        self._known = {
            name: None if numbers is None else np.array(numbers)
            for name, numbers in (errors.subjects or {}).items()
        }
        self._features = {each.name: each for each in schema.features}
        self._encoders = {
            name: Encoder(schema, [self._features[name]])
            for name in (self._time, *self._known)
            if name in self._features
        }
        self.reads_cells = bool(self._encoders)

    def read(self, table: Table, options: ReadOptions) -> RowKinds:
        is_later, is_new = np.ones(len(table), np.bool_), np.zeros(len(table), np.bool_)
        if self._latest is not None:
            is_later = ~(self._values(self._time, table, options, np.nan) <= self._latest)
        for name, numbers in self._known.items():
            # No subject's number is infinite, and no level's code.
            values = self._values(name, table, options, np.inf)
            is_known = np.isin(values, numbers) if numbers is not None else values > UNSEEN
            is_usual_gap = np.isnan(values) & bool(self._features[name].had_missing)
            is_new |= ~((is_known & np.isfinite(values)) | is_usual_gap)
        return RowKinds(is_later, is_new)

    def records_of(self, table: Table) -> list[dict[str, Any]]:
        """Of a few rows of JSON, just the cells that `read` looks at."""
        records: list[dict[str, Any]] = [{} for _ in range(len(table))]
        for name in self._encoders:
            with suppress(BadInput):  # Like a column that is absent, it says nothing.
                if own := name if name in table.names else table.lookup(name):
                    for record, cell in zip(records, table.cells(own, required=False), strict=True):
                        record[name] = cell
        return records

    def _values(
        self, name: str | None, table: Table, options: ReadOptions, unread: float
    ) -> Floats:
        values = np.full(len(table), unread)
        if name in self._encoders:
            with suppress(BadInput):  # The table lacks the column altogether.
                matrix, rows, _ = self._encoders[name].encode_readable(table, options)
                values[rows] = matrix[:, 0]
        return values
