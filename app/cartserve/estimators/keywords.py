"""Give an estimator class its constructor, and a docstring that explains each keyword."""

import inspect
import textwrap
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

from cartserve.data.options import DatasetOptions
from cartserve.params.hyperparameters import PARAMS_OF

Kind = TypeVar("Kind", bound=type)

_LIBRARY_ONLY = {
    "intervals": "Hold rows out even where the size is given, for a held-out score and for "
    "`predict_interval`. That takes five more fits.",
    "threads": "How many cores `fit` may use. None and -1 are all of them.",
    "categorical": "The columns, by name or by position, whose cells are codes and not amounts.",
}
_ADDED_FOR_LIBRARY = {
    "max_features": "None takes all columns.",
    "monotonic": "A list has one constraint for each column.",
    "positive_class": "Of labels such as 0 and 1 or no and yes, they take the second.",
    "pruning": "An estimator's default is `none`.",
    "random_state": "None is 0.",
}
_WIDTH = 88


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_keywords(kind: Kind) -> Kind:
    """The class's fields become the keywords of its `__init__`."""
    dataclass(kw_only=True, eq=False, repr=False)(kind)
    return kind


def documented(kind: Kind) -> Kind:
    """Add to the class's docstring what the service says of each of its keywords."""
    estimator: Any = kind
    described = DatasetOptions.model_fields | PARAMS_OF[estimator._algorithm].model_fields
    lines = [inspect.cleandoc(kind.__doc__ or ""), "", "Parameters", "----------"]
    for field in fields(estimator):
        text = _LIBRARY_ONLY.get(field.name) or described[field.name].description
        text = f"{text} {_ADDED_FOR_LIBRARY.get(field.name, '')}".strip()
        lines.append(f"{field.name} : default={field.default!r}")
        lines.append(textwrap.indent(textwrap.fill(text, _WIDTH), "    "))
    kind.__doc__ = "\n".join(lines)
    return kind
