"""A short way past the framework, whose layers cost more than a prediction takes."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope

from cartserve.server.http.problems import ANSWERED_ERRORS, ErrorPage, answer_error

_MOST_QUERIES, _LONGEST_QUERY = 256, 512


class DirectRoute(APIRoute):
    """For an endpoint `(request, name: ModelName, ...)` whose other parameters are the query's.

    The framework checks a query the first time that it comes, and the route remembers what it
    made of it. From then on, the gateway has the route `respond` at once.
    """

    def __init__(self, path: str, endpoint: Callable[..., Awaitable[Response]], **more: Any):
        self._answer = endpoint
        self._arguments_by_query: dict[bytes, dict[str, Any]] = {b"": {}}

        @wraps(endpoint)
        async def remembering(request: Request, name: str, **arguments: Any) -> Response:
            self._remember(request.scope["query_string"], arguments)
            return await endpoint(request, name, **arguments)

        super().__init__(path, remembering, **more)

    def knows(self, query: bytes) -> bool:
        return query in self._arguments_by_query

    async def respond(self, scope: Scope, receive: Receive, error_page: ErrorPage) -> Response:
        """Only for a query that it `knows`."""
        scope["route"], request = self, Request(scope, receive)
        found = self.path_regex.match(scope["route_path"])
        assert found is not None
        arguments = self._arguments_by_query[scope["query_string"]]
        try:
            return await self._answer(request, found["id"], **arguments)
        except ANSWERED_ERRORS as error:
            return await answer_error(error_page, request, error)

    def _remember(self, query: bytes, arguments: dict[str, Any]) -> None:
        if len(self._arguments_by_query) >= _MOST_QUERIES:
            self._arguments_by_query = {b"": {}}
        if len(query) <= _LONGEST_QUERY:
            self._arguments_by_query[query] = arguments
