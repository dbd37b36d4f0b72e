"""The input tensors of the Open Inference Protocol, to a table."""

import re
import struct
from itertools import chain
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from cartserve.data.formats.json_tables import NamesByWidth, RowLists
from cartserve.data.formats.series import narrow_floats, plain_cells
from cartserve.data.limits import Limits
from cartserve.data.table import check_names_differ
from cartserve.errors import BadInput, quoted

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
Parameters = dict[str, str | int | float | bool | None]

_LENGTH_PREFIX = struct.Struct("<I")
_MATRIX_NAME = re.compile(r"(float_)?inputs?[-_]*[0-9]*|X")
"""What clients call a matrix of all features."""


class InputTensor(BaseModel):
    """Shape [N] or [N, 1] for one feature, or [N, features] for all. Null and NaN are missing."""

    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=0, le=2**31)]] = Field(min_length=1, max_length=2)
    parameters: Parameters | None = None
    data: list[Any] | None = None

    @property
    def width(self) -> int:
        return prod(self.shape[1:])


def tensor_table(
    tensors: list[InputTensor],
    binary: memoryview,
    n_features: int,
    names_for: NamesByWidth,
    limits: Limits,
) -> RowLists:
    """`binary` holds the data of the tensors that have none of their own, one after another."""
    columns = []
    for tensor in tensors:
        limits.check_table(tensor.shape[0], tensor.width)  # Before the cells take up memory.
        cells, size = tensor.data, (tensor.parameters or {}).get("binary_data_size")
        if cells is None and isinstance(size, int):
            if not 0 <= size <= len(binary):
                raise BadInput(f"The binary data of {quoted(tensor.name)} are cut off.")
            cells, binary = _decode(tensor, binary[:size]), binary[size:]
        columns.append(_as_shown(tensor, _flat_cells(tensor, cells or [])))
    if binary:
        raise BadInput(f"{len(binary):,} bytes of binary data belong to no tensor.")

    n_rows, width = tensors[0].shape[0], tensors[0].width
    is_narrow_matrix = (
        n_features == 1 and tensors[0].shape[1:] == [1] and _MATRIX_NAME.fullmatch(tensors[0].name)
    )
    if len(tensors) == 1 and (width > 1 or is_narrow_matrix):
        rows = [columns[0][start : start + width] for start in range(0, n_rows * width, width)]
        return RowLists(rows, names_for(width), "inputs")
    for tensor in tensors:
        if tensor.shape not in ([n_rows], [n_rows, 1]):
            raise BadInput(
                f"{quoted(tensor.name)} must have the shape [{n_rows}] or [{n_rows}, 1]."
            )
    names = [tensor.name for tensor in tensors]
    check_names_differ(names, "inputs", "Send each once.", exact=True)
    return RowLists(list(map(list, zip(*columns, strict=True))), names, "inputs")


def _flat_cells(tensor: InputTensor, cells: list[Any]) -> list[Any]:
    if cells and all(isinstance(cell, list) for cell in cells):
        is_even = set(map(len, cells)) == {tensor.width}
        cells = list(chain.from_iterable(cells)) if is_even else []
    if len(cells) != prod(tensor.shape):
        raise BadInput(f"The data of {quoted(tensor.name)} do not fit its shape {tensor.shape}.")
    return cells


def _as_shown(tensor: InputTensor, cells: list[Any]) -> list[Any]:
    """A narrow float stands for the shortest decimal that gives it, so FP32 0.1 is 0.1."""
    kind = {"FP16": np.float16, "FP32": np.float32}.get(tensor.datatype)
    if kind is None or not set(map(type, cells)) <= {int, float, type(None)}:
        return cells
    with np.errstate(over="ignore"):
        return plain_cells(narrow_floats(np.array(cells, dtype=kind))).to_list()


def _decode(tensor: InputTensor, content: memoryview) -> list[Any]:
    try:
        if tensor.datatype == "BYTES":
            return _decode_texts(content)
        kind = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
        return [None if cell != cell else cell for cell in np.frombuffer(content, kind).tolist()]
    except (ValueError, struct.error):
        raise BadInput(
            f"The binary data of {quoted(tensor.name)} are not {tensor.datatype}."
        ) from None


def _decode_texts(content: memoryview) -> list[str]:
    texts = []
    while content:
        (length,) = _LENGTH_PREFIX.unpack_from(content)
        content = content[_LENGTH_PREFIX.size :]
        if length > len(content):
            raise ValueError("The element is cut off.")
        texts.append(str(content[:length], "utf-8"))
        content = content[length:]
    return texts
