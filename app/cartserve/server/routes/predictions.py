"""Predict, and ask what would change a prediction."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from cartserve.data.formats.json_text import parse_json
from cartserve.errors import BadInput
from cartserve.explain.counterfactuals import Counterfactuals
from cartserve.server.http import bodies
from cartserve.server.http.problems import documented
from cartserve.server.http.routing import ModelName, json_response, served_model, services_of
from cartserve.server.http.schemas import (
    CounterfactualRequest,
    PredictionRequest,
    Predictions,
    table_body,
)
from cartserve.server.services import predictions
from cartserve.server.services.uploads import Upload

router = APIRouter(tags=["predictions"])

_CSV = {"description": "As CSV, the input rows come back with their answers."}
_ON_LOOP_ANSWERS = 50_000
_FEW_ROWS_BYTES = 1 << 14


@router.post(
    "/models/{id}/predict",
    response_model=Predictions,
    responses={200: _CSV | {"content": {"text/csv": {}}}} | documented(400, 404, 409, 413),
    openapi_extra=table_body(PredictionRequest),
)
async def predict(
    request: Request,
    name: ModelName,
    explain: Annotated[bool, Query(description="Add each row's path and contributions.")] = False,
) -> Response:
    """Columns match by name, and those that the tree does not use are ignored."""
    limits, monitor = services_of(request).settings, request.app.state.monitor
    served = await served_model(request, name)
    as_csv = _prefers_csv(request.headers.get("accept", ""))
    if explain and as_csv:
        raise BadInput("Explanations come only as JSON.", field="explain")

    def respond(routed: predictions.Routed) -> Response:
        monitor.count_predictions(len(routed.answers), routed.notices)
        if not as_csv:
            return json_response(predictions.answer(routed, explain, limits))
        file = SpooledTemporaryFile(bodies.SMALL_BODY)  # noqa: SIM115 - closed once it is sent
        predictions.write_csv(routed, limits, file)
        headers = {"X-Model-Id": served.id, "Content-Length": str(file.tell())}
        return StreamingResponse(_blocks(file), headers=headers, media_type="text/csv")

    def respond_to(upload: Upload) -> Response:
        return respond(predictions.route(served, upload, limits))

    if as_csv or explain or bodies.is_form(request):
        return await bodies.with_upload(request, limits, respond_to)
    text = await bodies.read_bytes(request, limits)
    if len(text) > bodies.SMALL_BODY or text[:1] != b"{":
        return await bodies.with_upload(request, limits, respond_to, text)
    routed = (
        predictions.route_number_matrix(served, text, limits)
        if len(text) > _FEW_ROWS_BYTES
        else None
    )
    if routed is None:
        body = parse_json(text, limits)
        if (answer := predictions.answer_one_plain_row(served, body)) is not None:
            monitor.count_predictions(1)
            return json_response(answer)
        if len(text) > _FEW_ROWS_BYTES:  # Cells that need reading take too long for the event loop.
            return await bodies.off_loop(lambda: respond_to(bodies.json_upload(body)), len(text))
        routed = predictions.route(served, bodies.json_upload(body), limits)
    if len(routed.answers) * served.model.schema.n_outputs > _ON_LOOP_ANSWERS:
        return await bodies.off_loop(lambda: respond(routed), len(text))
    return respond(routed)


@router.post(
    "/models/{id}/counterfactuals",
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(CounterfactualRequest),
)
async def what_would_change(request: Request, name: ModelName) -> Counterfactuals:
    """For each row, the nearest leaves of the `wanted` class and the changes that reach each."""
    served, limits = await served_model(request, name), services_of(request).settings
    return await bodies.with_upload(
        request, limits, lambda upload: predictions.counterfactuals(served, upload, limits)
    )


def _prefers_csv(accept: str) -> bool:
    """Of CSV and JSON, the one named first."""
    return "text/csv" in accept.lower().partition("json")[0]


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(bodies.SMALL_BODY), b"")
