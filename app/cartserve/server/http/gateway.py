"""What every request passes: an id, the guard, the limit on its size, and the log."""

import asyncio
import re
from collections.abc import Awaitable
from random import getrandbits
from time import perf_counter
from typing import Any

from fastapi import FastAPI, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cartserve.errors import OverLimit
from cartserve.server.http.direct_routes import DirectRoute
from cartserve.server.http.forwarding import follow_proxy
from cartserve.server.http.guard import Guard, Refusal
from cartserve.server.http.monitoring import Monitor
from cartserve.server.http.problems import ErrorPage, internal_error, problem
from cartserve.server.http.rights import RouteRights
from cartserve.server.logs import describe_error, log_event, log_events
from cartserve.server.services.context import Services

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "DELETE", "PATCH", "OPTIONS"])


class RequestLog:
    """Requests that end in one turn of the event loop are recorded together, in its next turn."""

    def __init__(self, monitor: Monitor, writes_lines: bool) -> None:
        self._monitor, self._writes_lines = monitor, writes_lines
        self._ended: list[dict[str, Any]] = []

    def add(self, scope: Scope, status: int, seconds: float) -> None:
        if not self._ended:
            asyncio.get_running_loop().call_soon(self._record)
        self._ended.append(
            {
                "request_id": scope["request_id"],
                "method": scope["method"] if scope["method"] in _METHODS else "other",
                # The route's pattern, since a path or a query can hold anything.
                "route": getattr(scope.get("route"), "path", "other"),
                "status": status,
                "ms": int(seconds * 1e6) / 1000,
                "model_id": scope.get("model_id"),
            }
        )

    def _record(self) -> None:
        ended, self._ended = self._ended, []
        for request in ended:
            latency = self._monitor.latency_of(
                request["method"], request["route"], request["status"]
            )
            latency.observe(request["ms"] / 1000)
        if self._writes_lines:
            log_events("request", ended)


class Gateway:
    def __init__(
        self,
        app: FastAPI,
        services: Services,
        monitor: Monitor,
        error_page: ErrorPage,
    ) -> None:
        """`error_page` may answer a refused request, in place of the usual error."""
        self._app, self._error_page, settings = app, error_page, services.settings
        self._guard = Guard(settings, services.sign_outs)
        self._log = RequestLog(monitor, settings.access_log)
        self._for_routes = {
            "app": app,
            "services": services,
            "monitor": monitor,
            "guard": self._guard,
        }
        self._rights, self._max_bytes = RouteRights(app.routes), settings.max_bytes
        self._root_path, self._waiters_turn = settings.root_path, asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, headers = perf_counter(), 0, dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % getrandbits(64)

        def send_marked(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *marks]
            return send(message)

        scope.update(self._for_routes, request_id=request_id.decode(), header_values=headers)
        path = follow_proxy(scope, headers, self._root_path)
        _, _, needed_right, route = self._rights.find(scope["method"], path)
        refusal = self._guard.refusal(needed_right, headers)
        if b"transfer-encoding" in headers:
            receive = _limited(receive, self._max_bytes)
        elif refusal is None and int(headers.get(b"content-length", 0)) > self._max_bytes:
            refusal = Refusal(413, _too_large(self._max_bytes))
        if b"wait=" in scope["query_string"]:
            # Waiters come in crowds. One enters in each round of the loop, between predictions.
            async with self._waiters_turn:
                await asyncio.sleep(0)
        try:
            handler: ASGIApp = self._app
            if refusal is not None:
                handler = self._refuse(scope, *refusal)
            elif (
                isinstance(route, DirectRoute)
                and route.knows(scope["query_string"])
                and not self._app.user_middleware
            ):
                handler = await route.respond(scope, receive, self._error_page)
            await handler(scope, receive, send_marked)
        except Exception as error:
            log_event("unhandled", "error", request_id=scope["request_id"], **describe_error(error))
            if not status:
                await internal_error(path)(scope, receive, send_marked)
        self._log.add(scope, status, perf_counter() - started)

    def _refuse(self, scope: Scope, status: int, detail: str) -> Response:
        response = self._error_page(scope, status, detail)
        response = response or problem(scope["route_path"], status, detail)
        if status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def _limited(receive: Receive, most_bytes: int) -> Receive:
    """For a body that does not say how long it is."""
    n_bytes = 0

    async def receive_within_limit() -> Message:
        nonlocal n_bytes
        message = await receive()
        n_bytes += len(message.get("body", b""))
        if n_bytes > most_bytes:
            raise OverLimit(_too_large(most_bytes))
        return message

    return receive_within_limit


def _too_large(most_bytes: int) -> str:
    return f"The request has over {most_bytes:,} bytes, the limit (CARTSERVE_MAX_BYTES)."
