"""The order of categories that a typed table states. polars keeps it only for its own enums."""

import base64
from collections.abc import Mapping
from typing import IO, Any

import polars as pl

from cartserve.basics.labels import Label
from cartserve.data.formats.source import Source

_BATCHES = 100
"""So many of a file's batches meet most of its row groups."""


def enum_orders(schema: Mapping[str, pl.DataType]) -> dict[str, list[Label]]:
    return {
        name: kind.categories.to_list()
        for name, kind in schema.items()
        if isinstance(kind, pl.Enum)
    }


def arrow_orders(table: Any) -> dict[str, list[Label]]:
    """Of a pyarrow table."""
    return {name: order_of(table[name]) for name in _ordered_text_columns(table.schema)}


def order_of(column: Any) -> list[Label]:
    """Of a pyarrow column, each chunk of which lists its own levels."""
    return _agreed_order([chunk.dictionary.to_pylist() for chunk in column.chunks])


def parquet_orders(
    file: IO[bytes], schema: Mapping[str, pl.DataType], n_rows: int, source: Source
) -> dict[str, list[Label]]:
    """`schema` and `n_rows` are the file's, as polars has read it."""
    categorical = {name for name, kind in schema.items() if isinstance(kind, pl.Categorical)}
    try:
        names = sorted(categorical & _ordered_in(file)) if categorical else []
        orders = _read_orders(file, names, n_rows) if names and n_rows else {}
    except Exception as error:  # These libraries raise nothing narrower.
        cause = str(error).partition("\n")[0][:200]
        raise source.refuse(
            f"is a Parquet file whose categories cannot be read ({cause})."
        ) from None
    return orders | enum_orders(schema)


def _ordered_in(file: IO[bytes]) -> set[str]:
    """Parquet has no ordered columns, so Arrow's writers keep their own schema in the file."""
    import nanoarrow  # Like arro3, it is needed for nothing else.

    file.seek(0)
    if (stated := pl.read_parquet_metadata(file).get("ARROW:schema")) is None:
        return set()
    fields = nanoarrow.ArrayStream.from_readable(base64.b64decode(stated)).schema.fields
    return {field.name for field in fields if field.dictionary_ordered}


def _read_orders(file: IO[bytes], names: list[str], n_rows: int) -> dict[str, list[Label]]:
    """Each row group lists its own levels, which a batch that lies within one group has too."""
    from arro3.core import dictionary_dictionary
    from arro3.io import read_parquet

    first_row = next(iter(read_parquet(file, batch_size=1)))
    listings: dict[str, list[Any]] = {
        name: [dictionary_dictionary(first_row.column(name)).to_pylist()] for name in names
    }
    present: dict[str, set[Label]] = {name: set() for name in names}
    for batch in read_parquet(file, batch_size=1 + n_rows // _BATCHES):
        for name in names:
            cells = pl.Series(batch.column(name)).drop_nulls().unique(maintain_order=True).to_list()
            present[name].update(cells)
            # Any other batch lists its levels just as they come, which says nothing of an order.
            if (listing := dictionary_dictionary(batch.column(name)).to_pylist()) != cells:
                listings[name].append(listing)
    orders = {name: _agreed_order(listings[name]) for name in names}
    return {name: order if present[name] <= set(order) else [] for name, order in orders.items()}


def _agreed_order(listings: list[list[Label]]) -> list[Label]:
    """Unless each listing keeps to the order of the longest, there is no order."""
    longest: list[Label] = max(listings, key=len, default=[])
    for listing in listings:
        rest = iter(longest)
        if not all(level in rest for level in listing):
            return []
    return longest


def _ordered_text_columns(schema: Any) -> list[str]:
    return [
        field.name
        for field in schema
        if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
    ]
