"""A model to its exports, and a JSON export back to a model."""

import mmap
from hashlib import sha256
from io import BytesIO
from typing import Any

from cartserve.exports.formats import Format, export
from cartserve.exports.node_list import as_nodes
from cartserve.exports.outline import as_outline
from cartserve.exports.reading import read_document
from cartserve.exports.scorecard import PointScale, as_drawing
from cartserve.exports.sql import SqlOptions
from cartserve.model.stored import write_model
from cartserve.model.tree_view import TreeView
from cartserve.reports.live import ServiceRecord
from cartserve.server.schemas.about import StoredAbout
from cartserve.server.schemas.summaries import model_summary
from cartserve.server.tasks.results import NewEntry
from cartserve.server.tasks.training_requests import checked_request
from cartserve.server.tasks.work import Work


def list_nodes(work: Work, tree: int | None) -> None:
    (loaded,) = work.models
    work.write_json({"model_id": loaded.id, "nodes": as_nodes(TreeView.of(loaded.model, tree))})


def export_model(
    work: Work,
    name: Format,
    sql: dict[str, Any],
    tree: int | None,
    about: dict[str, Any] | None,
    scale: dict[str, float | None],
    record: dict[str, Any] | None,
) -> None:
    """`sql` and `scale` have the fields of their options, and `record` is for a `report`."""
    model, points = work.models[0].model, PointScale(**scale)
    known = None if record is None else ServiceRecord.model_validate(record)
    work.out.write(export(model, name, SqlOptions(**sql), tree, about, points, known))


def draw_scorecard(work: Work) -> None:
    work.write_json(as_drawing(work.models[0].model))


def outline_tree(work: Work, tree: int) -> None:
    work.write_json(as_outline(TreeView.of(work.models[0].model, tree)))


def prepare_import(work: Work) -> NewEntry:
    """Writes the model in its stored format."""
    content = work.body.content
    text: bytes | mmap.mmap
    if isinstance(content, bytes | BytesIO) or work.body.encoding:
        text = work.body.unpacked(work.limits)
    else:  # Mapped, it takes no memory that the system cannot take back.
        text = mmap.mmap(content.fileno(), 0, access=mmap.ACCESS_READ)
    model, about = read_document(text, work.limits)
    if about.request is not None:
        about = about.model_copy(update={"request": checked_request(about.request)})
    write_model(model, work.out)
    return NewEntry(
        summary=model_summary(model),
        about=StoredAbout(**dict(about), target=model.schema.target.name).as_text(),
        fingerprint=sha256(text).hexdigest(),
    )
