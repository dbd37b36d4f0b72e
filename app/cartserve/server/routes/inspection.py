"""A model's score, its tree and its exports."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from cartserve.exports.formats import FILE_KINDS, Format, export
from cartserve.exports.node_list import NodeList, as_nodes
from cartserve.exports.sql_cells import Dialect
from cartserve.server.http.bodies import with_upload
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import ModelName, json_response, loaded_model
from cartserve.server.http.schemas import ComparisonRequest, ScoreRequest, table_body
from cartserve.server.http.threads import off_loop
from cartserve.server.tasks import scoring
from cartserve.server.tasks.scoring import Comparison, ModelScore

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["scores and trees"])


@router.get("/models/{id}/score", response_model_exclude_none=True, responses=documented(404, 409))
@needs(Right.READ)
async def get_score(request: Request, name: ModelName) -> ModelScore:
    """The score from training, on rows that the scored tree did not see."""
    return scoring.stored_score(await loaded_model(request, name))


@router.post(
    "/models/{id}/score",
    response_model_exclude_none=True,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(ScoreRequest),
)
@needs(Right.READ)
async def score_table(request: Request, name: ModelName) -> ModelScore:
    """The score on a labelled table."""
    loaded = await loaded_model(request, name)
    return await with_upload(request, lambda upload: scoring.score_table(loaded, upload))


@router.post(
    "/models/{id}/compare/{other}",
    response_model_exclude_none=True,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(ComparisonRequest),
)
@needs(Right.READ)
async def compare_models(
    request: Request, name: ModelName, other: Annotated[str, Path(description="An id or alias.")]
) -> Comparison:
    """Both models' scores on one table, and the rows whose decision changes."""
    second, first = await loaded_model(request, other), await loaded_model(request, name)
    return await with_upload(request, lambda upload: scoring.compare(first, second, upload))


@router.get("/models/{id}/tree", response_model=NodeList, responses=documented(404, 409))
@needs(Right.READ)
async def get_tree(request: Request, name: ModelName) -> Response:
    """The nodes as a flat list, so that depth is no problem for any JSON parser."""
    loaded = await loaded_model(request, name)
    return await off_loop(
        lambda: json_response({"model_id": loaded.id, "nodes": as_nodes(loaded.model)}),
        loaded.n_bytes,
    )


@router.get(
    "/models/{id}/export",
    response_class=Response,
    responses={200: {"content": {kind.media_type: {} for kind in FILE_KINDS.values()}}}
    | documented(404, 409),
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
) -> Response:
    loaded, kind = await loaded_model(request, name), FILE_KINDS[format]
    content = await off_loop(lambda: export(loaded.model, format, dialect, table), loaded.n_bytes)
    headers = {
        "X-Model-Id": loaded.id,
        "Content-Disposition": f'inline; filename="{loaded.id}.{kind.extension}"',
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    }
    return Response(content, headers=headers, media_type=kind.media_type)
