"""A request's fields and files, opened as tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, Self

from cartserve.data.fields import Fields, validated
from cartserve.data.formats.json_tables import (
    TABLE_FIELDS,
    NamesByWidth,
    json_table,
    numbered_names,
    parse_fields,
)
from cartserve.data.formats.opening import open_file
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.precedent import NO_PRECEDENT, Precedent
from cartserve.data.table import Table
from cartserve.errors import BadInput, listed


@dataclass(frozen=True)
class UnreadField:
    """A form field that is not valid JSON. That matters only if a field of its name exists."""

    error: BadInput


class Upload:
    """Closing it releases all tables that were opened from its files."""

    def __init__(
        self,
        fields: dict[str, Any],
        limits: Limits,
        files: Mapping[str, IO[bytes]] | None = None,
    ) -> None:
        self.fields, self.limits = fields, limits
        self._files = files or {}
        self._opened: list[Table] = []

    @classmethod
    def from_json(cls, body: bytes, limits: Limits) -> Self:
        return cls(parse_fields(body, limits), limits)

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    def options(self, kind: type[Fields], other_tables: Sequence[str] = ()) -> Fields:
        """All fields that are no table."""
        if self._files:
            parts = {"file", *(f"{role}_file" for role in other_tables)}
            if unknown := self._files.keys() - parts:
                known = listed(sorted(parts))
                raise BadInput(f"The file part {listed(unknown)} is not one of {known}.")
        tables = (*TABLE_FIELDS, *other_tables)
        options = {}
        for name, value in self.fields.items():
            if isinstance(value, UnreadField) and (name in tables or name in kind.model_fields):
                raise value.error
            if name not in tables:
                options[name] = value
        checked: Fields = validated(kind, options, TABLE_FIELDS) if options else _defaults(kind)
        return checked

    def has_table(self, role: str) -> bool:
        return self.fields.get(role) is not None or f"{role}_file" in self._files

    def table(
        self,
        options: ReadOptions,
        known_names: Iterable[str],
        names_for: NamesByWidth | None = None,
        role: str | None = None,
        precedent: Precedent = NO_PRECEDENT,
    ) -> Table:
        """Open the main table, or the one in `role`, such as `test`."""
        part, fields = (f"{role}_file", self._fields_of(role)) if role else ("file", self.fields)
        if part not in self._files:
            table = json_table(fields, names_for or numbered_names, f"{role}." if role else "")
        elif any(fields.get(name) is not None for name in TABLE_FIELDS):
            raise BadInput(f"Send either `{part}` or a JSON table, not both.", field=part)
        else:
            table = open_file(
                self._files[part], part, options, self.limits, known_names, names_for, precedent
            )
            self._opened.append(table)
        table.precedent = precedent
        return table

    def _fields_of(self, role: str) -> dict[str, Any]:
        fields = self.fields.get(role)
        if fields is None:
            return {}
        if isinstance(fields, list):
            return {"data": fields}
        if not isinstance(fields, dict) or fields.keys() - {*TABLE_FIELDS, "target"}:
            raise BadInput(f"`{role}` takes `data`, or `X` and `y`.", field=role)
        return fields


@cache
def _defaults(kind: type[Fields]) -> Any:
    return validated(kind, {})
