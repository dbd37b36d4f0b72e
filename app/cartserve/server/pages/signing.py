"""Sign a browser in and out."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from cartserve.errors import StorageUnavailable
from cartserve.server.http.forwarding import public_path
from cartserve.server.http.guard import ticket_in
from cartserve.server.http.keys import TICKET_COOKIE, Keys, Ticket
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import services_of
from cartserve.server.pages.rendering import is_page, render, right_of_visitor

router = APIRouter(include_in_schema=False)

_ONLY_HERE = "This browser is signed out, but a copy of its cookie would work until it expires."


@router.get("/ui/sign-in")
@needs(Right.NONE)
def sign_in_page(request: Request) -> Response:
    if right_of_visitor(request) > Right.NONE:
        return RedirectResponse(public_path(request, "/"), 303)
    return render(request, "sign_in", wrong=False, destination="/")


@router.post("/ui/sign-in")
@needs(Right.NONE)
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", destination: Annotated[str, Form()] = "/"
) -> Response:
    settings, secret = services_of(request).settings, key.strip().encode(errors="replace")
    if not Keys(settings).right_of_key(secret):
        return render(request, "sign_in", 401, wrong=True, destination=destination)
    response = RedirectResponse(public_path(request, _own_page(destination)), 303)
    response.set_cookie(
        TICKET_COOKIE,
        Ticket.new(secret, settings.sign_in_seconds).as_text(),
        path=public_path(request, "/"),
        max_age=settings.sign_in_seconds,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return response


@router.post("/ui/sign-out")
@needs(Right.NONE)
def sign_out(request: Request) -> Response:
    """The ticket ends in every process, so that no copy of the cookie works either."""
    services, ticket = services_of(request), ticket_in(request.scope["header_values"])
    response: Response = RedirectResponse(public_path(request, "/"), 303)
    if ticket is not None and Keys(services.settings).right_of_ticket(ticket):
        try:
            services.sign_outs.add(ticket.id, ticket.expires_at)
        except StorageUnavailable as error:
            detail = f"{_ONLY_HERE} {error.detail}"
            response = render(request, "error", 503, detail=detail)
    response.delete_cookie(TICKET_COOKIE, path=public_path(request, "/"))
    return response


def _own_page(destination: str) -> str:
    """Anything else leads to the list, so that no link can send a visitor elsewhere."""
    path = destination.partition("?")[0]
    is_own = is_page(path) and ".." not in unquote(path)
    return destination if is_own and not path.startswith("/ui/sign-") else "/"
