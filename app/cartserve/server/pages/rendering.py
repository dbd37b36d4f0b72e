"""Templates to pages, errors among them."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.types import Scope

from cartserve.basics.labels import label_text
from cartserve.server.http.forwarding import public_path
from cartserve.server.http.guard import Guard
from cartserve.server.http.rights import Right
from cartserve.server.http.routing import header

STATIC = Path(__file__).parent / "static"
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_NO_SUCH_ROUTE = "Not Found"

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"label": label_text, "zip": zip}


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """Every page knows what its visitor may do, and offers no more."""
    right, guard = right_of_visitor(request), request.scope["guard"]
    html = _templates.get_template(f"{template}.html").render(
        context,
        root=public_path(request, ""),
        may_read=right >= Right.READ,
        may_write=right >= Right.WRITE,
        is_signed_in=guard.has_key and right > Right.NONE,
    )
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
    return HTMLResponse(html.encode(errors="replace"), status, headers)


def right_of_visitor(request: Request) -> Right:
    guard: Guard = request.scope["guard"]
    return guard.right_held(request.scope["header_values"])


def is_page(path: str) -> bool:
    return path in ("/", "/ui") or path.startswith("/ui/")


def error_page(scope: Scope, status: int, detail: str) -> HTMLResponse | None:
    """For the pages' own addresses, and for any other that a browser is about to show."""
    request, path = Request(scope), scope["route_path"]
    if header(request, b"accept") == "application/json":  # A page's script is asking.
        return None
    if status == 401:
        if not (request.method == "GET" and is_page(path)):
            return None
        destination = f"{quote(path)}?{request.url.query}".removesuffix("?")
        return render(request, "sign_in", status, wrong=False, destination=destination)
    if not (is_page(path) or header(request, b"sec-fetch-dest") == "document"):
        return None
    detail = "There is nothing at this address." if detail == _NO_SUCH_ROUTE else detail
    return render(request, "error", status, detail=detail)
