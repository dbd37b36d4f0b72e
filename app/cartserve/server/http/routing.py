"""What all routes share."""

from typing import Annotated

from fastapi import Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from cartserve.server.http.monitoring import Monitor
from cartserve.server.services.context import Services
from cartserve.server.tasks.loaded_models import LoadedModel

ModelName = Annotated[str, Path(alias="id", description="A model's id, or an alias.")]


class ModelRoute(APIRoute):
    """For an endpoint `(request, name: ModelName, ...)` whose other parameters have defaults.

    Solving parameters costs FastAPI more than a prediction takes, so it is spared that where
    there is no query to solve.
    """

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["query_string"] or scope["method"] not in (self.methods or ()):
            await super().handle(scope, receive, send)
        else:
            response = await self.endpoint(Request(scope, receive), scope["path_params"]["id"])
            await response(scope, receive, send)


def services_of(request: Request) -> Services:
    services: Services = request.app.state["services"]
    return services


def monitor_of(request: Request) -> Monitor:
    monitor: Monitor = request.app.state["monitor"]
    return monitor


def header(request: Request, name: bytes) -> str:
    """Empty if it is absent, where `request.headers.get` would raise and catch an error."""
    for key, value in request.scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return ""


async def loaded_model(request: Request, name: str) -> LoadedModel:
    cache = services_of(request).cache
    loaded = cache.peek(name) or await run_in_threadpool(cache.get, name)
    request.scope["model_id"] = loaded.id
    return loaded
