"""Assemble the HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from cartserve import __version__
from cartserve.server.http.gateway import Gateway
from cartserve.server.http.monitoring import Monitor
from cartserve.server.http.problems import handle_errors
from cartserve.server.http.rights import Right, handler_of, needs
from cartserve.server.logs import log_event
from cartserve.server.openapi import complete_openapi
from cartserve.server.pages import routes as pages
from cartserve.server.pages import signing
from cartserve.server.pages.rendering import STATIC, error_page
from cartserve.server.routes import aliases, health, inspection, models, outcomes, predictions
from cartserve.server.services.context import Services
from cartserve.server.v2 import routes as protocol

_REFRESH_SECONDS, _SECONDS_FOR_LAST_COUNTS = 0.4, 2
_DESCRIPTION = (
    "Train CART decision trees, and serve them. Run the example of `POST /models`, then use the "
    "`id` that it returns in the other routes, whose examples fit that model."
)


def build_app(services: Services) -> ASGIApp:
    api = build_api(services)
    return Gateway(api, services, api.state.monitor, error_page)


def build_api(services: Services) -> FastAPI:
    """All routes, without the gateway that guards them."""
    api = FastAPIOffline(
        title="cartserve",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,  # The pages serve it, with a way back to them.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_background_work,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    api.state.services, api.state.monitor = services, Monitor(services)
    docs_routes = api.routes.copy()
    for route in docs_routes:
        needs(Right.NONE)(handler_of(route))
    # One flat list, with the busiest first, is the quickest to search.
    api.routes.clear()
    api_modules = (predictions, protocol, models, inspection, outcomes, aliases, health)
    for module in (*api_modules, pages, signing):
        api.routes.extend(module.router.routes)
    api.mount("/static", needs(Right.NONE)(StaticFiles(directory=STATIC)))
    api.routes.extend(docs_routes)
    handle_errors(api, error_page)
    complete_openapi(api)
    return api


@asynccontextmanager
async def _background_work(app: FastAPI) -> AsyncIterator[None]:
    services: Services = app.state.services
    services.pool.start()
    await asyncio.to_thread(services.sign_outs.refresh)
    writing = services.counter.keep_writing(), services.keeper.keep_writing()
    tasks = [asyncio.create_task(work) for work in (_follow_other_processes(services), *writing)]
    yield
    for task in tasks:
        task.cancel()
    await services.keeper.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(services.counter.write(), _SECONDS_FOR_LAST_COUNTS)


async def _follow_other_processes(services: Services) -> None:
    def refresh() -> None:
        services.cache.refresh()
        services.sign_outs.refresh()

    is_failing = False
    while True:
        try:
            await asyncio.to_thread(refresh)
            is_failing = False
        except Exception as error:  # Loaded models answer on, whatever the trouble.
            if not is_failing:
                log_event("refresh_failed", "warning", error=type(error).__name__)
            is_failing = True
        await asyncio.sleep(_REFRESH_SECONDS)
