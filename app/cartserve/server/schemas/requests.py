"""The shapes of table requests, for OpenAPI, with examples that run as they are."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from cartserve.audit.comparison import ComparisonOptions
from cartserve.audit.scores import ScoreOptions
from cartserve.basics.labels import Label
from cartserve.data.options import ReadOptions
from cartserve.server.schemas.outcomes import OutcomeOptions
from cartserve.server.schemas.predictions import CounterfactualOptions
from cartserve.server.schemas.training import TrainingOptions


class JsonTable(BaseModel):
    """Either `data`, or `X`. `null` is a missing value."""

    model_config = ConfigDict(defer_build=True)  # These only ever describe; they never validate.

    data: list[dict[str, Label | None]] | None = Field(None, description="Records, by name.")
    X: list[list[Label | None]] | None = Field(None, description="Rows, by position.")
    y: list[Label | None] | None = Field(None, description="The labels of `X`.")
    feature_names: list[str] | None = Field(None, description="The names of the columns of `X`.")


class TrainingRequest(TrainingOptions, JsonTable):
    test: JsonTable | None = Field(None, description="A labelled table to score on.")
    validation: JsonTable | None = Field(None, description="A labelled table to prune on.")


class PreviewRequest(TrainingOptions, JsonTable):
    pass


class PredictionRequest(ReadOptions, JsonTable):
    pass


class ScoreRequest(ScoreOptions, JsonTable):
    pass


class ComparisonRequest(ComparisonOptions, JsonTable):
    pass


class OutcomesRequest(OutcomeOptions, JsonTable):
    pass


class CounterfactualRequest(CounterfactualOptions, JsonTable):
    pass


_LOANS = [
    {"income": income, "family": family, "approved": approved}
    for income, family, approved in [
        (18_000, "single", "no"),
        (24_000, "married", "no"),
        (33_000, "single", "no"),
        (35_000, "married", "yes"),
        (52_000, "single", "yes"),
        (61_000, "married", "yes"),
    ]
]
_APPLICANT = [{"income": 30_000, "family": "single"}]
EXAMPLES: dict[type[BaseModel], dict[str, Any]] = {
    TrainingRequest: {"data": _LOANS, "target": "approved"},
    PreviewRequest: {"data": _LOANS, "target": "approved"},
    PredictionRequest: {"data": _APPLICANT},
    ScoreRequest: {"data": _LOANS},
    ComparisonRequest: {"data": _LOANS},
    OutcomesRequest: {"data": [{"loan": "L-1041", "approved": "no"}], "key": "loan"},
    CounterfactualRequest: {"data": _APPLICANT, "wanted": "yes", "fixed": ["family"]},
}


def json_body(shape: type[BaseModel], example: Any = None) -> dict[str, Any]:
    content = {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}
    content |= {"example": example} if example else {}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def table_body(shape: type[BaseModel]) -> dict[str, Any]:
    """JSON, or a form with the table as a file."""
    parts: dict[str, Any] = {"file": {"type": "string", "format": "binary"}}
    for name, field in shape.model_fields.items():
        if name in ("test", "validation"):
            parts[f"{name}_file"] = parts["file"]
        elif name not in JsonTable.model_fields:
            hint = f"{field.description or ''} Lists and objects go as JSON text.".strip()
            parts[name] = {"type": "string", "default": "", "description": hint}
    body = json_body(shape, EXAMPLES[shape])
    form = {"type": "object", "required": ["file"], "properties": parts}
    body["requestBody"]["content"]["multipart/form-data"] = {"schema": form}
    return body
