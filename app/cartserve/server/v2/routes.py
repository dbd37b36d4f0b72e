"""The protocol's routes. A model's version is its id."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response

from cartserve.errors import NotFound, quoted
from cartserve.server.http.performing import accounting_of, answer, perform
from cartserve.server.http.problems import documented_for_protocol
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import (
    Counts,
    KeyColumn,
    check_model,
    loaded_model,
    services_of,
)
from cartserve.server.schemas import protocol
from cartserve.server.schemas.protocol import ModelMetadata, ModelState, ServerMetadata, ServerState
from cartserve.server.schemas.requests import json_body
from cartserve.server.services.catalogue import check_readiness
from cartserve.server.tasks import inference
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.served import Accounting

router = APIRouter(
    dependencies=KNOWN_QUERY_ONLY,
    tags=["Open Inference Protocol"],
    responses=documented_for_protocol(400, 404, 409, 413),
)

JsonLength = Annotated[
    int | None,
    Header(
        alias="inference-header-content-length",
        ge=1,
        description="The length of the JSON, where binary tensors follow it.",
    ),
]
_EXAMPLE = {
    "inputs": [
        {"name": "income", "datatype": "FP64", "shape": [1], "data": [30000]},
        {"name": "family", "datatype": "BYTES", "shape": [1], "data": ["single"]},
    ]
}
_INFER: dict[str, Any] = {
    "response_model": protocol.InferenceResponse,
    "openapi_extra": json_body(protocol.InferenceRequest, _EXAMPLE),
}


@router.get("/v2/", include_in_schema=False)
@router.get("/v2")
@needs(Right.READ)
async def server_metadata() -> ServerMetadata:
    return ServerMetadata()


@router.get("/v2/health/live", response_model_exclude_none=True)
@needs(Right.ANY_HOST)
async def server_live() -> ServerState:
    return ServerState()


@router.get("/v2/health/ready")
@needs(Right.ANY_HOST)
async def server_ready(request: Request) -> ServerState:
    await check_readiness(services_of(request))
    return ServerState(ready=True)


@router.get("/v2/models/{name}")
@needs(Right.READ)
async def model_metadata(request: Request, name: str) -> ModelMetadata:
    """Inputs that the tree does not use can be left out of a request."""
    return _metadata(await loaded_model(request, name), name)


@router.get("/v2/models/{name}/versions/{version}")
@needs(Right.READ)
async def version_metadata(request: Request, name: str, version: str) -> ModelMetadata:
    return _metadata(
        await loaded_model(request, await _id_at_version(request, name, version)), name
    )


@router.get("/v2/models/{name}/ready")
@needs(Right.READ)
async def model_ready(request: Request, name: str) -> ModelState:
    await loaded_model(request, name)
    return ModelState(name=name)


@router.get("/v2/models/{name}/versions/{version}/ready")
@needs(Right.READ)
async def version_ready(request: Request, name: str, version: str) -> ModelState:
    await loaded_model(request, await _id_at_version(request, name, version))
    return ModelState(name=name)


@router.post("/v2/models/{name}/infer", **_INFER)
@needs(Right.READ)
async def infer(
    request: Request,
    name: str,
    json_length: JsonLength = None,
    key: KeyColumn = None,
    count: Counts = True,
) -> Response:
    """Send one tensor for each feature, or one numeric matrix with all features in order."""
    return await _infer(request, name, name, json_length, accounting_of(request, key, count))


@router.post("/v2/models/{name}/versions/{version}/infer", **_INFER)
@needs(Right.READ)
async def infer_version(
    request: Request,
    name: str,
    version: str,
    json_length: JsonLength = None,
    key: KeyColumn = None,
    count: Counts = True,
) -> Response:
    model_id = await _id_at_version(request, name, version)
    return await _infer(request, model_id, name, json_length, accounting_of(request, key, count))


async def _id_at_version(request: Request, name: str, version: str) -> str:
    if version != (model_id := await check_model(request, name)):
        raise NotFound(f"{quoted(name)} is at version {model_id}, not {quoted(version)}.")
    return model_id


def _metadata(loaded: LoadedModel, name: str) -> ModelMetadata:
    return ModelMetadata(
        name=name,
        versions=[loaded.id],
        inputs=protocol.input_tensors(loaded.model.schema),
        outputs=protocol.output_tensors(loaded.model.schema),
    )


async def _infer(
    request: Request, model: str, name: str, json_length: int | None, accounting: Accounting
) -> Response:
    """`name` is what the caller calls the `model`."""
    task = partial(inference.infer, name=name, json_length=json_length, accounting=accounting)
    is_cheap = partial(
        inference.is_cheap_inference,
        json_length=json_length,
        is_logged=bool(accounting["logged_as"]),
    )
    return await answer(request, await perform(request, task, [model], is_cheap))
