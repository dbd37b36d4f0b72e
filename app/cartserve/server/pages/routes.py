"""The pages' routes. All that a page changes, it changes through the API."""

from functools import partial
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.audit.scores import has_intervals
from cartserve.errors import Damaged
from cartserve.model.model import Model
from cartserve.server.http.forwarding import public_url
from cartserve.server.http.performing import perform, response_of
from cartserve.server.http.problems import status_of
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import loaded_model, services_of
from cartserve.server.pages.cases import case_fields, curl_arguments
from cartserve.server.pages.rendering import render
from cartserve.server.services.aliases import list_aliases
from cartserve.server.services.catalogue import CURSOR_FORM, LONGEST_SEARCH, get_model, list_models
from cartserve.server.services.views import ModelView
from cartserve.server.storage.models import Status
from cartserve.server.tasks.documents import draw_scorecard, outline_tree

_PAGE_SIZE = 50

router = APIRouter(include_in_schema=False)


@router.get("/")
@needs(Right.READ)
def models_page(
    request: Request,
    cursor: Annotated[str | None, Query(pattern=CURSOR_FORM)] = None,
    q: Annotated[str, Query(max_length=LONGEST_SEARCH)] = "",
    status: Status | Literal[""] = "",
) -> Response:
    services = services_of(request)
    page = list_models(services, cursor, _PAGE_SIZE, q, status or None)
    return render(
        request,
        "models",
        models=page.items,
        older=page.next and urlencode({"q": q, "status": status, "cursor": page.next}),
        aliases=list_aliases(services).items,
        q=q,
        status=status,
        is_narrowed=bool(q or status or cursor),
    )


@router.get("/ui/new")
@needs(Right.WRITE)
def upload_page(request: Request, like: str | None = None) -> Response:
    """With `like`, the form starts out with that model's request."""
    earlier = None if like is None else get_model(services_of(request), like)
    return render(request, "upload", earlier=earlier)


@router.get("/ui/models/{name}")
@needs(Right.READ)
async def model_page(request: Request, name: str) -> Response:
    services = services_of(request)
    view = await run_in_threadpool(get_model, services, name)
    if view.status != "ready":
        return render(request, "unfinished", view=view)
    try:
        loaded = await loaded_model(request, view.id)
    except Damaged as error:
        failed = view.model_copy(update={"status": "failed", "error": error.detail})
        return render(request, "unfinished", status_of(error), view=failed)
    return await run_in_threadpool(_ready_page, request, view, loaded.model)


@router.get("/ui/models/{name}/outline")
@needs(Right.READ)
async def tree_outline(
    request: Request, name: str, tree: Annotated[int, Query(ge=0)] = 0
) -> Response:
    return response_of(await perform(request, partial(outline_tree, tree=tree), [name]))


@router.get("/ui/models/{name}/scorecard")
@needs(Right.READ)
async def scorecard_drawing(request: Request, name: str) -> Response:
    return response_of(await perform(request, partial(draw_scorecard), [name]))


def _ready_page(request: Request, view: ModelView, model: Model) -> Response:
    settings, fields = services_of(request).settings, case_fields(model)
    return render(
        request,
        "model",
        view=view,
        fields=fields,
        n_trees=len(model.trees),
        has_intervals=has_intervals(model),
        models_url=public_url(request, "/models/"),
        curl_arguments=curl_arguments(fields, settings.has_key),
    )
