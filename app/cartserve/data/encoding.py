"""Encode a table by a schema: a matrix of numbers, with a column for each feature asked for.

The cells that hold those features' words come after them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from math import nan

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import Label, category_key, label_text, name_key
from cartserve.basics.sparse import Matrix, SparseMatrix, take_columns, with_columns
from cartserve.data.cells.categories import read_categories
from cartserve.data.cells.dates import scan_times
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.numbers import scan_numbers
from cartserve.data.cells.texts import read_presence, read_words
from cartserve.data.column_types import learn_column
from cartserve.data.options import ReadOptions
from cartserve.data.table import Column, Table
from cartserve.data.targets import label_column, read_target, read_weights, rows_that_count
from cartserve.data.threads import side_by_side
from cartserve.datasets.dataset import Examples
from cartserve.errors import BadCells, BadInput, counted, listed, quoted
from cartserve.model.parts import starts_of_words, word_cells
from cartserve.model.raw_rows import RawRows
from cartserve.model.schema import UNSEEN, Feature, Schema
from cartserve.reports.findings import warnings_of
from cartserve.reports.warnings import ReportedWarning, WarningCode

_MOST_ROWS_ONE_BY_ONE = 32
_MissingByColumn = Callable[[str, list[Label] | None], Missing]
"""From a column's name and the markers that the model has for it."""


@dataclass(frozen=True, eq=False)
class LabelledRows:
    examples: Examples
    classes: list[Label] | None
    """The schema's classes, then any that only this table has."""
    warnings: list[ReportedWarning]
    rows: Ints | None
    """The table's rows that these are, unless they are all."""


