"""A request's fields and files, opened as tables."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ValidationError

from cartserve.data.formats.json_tables import (
    TABLE_FIELDS,
    NamesByWidth,
    json_table,
    numbered_names,
)
from cartserve.data.formats.opening import open_file
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed, nearest, quoted
from cartserve.server.settings import Settings

Options = TypeVar("Options", bound=BaseModel)


@dataclass
class Upload:
    """Closing it releases the files, and all tables opened from them."""

    fields: dict[str, Any]
    files: Mapping[str, IO[bytes]] = field(default_factory=dict)
    resources: ExitStack = field(default_factory=ExitStack)

    def options(self, kind: type[Options], extra_tables: Sequence[str] = ()) -> Options:
        """All fields that are no table."""
        parts = {"file", *(f"{name}_file" for name in extra_tables)}
        if unknown := self.files.keys() - parts:
            raise BadInput(
                f"The file part {listed(unknown)} is not one of {listed(sorted(parts))}."
            )
        tables = {*TABLE_FIELDS, *extra_tables}
        return validated(kind, {k: v for k, v in self.fields.items() if k not in tables})

    def table(
        self,
        options: ReadOptions,
        limits: Settings,
        known: Iterable[str],
        names_for: NamesByWidth = numbered_names,
        role: str | None = None,
    ) -> Table:
        """The main table, or the one in `role`, such as `test`."""
        part, body = (f"{role}_file", self.fields.get(role)) if role else ("file", self.fields)
        if role and body is not None:
            body = {"data": body} if isinstance(body, list) else body
            if not isinstance(body, dict) or body.keys() - {*TABLE_FIELDS, "target"}:
                raise BadInput(f"`{role}` takes `data`, or `X` and `y`.", field=role)
        if part not in self.files:
            return json_table(body or {}, limits, names_for, f"{role}." if role else "")
        if body and any(body.get(name) is not None for name in TABLE_FIELDS):
            raise BadInput(f"Send either `{part}` or a JSON table, not both.", field=part)
        table = open_file(self.files[part], part, options, limits, known)
        self.resources.callback(table.close)
        return table

    def has_table(self, role: str) -> bool:
        return self.fields.get(role) is not None or f"{role}_file" in self.files


def validated(kind: type[Options], value: Any) -> Options:
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise first_problem(error.errors(), kind) from None


def first_problem(problems: Sequence[Any], kind: type[BaseModel] | None = None) -> BadInput:
    """Pydantic's complaint in words. It never repeats the input, which may be huge."""
    problem = problems[0]
    path, unknown = (
        [str(part)[:80] for part in problem["loc"]],
        problem["type"] == "extra_forbidden",
    )
    if not unknown:  # Pydantic adds the name of a union's member, such as `dict[str,float]`.
        path = [part for part in path if not part.startswith(("dict[", "literal["))]
    name = ".".join(path).encode(errors="replace").decode() or "body"
    if not unknown:
        return BadInput(f"`{name}`: {problem['msg'].removeprefix('Value error, ')}.", field=name)
    close = nearest(path[-1], _field_names(kind, path[:-1]))
    hint = f" The nearest known one is {quoted(close)}." if close else ""
    return BadInput(f"`{name}` is an unknown field.{hint}", field=name)


def _field_names(kind: Any, path: list[str]) -> list[str]:
    for part in path:
        known = getattr(kind, "model_fields", {}).get(part)
        kind = known and getattr(known.annotation, "__args__", [known.annotation])[0]
    return [*getattr(kind, "model_fields", {}), *([] if path else TABLE_FIELDS)]
