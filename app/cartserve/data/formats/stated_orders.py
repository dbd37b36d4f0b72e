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
    """Of a pyarrow table or batch."""
    import pyarrow as pa

    table = pa.table(table)
    return {
        name: table[name].combine_chunks().dictionary.to_pylist()
        for name in _ordered_text_columns(table.schema)
    }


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
            # A column's whole dictionary comes with its first row.
            for batch in reader.iter_batches(batch_size=1, columns=names):
                return arrow_orders(batch) | orders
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
