"""What the database keeps about a model, and the target of an alias."""

from typing import Any, TypedDict

from pydantic import BaseModel, ConfigDict, Field

from cartserve.exports.reading import About
from cartserve.model.schema import ColumnType

LONGEST_COMMENT = 2000


class StoredAbout(About):
    """With the target, so that a search need not read the summary."""

    target: str
    source_sha256: str | None = None
    """Of the uploaded file."""

    def as_text(self) -> str:
        """In plain ASCII, which a database of any encoding can hold."""
        return self.model_dump_json(exclude_none=True, ensure_ascii=True)


class EarlierRequest(TypedDict):
    """What a task is told of the model that a request is `like`."""

    id: str
    target: str
    fields: dict[str, Any]
    note: str | None
    column_types: dict[str, ColumnType]
    """Of its features."""
    findings: list[dict[str, Any]]


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model_id: str = Field(max_length=200)
    comment: str | None = Field(
        None, max_length=LONGEST_COMMENT, description="Why it moves, for the alias's history."
    )
