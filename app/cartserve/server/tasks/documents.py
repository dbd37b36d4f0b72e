"""A model to its exports, and a JSON export back to a model."""

from hashlib import sha256
from typing import Any

from cartserve.data.fields import validated
from cartserve.data.formats.json_text import parse_json
from cartserve.exports.document import ModelDocument
from cartserve.exports.formats import Format, export
from cartserve.exports.importing import model_from
from cartserve.exports.node_list import as_nodes
from cartserve.exports.outline import as_outline
from cartserve.exports.sql_cells import Dialect
from cartserve.model.picking import pick_tree
from cartserve.model.stored import write_model
from cartserve.server.schemas.about import About, StoredAbout
from cartserve.server.schemas.summaries import model_summary
from cartserve.server.tasks.bodies import bytes_of
from cartserve.server.tasks.results import NewEntry
from cartserve.server.tasks.work import Work


class ServedDocument(ModelDocument):
    about: About = About()


def list_nodes(work: Work, tree: int | None) -> None:
    (loaded,) = work.models
    work.write_json({"model_id": loaded.id, "nodes": as_nodes(pick_tree(loaded.model, tree))})


def export_model(
    work: Work,
    name: Format,
    dialect: Dialect,
    table: str,
    tree: int | None,
    about: dict[str, Any] | None,
) -> None:
    """`about` goes into a JSON export."""
    work.out.write(export(work.models[0].model, name, dialect, table, tree, about))


def outline_tree(work: Work, tree: int) -> None:
    work.write_json(as_outline(pick_tree(work.models[0].model, tree)))


def prepare_import(work: Work) -> NewEntry:
    """Writes the model in its stored format."""
    text = bytes_of(work.body.content)
    fields = parse_json(text, work.limits)
    ModelDocument.check_version(fields)
    document = validated(ServedDocument, fields)
    model = model_from(document)
    write_model(model, work.out)
    return NewEntry(
        summary=model_summary(model),
        about=StoredAbout(**dict(document.about), target=model.schema.target.name).as_text(),
        fingerprint=sha256(text).hexdigest(),
    )
