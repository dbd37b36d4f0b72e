"""Assemble the HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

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
from cartserve.server.routes import aliases, health, inspection, models, predictions
from cartserve.server.services.context import Services
from cartserve.server.v2 import routes as protocol

_REFRESH_SECONDS = 0.4
_DESCRIPTION = (
    "Train CART decision trees, and serve them. Run the example of `POST /models`, then use the "
    "`id` that it returns in the other routes, whose examples fit that model."
)


def build_app(services: Services) -> ASGIApp:
    api = build_api(services)
    return Gateway(
        api, services.settings, api.state.monitor, partial(error_page, services.settings)
    )


def build_api(services: Services) -> FastAPI:
    """All routes, without the gateway that guards them."""
    api = FastAPIOffline(
        title="cartserve",
        version=__version__,
        description=_DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_follow_other_processes,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        swagger_ui_parameters={"validatorUrl": None},
    )
    api.state.services, api.state.monitor = services, Monitor(services)
    docs_routes = api.routes.copy()
    for route in docs_routes:
        needs(Right.NONE)(handler_of(route))
    # One flat list, with the busiest first, is the quickest to search.
    api.routes.clear()
    for module in (predictions, protocol, models, inspection, aliases, health, pages, signing):
        api.routes.extend(module.router.routes)
    api.mount("/static", needs(Right.NONE)(StaticFiles(directory=STATIC)))
    api.routes.extend(docs_routes)
    handle_errors(api, partial(error_page, services.settings))
    complete_openapi(api)
    return api


@asynccontextmanager
async def _follow_other_processes(app: FastAPI) -> AsyncIterator[None]:
    async def follow() -> None:
        is_failing = False
        while True:
            try:
                await asyncio.to_thread(app.state.services.cache.refresh)
                is_failing = False
            except Exception as error:  # Loaded models answer on, whatever the trouble.
                if not is_failing:
                    log_event("refresh_failed", "warning", error=type(error).__name__)
                is_failing = True
            await asyncio.sleep(_REFRESH_SECONDS)

    app.state.services.pool.start()
    task = asyncio.create_task(follow())
    yield
    task.cancel()
