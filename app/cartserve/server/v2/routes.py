"""The Open Inference Protocol (KServe V2) over REST. A model's version is its id."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel

from cartserve import __version__
from cartserve.data.options import ReadOptions
from cartserve.errors import BadInput, NotFound, listed, quoted
from cartserve.model.schema import label_text
from cartserve.server.http.bodies import off_loop, read_bytes
from cartserve.server.http.problems import documented_for_protocol
from cartserve.server.http.routing import json_response, served_model, services_of
from cartserve.server.http.schemas import json_body
from cartserve.server.services.cache import Served
from cartserve.server.services.catalogue import check_storage
from cartserve.server.services.predictions import Routed, probabilities
from cartserve.server.v2 import messages as tensors
from cartserve.server.v2.messages import InferenceRequest, OutputTensor, Parameters, TensorMetadata

router = APIRouter(
    tags=["Open Inference Protocol"], responses=documented_for_protocol(400, 404, 409, 413)
)

_EXAMPLE = {
    "inputs": [
        {"name": "income", "datatype": "FP64", "shape": [1], "data": [30000]},
        {"name": "family", "datatype": "BYTES", "shape": [1], "data": ["single"]},
    ]
}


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


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "cartserve_tree"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class InferenceResponse(BaseModel):
    """`parameters` holds `classes` and any `warnings`, each as JSON text."""

    model_name: str
    model_version: str
    id: str | None = None
    parameters: Parameters
    outputs: list[OutputTensor]


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata()


@router.get("/v2/health/live", response_model_exclude_none=True)
async def server_live() -> ServerState:
    return ServerState()


@router.get("/v2/health/ready")
def server_ready(request: Request) -> ServerState:
    check_storage(services_of(request))
    return ServerState(ready=True)


@router.get("/v2/models/{name}")
@router.get("/v2/models/{name}/versions/{version}")
async def model_metadata(request: Request, name: str, version: str | None = None) -> ModelMetadata:
    """Inputs that the tree does not use can be left out of a request."""
    served = await _versioned(request, name, version)
    schema = served.model.schema
    return ModelMetadata(
        name=name,
        versions=[served.id],
        inputs=tensors.input_tensors(schema),
        outputs=tensors.output_tensors(schema),
    )


@router.get("/v2/models/{name}/ready")
@router.get("/v2/models/{name}/versions/{version}/ready")
async def model_ready(request: Request, name: str, version: str | None = None) -> ModelState:
    await _versioned(request, name, version)
    return ModelState(name=name)


_INFER: dict[str, Any] = {
    "response_model": InferenceResponse,
    "openapi_extra": json_body(InferenceRequest, _EXAMPLE),
}


@router.post("/v2/models/{name}/infer", **_INFER)
@router.post("/v2/models/{name}/versions/{version}/infer", **_INFER)
async def infer(
    request: Request,
    name: str,
    version: str | None = None,
    inference_header_content_length: Annotated[int | None, Header(ge=1)] = None,
) -> Response:
    """Send one tensor for each feature, or one numeric matrix with all features in order."""
    served, limits = await _versioned(request, name, version), services_of(request).settings
    body, schema = await read_bytes(request, limits), served.model.schema

    def respond() -> Response:
        asked = tensors.read_request(body, inference_header_content_length, limits)
        table = tensors.as_table(asked.inputs, schema, served.reader.names_for)
        routed = Routed.of(served, table, ReadOptions())
        request.app.state.monitor.count_predictions(len(table), routed.notices)
        labels = served.model.predictions(routed.answers)
        data: dict[str, Any] = {
            "prediction": list(map(label_text, labels)) if schema.label_type is str else labels,
            "probabilities": probabilities(routed, limits).ravel(),
        }
        outputs = {
            tensor.name: tensor.model_dump() | {"data": data[tensor.name]}
            for tensor in tensors.output_tensors(schema, len(table))
        }
        wanted = [output.name for output in asked.outputs or []] or list(outputs)
        if unknown := set(wanted) - set(outputs):
            raise BadInput(f"The outputs are {listed(outputs)}, not {listed(unknown)}.")
        notices = [notice.model_dump(exclude_none=True) for notice in routed.notices]
        extras = {"classes": schema.classes, "warnings": notices}
        answer: dict[str, Any] = {"model_name": name, "model_version": served.id}
        answer |= {} if asked.id is None else {"id": asked.id}
        answer["parameters"] = {key: orjson.dumps(v).decode() for key, v in extras.items() if v}
        return json_response(answer | {"outputs": [outputs[output] for output in wanted]})

    return await off_loop(respond, len(body))


async def _versioned(request: Request, name: str, version: str | None) -> Served:
    served = await served_model(request, name)
    if version not in (None, served.id):
        raise NotFound(f"{quoted(name)} is at version {served.id}, not {quoted(version)}.")
    return served
