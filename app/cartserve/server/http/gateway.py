"""What every request passes: an id, the guard, a log line and a measurement."""

import os
import re
from collections.abc import Callable
from time import perf_counter

from fastapi import FastAPI, Response
from starlette.types import Message, Receive, Scope, Send

from cartserve.server.http.guard import Guard, Refusal
from cartserve.server.http.monitoring import Monitor
from cartserve.server.http.problems import internal_error, problem, too_large
from cartserve.server.http.rights import RouteRights
from cartserve.server.logs import describe_error, log_event
from cartserve.server.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "DELETE", "PATCH", "OPTIONS"])


class Gateway:
    def __init__(
        self,
        app: FastAPI,
        settings: Settings,
        monitor: Monitor,
        sign_in_page: Callable[[Scope], Response | None],
    ) -> None:
        """`sign_in_page` may answer a request without a key, in place of the usual error."""
        self._app, self._monitor, self._sign_in_page = app, monitor, sign_in_page
        self._guard, self._access_log = Guard(settings), settings.access_log
        self._rights, self._max_bytes = RouteRights(app.routes), settings.max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, headers = perf_counter(), 0, dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = os.urandom(8).hex().encode()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        needed_right = self._rights.needed_for(scope["method"], scope["path"])
        refusal = self._guard.refusal(needed_right, headers)
        # Starlette enforces this limit too, but would answer in plain text.
        if refusal is None and int(headers.get(b"content-length", 0)) > self._max_bytes:
            refusal = Refusal(413, too_large(self._max_bytes))
        handler = self._app if refusal is None else self._refuse(scope, *refusal)
        try:
            await handler(scope, receive, send_marked)
        except Exception as error:
            log_event("unhandled", "error", request_id=request_id.decode(), **describe_error(error))
            if not status:
                await internal_error(scope["path"])(scope, receive, send_marked)
        seconds = perf_counter() - started
        # The route's pattern, since a path or a query can hold anything.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._monitor.latency_of(method, route, status).observe(seconds)
        if self._access_log:
            log_event(
                "request",
                request_id=request_id.decode(),
                method=method,
                route=route,
                status=status,
                ms=round(seconds * 1000, 2),
                model_id=scope.get("model_id"),
            )

    def _refuse(self, scope: Scope, status: int, detail: str) -> Response:
        if status != 401:
            return problem(scope["path"], status, detail)
        response = self._sign_in_page(scope) or problem(scope["path"], status, detail)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
