"""A model's score, its tree and its exports."""

from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from cartserve.errors import BadInput
from cartserve.exports.formats import FILE_KINDS, Format
from cartserve.exports.node_list import NodeList
from cartserve.exports.scorecard import Points, Positive
from cartserve.exports.sql_dialects import Dialect
from cartserve.model.schema import DatePart
from cartserve.reports.comparison import Comparison
from cartserve.reports.score import ModelScore
from cartserve.server.http.performing import perform, response_of
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import (
    ModelName,
    check_model,
    loaded_model,
    monitor_of,
    services_of,
)
from cartserve.server.schemas.requests import (
    ComparisonRequest,
    PredictionRequest,
    ScoreRequest,
    table_body,
)
from cartserve.server.schemas.scoring import (
    ModelDependence,
    ModelDrift,
    ServedDrift,
)
from cartserve.server.services.catalogue import for_report, get_about, training_files
from cartserve.server.services.served_drift import served_drift
from cartserve.server.tasks import documents, scoring
from cartserve.server.tasks.cheap_work import is_cheap_score
from cartserve.server.tasks.explaining import write_dependence

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["scores and trees"])

TreeIndex = Annotated[int | None, Query(ge=0, description="One tree of many, counted from 0.")]


@router.get("/models/{id}/score", response_model=ModelScore, responses=documented(404, 409))
@needs(Right.READ)
async def get_score(request: Request, name: ModelName) -> Response:
    """The score from training, on rows that the scored tree did not see."""
    return response_of(
        await perform(request, partial(scoring.stored_score), [name], is_cheap_score)
    )


@router.post(
    "/models/{id}/score",
    response_model=ModelScore,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(ScoreRequest),
)
@needs(Right.READ)
async def score_table(request: Request, name: ModelName) -> Response:
    """The score on a labelled table."""
    return response_of(await perform(request, partial(scoring.score_table), [name]))


@router.post(
    "/models/{id}/compare/{other}",
    response_model=Comparison,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(ComparisonRequest),
)
@needs(Right.READ)
async def compare_models(
    request: Request, name: ModelName, other: Annotated[str, Path(description="An id or alias.")]
) -> Response:
    """Both models' scores on one table, which is better, and the rows whose decision changes."""
    files = await run_in_threadpool(training_files, services_of(request), [name, other])
    task = partial(scoring.compare, training_files=files)
    return response_of(await perform(request, task, [name, other]))


@router.post(
    "/models/{id}/drift",
    response_model=ModelDrift,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(PredictionRequest),
)
@needs(Right.READ)
async def check_drift(request: Request, name: ModelName) -> Response:
    """How far a table's columns, and the answers for it, have moved from the training rows."""
    return response_of(await perform(request, partial(scoring.check_drift), [name]))


@router.get("/models/{id}/drift", responses=documented(404, 409))
@needs(Right.READ)
async def get_drift(
    request: Request,
    name: ModelName,
    since: Annotated[
        str | None, Query(description="The first day that counts, in UTC, such as 2025-06-01.")
    ] = None,
) -> ServedDrift:
    """How far the rows that the model has answered have moved from the training rows."""
    services, first_day = services_of(request), date.min if since is None else _day_in_utc(since)
    loaded = await loaded_model(request, name)
    await services.counter.write()
    return await run_in_threadpool(served_drift, services, loaded, first_day)


def _day_in_utc(text: str) -> date:
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
    except (ValueError, OverflowError):
        raise BadInput("`since` must be a day, such as 2025-06-01.", field="since") from None


@router.get(
    "/models/{id}/dependence", response_model=ModelDependence, responses=documented(404, 409)
)
@needs(Right.READ)
async def get_dependence(
    request: Request,
    name: ModelName,
    column: Annotated[str, Query(description="One of the model's features.")],
    for_class: Annotated[
        str | None, Query(description="By default the positive class, or else the commonest.")
    ] = None,
    part: Annotated[DatePart | None, Query(description="Move only this part of a date.")] = None,
) -> Response:
    """The mean prediction at each value of a column: its partial dependence."""
    task = partial(write_dependence, column=column, for_class=for_class, part=part)
    return response_of(await perform(request, task, [name]))


@router.get("/models/{id}/tree", response_model=NodeList, responses=documented(404, 409, 413))
@needs(Right.READ)
async def get_tree(request: Request, name: ModelName, tree: TreeIndex = None) -> Response:
    """The nodes as a flat list, so that depth is no problem for any JSON parser."""
    return response_of(await perform(request, partial(documents.list_nodes, tree=tree), [name]))


@router.get(
    "/models/{id}/export",
    response_class=Response,
    responses={200: {"content": {kind.media_type: {} for kind in FILE_KINDS.values()}}}
    | documented(404, 409, 413),
)
@needs(Right.READ)
async def export_model(
    request: Request,
    name: ModelName,
    format: Format = "json",  # noqa: A002 - the public name
    dialect: Annotated[Dialect, Query(description="For `sql`.")] = "sqlite",
    table: Annotated[
        str, Query(min_length=1, max_length=200, description="For `sql`. May be schema.table.")
    ] = "data",
    tree: TreeIndex = None,
    probabilities: Annotated[
        bool, Query(description="For `sql`: add a column for each class.")
    ] = False,
    leaf: Annotated[bool, Query(description="For `sql`: add the leaf of a single tree.")] = False,
    points: Annotated[
        Points, Query(description="For `scorecard`: the total at those `odds`. By default 600.")
    ] = None,
    odds: Annotated[
        Positive, Query(description="For `scorecard`: against the positive class. By default 50.")
    ] = None,
    points_to_double: Annotated[
        Positive, Query(description="For `scorecard`: what doubles the odds. By default 20.")
    ] = None,
) -> Response:
    model_id, kind = await check_model(request, name), FILE_KINDS[format]
    about = record = None
    if format == "json":
        about = await run_in_threadpool(get_about, services_of(request), model_id)
    elif format == "report":
        about, record = await run_in_threadpool(for_report, services_of(request), model_id)
        loaded = await loaded_model(request, model_id)
        record["live"] = await monitor_of(request).live_scores.report(loaded)
    sql = {"dialect": dialect, "table": table, "probabilities": probabilities, "leaf": leaf}
    scale = {"points": points, "odds": odds, "points_to_double": points_to_double}
    task = partial(
        documents.export_model,
        name=format,
        sql=sql,
        tree=tree,
        about=about,
        scale=scale,
        record=record,
    )
    headers = {
        "X-Model-Id": model_id,
        "Content-Disposition": f'inline; filename="{model_id}.{kind.extension}"',
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    }
    return response_of(await perform(request, task, [model_id]), kind.media_type, headers)
