"""Cells to times: seconds since 1970-01-01 UTC or, for a time of day, since midnight."""

from dataclasses import dataclass
from math import nan

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import label_text, name_key
from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column
from cartserve.date_forms import read_time, times_among
from cartserve.model.schema import DateOrder, Feature

_ORDERS: tuple[DateOrder, DateOrder] = ("day_first", "month_first")


@dataclass(frozen=True, eq=False)
class Times:
    """`values` has NaN for missing cells, and for `words`: those that are no time."""

    values: Floats
    words: Ints
    order: DateOrder | None
    two_ways: Ints
    """The cells that read differently in each order, if nothing settles which."""
    time_only: bool

    def checked(self, column: Column, remedy: str = "") -> Floats:
        if len(self.words):
            kind = "a time of day" if self.time_only else "a date"
            if self.order:
                kind += f" with the {self.order.replace('_', ' ')}"
                remedy += " If the whole table has the other order, set `date_order`."
            raise column.refuse_word(self.words, kind, remedy)
        if len(self.two_ways):
            raise column.refuse(
                self.two_ways,
                "is ambiguous: the day or the month could come first. "
                'Set `date_order` to "day_first" or "month_first".',
            )
        return self.values


def scan_times(
    column: Column,
    missing: Missing,
    time_only: bool,
    order: DateOrder | None,
    feature: Feature | None = None,
) -> Times:
    """`order` is the caller's word. With a model's `feature`, nothing is learned afresh."""
    cells, cell_of_row = column.distinct
    texts = ["" if cell is None else name_key(label_text(cell)) for cell in cells]
    blank = np.array([text in missing.among_numbers for text in texts], dtype=np.bool_)
    readings = np.array([read_time(text, time_only) for text in texts]).reshape(-1, 2)
    readings[blank] = nan
    valid = ~np.isnan(readings)
    proofs = (valid & ~valid[:, ::-1]).sum(axis=0)
    doubtful = valid.all(axis=1) & (readings[:, 0] != readings[:, 1])
    shown = _ORDERS[proofs.argmax()] if proofs.any() else None
    if order is None and feature is None:
        order = shown
    elif order is None and feature is not None:
        learned, is_file = feature.date_order, not column.table.typed
        # A table's own order counts only where it cannot change what the model would read.
        if doubtful.any():
            order = learned or (shown if is_file and not proofs.all() else None)
        else:
            order = shown if is_file or not learned else learned
    side = int(order == "month_first")
    if order is None:  # A date that has one reading has it in any company.
        readings[:, side] = np.fmax(*readings.T)
    values = readings[cell_of_row, side]
    # A marker such as 1900-01-01 holds however that day is written.
    values[np.isin(values, times_among(missing.listed, time_only, order))] = nan
    return Times(
        values=values,
        words=np.flatnonzero((np.isnan(readings[:, side]) & ~blank)[cell_of_row]),
        order=order if shown or doubtful.any() else None,
        two_ways=np.flatnonzero(doubtful[cell_of_row] & (order is None)),
        time_only=time_only,
    )
