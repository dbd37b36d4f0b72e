"""Tables that are in memory already: pandas, polars and Arrow frames, arrays, and lists."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label, name_key
from cartserve.basics.sparse import SparseMatrix
from cartserve.data.dictionaries import dictionary_type
from cartserve.data.formats.json_tables import NamesByWidth, Records
from cartserve.data.formats.series import moments, narrow_floats, plain_cells
from cartserve.data.formats.stated_orders import arrow_orders, enum_orders, order_of
from cartserve.data.table import Cells, Table, check_names_differ, exact_cell
from cartserve.errors import BadCellType, BadInput
from cartserve.model.clocks import is_zone
from cartserve.model.schema import ColumnType

_NUMBER_KINDS = "biuf"
_CELL_TYPES = {bool, int, float, str, type(None)}


class MemoryTable(Table):
    field = "X"
    has_names = True
    """Otherwise its columns go by position."""

    def stated_type(self, name: str) -> ColumnType | None:
        """The type that the column's own dtype gives it, if it gives one."""
        return None

    def may_hold_text(self, name: str) -> bool:
        return self.stated_type(name) in (None, "category")

    def with_categories(self, column_types: Mapping[str, str] | None) -> dict[str, str] | None:
        """Add the columns of a categorical dtype, which stay categories whatever their cells."""
        settled = set(map(name_key, column_types or {}))
        names = [name for name in self.names if self.stated_type(name) == "category"]
        categories = {name: "category" for name in names if name_key(name) not in settled}
        return (categories | dict(column_types or {})) or None

    def with_orders(self, fields: Mapping[str, Any]) -> dict[str, Any] | None:
        """Add the table's own orders to a request's `ordered`, unless it names another type."""
        types = fields.get("column_types") or {}
        named = [name for name, kind in types.items() if kind != "category"]
        settled = set(
            map(name_key, [*named, *(fields.get("ordered") or {}), fields.get("target") or ""])
        )
        own = {n: each for n, each in self.stated_orders().items() if name_key(n) not in settled}
        return (own | dict(fields.get("ordered") or {})) or None


def memory_table(X: Any, names_for: NamesByWidth) -> MemoryTable:
    """`names_for` names the columns of a table that has no names."""
    pandas = sys.modules.get("pandas")  # Whoever has a pandas frame has imported pandas.
    table: MemoryTable
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        table = _PolarsFrame(X.collect() if isinstance(X, pl.LazyFrame) else X)
    elif pandas and isinstance(X, pandas.DataFrame):
        table = _PandasFrame(X)
    elif hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__"):
        table = _arrow_frame(X)
    elif isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        table = RecordList(X)
    elif hasattr(X, "tocsr") and X.ndim == 2 and X.dtype.kind in _NUMBER_KINDS:
        table = _Sparse(X)
    else:
        table = _Array(_as_2d_array(X))
        if hasattr(X, "columns"):  # A frame of some other library.
            table.names, table.has_names = list(map(str, X.columns)), True
    if not table.has_names:
        table.names = names_for(len(table.names))
    check_names_differ(table.names, "X", "Rename one.", exact=True)
    return table


def _arrow_frame(X: Any) -> MemoryTable:
    import pyarrow as pa  # Slow to import.

    table = pa.table(X)
    for position, field in enumerate(table.schema):
        if pa.types.is_decimal256(field.type):  # polars has no such type.
            as_floats = table.column(position).cast(pa.string()).cast(pa.float64())
            table = table.set_column(position, field.name, as_floats)
    check_names_differ(table.column_names, "X", "Rename one.", exact=True)
    return _PolarsFrame(pl.DataFrame(table), arrow_orders(table))


class _PolarsFrame(MemoryTable):
    def __init__(self, frame: pl.DataFrame, orders: dict[str, list[Label]] | None = None) -> None:
        """`orders` are those that were lost when the frame was made."""
        self._frame, self.names, self._orders = frame, frame.columns, orders or {}

    def stated_orders(self) -> Mapping[str, list[Label]]:
        return self._orders | enum_orders(self._frame.schema)

    def __len__(self) -> int:
        return self._frame.height

    def cells(self, name: str, required: bool) -> Cells:
        series = self._frame.to_series(self.positions[name])
        if series.dtype == pl.Object:
            return list(map(_plain_cell, series))
        return _without_nan(self.usable(name, plain_cells(series)))

    def holds_durations(self, name: str) -> bool:
        return (
            name in self.positions
            and self._frame.to_series(self.positions[name]).dtype == pl.Duration
        )

    def as_numbers(self) -> Floats | None:
        if all(kind == pl.Float64 or kind.is_integer() for kind in self._frame.dtypes):
            return self._frame.cast(pl.Float64).to_numpy()
        return None

    def as_floats(self) -> tuple[NDArray[Any] | SparseMatrix, bool] | None:
        if set(self._frame.dtypes) == {pl.Float32()}:
            return self._frame.to_numpy(), True
        return super().as_floats()

    def stated_type(self, name: str) -> ColumnType | None:
        kind = self._frame.to_series(self.positions[name]).dtype
        if kind.is_numeric() or kind == pl.Duration:
            return "number"
        if isinstance(kind, pl.Categorical | pl.Enum):
            return "category"
        return "datetime" if kind.is_temporal() else None


