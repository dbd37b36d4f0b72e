"""Train, list, read, import, rename and delete models."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.errors import StorageUnavailable
from cartserve.exports.reading import Naming, ServedDocument
from cartserve.server.http.forwarding import public_path
from cartserve.server.http.performing import perform, response_of, while_client_stays
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import ModelName, services_of
from cartserve.server.schemas.requests import PreviewRequest, TrainingRequest, json_body, table_body
from cartserve.server.schemas.training import Preview
from cartserve.server.services import catalogue
from cartserve.server.services.catalogue import CURSOR_FORM, LONGEST_SEARCH, ModelPage
from cartserve.server.services.submission import check_queue, submit_job, submit_model
from cartserve.server.services.views import ModelView
from cartserve.server.storage.models import Status
from cartserve.server.tasks.changes import read_naming
from cartserve.server.tasks.documents import prepare_import
from cartserve.server.tasks.new_jobs import prepare_job
from cartserve.server.tasks.preview import preview

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["models"])

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for training to end.")]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A retry with this key makes no second model.")
]


@router.post(
    "/models",
    status_code=202,
    responses={201: {"model": ModelView, "description": "Ready."}} | documented(400, 404, 413, 429),
    openapi_extra=table_body(TrainingRequest),
)
@needs(Right.WRITE)
async def train_model(
    request: Request,
    response: Response,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> ModelView:
    """Check a table at once, and queue a model to be trained on it."""
    services = services_of(request)
    if not idempotency_key:  # With one, this may be a retry of a job that is queued already.
        await run_in_threadpool(check_queue, services)
    job = await perform(request, partial(prepare_job, with_fingerprint=bool(idempotency_key)))
    model = await run_in_threadpool(submit_job, services, job, idempotency_key or None)
    request.scope["model_id"] = model.id
    if model.algorithm != "tree":
        services.pool.load_kernels()
    with suppress(StorageUnavailable):  # The job is accepted, and the caller must learn its id.
        model = await _when_ended(request, model.id, wait) if wait else model
    response.status_code = 201 if wait and model.status == "ready" else 202
    response.headers["Location"] = public_path(request, f"/models/{model.id}")
    return model


@router.get("/models", responses=documented())
@needs(Right.READ)
def list_models(
    request: Request,
    cursor: Annotated[str | None, Query(pattern=CURSOR_FORM)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    q: Annotated[
        str,
        Query(
            max_length=LONGEST_SEARCH,
            description="Words, each in the name, description, source, target, kind or an alias.",
        ),
    ] = "",
    status: Status | None = None,
) -> ModelPage:
    """Newest first."""
    return catalogue.list_models(services_of(request), cursor, limit, q, status)


@router.post(
    "/models/import",
    status_code=201,
    responses=documented(400, 413),
    openapi_extra=json_body(ServedDocument),
)
@needs(Right.WRITE)
async def import_model(
    request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> ModelView:
    """Check a model's `json` export, and serve it."""
    prepared, key = (
        await perform(request, partial(prepare_import), is_document=True),
        idempotency_key or None,
    )
    model = await run_in_threadpool(submit_model, services_of(request), prepared, key)
    response.headers["Location"] = public_path(request, f"/models/{model.id}")
    return model


@router.get("/models/{id}", responses=documented(404))
@needs(Right.READ)
async def get_model(request: Request, name: ModelName, wait: Wait = 0) -> ModelView:
    return await _when_ended(request, name, wait)


@router.patch(
    "/models/{id}",
    responses=documented(400, 404, 413),
    openapi_extra=json_body(Naming, {"name": "Loans, spring"}),
)
@needs(Right.WRITE)
async def rename_model(request: Request, name: ModelName) -> ModelView:
    """Change its `name` or `description`. A field that is left out stays, and `null` clears it."""
    changes = await perform(request, partial(read_naming), is_cheap=lambda w: w.body.is_short)
    return await run_in_threadpool(
        catalogue.rename_model, services_of(request), name, changes.value
    )


@router.delete("/models/{id}", status_code=204, responses=documented(404, 409))
@needs(Right.WRITE)
def delete_model(request: Request, name: ModelName) -> None:
    """Also stops its job."""
    catalogue.delete_model(services_of(request), name)


@router.post(
    "/preview",
    response_model=Preview,
    responses=documented(400, 404, 413),
    openapi_extra=table_body(PreviewRequest),
)
@needs(Right.WRITE)
async def preview_table(request: Request) -> Response:
    """How a table would be read, without training on it. `target` is optional."""
    return response_of(await perform(request, partial(preview)))


async def _when_ended(request: Request, name: str, wait: float) -> ModelView:
    services = services_of(request)
    if wait:
        await while_client_stays(request, services.waiters.wait(name, wait))
    return await run_in_threadpool(catalogue.get_model, services, name)
