"""The pages' routes."""

import json
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.types import Scope

from cartserve.errors import CartserveError, Damaged, StorageUnavailable
from cartserve.explain.wording import plain_value
from cartserve.exports.svg import legend_of
from cartserve.model.model import Model
from cartserve.model.picking import pick_tree
from cartserve.model.schema import Feature, Label, label_text
from cartserve.server.http.forwarding import public_path, public_url
from cartserve.server.http.keys import TICKET_COOKIE, Keys, ticket_for
from cartserve.server.http.performing import perform
from cartserve.server.http.problems import status_of
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import loaded_model, services_of
from cartserve.server.pages.charts import curve_chart
from cartserve.server.services.aliases import list_aliases
from cartserve.server.services.catalogue import CURSOR_FORM, get_model, list_models
from cartserve.server.services.context import Services
from cartserve.server.services.views import ModelView
from cartserve.server.tasks.bodies import bytes_of
from cartserve.server.tasks.documents import draw_for_page

STATIC = Path(__file__).parent / "static"
_PAGE_SIZE = 50
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"

router = APIRouter(include_in_schema=False)
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["label"] = label_text


def _page(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    html = _templates.get_template(f"{template}.html").render(
        context, root=public_path(request, "")
    )
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
    return HTMLResponse(html, status, headers)


def _error_page(request: Request, error: CartserveError) -> HTMLResponse:
    return _page(request, "error", status_of(error), detail=error.detail)


def sign_in_page(scope: Scope) -> Response | None:
    """What a browser gets in place of a page when it has no key."""
    request, path = Request(scope), scope["route_path"]
    if request.method == "GET" and (path == "/" or path.startswith("/ui/")):
        return _page(request, "sign_in", 401, wrong=False)
    return None


@router.post("/ui/sign-in")
@needs(Right.NONE)
def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    secret = key.strip().encode(errors="replace")
    if not Keys(services_of(request).settings).right_of_key(secret):
        return _page(request, "sign_in", 401, wrong=True)
    response = RedirectResponse(public_path(request, "/"), 303)
    secure = request.url.scheme == "https"
    response.set_cookie(
        TICKET_COOKIE,
        ticket_for(secret),
        path=public_path(request, "/"),
        max_age=services_of(request).settings.sign_in_seconds,
        httponly=True,
        samesite="strict",
        secure=secure,
    )
    return response


@router.get("/")
@needs(Right.READ)
def models_page(
    request: Request, cursor: Annotated[str | None, Query(pattern=CURSOR_FORM)] = None
) -> Response:
    services = services_of(request)
    try:
        page, aliases = list_models(services, cursor, _PAGE_SIZE), list_aliases(services).items
    except StorageUnavailable as error:
        return _error_page(request, error)
    return _page(request, "models", page=page, aliases=aliases)


@router.get("/ui/new")
@needs(Right.READ)
def upload_page(request: Request) -> Response:
    return _page(request, "upload")


@router.get("/ui/models/{name}")
@needs(Right.READ)
async def model_page(request: Request, name: str) -> Response:
    try:
        view = await run_in_threadpool(get_model, services_of(request), name)
        if view.status != "ready":
            return _page(request, "unfinished", view=view)
        loaded = await loaded_model(request, view.id)
    except Damaged as error:
        failed = view.model_copy(update={"status": "failed", "error": error.detail})
        return _page(request, "unfinished", status_of(error), view=failed)
    except CartserveError as error:
        return _error_page(request, error)
    try:
        with (await perform(request, partial(draw_for_page), [loaded])).answer as drawing:
            picture, no_picture = Markup(bytes_of(drawing).decode()), None
    except CartserveError as error:
        picture, no_picture = None, error.detail
    return await run_in_threadpool(_model_page, request, view, loaded.model, picture, no_picture)


def _model_page(
    request: Request, view: ModelView, model: Model, picture: Markup | None, no_picture: str | None
) -> Response:
    services = services_of(request)
    return _page(
        request,
        "model",
        view=view,
        score=model.outcome.score,
        picture=picture,
        no_picture=no_picture,
        legend=legend_of(pick_tree(model, 0)),
        curve=curve_chart(view.pruning_curve),
        inputs=[(feature, *_ends(feature)) for feature in model.used_features],
        curl=_curl_line(model, public_url(request, f"/models/{view.id}/predict"), services),
    )


def _ends(feature: Feature) -> list[Label | None]:
    return [
        None if end is None else plain_value(feature, end) for end in (feature.low, feature.high)
    ]


def _curl_line(model: Model, url: str, services: Services) -> str:
    row = {
        feature.name: feature.categories[0] if feature.categories else _ends(feature)[1]
        for feature in model.used_features
    }
    key = ' -H "Authorization: Bearer $KEY"' if services.settings.has_key else ""
    body = shlex.quote(json.dumps({"data": [row]}, ensure_ascii=False))
    return f"curl {shlex.quote(url)}{key} -H 'Content-Type: application/json' -d {body}"