class _PandasFrame(MemoryTable):
    """Its index is no column."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._dtypes = frame, list(frame.dtypes)
        # A column labelled 3 was an array's fourth, and stays that wherever it is moved to.
        labels = frame.columns.tolist()
        self.names = [f"x{label}" if type(label) is int else str(label) for label in labels]
        self.has_names = labels != list(range(len(labels)))

    def __len__(self) -> int:
        return len(self._frame)

    def cells(self, name: str, required: bool) -> Cells:
        return self.usable(name, _series_cells(self._frame.iloc[:, self.positions[name]]))

    def stated_orders(self) -> Mapping[str, list[Label]]:
        orders = {}
        for position, (name, kind) in enumerate(zip(self.names, self._dtypes, strict=True)):
            if getattr(kind, "ordered", False):
                orders[name] = list(map(_plain_cell, kind.categories))
            elif getattr(getattr(kind, "pyarrow_dtype", None), "ordered", False):
                levels = order_of(self._frame.iloc[:, position].array.__arrow_array__())
                orders[name] = list(map(_plain_cell, levels))
        return orders

    def holds_durations(self, name: str) -> bool:
        return name in self.positions and self._dtypes[self.positions[name]].kind == "m"

    def last_cells(self, name: str, count: int) -> Cells:
        return _series_cells(self._frame.iloc[-count:, self.positions[name]])

    def as_numbers(self) -> Floats | None:
        if all(isinstance(kind, np.dtype) and _is_exact_as_double(kind) for kind in self._dtypes):
            numbers: Floats = self._frame.to_numpy(dtype=np.float64)
            return numbers
        return None

    def as_floats(self) -> tuple[NDArray[Any] | SparseMatrix, bool] | None:
        if set(self._dtypes) == {np.dtype(np.float32)}:
            return self._frame.to_numpy(), True
        return super().as_floats()

    def stated_type(self, name: str) -> ColumnType | None:
        kind = self._dtypes[self.positions[name]]
        if kind.name == "category" or kind.name.startswith("dictionary<"):
            return "category"
        return "number" if kind.kind in "iufm" else "datetime" if kind.kind == "M" else None


class _Array(MemoryTable):
    has_names = False

    def __init__(self, array: NDArray[Any]) -> None:
        self._array, self.names = array, [""] * array.shape[1]

    def __len__(self) -> int:
        return len(self._array)

    def cells(self, name: str, required: bool) -> Cells:
        column = self._array[:, self.positions[name]]
        cells = array_cells(column.astype(np.float64) if column.dtype.kind in "bf" else column)
        if isinstance(cells, list) and (others := set(map(type, cells)) - _CELL_TYPES):
            raise BadCellType(
                "Each cell of the `X` argument must be a string, a number, a date or missing, but "
                f"column {self.positions[name]} holds a {others.pop().__name__}.",
                field="X",
            )
        return cells

    def as_numbers(self) -> Floats | None:
        if self._array.dtype.kind not in _NUMBER_KINDS:
            return None
        return np.asarray(self._array, dtype=np.float64)

    def as_floats(self) -> tuple[NDArray[Any] | SparseMatrix, bool] | None:
        return (self._array, False) if self._array.dtype == np.float32 else super().as_floats()

    def stated_type(self, name: str) -> ColumnType | None:
        return "number" if self._array.dtype.kind in _NUMBER_KINDS else None


class _Sparse(MemoryTable):
    """A SciPy matrix. What it leaves out is 0, not missing."""

    has_names, is_sparse = False, True

    def __init__(self, X: Any) -> None:
        rows = X.tocsr()
        rows.check_format()  # Kernels trust its indexes.
        if not (rows.has_canonical_format and rows.data.all()):
            rows = rows.copy()
            rows.sum_duplicates()
            rows.eliminate_zeros()
        self.names = [""] * rows.shape[1]
        self._matrix = SparseMatrix(
            starts=np.ascontiguousarray(rows.indptr, np.int64),
            columns=np.ascontiguousarray(rows.indices, np.int32),
            values=np.ascontiguousarray(rows.data, np.float64),
            width=rows.shape[1],
        )

    def __len__(self) -> int:
        return len(self._matrix)

    def cells(self, name: str, required: bool) -> Cells:
        return array_cells(self._matrix[:, self.positions[name]])

    def as_numbers(self) -> SparseMatrix:
        return self._matrix

    def stated_type(self, name: str) -> ColumnType:
        return "number"


class RecordList(Records, MemoryTable):
    def __init__(self, records: list[Mapping[Any, Any]]) -> None:
        self.records = [{str(key): _plain_cell(row[key]) for key in row} for row in records]
        super().__init__(self.records, "X")


def _as_2d_array(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        X = X.toarray()  # It is sparse, and is about to be refused for its shape or its type.
    try:
        array = np.asarray(X)
    except ValueError:
        raise BadInput("The rows of `X` differ in length.", field="X") from None
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # NumPy has made text of the numbers beside text.
    if array.dtype.kind == "c":
        raise BadInput("Complex data not supported.", field="X")
    if array.ndim != 2:
        raise BadInput(
            f"`X` must have two dimensions, rows and columns, not {array.ndim}. Reshape your "
            "data: `X.reshape(-1, 1)` is one column, and `X.reshape(1, -1)` one row.",
            field="X",
        )
    return np.ma.filled(X.astype(np.float64), np.nan) if np.ma.isMaskedArray(X) else array


def _series_cells(series: Any) -> Cells:
    """The cells of a pandas series."""
    if series.dtype.name.startswith("Sparse["):
        series = series.sparse.to_dense()
    kind = series.dtype
    if (zone := getattr(kind, "tz", None)) is not None and is_zone(str(zone)):
        in_utc = pl.Series(series.dt.tz_convert(None).to_numpy().astype("M8[us]"))
        return moments(in_utc.to_physical(), "us", str(zone))
    if isinstance(kind, np.dtype) and kind.kind != "O":
        return array_cells(series.to_numpy())
    if kind.kind == "f":
        return array_cells(series.to_numpy(na_value=np.nan))
    if getattr(kind, "storage", None) == "pyarrow" and (kind.type is str or kind.kind in "Mm"):
        return plain_cells(pl.Series(series.array.__arrow_array__()))
    if kind.kind in "iub":
        filled = pl.Series(series.to_numpy(kind.numpy_dtype, na_value=0))
        return filled.set(pl.Series(series.isna().to_numpy()), None)
    with suppress(TypeError):  # A list or a dict has no hash.
        codes, distinct = series.factorize()
        if len(distinct) and set(map(type, values := distinct.tolist())) <= {str, date}:
            texts = pl.Series([*map(str, values), None], dtype=dictionary_type())
            return texts.gather(np.where(codes < 0, len(values), codes))
    return array_cells(series.astype(object).to_numpy(na_value=None))


def _is_exact_as_double(kind: np.dtype[Any]) -> bool:
    """A narrower float is read as the decimal that it shows, as it is from a file."""
    return kind.kind in "iu" or kind == np.float64


def array_cells(column: NDArray[Any]) -> Cells:
    if column.dtype.kind in "Mm":
        column = column.astype(f"{column.dtype.kind}8[us]")
    elif column.dtype == np.float16:
        return plain_cells(narrow_floats(column))
    if column.dtype.kind in _NUMBER_KINDS + "Mm":
        return _without_nan(plain_cells(pl.Series(column)))
    cells = column.tolist()
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(cells, dtype=pl.String)
    return list(map(_plain_cell, cells))


def _without_nan(cells: pl.Series) -> pl.Series:
    return cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells


def _plain_cell(cell: Any) -> Any:
    """As JSON would have it. Anything that JSON has no form for is left to be refused."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    pandas = sys.modules.get("pandas")
    if pandas and (cell is pandas.NA or cell is pandas.NaT):
        return None
    if isinstance(cell, UUID) or (pandas and isinstance(cell, pandas.Interval)):
        return str(cell)
    if pandas and isinstance(cell, pandas.Period):
        cell = cell.start_time
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if type(cell) is int:
        return exact_cell(cell)
    if isinstance(cell, float | Decimal):
        return None if cell != cell else float(cell)
    return cell