class Encoder:
    """Reads `features`, which are some of the schema's, and pays no heed to other columns."""

    def __init__(
        self, schema: Schema, features: Sequence[Feature], for_scorecard: bool = False
    ) -> None:
        self._schema, self._features, self._for_scorecard = schema, features, for_scorecard
        self._names = [feature.name for feature in features]
        self.reads_only_numbers = all(feature.type == "number" for feature in features)
        self._codes = [
            None if feature.type == "number" else feature.code_by_spelling for feature in features
        ]
        self._with_words = [position for position, each in enumerate(features) if each.words]
        self._width = int(starts_of_words(features)[-1])
        self._columns_by_sentinel: dict[float, Flags] = {}
        for position, feature in enumerate(features):
            for number in schema.sentinels_of(feature):
                self._columns_by_sentinel.setdefault(number, np.zeros(self._width, np.bool_))[
                    position
                ] = True

    def names_for(self, width: int) -> list[str]:
        """The names of rows sent without any: the features, or all the training columns."""
        all_names = [feature.name for feature in self._schema.features]
        for names in (all_names, self._schema.input_columns):
            if len(names) == width:
                return names
        raise BadInput(
            f"Each row has {width} values, but the model has {len(all_names)} features: "
            f"{listed(all_names)}. Send them in that order, or name your columns.",
            field="X",
        )

    def encode(self, table: Table, options: ReadOptions) -> tuple[Matrix, list[ReportedWarning]]:
        """Two fast paths take cells that need no reading."""
        matrix = self._encode_as_is(table) if options.missing_values is None else None
        return self.encode_by_column(table, options) if matrix is None else (matrix, [])

    def raw_rows(self, table: Table, options: ReadOptions) -> RawRows | None:
        """Give a table of floats as it lies, if no cell can need reading."""
        has_markers = self._columns_by_sentinel or options.missing_values is not None
        if has_markers or not self.reads_only_numbers or (floats := table.as_floats()) is None:
            return None
        return RawRows(
            floats[0], [table.positions[name] for name in self._find_columns(table)], floats[1]
        )

    def takes_as_is(self, table: Table) -> bool:
        """Whether no cell needs reading."""
        return self._encode_as_is(table) is not None

    def encode_by_column(
        self, table: Table, options: ReadOptions, rows: Ints | None = None
    ) -> tuple[Matrix, list[ReportedWarning]]:
        """The plain way to `encode` these rows, or all."""
        names, missing = self._find_columns(table), self._missing_in(table, options)
        shape, warnings = (len(table) if rows is None else len(rows), self._width), table.warnings
        with_words: dict[int, Column] = {}  # They know their different cells by then.

        def encode(position: int) -> tuple[Floats, list[ReportedWarning]]:
            feature = self._features[position]
            column = table.column(names[position], required=True).take(rows)
            if feature.words:
                with_words[position] = column
            values, of_rows = _read_column(
                column,
                feature,
                missing(feature.name, feature.missing_values),
                options,
                self._for_scorecard,
            )
            return _placed(values, feature), of_rows

        def columns() -> Iterator[tuple[int, Floats]]:
            encoded = side_by_side(encode, range(len(names)), shape[0])
            for position, (values, of_rows) in enumerate(encoded):
                warnings.extend(of_rows)
                yield position, values
            yield from self._word_cells(with_words.__getitem__, missing)

        blank = SparseMatrix.zeros(shape) if table.is_sparse else np.empty(shape, order="F")
        return with_columns(blank, columns(), overwrite=True), warnings

    def encode_readable(
        self, table: Table, options: ReadOptions
    ) -> tuple[Floats, Ints, list[ReportedWarning]]:
        """Only the rows that can be read, with their indexes. Notices list the others."""
        names, missing = self._find_columns(table), self._missing_in(table, options)
        is_readable, warnings = np.ones(len(table), dtype=np.bool_), []
        matrix = np.empty((len(table), self._width), order="F")
        for position, (feature, name) in enumerate(zip(self._features, names, strict=True)):
            markers = missing(feature.name, feature.missing_values)
            left = np.ones(len(table), dtype=np.bool_)
            while left.any():  # Each round finds all the rows that have one kind of fault.
                rows = np.flatnonzero(left)
                try:
                    column = table.column(name, required=bool(left.all())).take(rows)
                    values, of_rows = _read_column(
                        column, feature, markers, options, self._for_scorecard
                    )
                except BadCells as error:
                    left[list(error.indexes)] = False
                    warnings.append(_unreadable(feature, error))
                else:
                    matrix[rows, position] = _placed(values, feature)
                    warnings += of_rows
                    break
            is_readable &= left
        rows = np.flatnonzero(is_readable)
        if len(rows):
            of_words = self._word_cells(lambda at: table.column(names[at]).take(rows), missing)
            for position, values in of_words:
                matrix[rows, position] = values
        of_table = [
            warning for warning in table.warnings if warning.code != WarningCode.ABSENT_KEYS
        ]
        return matrix[rows], rows, of_table + warnings

    def encode_labelled(
        self, table: Table, options: ReadOptions, label_name: str | None = None
    ) -> LabelledRows:
        """Only the rows that have a label and a weight."""
        schema, missing = self._schema, self._missing_in(table, options)
        label = label_column(table, label_name or schema.target.name, "the model's target")
        target = read_target(
            label, schema, missing(label.name, schema.target.missing_values), options
        )
        weight_name = table.lookup(schema.weight) if schema.weight is not None else None
        weights = table.weights
        if weights is None and weight_name is not None:
            weights = read_weights(table.column(weight_name), missing(weight_name, None), options)
        rows, of_rows = rows_that_count(label, target.values, weights)
        if rows is None:
            matrix, cell_warnings = self.encode(table, options)
        else:
            matrix, cell_warnings = self.encode_by_column(table, options, rows)
        kept = slice(None) if rows is None else rows
        examples = Examples(matrix, target.values[kept], None if weights is None else weights[kept])
        warnings = warnings_of(target.findings + of_rows) + cell_warnings
        return LabelledRows(examples, target.classes, warnings, rows)

    def learn_other(self, table: Table, name: str, options: ReadOptions) -> tuple[Feature, Floats]:
        """Any column of the table, read afresh, but with the model's markers and type for it."""
        known = [*self._schema.features, self._schema.target]
        own = next((each for each in known if name_key(each.name) == name_key(name)), None)
        missing = self._missing_in(table, options)(name, own.missing_values if own else None)
        kind, case = (own.type, own.case_sensitive) if own else (None, None)
        if own and own.type == "text":
            kind = "category"  # Its cells are wanted whole.
        elif own and own.type != "category":
            return own, _read_column(table.column(name), own, missing, options)[0]
        learned = learn_column(table.column(name), missing, options, kind, case, keep=True)
        assert learned.feature is not None
        return learned.feature, learned.values

    def _encode_as_is(self, table: Table) -> Matrix | None:
        matrix = self._encode_plain_rows(table)
        return self._encode_all_numbers(table) if matrix is None else matrix

    def _word_cells(
        self, column_at: Callable[[int], Column], missing: _MissingByColumn
    ) -> Iterator[tuple[int, Floats]]:
        """Give each column of the matrix that holds words, with its place."""
        places = count(len(self._features))
        for position in self._with_words:
            feature = self._features[position]
            markers = missing(feature.name, feature.missing_values)
            for values in read_words(column_at(position), feature, markers).T:
                yield next(places), values

    def _encode_plain_rows(self, table: Table) -> Floats | None:
        """A few JSON rows of numbers, nulls, texts, and categories as training spelled them."""
        rows = table.json_rows(self._names) if len(table) <= _MOST_ROWS_ONE_BY_ONE else None
        if rows is None:
            return None
        values: list[float] = []
        for cells in rows:
            for cell, codes, feature in zip(cells, self._codes, self._features, strict=True):
                kind = type(cell)
                if codes is None and (kind is float or kind is int):
                    values.append(cell)
                elif cell is None:
                    values.append(nan)
                elif codes is None or kind not in (str, bool, int):
                    return None
                elif (text := cell if kind is str else label_text(cell)) in codes:
                    values.append(codes[text])
                elif (
                    feature.type == "text"
                    and category_key(text)
                    and not self._schema.markers_of(feature)
                ):
                    values.append(0)
                else:
                    return None
            for position in self._with_words:
                text = "" if cells[position] is None else label_text(cells[position])
                values += word_cells(text, self._features[position])
        matrix = np.array(values, np.float64).reshape(len(rows), self._width)
        return self._without_sentinels(matrix)

    def _encode_all_numbers(self, table: Table) -> Matrix | None:
        numbers = table.as_numbers() if self.reads_only_numbers else None
        if numbers is None:
            return None
        positions = [table.positions[name] for name in self._find_columns(table)]
        matrix = take_columns(numbers, positions)
        if isinstance(matrix, SparseMatrix):
            return None if self._columns_by_sentinel or np.isinf(matrix.values).any() else matrix
        if np.isinf(matrix).any():
            return None  # The plain way names the cell.
        return self._without_sentinels(matrix)

    def _without_sentinels(self, matrix: Floats) -> Floats:
        for number, in_column in self._columns_by_sentinel.items():
            matrix = np.where((matrix == number) & in_column, nan, matrix)
        return matrix

    def _missing_in(self, table: Table, options: ReadOptions) -> _MissingByColumn:
        """A request's markers add to the model's, which add to the default ones."""
        schema = self._schema
        shared = Missing.of(schema.missing_values or [], table.typed).plus(options.shared_markers)
        by_name = {name_key(name): each for name, each in options.markers_by_column.items()}
        known = set(map(name_key, schema.all_columns)) if by_name else set()
        for name in options.markers_by_column:
            if name_key(name) not in known:
                table.find(name, "named in `missing_values`", "missing_values")
        return lambda name, own: shared.plus(own).plus(by_name.get(name_key(name)))

    def _find_columns(self, table: Table) -> list[str]:
        """The table's own name for each feature."""
        return [
            name if name in table.positions else self._find(table, name) for name in self._names
        ]

    def _find(self, table: Table, feature_name: str) -> str:
        name = table.find(feature_name, "which the model uses")
        if name in self._schema.input_columns:
            raise BadInput(
                f"`{table.field}` has no column {quoted(feature_name)}. To this model, "
                f"{quoted(name)} is another column.",
                column=feature_name,
            )
        return name


