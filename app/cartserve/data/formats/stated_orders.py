"""The order of categories that a typed table states. polars keeps it only for its own enums."""

from collections.abc import Mapping
from typing import IO, Any

import polars as pl

from cartserve.basics.labels import Label
from cartserve.data.formats.source import Source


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
    """Each chunk of an Arrow column lists its own levels. Unless they agree, there is no order."""
    listings = [chunk.dictionary.to_pylist() for chunk in column.chunks]
    longest: list[Label] = max(listings, key=len, default=[])
    for listing in listings:
        rest = iter(longest)
        if not all(level in rest for level in listing):
            return []
    return longest


def parquet_orders(
    file: IO[bytes], schema: Mapping[str, pl.DataType], source: Source
) -> dict[str, list[Label]]:
    """`schema` is the file's, as polars reads it."""
    orders = enum_orders(schema)
    if not any(isinstance(kind, pl.Categorical) for kind in schema.values()):
        return orders
    from pyarrow import ArrowException, parquet  # Slow to import, and needed for nothing else.

    try:
        reader = parquet.ParquetFile(file)
        if names := _ordered_text_columns(reader.schema_arrow):
            return arrow_orders(reader.read(names)) | orders
    except (ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise source.refuse(
            f"is a Parquet file whose categories cannot be read ({cause})."
        ) from None
    return orders


def _ordered_text_columns(schema: Any) -> list[str]:
    return [
        field.name
        for field in schema
        if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
    ]
