"""The pages' routes. All that a page changes, it changes through the API."""

from functools import partial
from html import escape
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from cartserve.audit.scores import has_intervals
from cartserve.errors import Damaged
from cartserve.model.model import Model
from cartserve.model.names import ALIAS_RULE
from cartserve.server.http.forwarding import public_path, public_url
from cartserve.server.http.performing import perform, response_of
from cartserve.server.http.problems import status_of
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import loaded_model, services_of
from cartserve.server.pages.cases import case_fields, curl_arguments
from cartserve.server.pages.rendering import render
from cartserve.server.pages.training_form import for_the_form, more_settings
from cartserve.server.services.aliases import list_aliases
from cartserve.server.services.catalogue import CURSOR_FORM, LONGEST_SEARCH, get_model, list_models
from cartserve.server.services.views import ModelView
from cartserve.server.storage.models import Status
from cartserve.server.tasks.documents import draw_scorecard, outline_tree

_PAGE_SIZE = 50
_WAY_BACK = '<p style="margin: 1em; font: 15px system-ui"><a href="{}/">Back to the models</a></p>'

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


@router.get("/docs")
@needs(Right.NONE)
def api_docs_page(request: Request) -> Response:
    root = public_path(request, "")
    page = get_swagger_ui_html(
        openapi_url=f"{root}/openapi.json",
        title="API · cartserve",
        swagger_js_url=f"{root}/static-offline-docs/swagger-ui-bundle.js",
        swagger_css_url=f"{root}/static-offline-docs/swagger-ui.css",
        swagger_favicon_url=f"{root}/static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )
    way_back = _WAY_BACK.format(escape(root))
    return HTMLResponse(bytes(page.body).decode().replace("<body>", f"<body>{way_back}", 1))


@router.get("/ui/new")
@needs(Right.WRITE)
def upload_page(request: Request, like: str | None = None) -> Response:
    """With `like`, the form starts out with that model's request."""
    earlier = None if like is None else get_model(services_of(request), like)
    known = None if earlier is None else for_the_form(earlier)
    return render(request, "upload", earlier=earlier, known=known, more_settings=more_settings())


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
        alias_rule=ALIAS_RULE,
        n_trees=len(model.trees),
        has_intervals=has_intervals(model),
        models_url=public_url(request, "/models/"),
        curl_arguments=curl_arguments(fields, settings.has_key),
    )
