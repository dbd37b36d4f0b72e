"""A log line and a measurement for each request."""

import asyncio
from typing import Any

from starlette.types import Scope

from cartserve.server.http.monitoring import Monitor
from cartserve.server.logs import log_events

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
