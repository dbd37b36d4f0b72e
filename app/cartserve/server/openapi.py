"""The generated OpenAPI document, with short ids and the bodies that routes read themselves."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic.json_schema import models_json_schema

from cartserve.exports.reading import Naming, ServedDocument
from cartserve.server.http.problems import Problem
from cartserve.server.schemas.about import AliasTarget
from cartserve.server.schemas.protocol import InferenceRequest
from cartserve.server.schemas.requests import EXAMPLES


def complete_openapi(app: FastAPI) -> None:
    for route in app.routes:
        if isinstance(route, APIRoute):
            route.operation_id = route.name
    generate = app.openapi

    def completed() -> dict[str, Any]:
        document = generate()
        components = document["components"]
        if "securitySchemes" not in components:
            shapes: list[Any] = [*EXAMPLES, Problem, AliasTarget, Naming]
            shapes += [ServedDocument, InferenceRequest]
            own = models_json_schema(
                [(shape, "validation") for shape in shapes],
                ref_template="#/components/schemas/{model}",
            )
            components["schemas"] = own[1]["$defs"] | components["schemas"]
            components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"key": []}, {}]
        return document

    app.openapi = completed  # type: ignore[method-assign]
