"""A JSON export, with what people say of its model, and the way from its text to a model."""

from collections.abc import Iterator
from mmap import mmap
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from cartserve.basics.frozen import is_unset
from cartserve.data.fields import first_problem, validated
from cartserve.data.formats.long_json import parse_long_json
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.exports.document import DocumentNode, ModelDocument, Nodes
from cartserve.exports.importing import model_from
from cartserve.exports.node_columns import NodeColumns
from cartserve.model.clocks import ZoneName
from cartserve.model.model import Model
from cartserve.model.schema import ColumnType

Item = TypeVar("Item")
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
_LONGEST_SOURCE = 255
_NODES, _TREES = TypeAdapter(list[DocumentNode]), TypeAdapter(list[Nodes])


class Naming(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: str | None = Field(
        None, max_length=200, description="For people. By default, the target and the source."
    )
    description: str | None = Field(None, max_length=5000)


class About(Naming, ReadOptions):
    """The fields after `fingerprint` are as they were sent."""

    source: str | None = Field(
        None, max_length=_LONGEST_SOURCE, description="The name of the uploaded file."
    )
    fingerprint: Sha256 | None = Field(
        None, description="Of the training rows as they were read, in whatever form they came."
    )
    ignore: list[str] | None = None
    weight: str | None = None
    timezone: ZoneName | None = Field(None, exclude_if=is_unset)
    column_types: dict[str, ColumnType] | None = None
    case_sensitive: dict[str, bool] | None = None
    request: dict[str, JsonValue] | None = Field(
        None, description="All that was asked, without the tables, and nothing that was chosen."
    )
    request_note: str | None = Field(
        None, max_length=1000, description="What `request` lacks, if it is not all that was asked."
    )
    like: str | None = Field(
        None, max_length=200, description="The id of the model whose request this one took."
    )

    @classmethod
    def of(cls, options: DatasetOptions, fingerprint: str | None, file_name: str | None) -> "About":
        """Some clients send a file's whole path, which is theirs to keep."""
        source = (file_name or "").replace("\\", "/").rpartition("/")[2][-_LONGEST_SOURCE:]
        sent = {name: getattr(options, name, None) for name in cls.model_fields}
        return cls.model_validate(
            sent
            | {
                "source": source.encode(errors="replace").decode() or None,
                "fingerprint": fingerprint,
            }
        )


class ServedDocument(ModelDocument):
    about: About = About()


def read_document(text: bytes | mmap, limits: Limits) -> tuple[Model, About]:
    """Check a JSON export, and make its model."""
    fields, later_items = parse_long_json(text, ("nodes", "trees"), limits)
    ModelDocument.check_version(fields)
    document = validated(ServedDocument, fields)
    return model_from(document, _node_lists(document, later_items)), document.about


def _node_lists(document: ModelDocument, later_items: Iterator[list[Any]]) -> Iterator[NodeColumns]:
    """The `later_items` go on with the document's `nodes`, or with its `trees`."""
    if document.nodes is not None:
        yield NodeColumns.of(_runs(document.nodes, later_items, _NODES, "nodes"))
    else:
        for trees in _runs(document.trees or [], later_items, _TREES, "trees"):
            yield from (NodeColumns.of([nodes]) for nodes in trees)


def _runs(
    first: list[Item], later: Iterator[list[Any]], kind: TypeAdapter[list[Item]], field: str
) -> Iterator[list[Item]]:
    yield first
    n_done = len(first)
    for items in later:
        try:
            yield kind.validate_python(items)
        except ValidationError as error:
            problem = error.errors()[0]
            place, *rest = problem["loc"]
            raise first_problem([{**problem, "loc": (field, n_done + int(place), *rest)}]) from None
        n_done += len(items)
