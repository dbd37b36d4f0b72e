"""The generated OpenAPI document, completed with the bodies that routes read themselves."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from app.api.aliases import AliasTarget
from app.api.problems import Problem
from app.api.protocol_tensors import InferenceRequest
from app.api.shapes import EXAMPLES
from app.exports.document import ModelDocument


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi

    def completed() -> dict[str, Any]:
        document = generate()
        components = document["components"]
        if "securitySchemes" not in components:
            shapes: list[Any] = [*EXAMPLES, Problem, AliasTarget, ModelDocument, InferenceRequest]
            own = models_json_schema(
                [(shape, "validation") for shape in shapes],
                ref_template="#/components/schemas/{model}",
            )
            components["schemas"] = own[1]["$defs"] | components["schemas"]
            components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"key": []}, {}]
        return document

    app.openapi = completed  # type: ignore[method-assign]
