"""A model to its exports, and a JSON export back to a model."""

from hashlib import sha256

from cartserve.data.fields import validated
from cartserve.data.formats.json_text import parse_json
from cartserve.exports.document import ModelDocument
from cartserve.exports.formats import Format, export
from cartserve.exports.importing import model_from
from cartserve.exports.node_list import as_nodes
from cartserve.exports.sql_cells import Dialect
from cartserve.exports.svg import as_svg
from cartserve.model.picking import pick_tree
from cartserve.model.stored import write_model
from cartserve.server.tasks.bodies import bytes_of
from cartserve.server.tasks.summaries import model_summary
from cartserve.server.tasks.work import Facts, Work


def list_nodes(work: Work, tree: int | None) -> None:
    (loaded,) = work.models
    work.write_json({"model_id": loaded.id, "nodes": as_nodes(pick_tree(loaded.model, tree))})


def export_model(work: Work, name: Format, dialect: Dialect, table: str, tree: int | None) -> None:
    work.out.write(export(work.models[0].model, name, dialect, table, tree))


def draw_for_page(work: Work) -> None:
    work.out.write(as_svg(pick_tree(work.models[0].model, 0), legend=False).encode())


def prepare_import(work: Work) -> Facts:
    """Writes the model in its stored format."""
    text = bytes_of(work.body.content)
    document = parse_json(text, work.limits)
    ModelDocument.check_version(document)
    model = model_from(validated(ModelDocument, document))
    write_model(model, work.out)
    return {"summary": model_summary(model), "fingerprint": sha256(text).hexdigest()}
