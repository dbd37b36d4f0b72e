"""What people say of a model, and what they asked of its table. None of it affects an answer."""

from pydantic import BaseModel, ConfigDict, Field

from cartserve.data.options import ColumnOptions, ReadOptions
from cartserve.model.schema import ColumnType

_LONGEST_SOURCE = 255


class Naming(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: str | None = Field(
        None, max_length=200, description="For people. By default, the target and the source."
    )
    description: str | None = Field(None, max_length=5000)


class About(Naming, ReadOptions):
    """The fields after `source` are as they were sent."""

    source: str | None = Field(
        None, max_length=_LONGEST_SOURCE, description="The name of the uploaded file."
    )
    ignore: list[str] | None = None
    weight: str | None = None
    column_types: dict[str, ColumnType] | None = None
    case_sensitive: dict[str, bool] | None = None

    @classmethod
    def of(cls, options: ColumnOptions, file_name: str | None) -> "About":
        """Some clients send a file's whole path, which is theirs to keep."""
        source = (file_name or "").replace("\\", "/").rpartition("/")[2][-_LONGEST_SOURCE:]
        asked = {name: getattr(options, name, None) for name in cls.model_fields}
        return cls.model_validate(
            asked | {"source": source.encode(errors="replace").decode() or None}
        )


class StoredAbout(About):
    """With the target, so that a search need not read the summary."""

    target: str

    def as_text(self) -> str:
        """In plain ASCII, which a database of any encoding can hold."""
        return self.model_dump_json(exclude_none=True, ensure_ascii=True)


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model_id: str = Field(max_length=200)
