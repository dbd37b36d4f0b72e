"""The tensors of the Open Inference Protocol, to and from tables."""

import re
import struct
from itertools import chain
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from cartserve.data.formats.json_tables import NamesByWidth, Rows
from cartserve.data.formats.json_text import parse_json
from cartserve.data.table import check_names_differ, check_size
from cartserve.errors import BadInput, quoted
from cartserve.model.schema import Schema
from cartserve.server.services.uploads import validated
from cartserve.server.settings import Settings

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
Parameters = dict[str, str | int | float | bool | None]

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[Any]


class InputTensor(BaseModel):
    """Shape [N] or [N, 1] for one feature, or [N, features] for all. Null and NaN are missing."""

    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=1, le=2**31)]] = Field(min_length=1, max_length=2)
    parameters: Parameters | None = None
    data: list[Any] | None = None


class RequestedOutput(BaseModel):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = None


def read_request(body: bytes, header_length: int | None, limits: Settings) -> InferenceRequest:
    """With `header_length`, tensors may follow the JSON in binary, as Triton's client sends."""
    text, binary = body[:header_length], memoryview(body)[header_length or len(body) :]
    if b"NaN" in text:  # Tensors have no null, so clients write a gap this way.
        text = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", text)
    request = validated(InferenceRequest, parse_json(text, limits))
    for tensor in request.inputs:
        check_size(tensor.shape[0], prod(tensor.shape[1:]), limits)
        size = (tensor.parameters or {}).get("binary_data_size")
        if tensor.data is None and isinstance(size, int):
            tensor.data, binary = _decode(tensor, binary[:size]), binary[size:]
        cells = tensor.data or []
        if cells and all(isinstance(cell, list) for cell in cells):
            even = set(map(len, cells)) == {prod(tensor.shape[1:])}
            cells = tensor.data = list(chain.from_iterable(cells)) if even else []
        if len(cells) != prod(tensor.shape):
            raise BadInput(
                f"The data of {quoted(tensor.name)} do not fit its shape {tensor.shape}."
            )
    return request


def _decode(tensor: InputTensor, content: memoryview) -> list[Any]:
    try:
        if tensor.datatype != "BYTES":
            kind = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
            return [
                None if cell != cell else cell for cell in np.frombuffer(content, kind).tolist()
            ]
        cells = []
        while content:
            end = 4 + struct.unpack_from("<I", content)[0]
            cells.append(str(content[4:end], "utf-8"))
            content = content[end:]
    except (ValueError, struct.error):
        raise BadInput(
            f"The binary data of {quoted(tensor.name)} are not {tensor.datatype}."
        ) from None
    return cells


def as_table(tensors: list[InputTensor], schema: Schema, names_for: NamesByWidth) -> Rows:
    first, count = tensors[0], tensors[0].shape[0]
    width, cells = prod(first.shape[1:]), first.data or []
    if len(tensors) == 1 and (width > 1 or len(schema.features) == 1):
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        return Rows(rows, names_for(width), "inputs")
    for tensor in tensors:
        if tensor.shape not in ([count], [count, 1]):
            raise BadInput(f"{quoted(tensor.name)} must have the shape [{count}] or [{count}, 1].")
    names = [tensor.name for tensor in tensors]
    check_names_differ(names, "inputs", "Send each once.", exact=True)
    by_row = zip(*(tensor.data or [] for tensor in tensors), strict=True)
    return Rows(list(map(list, by_row)), names, "inputs")


def input_tensors(schema: Schema) -> list[TensorMetadata]:
    return [
        TensorMetadata(
            name=feature.name, datatype="FP64" if feature.type == "number" else "BYTES", shape=[-1]
        )
        for feature in schema.features
    ]


def output_tensors(schema: Schema, rows: int = -1) -> list[TensorMetadata]:
    datatypes: dict[type, Datatype] = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
    outputs = [
        TensorMetadata(name="prediction", datatype=datatypes[schema.label_type], shape=[rows])
    ]
    if schema.classes is not None:
        shape = [rows, len(schema.classes)]
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=shape))
    return outputs
