"""Tables in a JSON request: records, or rows by position."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain, starmap
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import name_key
from cartserve.data.formats.json_text import parse_json
from cartserve.data.formats.number_matrix import NumberMatrix, parse_number_matrix
from cartserve.data.limits import NO_LIMITS, Limits
from cartserve.data.table import Cells, Table, check_names_differ
from cartserve.errors import BadCells, BadInput, nearest, quoted
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

TABLE_FIELDS = ("data", "X", "y", "feature_names")
NamesByWidth = Callable[[int], list[str]]


def numbered_names(width: int) -> list[str]:
    return [f"x{position}" for position in range(width)]


class Records(Table):
    """Keys that differ only in case or spacing are one column, unless a record has both."""

    def __init__(self, records: list[dict[str, Any]], field: str) -> None:
        self.field, self._records = field, records
        self.names = list(dict.fromkeys(chain.from_iterable(records)))
        self._spellings: dict[str, list[str]] = {}
        if records and len(records[0]) < len(
            self.names
        ):  # A record with every key keeps all apart.
            self._spellings = _spellings_by_name(records, self.names)
            self.names = list(self._spellings)
        self._absent: dict[str, int] = {}
        self._of_file: Sequence[Finding] = ()

    def __len__(self) -> int:
        return len(self._records)

    def cells(self, name: str, required: bool) -> Cells:
        try:
            return [record[name] for record in self._records]
        except KeyError:
            pass
        cells, absent = [], 0
        for row, record in enumerate(self._records):
            key = next((key for key in self._spellings.get(name, [name]) if key in record), None)
            if key is None and required:
                raise self._lacks(name, row)
            absent += key is None
            cells.append(None if key is None else record[key])
        self._absent[name] = absent
        return cells

    def json_rows(self, names: list[str]) -> list[list[Any]] | None:
        try:
            return [[record[name] for name in names] for record in self._records]
        except KeyError:
            return None

    def last_cells(self, name: str, count: int) -> Cells:
        return [record.get(name) for record in self._records[-count:]]

    def find(self, name: str, role: str, field: str | None = None) -> str:
        if field is None and self.lookup(name) is None:
            raise self._lacks(name, 0)
        return super().find(name, role, field)

    @property
    def findings(self) -> Sequence[Finding]:
        return list(self._of_file) + [
            Finding(
                topic=Topic.MISSING,
                value=None,
                warning=WarningCode.ABSENT_KEYS,
                column=name,
                evidence=f"{count:,} records lack the key {quoted(name)}; it is read as missing.",
            )
            for name in self.names
            if (count := self._absent.get(name))
        ]

    @findings.setter
    def findings(self, of_file: Sequence[Finding]) -> None:
        self._of_file = of_file

    def _lacks(self, name: str, row: int) -> BadCells:
        close = nearest(name, self._records[row])
        hint = f" The nearest key sent is {quoted(close)}." if close is not None else ""
        error = BadCells(
            f"In `{self.field}`, row {row} lacks the column {quoted(name)}.{hint} "
            "Send null to say that a value is missing.",
            field=self.field,
            column=name,
            row=row,
        )
        keys = self._spellings.get(name, [name])
        error.indexes = [
            i for i, record in enumerate(self._records) if record.keys().isdisjoint(keys)
        ]
        return error


def _spellings_by_name(records: list[dict[str, Any]], keys: list[str]) -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for key in keys:
        alike.setdefault(name_key(key), []).append(key)
    spellings: dict[str, list[str]] = {}
    for group in alike.values():
        if len(group) > 1 and any(len(record.keys() & group) > 1 for record in records):
            spellings |= {key: [key] for key in group}
        else:
            spellings[group[0]] = group
    return spellings


class RowLists(Table):
    def __init__(self, rows: list[list[Any]], names: list[str], field: str) -> None:
        self.field, self.names, self._rows = field, names, rows

    def __len__(self) -> int:
        return len(self._rows)

    def cells(self, name: str, required: bool) -> Cells:
        position = self.positions[name]
        return [row[position] for row in self._rows]

    def json_rows(self, names: list[str]) -> list[list[Any]] | None:
        if names == self.names:
            return self._rows
        try:
            positions = [self.positions[name] for name in names]
        except KeyError:
            return None
        return [[row[position] for position in positions] for row in self._rows]

    def as_numbers(self) -> Floats | None:
        try:
            packed = b"".join(starmap(struct.Struct(f"{len(self.names)}d").pack, self._rows))
        except struct.error:
            return None
        numbers = np.frombuffer(packed).reshape(len(self), len(self.names))
        # A boolean packs as 0 or 1, so types need a look only when those occur.
        suspect = ((numbers == 0) | (numbers == 1)).any()
        return None if suspect and bool in map(type, chain.from_iterable(self._rows)) else numbers


class NumberRows(Table):
    """Rows that were parsed in the fast way. Their cells are parsed only if they are needed."""

    def __init__(self, matrix: NumberMatrix, names: list[str]) -> None:
        self.field, self.names, self._matrix = "X", names, matrix

    def __len__(self) -> int:
        return len(self._matrix.numbers)

    def cells(self, name: str, required: bool) -> Cells:
        return self._as_sent.cells(name, required)

    def as_numbers(self) -> Floats:
        return self._matrix.numbers

    def may_hold_text(self, name: str) -> bool:
        return False

    @cached_property
    def _as_sent(self) -> RowLists:
        return RowLists(parse_json(self._matrix.body, NO_LIMITS)["X"], self.names, self.field)


def parse_fields(body: bytes, limits: Limits) -> dict[str, Any]:
    """The fields of a JSON body that may hold a table."""
    if (matrix := parse_number_matrix(body)) is not None:
        return {"X": matrix}
    fields = parse_json(body, limits)
    if not isinstance(fields, dict):
        raise BadInput('The body must be a JSON object, such as {"data": [{"age": 31}]}.')
    return fields


def json_table(
    body: Mapping[str, Any],
    names_for: NamesByWidth = numbered_names,
    prefix: str = "",
) -> Table:
    """The table in `data`, or in `X`, `y` and `feature_names`."""
    data, rows, labels, names = map(body.get, TABLE_FIELDS)
    if (data is None) == (rows is None):
        raise BadInput(
            f"Send one table: records as `{prefix}data`, rows as `{prefix}X`, or a file.",
            field=f"{prefix}data",
        )
    table: Table
    if data is not None:
        if labels is not None or names is not None:
            raise BadInput("`y` and `feature_names` go with `X`, not with `data`.", field="data")
        table = Records(_list_of(dict, "an object", data, f"{prefix}data"), f"{prefix}data")
    elif isinstance(rows, NumberMatrix):
        table = NumberRows(rows, names_for(rows.numbers.shape[1]))
    else:
        table = _rows(_list_of(list, "a list", rows, f"{prefix}X"), names, names_for, prefix)
    if labels is not None and not (isinstance(labels, list) and len(labels) == len(table)):
        raise BadInput(
            f"`{prefix}y` must be a list of {len(table)} labels, one for each row of `X`.",
            field=f"{prefix}y",
        )
    table.labels = labels
    return table


def _rows(rows: list[list[Any]], names: Any, names_for: NamesByWidth, prefix: str) -> RowLists:
    field, width = f"{prefix}X", len(rows[0])
    if names is not None:
        where = f"{prefix}feature_names"
        width = len(_list_of(str, "text", names, where))
        check_names_differ(names, where, "Give each its own.", exact=True)
    if set(map(len, rows)) != {width}:
        row = next(index for index, cells in enumerate(rows) if len(cells) != width)
        source = "row 0 has" if names is None else "`feature_names` has"
        raise BadInput(
            f"`{field}` is ragged: row {row} has {len(rows[row])} values, but {source} {width}.",
            field=field,
            row=row,
        )
    return RowLists(rows, names_for(width) if names is None else names, field)


def _list_of(kind: type, called: str, items: Any, field: str) -> list[Any]:
    if not isinstance(items, list):
        raise BadInput(f"`{field}` must be a list, with {called} for each item.", field=field)
    if not items:
        raise BadInput(f"`{field}` is empty.", field=field)
    if set(map(type, items)) != {kind}:
        row = next(index for index, item in enumerate(items) if type(item) is not kind)
        raise BadInput(f"In `{field}`, item {row} is not {called}.", field=field, row=row)
    return items
