"""The requests and responses of the Open Inference Protocol."""

import re
from typing import Any

from pydantic import BaseModel, Field

from cartserve import __version__
from cartserve.data.fields import validated
from cartserve.data.formats.json_text import parse_json
from cartserve.data.formats.tensors import Datatype, InputTensor, Parameters
from cartserve.data.limits import Limits
from cartserve.model.schema import Schema

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
_DATATYPES: dict[type, Datatype] = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
_ANY_LENGTH = -1


class ServerMetadata(BaseModel):
    name: str = "cartserve"
    version: str = __version__
    extensions: list[str] = []


class ServerState(BaseModel):
    live: bool = True
    ready: bool | None = None


class ModelState(BaseModel):
    name: str
    ready: bool = True


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "cartserve_tree"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class RequestedOutput(BaseModel):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = None


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferenceResponse(BaseModel):
    """`parameters` holds `classes` and any `warnings`, each as JSON text."""

    model_name: str
    model_version: str
    id: str | None = None
    parameters: Parameters
    outputs: list[OutputTensor]


def parse_request(text: bytes, limits: Limits) -> InferenceRequest:
    if b"NaN" in text:  # Tensors have no null, so clients write a gap this way.
        text = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", text)
    return validated(InferenceRequest, parse_json(text, limits))


def input_tensors(schema: Schema) -> list[TensorMetadata]:
    return [
        TensorMetadata(
            name=feature.name,
            datatype="FP64" if feature.type == "number" else "BYTES",
            shape=[_ANY_LENGTH],
        )
        for feature in schema.features
    ]


def output_tensors(schema: Schema, n_rows: int = _ANY_LENGTH) -> list[TensorMetadata]:
    datatype = _DATATYPES[schema.label_type]
    outputs = [TensorMetadata(name="prediction", datatype=datatype, shape=[n_rows])]
    if schema.classes is not None:
        shape = [n_rows, len(schema.classes)]
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=shape))
    return outputs
