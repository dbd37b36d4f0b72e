"""Sign a browser in and out."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from cartserve.server.http.forwarding import public_path
from cartserve.server.http.keys import TICKET_COOKIE, Keys, ticket_for
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import services_of
from cartserve.server.pages.rendering import is_page, render

router = APIRouter(include_in_schema=False)


@router.post("/ui/sign-in")
@needs(Right.NONE)
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", destination: Annotated[str, Form()] = "/"
) -> Response:
    settings, secret = services_of(request).settings, key.strip().encode(errors="replace")
    if not Keys(settings).right_of_key(secret):
        return render(settings, request, "sign_in", 401, wrong=True, destination=destination)
    response = RedirectResponse(public_path(request, _own_page(destination)), 303)
    response.set_cookie(
        TICKET_COOKIE,
        ticket_for(secret),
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
    response = RedirectResponse(public_path(request, "/"), 303)
    response.delete_cookie(TICKET_COOKIE, path=public_path(request, "/"))
    return response


def _own_page(destination: str) -> str:
    """Anything else leads to the list, so that no link can send a visitor elsewhere."""
    path = destination.partition("?")[0]
    return destination if is_page(path) and ".." not in unquote(path) else "/"
