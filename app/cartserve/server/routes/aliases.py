"""Point a stable name at a model, move it, and roll it back."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from cartserve.server.http.performing import perform
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import services_of
from cartserve.server.schemas.about import LONGEST_COMMENT, AliasTarget
from cartserve.server.schemas.requests import json_body
from cartserve.server.services import aliases
from cartserve.server.services.aliases import AliasList, AliasWithHistory
from cartserve.server.tasks.changes import read_alias_target

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["aliases"])

Expect = Annotated[
    str | None,
    Query(
        max_length=200,
        description="Gives 409 unless the alias points at this id. `none` expects no alias.",
    ),
]


@router.get("/aliases", responses=documented())
@needs(Right.READ)
def list_aliases(request: Request) -> AliasList:
    return aliases.list_aliases(services_of(request))


@router.put(
    "/aliases/{name:path}",  # So that a name with a slash is told what is wrong with it.
    responses=documented(400, 404, 409, 413),
    openapi_extra=json_body(AliasTarget),
)
@needs(Right.WRITE)
async def point_alias(request: Request, name: str, expect: Expect = None) -> AliasWithHistory:
    """Create or move it. Every process follows within a second."""
    task = partial(read_alias_target)
    target = (await perform(request, task, is_cheap=lambda work: work.body.is_short)).value
    return await run_in_threadpool(aliases.point_alias, services_of(request), name, target, expect)


@router.get("/aliases/{name}", responses=documented(404))
@needs(Right.READ)
def get_alias(request: Request, name: str) -> AliasWithHistory:
    return aliases.get_alias(services_of(request), name)


@router.post("/aliases/{name}/rollback", responses=documented(404, 409))
@needs(Right.WRITE)
def roll_back_alias(
    request: Request,
    name: str,
    expect: Expect = None,
    to: Annotated[
        str | None,
        Query(max_length=200, description="Refuse with 409 unless it would go back to this id."),
    ] = None,
    comment: Annotated[
        str | None, Query(max_length=LONGEST_COMMENT, description="Why, for the alias's history.")
    ] = None,
) -> AliasWithHistory:
    """Undo the latest move. Each further call goes one further back, past deleted models."""
    return aliases.roll_back_alias(services_of(request), name, expect, to, comment)


@router.delete("/aliases/{name}", status_code=204, responses=documented(404, 409))
@needs(Right.WRITE)
def delete_alias(request: Request, name: str, expect: Expect = None) -> None:
    """Its history goes with it."""
    aliases.delete_alias(services_of(request), name, expect)
