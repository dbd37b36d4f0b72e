"""What every route that predicts does with an answer before it is sent."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.server.http.performing import response_of
from cartserve.server.http.routing import monitor_of, services_of
from cartserve.server.tasks.results import Result, Served


def logged_as(request: Request) -> str | None:
    """The request's id, if predictions are logged."""
    return request.scope["request_id"] if services_of(request).prediction_log else None


async def answer(
    request: Request,
    result: Result[Served],
    media_type: str = "application/json",
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Log the rows, count them, and give the response."""
    services, served = services_of(request), result.value
    if services.prediction_log is not None:
        await run_in_threadpool(services.prediction_log.append, result.output, served.n_log_bytes)
    services.counter.add(request.scope["model_id"], served)
    monitor_of(request).count_predictions(served)
    return response_of(result, media_type, headers, served.n_log_bytes)
