"""What a caller asks of counterfactuals, and what comes back."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from cartserve.basics.arrays import Flags, Ints
from cartserve.basics.frozen import Frozen
from cartserve.basics.labels import Label, name_key
from cartserve.datasets.checks import check_ordered
from cartserve.errors import BadInput, quoted
from cartserve.explain.questions import direction_for
from cartserve.model.model import Model
from cartserve.model.schema import Schema

TextsByColumn = dict[str, list[str | None]]


class Change(TypedDict):
    feature: str
    current: Annotated[Label | None, Field(description="Null if missing, or a category never met.")]
    value: Annotated[Label | None, Field(description="A value that does it. Null means missing.")]
    condition: str


class Destination(TypedDict):
    """Where the changed row ends up. An additive model has no one leaf, and so no rows there."""

    leaf: int | None
    samples: int | None
    counts: Annotated[list[int] | None, Field(description="The real training rows, by class.")]
    estimated: Annotated[bool, Field(description="`probability` is shrunk or weighted.")]
    probability: float


class Suggestion(Destination):
    """In `distance`, a number counts by its share of the range, and any other change as 1."""

    distance: float
    changes: list[Change]


class RowSuggestions(TypedDict):
    """Fewest changes first, then nearest. Empty if the allowed moves rule out the wanted class."""

    prediction: Label
    suggestions: list[Suggestion]


class Moves(Frozen):
    """What a suggestion may change, and how."""

    fixed: list[str] = Field([], description="Columns that must not change.")
    only_up: list[str] = Field([], description="Columns that may only rise.")
    only_down: list[str] = Field([], description="Columns that may only fall.")
    allow_missing: bool = Field(False, description="Also suggest leaving a column blank.")


class Goal(NamedTuple):
    """The class to reach, and what may be done to each of the schema's features on the way."""

    label: Label
    class_index: int
    is_fixed: Flags
    directions: Ints
    """1 where a feature may only rise, and -1 where it may only fall."""
    allow_missing: bool

    @classmethod
    def of(cls, model: Model, wanted: Label, moves: Moves) -> "Goal":
        schema = model.schema
        if model.algorithm not in ("tree", "additive"):
            raise BadInput(
                "Counterfactuals need a single tree or an additive model, but this model's "
                f"algorithm is {model.algorithm}."
            )
        if schema.classes is None or model.rule is None:
            raise BadInput("Counterfactuals need a classification model.", field="wanted")
        if (index := schema.class_index(wanted)) is None:
            raise BadInput(f"`wanted` must be one of the classes {schema.classes}.", field="wanted")
        is_fixed, up, down = (
            _named(schema, moves, name) for name in ("fixed", "only_up", "only_down")
        )
        for feature, rises, falls in zip(schema.features, up, down, strict=True):
            if rises or falls:
                check_ordered(feature, "only_up" if rises else "only_down")
            if rises and falls:
                raise BadInput(
                    f"{quoted(feature.name)} is in both `only_up` and `only_down`.",
                    field="only_down",
                )
        # By default, a constrained column moves only the way that favours the wanted class.
        favouring = [direction_for(model, feature.name, index) for feature in schema.features]
        directions = np.select([up, down], [1, -1], np.array(favouring))
        return cls(schema.classes[index], index, is_fixed, directions, moves.allow_missing)


def _named(schema: Schema, moves: Moves, field: str) -> Flags:
    keys = set(map(name_key, getattr(moves, field)))
    if unknown := keys - set(map(name_key, schema.input_columns)):
        raise BadInput(f"`{field}` names {quoted(min(unknown))}, which is no column.", field=field)
    return np.array([name_key(feature.name) in keys for feature in schema.features])
