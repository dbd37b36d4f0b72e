"""JSON predictions skip FastAPI's layers, which cost more than the prediction does."""

import re

from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from cartserve.errors import CartserveError
from cartserve.server.http.bodies import is_form
from cartserve.server.http.problems import answer_error
from cartserve.server.routes.predictions import predict, router

_PREDICTION = re.compile(r"/models/([^/]+)/predict")


class Shortcut:
    """Calls the same endpoint that FastAPI would. Uploads and queries take the long way."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        (self._route,) = (r for r in router.routes if getattr(r, "endpoint", None) is predict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and _PREDICTION.fullmatch(scope["path"])
        if not found or scope["query_string"] or is_form(request := Request(scope, receive)):
            await self._app(scope, receive, send)
            return
        scope.update(app=self._app, route=self._route)
        try:
            response = await predict(request, found[1])
        except (CartserveError, ClientDisconnect, OSError) as error:
            response = await answer_error(request, error)
        await response(scope, receive, send)
