"""Each route declares the right that it needs. One that declares none is closed to everybody."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute, Mount

Handler = TypeVar("Handler")


class Right(IntEnum):
    """Each includes those before it."""

    ANY_HOST = -1
    """Not even the `Host` is checked, since a probe sends the address that it found."""
    NONE = 0
    READ = 1
    """Predict, and read."""
    WRITE = 2


def needs(right: Right) -> Callable[[Handler], Handler]:
    """Declare the right on an endpoint, or on a mounted application."""

    def declare(handler: Handler) -> Handler:
        handler.needed_right = right  # type: ignore[attr-defined]
        return handler

    return declare


def handler_of(route: BaseRoute) -> object:
    return route.app if isinstance(route, Mount) else getattr(route, "endpoint", None)


class RouteRight(NamedTuple):
    path: re.Pattern[str]
    methods: set[str] | None
    """None for all."""
    right: Right | None
    """None if the route declares none."""
    route: BaseRoute | None = None


_NO_ROUTE = RouteRight(re.compile(""), None, Right.READ)
"""That right is enough to learn that there is no such route."""


class RouteRights:
    """Read from the application's own routes, and matched in their order."""

    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        self._routes = [
            RouteRight(
                path=route.path_regex,
                methods=route.methods,
                right=getattr(handler_of(route.original_route), "needed_right", None),
                route=route.original_route,
            )
            for route in iter_route_contexts(routes)
        ]

    def find(self, method: str, path: str) -> RouteRight:
        method = "GET" if method == "HEAD" else method
        for route in self._routes:
            if route.path.match(path) and (route.methods is None or method in route.methods):
                return route
        return _NO_ROUTE