def _read_column(
    column: Column,
    feature: Feature,
    missing: Missing,
    options: ReadOptions,
    for_scorecard: bool = False,
) -> tuple[Floats, list[ReportedWarning]]:
    """Give its values, and the warnings about some of its rows."""
    if feature.type == "category":
        codes = read_categories(column, feature, missing)
        return codes, _unseen(column, feature, codes, for_scorecard)
    if feature.type == "text":
        return read_presence(column, missing), []
    if feature.type == "number":
        return scan_numbers(column, missing, options.decimal, feature).checked(column), []
    times = scan_times(column, missing, feature.time_only, options.date_order, feature)
    if not len(times.in_doubt):
        return times.checked(column), []
    message = (
        f"{len(times.in_doubt):,} times in {quoted(feature.name)} are of a season that training "
        "did not show, and may be read an hour off. Train with `timezone` to settle that."
    )
    return times.checked(column), [
        _of_rows(column, times.in_doubt, WarningCode.CLOCK_UNKNOWN, feature, message)
    ]


def _of_rows(
    column: Column, found: Ints, code: WarningCode, feature: Feature, message: str
) -> ReportedWarning:
    rows = column.table_rows(found)
    return ReportedWarning(code=code, column=feature.name, rows=rows, message=message)


def _placed(values: Floats, feature: Feature) -> Floats:
    """A category outside an order has no place to be split by, so it counts as missing."""
    return np.where(values == UNSEEN, nan, values) if feature.ordered else values


def _unreadable(feature: Feature, error: BadCells) -> ReportedWarning:
    opening = counted(len(error.indexes), "row gets no answer:", "rows get no answer. The first:")
    message = f"{opening} {error.detail}"
    rows = list(error.indexes)
    return ReportedWarning(
        code=WarningCode.UNREADABLE_CELL, column=feature.name, rows=rows, message=message
    )


def _unseen(
    column: Column, feature: Feature, values: Floats, for_scorecard: bool
) -> list[ReportedWarning]:
    if not len(found := np.flatnonzero(values == UNSEEN)):
        return []
    cells, cell_of_row = column.distinct
    new = [cells[index] for index in np.unique(cell_of_row[found]).tolist()]
    way = "follows the larger child at each split of categories"
    if for_scorecard:
        way = "takes a middling line of the scorecard"
    way = f"is answered by its words, and {way}" if feature.words else way
    message = f"Training never met {listed(new)} in {quoted(feature.name)}. Such a value {way}."
    if feature.ordered:
        message = (
            f"The order of {quoted(feature.name)} has no place for {listed(new)}. "
            "Such a value is answered as a missing one would be."
        )
    return [_of_rows(column, found, WarningCode.UNSEEN_CATEGORY, feature, message)]
