"""Answer a request of the Open Inference Protocol."""

from typing import Any

import orjson

from cartserve.basics.labels import label_text
from cartserve.data.formats.tensors import tensor_table
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed
from cartserve.predictor import PredictedTable
from cartserve.server.schemas.protocol import InferenceRequest, output_tensors, parse_request
from cartserve.server.tasks.cheap_work import are_few, is_narrow
from cartserve.server.tasks.json_output import LongList
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.predictions import listed_warnings, probability_blocks
from cartserve.server.tasks.results import Served
from cartserve.server.tasks.served import Accounting, account_for
from cartserve.server.tasks.work import Work


def infer(work: Work, name: str, json_length: int | None, accounting: Accounting) -> Served:
    """`name` is what the caller calls the model."""
    (loaded,) = work.models
    request, table = _decoded(work, json_length)
    predicted = loaded.predictor.predict(table, options := ReadOptions())
    served = account_for(work, predicted, options, accounting, own_id=request.id)
    work.write_json(_as_response(loaded, predicted, name, request))
    return served


def is_cheap_inference(work: Work, json_length: int | None, is_logged: bool) -> bool:
    if not work.body.is_short:
        return False
    (loaded,), table = work.models, _decoded(work, json_length)[1]
    return are_few(loaded.model, len(table), is_logged) and (
        is_narrow(loaded.model) or loaded.predictor.encoder.takes_as_is(table)
    )


def _decoded(work: Work, json_length: int | None) -> tuple[InferenceRequest, Table]:
    (loaded,), limits = work.models, work.limits
    body = work.body.unpacked(limits)
    request = parse_request(body[:json_length], limits)
    binary = memoryview(body)[json_length or len(body) :]
    n_features, names_for = len(loaded.model.schema.features), loaded.predictor.encoder.names_for
    return request, tensor_table(request.inputs, binary, n_features, names_for, limits)


def _as_response(
    loaded: LoadedModel, predicted: PredictedTable, name: str, request: InferenceRequest
) -> dict[str, Any]:
    """An `InferenceResponse`."""
    schema, labels = loaded.model.schema, loaded.model.labels_of(predicted.predictions)

    def data_of(output: str) -> Any:
        if output == "probabilities":
            return LongList(block.ravel() for block in probability_blocks(predicted.predictions))
        return list(map(label_text, labels)) if schema.label_type is str else labels

    outputs = {tensor.name: tensor.model_dump() for tensor in output_tensors(schema, len(labels))}
    wanted = dict.fromkeys(output.name for output in request.outputs or []) or outputs
    if unknown := wanted.keys() - outputs.keys():
        raise BadInput(f"The outputs are {listed(outputs)}, not {listed(unknown)}.")
    parameters = {"classes": schema.classes, "warnings": listed_warnings(predicted)}
    return {
        "model_name": name,
        "model_version": loaded.id,
        **({} if request.id is None else {"id": request.id}),
        "parameters": {
            key: orjson.dumps(each).decode() for key, each in parameters.items() if each
        },
        "outputs": [outputs[output] | {"data": data_of(output)} for output in wanted],
    }
