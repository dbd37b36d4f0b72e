"""Post how decisions turned out, read the live score, and find or delete a key."""

from contextlib import closing
from functools import partial
from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.reports.live import LiveScore
from cartserve.server.http.performing import perform
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import ModelName, loaded_model, monitor_of, services_of
from cartserve.server.schemas.outcomes import KeptKeys, TakenOutcomes
from cartserve.server.schemas.requests import OutcomesRequest, table_body
from cartserve.server.services import outcomes
from cartserve.server.tasks.outcomes import read_outcomes

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["outcomes"])

Key = Annotated[str, Path(description="A value of the column that a prediction named in `key`.")]


@router.post(
    "/models/{id}/outcomes",
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(OutcomesRequest),
)
@needs(Right.WRITE)
async def post_outcomes(request: Request, name: ModelName) -> TakenOutcomes:
    """Keys with their true labels. Sent to an alias, they reach every model in its history."""
    services = services_of(request)
    reach = await run_in_threadpool(outcomes.reach_of, services, name)
    model_id = reach.rows[0].id
    read = await perform(request, partial(read_outcomes, other_classes=reach.classes), [model_id])
    with closing(read.output):
        await services.keeper.write()
        taken = await run_in_threadpool(
            outcomes.store_outcomes, services, reach, read.output, read.value
        )
    await monitor_of(request).live_scores.follow(
        await loaded_model(request, model_id), taken.matched
    )
    return taken


@router.get("/models/{id}/outcomes", response_model=LiveScore, responses=documented(404, 409))
@needs(Right.READ)
async def get_outcomes(request: Request, name: ModelName) -> Response:
    """The score on the answers whose outcomes are known, in all and by month. It has no keys."""
    report = await monitor_of(request).live_scores.report(await loaded_model(request, name))
    return Response(orjson.dumps(report), media_type="application/json")


@router.get("/models/{id}/keys/{key:path}", responses=documented(404, 409))
@needs(Right.WRITE)
async def get_key(request: Request, name: ModelName, key: Key) -> KeptKeys:
    """All that is kept under one key. It takes the key that may do everything."""
    await services_of(request).keeper.write()
    return await run_in_threadpool(outcomes.find_key, services_of(request), name, key)


@router.delete("/models/{id}/keys/{key:path}", status_code=204, responses=documented(404, 409))
@needs(Right.WRITE)
async def delete_key(request: Request, name: ModelName, key: Key) -> None:
    """Its answer and its outcome go with it. An alias reaches every model in its history."""
    await services_of(request).keeper.write()
    await run_in_threadpool(outcomes.forget_key, services_of(request), name, key)
