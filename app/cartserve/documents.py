"""A JSON export, with what people say of its model, and the way from its text to a model."""

from pydantic import BaseModel, ConfigDict, Field

from cartserve.basics.frozen import is_unset
from cartserve.data.fields import validated
from cartserve.data.formats.json_text import parse_json
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.exports.document import ModelDocument
from cartserve.exports.importing import model_from
from cartserve.model.clocks import ZoneName
from cartserve.model.model import Model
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
    timezone: ZoneName | None = Field(None, exclude_if=is_unset)
    column_types: dict[str, ColumnType] | None = None
    case_sensitive: dict[str, bool] | None = None

    @classmethod
    def of(cls, options: DatasetOptions, file_name: str | None) -> "About":
        """Some clients send a file's whole path, which is theirs to keep."""
        source = (file_name or "").replace("\\", "/").rpartition("/")[2][-_LONGEST_SOURCE:]
        sent = {name: getattr(options, name, None) for name in cls.model_fields}
        return cls.model_validate(
            sent | {"source": source.encode(errors="replace").decode() or None}
        )


class ServedDocument(ModelDocument):
    about: About = About()


def read_document(text: bytes, limits: Limits) -> tuple[Model, About]:
    """Check a JSON export, and make its model."""
    fields = parse_json(text, limits)
    ModelDocument.check_version(fields)
    document = validated(ServedDocument, fields)
    return model_from(document), document.about
