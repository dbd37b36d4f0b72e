"""Errors as RFC 9457 problem documents or, under /v2, as that protocol asks."""

import errno
from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from cartserve import errors
from cartserve.data.fields import first_problem
from cartserve.server.temporary_files import is_temporary_folder_gone

ErrorPage = Callable[[Scope, int, str], Response | None]
"""Shows a status and its cause to a person in a browser. None for all other callers."""

MEDIA_TYPE = "application/problem+json"
_STATUS = {
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.OverLimit: 413,
    errors.BadInput: 422,
    errors.QueueFull: 429,
    errors.Busy: 503,
    errors.StorageUnavailable: 503,
    errors.StorageFull: 503,
}
_MEANING = {
    400: "The request is malformed.",
    401: "No valid key.",
    403: "The key lacks the right, or the Host or Origin is foreign.",
    404: "No such model or alias.",
    409: "The model is not ready, failed, is damaged or is held by an alias. Or the alias moved.",
    413: "Over a limit.",
    422: "Bad input.",
    429: "The queue is full.",
    503: "Storage is unavailable, or heavy requests use up the budget.",
}
ANSWERED_ERRORS = (
    errors.CartserveError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    OSError,
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    field: str | None = None
    column: str | None = None
    row: int | None = None


class ProtocolError(BaseModel):
    error: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": _MEANING[status], "content": content}
        for status in sorted({401, 403, 422, 503, *statuses})
    }


def documented_for_protocol(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"description": _MEANING[status], "model": ProtocolError}
        for status in sorted({401, 403, 422, 503, *statuses})
    }


def problem(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None, **where: object
) -> Response:
    detail = detail.encode(errors="replace").decode()
    if status in (429, 503):
        headers = {"Retry-After": "5"}
    if path == "/v2" or path.startswith("/v2/"):
        status = 400 if status == 422 else status
        return Response(orjson.dumps({"error": detail}), status, headers, "application/json")
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    body |= {"detail": detail} | {key: value for key, value in where.items() if value is not None}
    return Response(orjson.dumps(body), status, headers, MEDIA_TYPE)


def status_of(error: errors.CartserveError) -> int:
    return next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)


def internal_error(path: str) -> Response:
    return problem(path, 500, "An internal error. The log has it under this X-Request-Id.")


async def answer_error(error_page: ErrorPage, request: Request, error: Exception) -> Response:
    where: dict[str, Any] = {}
    if isinstance(error, RequestValidationError):
        error = first_problem(error.errors())
    if isinstance(error, errors.CartserveError):
        status, detail = status_of(error), error.detail
        where = {"field": error.field, "column": error.column, "row": error.row}
    elif isinstance(error, HTTPException):
        status, detail, where = error.status_code, error.detail, {"headers": error.headers}
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "The request was cut short."
    elif isinstance(error, OSError) and error.errno in _NO_ROOM:
        status, detail = 503, "The disk for temporary files is full."
    elif isinstance(error, OSError) and is_temporary_folder_gone():
        status, detail = 503, "The folder for temporary files is gone, and cannot be made again."
    else:
        raise error
    page = error_page(request.scope, status, detail)
    return page or problem(request.scope["route_path"], status, detail, **where)


def handle_errors(app: FastAPI, error_page: ErrorPage) -> None:
    for kind in ANSWERED_ERRORS:
        app.add_exception_handler(kind, partial(answer_error, error_page))
    app.add_exception_handler(
        Exception, lambda request, _: internal_error(request.scope["route_path"])
    )
