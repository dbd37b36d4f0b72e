"""Liveness, readiness and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from cartserve import __version__
from cartserve.server.http.problems import documented
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import monitor_of, services_of
from cartserve.server.services.catalogue import check_readiness

router = APIRouter(tags=["operations"], responses=documented())


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/health", name="health")
@router.get("/health/live")
@needs(Right.ANY_HOST)
async def live() -> Health:
    """The process answers. Needs no key."""
    return Health()


@router.get("/health/ready")
@needs(Right.ANY_HOST)
async def ready(request: Request) -> Health:
    """The database and any prediction log work too, and uploads can be read. Needs no key."""
    await check_readiness(services_of(request))
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
@needs(Right.READ)
async def metrics(request: Request) -> Response:
    """For Prometheus."""
    await monitor_of(request).update_live_scores()
    text = await run_in_threadpool(generate_latest, monitor_of(request).registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
