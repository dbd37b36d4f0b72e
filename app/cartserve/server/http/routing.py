"""What all routes share."""

from typing import Annotated, Any

import orjson
from fastapi import Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.server.services.cache import Served
from cartserve.server.services.context import Services

ModelName = Annotated[str, Path(alias="id", description="A model's id, or an alias.")]


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def served_model(request: Request, name: str) -> Served:
    cache = services_of(request).cache
    served = cache.peek(name) or await run_in_threadpool(cache.get, name)
    request.scope["model_id"] = served.id
    return served


def json_response(content: Any) -> Response:
    text = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(text, media_type="application/json")
