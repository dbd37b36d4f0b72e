"""What all routes share."""

import asyncio
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import Path, Query, Request
from fastapi.concurrency import run_in_threadpool

from cartserve.server.http.monitoring import Monitor
from cartserve.server.services.context import Services
from cartserve.server.tasks.loaded_models import LoadedModel

ModelName = Annotated[str, Path(alias="id", description="A model's id, or an alias.")]
KeyColumn = Annotated[
    str | None,
    Query(min_length=1, description="Keep each answer under this column's value, for its outcome."),
]
Counts = Annotated[
    bool, Query(description="With `false` it is a trial, which leaves no drift counts and no keys.")
]
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def services_of(request: Request) -> Services:
    services: Services = request.scope["services"]
    return services


def monitor_of(request: Request) -> Monitor:
    monitor: Monitor = request.scope["monitor"]
    return monitor


def header(request: Request, name: bytes) -> str:
    """Empty if it is absent, where `request.headers.get` would raise and catch an error."""
    return str(request.scope["header_values"].get(name, b""), "latin-1")


async def loaded_model(request: Request, name: str) -> LoadedModel:
    cache = services_of(request).cache
    if (loaded := cache.peek(name)) is None:
        # Those who wait for the same model wait here, and not each on one of the few threads.
        async with _turns.setdefault(name, asyncio.Lock()):
            loaded = await run_in_threadpool(cache.get, name)
        if not loaded.model.is_single_tree:
            services_of(request).pool.load_kernels()
    request.scope["model_id"] = loaded.id
    return loaded


async def check_model(request: Request, name: str) -> str:
    """Give a ready model's id, or refuse. It is not loaded."""
    cache = services_of(request).cache
    loaded = cache.peek(name)
    model_id = loaded.id if loaded else await run_in_threadpool(cache.id_of, name)
    request.scope["model_id"] = model_id
    return model_id
