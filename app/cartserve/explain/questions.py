"""What a caller asks of an explanation, checked against the model."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label
from cartserve.errors import BadInput, OverLimit, listed, quoted
from cartserve.model.decisions import index_of_class
from cartserve.model.ensemble import Method, Scale
from cartserve.model.model import Model

MOST_SHAPLEY_STEPS = 20_000_000_000

Shares = TypedDict(
    "Shares",
    {
        "class": Label | None,
        "method": Method,
        "scale": Scale,
        "base_value": float,
        "contributions": dict[str, float],
    },
)
"""`base_value` plus the contributions is the prediction for `class`, on the `scale` given."""


@dataclass(frozen=True)
class Question:
    method: Method
    scale: Scale
    output: int | None
    """The class to explain, or None for the one that each row is given."""

    @classmethod
    def of(
        cls,
        model: Model,
        for_class: Label | None = None,
        method: Method | None = None,
        raw_scores: bool = False,
    ) -> Self:
        if method not in (None, *get_args(Method)):
            raise BadInput(
                f"`method` is {quoted(method)}, but must be one of {listed(get_args(Method))}.",
                field="method",
            )
        if raw_scores and model.ensemble.average:
            raise BadInput("Only boosting and additive models have raw scores.", field="raw_scores")
        scale = "score" if raw_scores else model.scale
        return cls(method or model.usual_method, scale, output_for(model, for_class))

    def outputs_of(self, model: Model, matrix: Floats) -> Ints:
        if self.output is None:
            return model.predict(matrix).class_indexes()
        return np.full(len(matrix), self.output)

    def check_work(self, model: Model, n_rows: int) -> None:
        """Only an explanation that is not the model's usual one has a limit."""
        is_limited = self.method == "shapley" and model.usual_method != "shapley"
        if is_limited and model.shapley_steps(n_rows) > MOST_SHAPLEY_STEPS:
            most = MOST_SHAPLEY_STEPS // model.shapley_steps(1)
            raise OverLimit(
                f"This model gives Shapley values for at most {most:,} rows at a time, which is "
                f"{MOST_SHAPLEY_STEPS:,} steps. Send fewer rows, or use `method=path`."
            )


def output_for(model: Model, for_class: Label | None) -> int | None:
    """The class's index, if one is named. A number has just the output 0."""
    if model.schema.classes is not None:
        return None if for_class is None else index_of_class(for_class, model.schema, "for_class")
    if for_class is not None:
        raise BadInput(
            "`for_class` needs classes, but this model predicts a number.", field="for_class"
        )
    return 0


def label_of(model: Model, output: int) -> Label | None:
    return None if model.schema.classes is None else model.schema.classes[output]


def direction_for(model: Model, column: str, output: int) -> int:
    """1 if a constraint lets this output only rise with the column, -1 only fall, and else 0."""
    direction: int = (model.report.hyperparameters.get("monotonic") or {}).get(column, 0)
    return direction if model.rule is None or output == model.rule.positive else -direction
