"""Check a caller's fields against a Pydantic model, and put its complaints in words."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from cartserve.errors import BadInput, nearest, quoted

Fields = TypeVar("Fields", bound=BaseModel)

_LONGEST_NAME = 80


def validated(kind: type[Fields], value: Any, also_known: Sequence[str] = ()) -> Fields:
    """`also_known` are fields that are read elsewhere, and so can be offered for a misspelling."""
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise first_problem(error.errors(), kind, also_known) from None


def first_problem(
    problems: Sequence[Any], kind: type[BaseModel] | None = None, also_known: Sequence[str] = ()
) -> BadInput:
    """It never repeats the input, which may be huge."""
    problem = problems[0]
    path = [str(part)[:_LONGEST_NAME] for part in problem["loc"]]
    is_unknown = problem["type"] == "extra_forbidden"
    if not is_unknown:  # Pydantic adds the name of a union's member, such as `dict[str,float]`.
        path = [part for part in path if not part.startswith(("dict[", "list[", "literal["))]
    name = ".".join(path).encode(errors="replace").decode() or "body"
    if not is_unknown:
        return BadInput(f"`{name}`: {problem['msg'].removeprefix('Value error, ')}.", field=name)
    *parents, last = path
    close = nearest(last, [*_field_names(kind, parents), *([] if parents else also_known)])
    hint = f" The nearest known one is {quoted(close)}." if close else ""
    return BadInput(f"`{name}` is an unknown field.{hint}", field=name)


def _field_names(kind: Any, path: list[str]) -> list[str]:
    for part in path:
        field = getattr(kind, "model_fields", {}).get(part)
        kind = field and getattr(field.annotation, "__args__", [field.annotation])[0]
    return list(getattr(kind, "model_fields", {}))


def as_plain_value(value: Any) -> Any:
    """NumPy's scalars, arrays and series to Python's own types."""
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    if isinstance(value, Mapping):
        return {str(as_plain_value(key)): as_plain_value(item) for key, item in value.items()}
    return list(map(as_plain_value, value)) if isinstance(value, list | tuple) else value
