"""A short way past the framework, whose layers cost more than a prediction takes."""

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope

from cartserve.server.http.problems import ANSWERED_ERRORS, ErrorPage, answer_error


class DirectRoute(APIRoute):
    """For an endpoint `(request, name: ModelName, ...)` whose other parameters have defaults.

    With no query to solve and no middleware to pass, the gateway has it `respond` at once.
    """

    async def respond(self, scope: Scope, receive: Receive, error_page: ErrorPage) -> Response:
        scope["route"], request = self, Request(scope, receive)
        found = self.path_regex.match(scope["route_path"])
        assert found is not None
        try:
            response: Response = await self.endpoint(request, found["id"])
        except ANSWERED_ERRORS as error:
            return await answer_error(error_page, request, error)
        return response
