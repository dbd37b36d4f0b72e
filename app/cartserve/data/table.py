"""A table whose cells have no meaning yet, wherever it came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, label_text, name_key
from cartserve.basics.sparse import Matrix, SparseMatrix
from cartserve.data.dictionaries import as_dictionary, is_dictionary, repeats_itself
from cartserve.data.precedent import NO_PRECEDENT, Precedent
from cartserve.errors import BadCells, BadInput, listed, nearest, quoted
from cartserve.reports.findings import Finding, Topic, warnings_of
from cartserve.reports.warnings import ReportedWarning, WarningCode

Cells = list[Any] | pl.Series
"""JSON values, or a series of numbers, booleans, dates, times or text."""

SomeCells = TypeVar("SomeCells", pl.Series, Cells)
SAMPLE_ROWS = 1000
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
"""Of the years 1 to 9999, counted from 1970."""
_MICROSECONDS_PER_DAY = 86_400 * 10**6


class Table(ABC):
    names: list[str]
    field: str
    """The request field that holds the table."""
    typed = True
    """Cells carry their own type. Otherwise all are text, and `NA` can stand for a gap."""
    is_sparse = False
    """Its columns are best kept as the `SparseMatrix` that `as_numbers` gives."""
    separator: str | None = None
    unnamed: frozenset[str] = frozenset()
    index_names: frozenset[str] = frozenset()
    """The columns that were a data frame's index."""
    category_names: frozenset[str] = frozenset()
    """The columns that a file calls categories, whatever their cells."""
    findings: Sequence[Finding] = ()
    """What its reader decided or left out."""
    precedent: Precedent = NO_PRECEDENT
    """Of the model that it is sent to, or is to be learned like."""
    labels: Cells | None = None
    """Labels that came beside the table, as `y`."""
    weights: Floats | None = None
    """Row weights that came beside the table, as `sample_weight`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def cells(self, name: str, required: bool) -> Cells:
        """A column, by its exact name. Unless `required`, a record may lack it."""

    @property
    def n_columns(self) -> int:
        """Labels and weights count as columns, wherever they came."""
        return len(self.names) + (self.labels is not None) + (self.weights is not None)

    @property
    def warnings(self) -> list[ReportedWarning]:
        return warnings_of(self.findings)

    def may_hold_text(self, name: str) -> bool:
        """False where the column is known to hold none, without a look at its cells."""
        return True

    def stated_orders(self) -> Mapping[str, list[Label]]:
        """By column, the categories from low to high, where the table's own types list them."""
        return {}

    def last_cells(self, name: str, count: int) -> Cells:
        """The end of a column."""
        return self.cells(name, required=False)[-count:]

    def index_as_sent(self, indexes: Ints) -> Ints:
        """Where these rows lay among all that were sent, counted from 0."""
        return indexes

    def row_number(self, index: int) -> int:
        """What the caller calls this row."""
        return index

    def batches(self) -> Iterator[pl.DataFrame]:
        """All rows in order, with columns named by position."""
        yield pl.DataFrame(
            [
                as_series(self.cells(name, required=False)).alias(str(position))
                for position, name in enumerate(self.names)
            ]
        )

    def sample(self) -> pl.DataFrame:
        """The first rows as text, with columns named by position. Unusable ones are left out."""
        columns = []
        for position, name in enumerate(self.names):
            with suppress(BadInput):
                cells = self.cells(name, required=False)[:SAMPLE_ROWS]
                # Whole numbers are held as floats only for their gaps, and show no decimal mark.
                columns.append(as_text(cells).str.strip_suffix(".0").alias(str(position)))
        return pl.DataFrame(columns)

    def shows_percent(self, name: str) -> bool | None:
        """Whether a sheet shows the column's numbers as percentages. None if it does not tell."""
        return False

    def holds_durations(self, name: str) -> bool:
        """Whether the column's own type was that of durations. Its cells are seconds."""
        return False

    def usable(self, name: str, cells: SomeCells) -> SomeCells:
        """Refuses a typed column whose cells are not single values."""
        if isinstance(cells, list) or holds_single_values(cells):
            return cells
        kind = cells.dtype
        if not cells.count():
            return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        content = "dates beyond the years 1 to 9999" if kind.is_temporal() else str(kind)[:200]
        raise BadInput(
            f"In `{self.field}`, column {quoted(name)} holds {content}, where each cell must be "
            "a single value: a number, a date or text. Convert the column, or list it in `ignore`.",
            field=self.field,
            column=name,
        )

    def as_numbers(self) -> Matrix | None:
        """The whole table at once, if it is nothing but numbers. It must not be written to."""
        return None

    def as_floats(self) -> tuple[NDArray[Any] | SparseMatrix, bool] | None:
        """Like `as_numbers`, but float32 may stay so. The flag says to count it as it is shown."""
        numbers = self.as_numbers()
        return None if numbers is None else (numbers, False)

    def json_rows(self, names: list[str]) -> list[list[Any]] | None:
        """The cells of these columns by row, if they are JSON values under exactly these names."""
        return None

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def close(self) -> None:  # noqa: B027 - only some tables hold anything to release
        """Release temporary files."""

    def column(self, name: str, required: bool = False) -> "Column":
        return Column(name, self.cells(name, required), self)

    def lookup(self, name: str) -> str | None:
        """The column of this name, in any case and spacing."""
        matches = self._names_by_key.get(name_key(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise BadInput(
                f"{quoted(name)} could be any of the columns {listed(matches)}. "
                "Spell it exactly, or send only one of them.",
                field=self.field,
                column=name,
            )
        return matches[0] if matches else None

    def has_column_like(self, name: str) -> bool:
        """Whether some column has this name, in any case and spacing."""
        return name_key(name) in self._names_by_key

    def find(self, name: str, role: str, field: str | None = None) -> str:
        found = self.lookup(name)
        if found is None:
            close = nearest(name, self.names)
            hint = f" The nearest is {quoted(close)}." if close else ""
            raise BadInput(
                f"`{self.field}` has no column {quoted(name)}, {role}.{hint} "
                f"Its columns are {listed(self.names)}.",
                field=field or self.field,
                column=name,
            )
        return found

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.names:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Cells
    table: Table
    rows: Ints | None = None
    """Each cell's row in the table, if some rows were left out."""

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Ints | None) -> "Column":
        if rows is None:
            return self
        cells = self.cells
        taken = [cells[i] for i in rows.tolist()] if isinstance(cells, list) else cells.gather(rows)
        return replace(self, cells=taken, rows=rows)

    @cached_property
    def kinds(self) -> set[type]:
        """The Python types of the cells that are not null."""
        if isinstance(self.cells, list):
            kinds = set(map(type, self.cells)) - {type(None)}
        else:
            kinds = {self.cells.dtype.to_python()} if self.cells.count() else set()
        if isinstance(self.cells, list) and not kinds <= {bool, int, float, str}:
            nested = np.flatnonzero(list(map(_is_nested, self.cells)))
            raise self.refuse(nested, "is not a single value. Flatten or ignore the column.")
        return kinds

    @cached_property
    def texts(self) -> pl.Series:
        return as_text(self.cells)

    @property
    def dictionary(self) -> tuple[Cells, Ints]:
        """The different cells, and the index among them of each row's cell. Times become text."""
        # Before Python 3.12, `cached_property` would let only one column work at a time.
        if "_dictionary" not in vars(self):
            vars(self)["_dictionary"] = self._make_dictionary()
        found: tuple[Cells, Ints] = vars(self)["_dictionary"]
        return found

    def _make_dictionary(self) -> tuple[Cells, Ints]:
        cells = self.cells
        if not isinstance(cells, list):
            distinct, cell_of_row = as_dictionary(cells)
            return as_text(distinct) if cells.dtype.is_temporal() else distinct, cell_of_row
        # 1, 1.0 and True are equal to a dict, so mixed cells go by their type as well.
        keys = list(zip(map(type, cells), cells, strict=True)) if len(self.kinds) > 1 else cells
        index_of = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        cell_of_row = np.fromiter(map(index_of.__getitem__, keys), np.int64, len(keys))
        return [key[1] if isinstance(key, tuple) else key for key in index_of], cell_of_row

    @property
    def distinct(self) -> tuple[list[Any], Ints]:
        """The `dictionary`, with Python's own values."""
        cells, cell_of_row = self.dictionary
        return cells if isinstance(cells, list) else cells.to_list(), cell_of_row

    @property
    def distinct_texts(self) -> pl.Series:
        return as_text(self.dictionary[0])

    @cached_property
    def counts(self) -> Ints:
        """How many rows have each cell of the `dictionary`."""
        return np.bincount(self.dictionary[1])

    @cached_property
    def is_dictionary(self) -> bool:
        """Whether the `dictionary` is the quickest way to the meaning of its text."""
        cells = self.cells
        return isinstance(cells, pl.Series) and (is_dictionary(cells) or repeats_itself(cells))

    def shown(self, index: int) -> Any:
        """Give one cell as JSON would have it."""
        cell = self.cells[index : index + 1]
        return (
            as_text(cell) if isinstance(cell, pl.Series) and cell.dtype.is_temporal() else cell
        )[0]

    def table_rows(self, indexes: Ints) -> list[int]:
        """Give the table's rows that these cells lie in."""
        rows: list[int] = (indexes if self.rows is None else self.rows[indexes]).tolist()
        return rows

    def refuse(self, where: int | Ints, problem: str) -> BadCells:
        indexes = np.atleast_1d(where)
        in_table = self.table_rows(indexes)
        row, shown = self.table.row_number(in_table[0]), quoted(self.shown(int(indexes[0])))
        error = BadCells(
            f"In `{self.table.field}`, row {row}, column {quoted(self.name)}: {shown} {problem}",
            field=self.table.field,
            column=self.name,
            row=row,
        )
        error.indexes = in_table
        return error

    def refuse_word(self, words: Ints, kind: str, remedy: str) -> BadCells:
        if words[0] == 0 and not self.table.typed:
            remedy += " If this row holds units or a second header, list it in `skip_rows`."
        return self.refuse(words, f"is not {kind}.{remedy}")

    def finding(
        self, topic: Topic, value: Label | None, evidence: str, warning: WarningCode | None = None
    ) -> Finding:
        return Finding(
            topic=topic, value=value, evidence=evidence, column=self.name, warning=warning
        )


def no_rows() -> Ints:
    return np.empty(0, dtype=np.int64)


def _is_nested(cell: object) -> bool:
    return cell is not None and not isinstance(cell, bool | int | float | str)


def holds_single_values(cells: pl.Series) -> bool:
    """Whether the series is of a type that `Cells` may be."""
    kind = cells.dtype
    if kind in (pl.Date, pl.Datetime):
        per_day = 1 if kind == pl.Date else _MICROSECONDS_PER_DAY
        return bool((cells.to_physical() // per_day).is_between(_FIRST_DAY, _LAST_DAY).all())
    return kind.is_numeric() or kind in (pl.String, pl.Boolean, pl.Time) or is_dictionary(cells)


def exact_cell(whole: int) -> int | str:
    """Past 64 bits, which neither JSON nor NumPy keeps, a whole number is held as its digits."""
    return whole if -(2**63) <= whole < 2**64 else str(whole)


def as_series(cells: Cells) -> pl.Series:
    """Cells of one type keep it. Mixed or nested ones become text."""
    if isinstance(cells, pl.Series):
        return cells
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int}:
        wide = pl.Series(cells, dtype=pl.Int128)
        narrow = wide.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == wide.null_count() else wide
    if kinds in ({float}, {int, float}):
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series(cells, dtype=pl.Boolean) if kinds == {bool} else as_text(cells)


def as_text(cells: Cells) -> pl.Series:
    """A time with a zone is given in UTC."""
    if isinstance(cells, pl.Series):
        if cells.dtype == pl.Datetime:
            cells = cells.to_physical().cast(pl.Datetime("us"))
        return (
            cells.dt.to_string("%H:%M:%S%.f") if cells.dtype == pl.Time else cells.cast(pl.String)
        )
    texts = [
        cell
        if cell is None or type(cell) is str
        else (orjson.dumps(cell, default=str).decode() if _is_nested(cell) else label_text(cell))
        for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String)


def check_names_differ(names: Sequence[str], field: str, remedy: str, exact: bool = False) -> None:
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        first = seen.setdefault(name if exact else name_key(name), position)
        if first != position:
            raise BadInput(
                f"In `{field}`, columns {first} and {position} have the duplicate name "
                f"{quoted(name)}. {remedy}",
                field=field,
                column=name,
            )
