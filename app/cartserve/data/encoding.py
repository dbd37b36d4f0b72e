"""Read a table by a model's own column types."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from cartserve.data.cells.categories import read_categories
from cartserve.data.cells.dates import scan_times
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.numbers import scan_numbers
from cartserve.data.options import ReadOptions
from cartserve.data.table import Column, Table
from cartserve.data.targets import label_column, read_target, read_weights
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.arrays import Floats, Ints
from cartserve.model.job import Examples
from cartserve.model.report import Notice
from cartserve.model.schema import UNSEEN, Feature, Label, Schema


@dataclass(frozen=True, eq=False)
class Labelled:
    examples: Examples
    classes: list[Label] | None
    notices: list[Notice]


def rows_that_count(
    label: Column, targets: Floats, weights: Floats | None
) -> tuple[Ints | None, list[Notice]]:
    """Those with a label and a weight; None if that is all of them."""
    kept, notices, table = ~np.isnan(targets), [], label.table
    if not kept.all():
        message = f"{(~kept).sum():,} rows of `{table.field}` have no label, and are left out."
        notices.append(label.notice("missing_labels", message))
    if weights is not None:
        kept &= weights > 0
    if not kept.any():
        weighed = "" if weights is None else " and a weight above 0"
        raise BadInput(
            f"No row of `{table.field}` has a label in {quoted(label.name)}{weighed}.",
            field=table.field,
            column=label.name,
        )
    return (None if kept.all() else np.flatnonzero(kept)), notices


class TableReader:
    """Reads the features at `wanted`, and pays no heed to other columns."""

    def __init__(self, schema: Schema, features: Sequence[Feature]) -> None:
        self._schema = schema
        self._features = features
        wanted = map(schema.features.index, features)
        self._sentinels = schema.sentinels
        self.all_numbers = all(feature.type == "number" for feature in self._features)
        self._plain_cells = [
            (index, feature.name, feature.code_by_spelling, feature.type == "number")
            for index, feature in zip(wanted, self._features, strict=True)
        ]

    def names_for(self, width: int) -> list[str]:
        """The names of rows sent without any: the features, or all the training columns."""
        names = [feature.name for feature in self._schema.features]
        if width not in (len(names), len(self._schema.input_columns)):
            raise BadInput(
                f"Each row has {width} values, but the model has {len(names)} features: "
                f"{listed(names)}. Send them in that order, or name your columns.",
                field="X",
            )
        return names if width == len(names) else self._schema.input_columns

    def read_plain(self, row: Any) -> dict[int, float] | None:
        """A shortcut for one row whose cells need no reading. None leaves it to `read`."""
        by_name = type(row) is dict
        if not (by_name or (type(row) is list and len(row) == len(self._schema.features))):
            return None
        values: dict[int, float] = {}
        for index, name, codes, is_number in self._plain_cells:
            cell = row.get(name, ()) if by_name else row[index]
            kind = type(cell)
            if is_number and (kind is float or kind is int):
                values[index] = nan if cell in self._sentinels else float(cell)
            elif kind is str and cell in codes:
                values[index] = codes[cell]
            elif cell is None:
                values[index] = nan
            else:
                return None
        return values

    def read(
        self, table: Table, options: ReadOptions, rows: Ints | None = None
    ) -> tuple[Floats, list[Notice]]:
        """Shape (rows, wanted)."""
        missing = self._missing_in(table, options)
        names = self._find_all(table)
        plain = rows is None and not missing.sentinels and self.all_numbers
        if plain and (numbers := table.as_numbers()) is not None:
            places = {name: index for index, name in enumerate(table.names)}
            return numbers[:, [places[name] for name in names]], []
        matrix = np.empty((len(table) if rows is None else len(rows), len(names)), order="F")
        notices = list(table.notices)
        for position, (feature, name) in enumerate(zip(self._features, names, strict=True)):
            column = table.column(name, required=True).take(rows)
            matrix[:, position] = values = _read_column(column, feature, missing, options)
            if feature.type == "category" and (values == UNSEEN).any():
                notices.append(_unseen(column, feature, np.flatnonzero(values == UNSEEN)))
        return matrix, notices

    def read_labelled(
        self, table: Table, options: ReadOptions, label_name: str | None = None
    ) -> Labelled:
        schema, missing = self._schema, self._missing_in(table, options)
        label = label_column(table, label_name or schema.target.name, "the model's target")
        target = read_target(label, schema, missing, options)
        weighed_by = table.lookup(schema.weight) if schema.weight is not None else None
        weights = None
        if weighed_by is not None:
            weights = read_weights(table.column(weighed_by), missing, options)
        rows, notices = rows_that_count(label, target.values, weights)
        matrix, more = self.read(table, options, rows)
        kept = slice(None) if rows is None else rows
        examples = Examples(matrix, target.values[kept], None if weights is None else weights[kept])
        return Labelled(examples, target.classes, target.notices + notices + more)

    def _missing_in(self, table: Table, options: ReadOptions) -> Missing:
        asked = options.missing_values
        return Missing.of(self._schema.missing_values if asked is None else asked, table.typed)

    def _find_all(self, table: Table) -> list[str]:
        exact, names = set(table.names), []
        for feature in self._features:
            name = feature.name
            if name not in exact:
                name = table.find(name, "which the model uses")
                if name in self._schema.input_columns:
                    raise BadInput(
                        f"`{table.field}` has no column {quoted(feature.name)}. To this model, "
                        f"{quoted(name)} is another column.",
                        column=feature.name,
                    )
            names.append(name)
        return names


def _read_column(
    column: Column, feature: Feature, missing: Missing, options: ReadOptions
) -> Floats:
    if feature.type == "category":
        return read_categories(column, feature, missing)
    if feature.type == "number":
        return scan_numbers(column, missing, options.decimal, feature.decimal).checked(column)
    times = scan_times(column, missing, feature.time_only, options.date_order, feature.date_order)
    return times.checked(column, "a time of day" if feature.time_only else "a date")


def _unseen(column: Column, feature: Feature, found: Ints) -> Notice:
    cells, places = column.distinct
    new = [cells[place] for place in np.unique(places[found]).tolist()]
    return Notice(
        code="unseen_category",
        column=feature.name,
        rows=(found if column.rows is None else column.rows[found]).tolist(),
        message=f"Training never met {listed(new)} in {quoted(feature.name)}. "
        "Such a value follows the larger child at each split of categories.",
    )
