"""Predict, and ask what would change a prediction."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from cartserve.data.limits import MEBIBYTE
from cartserve.errors import BadInput
from cartserve.predictor import Prediction
from cartserve.server.http.bodies import with_upload
from cartserve.server.http.problems import documented
from cartserve.server.http.queries import KNOWN_QUERY_ONLY
from cartserve.server.http.rights import Right, needs
from cartserve.server.http.routing import (
    ModelName,
    ModelRoute,
    header,
    json_response,
    loaded_model,
    monitor_of,
)
from cartserve.server.http.schemas import (
    CounterfactualRequest,
    PredictionRequest,
    Predictions,
    table_body,
)
from cartserve.server.tasks import predictions
from cartserve.server.tasks.counterfactuals import Counterfactuals, suggest_changes
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.uploads import Upload

router = APIRouter(dependencies=KNOWN_QUERY_ONLY, tags=["predictions"])

_CSV = {"description": "As CSV, the input rows come back with their answers."}


@needs(Right.READ)
async def predict(
    request: Request,
    name: ModelName,
    explain: Annotated[bool, Query(description="Add each row's path and contributions.")] = False,
    on_error: Annotated[
        predictions.OnError,
        Query(description="With `flag`, a row that cannot be read gets null and a warning."),
    ] = "refuse",
) -> Response:
    """Columns match by name, and those that the tree does not use are ignored."""
    loaded = await loaded_model(request, name)
    as_csv = _prefers_csv(header(request, b"accept"))
    if explain and as_csv:
        raise BadInput("Explanations come only as JSON.", field="explain")

    def respond(upload: Upload) -> Response:
        prediction = predictions.predict(loaded, upload, on_error)
        monitor_of(request).count_predictions(prediction)
        if as_csv:
            return _csv_response(loaded, prediction)
        return json_response(predictions.as_json(loaded, prediction, explain))

    def is_cheap(upload: Upload) -> bool:
        return not (explain or as_csv) and predictions.is_cheap(loaded, upload)

    return await with_upload(request, respond, is_cheap)


router.add_api_route(
    "/models/{id}/predict",
    predict,
    methods=["POST"],
    response_model=Predictions,
    responses={200: _CSV | {"content": {"text/csv": {}}}} | documented(400, 404, 409, 413),
    openapi_extra=table_body(PredictionRequest),
    route_class_override=ModelRoute,
)


@router.post(
    "/models/{id}/counterfactuals",
    responses=documented(400, 404, 409, 413),
    openapi_extra=table_body(CounterfactualRequest),
)
@needs(Right.READ)
async def counterfactuals(request: Request, name: ModelName) -> Counterfactuals:
    """For each row, the nearest leaves of the `wanted` class and the changes that reach each."""
    loaded = await loaded_model(request, name)
    return await with_upload(request, lambda upload: suggest_changes(loaded, upload))


def _prefers_csv(accept: str) -> bool:
    """Of CSV and JSON, the one named first."""
    return "text/csv" in accept.lower().partition("json")[0]


def _csv_response(loaded: LoadedModel, prediction: Prediction) -> Response:
    file = SpooledTemporaryFile(MEBIBYTE)  # noqa: SIM115 - closed once it is sent
    predictions.write_csv(loaded, prediction, file)
    headers = {"X-Model-Id": loaded.id, "Content-Length": str(file.tell())}
    return StreamingResponse(_blocks(file), headers=headers, media_type="text/csv")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(MEBIBYTE), b"")
