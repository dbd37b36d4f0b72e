"""What the form that trains a model is told of the API's settings, and of an earlier model."""

from functools import cache
from typing import Any, NamedTuple

from cartserve.params.base import Algorithm
from cartserve.params.hyperparameters import PARAMS_OF, Hyperparameters
from cartserve.server.services.views import ModelView

_WITH_OWN_CONTROLS = {
    *("criterion", "tweedie_power", "leaf_budget", "leaf_model", "interactions", "monotonic"),
    *("max_depth", "min_samples_leaf", "n_estimators"),
}
_ALSO_AS_MOST_LEAVES = ("forest", "boosting")
"""For these, the form's own control for the leaves is `max_leaf_nodes`."""


class Setting(NamedTuple):
    """A hyperparameter, which gets a control under its own name."""

    name: str
    kind: str
    """`number`, `flag`, `choice`, or `text` for one that takes several kinds of value."""
    choices: list[str]
    meanings: dict[Algorithm, str]
    """For each algorithm that takes it."""


@cache
def more_settings() -> list[Setting]:
    """All that have no control of their own, so that a new one is offered without a change here."""
    settings = []
    for name, field in Hyperparameters.model_json_schema()["properties"].items():
        forms = [each for each in field["anyOf"] if each.get("type") != "null"]
        choices = forms[0].get("enum", []) if len(forms) == 1 else []
        kinds = {"integer": "number", "number": "number", "boolean": "flag", "string": "choice"}
        kind = kinds.get(forms[0].get("type"), "text") if len(forms) == 1 else "text"
        meanings = {
            algorithm: params.model_fields[name].description or ""
            for algorithm, params in PARAMS_OF.items()
            if name in params.model_fields
            and not (name == "max_leaf_nodes" and algorithm in _ALSO_AS_MOST_LEAVES)
        }
        if name not in _WITH_OWN_CONTROLS:
            settings.append(Setting(name, kind, choices, meanings))
    return settings


def for_the_form(earlier: ModelView) -> dict[str, Any]:
    shown = {"id", "request", "task", "target", "classes", "features"}
    known = earlier.model_dump(mode="json", include=shown)
    asked = (known["request"] or {}).get("hyperparameters") or {}
    if isinstance(asked.get("max_features"), float):
        # To JavaScript, the share 1.0 and the count 1 are one number.
        asked["max_features"] = str(asked["max_features"])
    return known
