"""Predict, and ask what would change a prediction."""

import re
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cartserve.errors import BadInput
from cartserve.model.ensemble import Method
from cartserve.reports.warnings import WARNINGS_HEADER
from cartserve.server.http.direct_routes import DirectRoute
from cartserve.server.http.performing import accounting_of, answer, perform, response_of
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import Counts, KeyColumn, ModelName, header
from cartserve.server.schemas.predictions import Counterfactuals, Predictions
from cartserve.server.schemas.requests import CounterfactualRequest, PredictionRequest, table_body
from cartserve.server.tasks import predictions
from cartserve.server.tasks.cheap_work import is_cheap_prediction
from cartserve.server.tasks.explaining import suggest_changes

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["predictions"])

_CSV = {
    "description": "As CSV, the input rows come back with their answers, and the warnings "
    f"in the header `{WARNINGS_HEADER}`."
}


@needs(Right.READ)
async def predict(
    request: Request,
    name: ModelName,
    explain: Annotated[
        bool, Query(description="Add what each column contributed, or in CSV the reasons.")
    ] = False,
    on_error: Annotated[
        predictions.OnError,
        Query(description="With `flag`, a row that cannot be read gets null and a warning."),
    ] = "refuse",
    interval: Annotated[
        float | None,
        Query(gt=0, lt=1, description="In regression, add a range with this coverage."),
    ] = None,
    quantiles: Annotated[
        str | None,
        Query(
            description="In regression, add the values that the target stays below with these "
            "chances, such as `0.1,0.9`."
        ),
    ] = None,
    for_class: Annotated[
        str | None, Query(description="The class to explain. By default, each row's answer.")
    ] = None,
    method: Annotated[
        Method | None,
        Query(description="By default `path` for a tree or a forest, and else `shapley`."),
    ] = None,
    raw_scores: Annotated[
        bool, Query(description="Explain the sum of boosted trees or terms, before its link.")
    ] = False,
    key: KeyColumn = None,
    count: Counts = True,
) -> Response:
    """Columns match by name, and those that the model does not use are ignored."""
    as_csv = _prefers_csv(header(request, b"accept"))

    asked = None
    if explain:
        asked = {"for_class": for_class, "method": method, "raw_scores": raw_scores}
    elif for_class is not None or method or raw_scores:
        raise BadInput(
            "`for_class`, `method` and `raw_scores` need `explain=true`.", field="explain"
        )
    shares = None if quantiles is None else _shares_in(quantiles)
    accounting = accounting_of(request, key, count)
    task = partial(
        predictions.predict,
        on_error=on_error,
        asked=asked,
        interval=interval,
        shares=shares,
        as_csv=as_csv,
        accounting=accounting,
    )
    ends = [*(shares or []), *([] if interval is None else [(1 - interval) / 2])]
    is_cheap = partial(
        is_cheap_prediction,
        explain=explain,
        method=method,
        shares=ends,
        is_logged=bool(accounting["logged_as"]),
    )
    result = await perform(request, task, [name], None if as_csv else is_cheap)
    if as_csv:
        headers = {
            "X-Model-Id": request.scope["model_id"],
            "X-Rows-Answered": str(result.value.n_rows),
            WARNINGS_HEADER: result.value.warnings_header or "[]",
        }
        return await answer(request, result, "text/csv", headers)
    return await answer(request, result)


router.add_api_route(
    "/models/{id}/predict",
    predict,
    methods=["POST"],
    response_model=Predictions,
    responses={200: _CSV | {"content": {"text/csv": {}}}} | documented(400, 404, 409, 413),
    openapi_extra=table_body(PredictionRequest),
    route_class_override=DirectRoute,
)


@router.post(
    "/models/{id}/counterfactuals",
    response_model=Counterfactuals,
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(CounterfactualRequest),
)
@needs(Right.READ)
async def counterfactuals(request: Request, name: ModelName) -> Response:
    """For each row, the fewest and smallest changes that lead to the `wanted` class."""
    return response_of(await perform(request, partial(suggest_changes), [name]))


def _shares_in(text: str) -> list[float]:
    with suppress(ValueError):
        shares = [float(each) for each in text.split(",")]
        if all(0 < each < 1 for each in shares):
            return shares
    raise BadInput(
        "`quantiles` takes numbers between 0 and 1 with commas between them, such as 0.1,0.9.",
        field="quantiles",
    )


def _prefers_csv(accept: str) -> bool:
    """Of CSV and JSON, the one with the higher `q`, or else the one named first."""
    if "text/csv" not in accept.lower():
        return False
    weights = {}
    for item in accept.lower().split(","):
        kind, weight = item.partition(";")[0].strip(), re.search(r";\s*q=([01](\.[0-9]*)?)", item)
        if kind == "text/csv" or "json" in kind:
            weights[kind] = float(weight[1]) if weight else 1.0
    best = max(weights, key=weights.__getitem__, default="")
    return best == "text/csv" and weights[best] > 0
