"""Every export, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import orjson

from cartserve.errors import BadInput, listed, quoted
from cartserve.exports.document import as_document
from cartserve.exports.rule_table import as_csv, as_markdown
from cartserve.exports.scorecard import PointScale, as_scorecard
from cartserve.exports.sql import SqlOptions, as_sql
from cartserve.exports.sql_dialects import Dialect
from cartserve.exports.svg import as_svg
from cartserve.exports.text import as_dot, as_rules, as_text
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView
from cartserve.reports.live import ServiceRecord

Format = Literal[
    "text", "rules", "markdown", "csv", "svg", "dot", "scorecard", "report", "sql", "onnx", "json"
]


@dataclass(frozen=True)
class FileKind:
    media_type: str
    extension: str


FILE_KINDS: dict[Format, FileKind] = {
    "text": FileKind("text/plain", "txt"),
    "rules": FileKind("text/plain", "rules.txt"),
    "markdown": FileKind("text/markdown", "rules.md"),
    "csv": FileKind("text/csv", "rules.csv"),
    "svg": FileKind("image/svg+xml", "svg"),
    "dot": FileKind("text/vnd.graphviz", "dot"),
    "scorecard": FileKind("text/csv", "scorecard.csv"),
    "report": FileKind("text/html", "report.html"),
    "sql": FileKind("text/plain", "sql"),
    "onnx": FileKind("application/octet-stream", "onnx"),
    "json": FileKind("application/json", "json"),
}


_FOR_PEOPLE: dict[Format, Callable[[TreeView], str]] = {
    "text": as_text,
    "rules": as_rules,
    "markdown": as_markdown,
    "csv": as_csv,
    "dot": as_dot,
    "svg": as_svg,
}


def export(
    model: Model,
    name: Format,
    sql: SqlOptions,
    tree: int | None = None,
    about: Mapping[str, Any] | None = None,
    scale: PointScale = PointScale(),  # noqa: B008 - it is frozen
    record: ServiceRecord | None = None,
) -> bytes:
    """The formats for people show one `tree` of many. The others hold the whole model."""
    if name != "sql" and (sql.probabilities or sql.leaf):
        field = "leaf" if sql.leaf else "probabilities"
        raise BadInput(f"`{field}` is for `sql`.", field=field)
    if name != "scorecard" and scale.given:
        raise BadInput(f"`{scale.given[0]}` is for `scorecard`.", field=scale.given[0])
    if name in _FOR_PEOPLE:
        return _FOR_PEOPLE[name](TreeView.of(model, tree)).encode()
    if tree is not None:
        raise BadInput(f"`{name}` holds the whole model, so it takes no `tree`.", field="tree")
    if name == "scorecard":
        return as_scorecard(model, scale).encode()
    if name == "report":
        from cartserve.exports.report import as_report  # A library fit has no use for templates.

        return as_report(model, about or {}, record).encode(errors="replace")
    if name == "json":
        document = as_document(model) | ({"about": about} if about else {})
        return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    if name == "onnx":
        from cartserve.exports.onnx_graph import as_onnx  # Slow to import, and seldom needed.

        return as_onnx(model)
    return as_sql(model, sql).encode()


def export_for_python(
    model: Model,
    name: Format,
    sql: SqlOptions,
    tree: int | None,
    about: Mapping[str, Any],
    scale: PointScale,
) -> str | bytes:
    """With its arguments checked, and as text where the format is text."""
    for field, value, known in (("format", name, Format), ("dialect", sql.dialect, Dialect)):
        if value not in get_args(known):
            choices = listed(get_args(known))
            raise BadInput(f"`{field}` is one of {choices}, not {quoted(value)}.", field=field)
    content = export(model, name, sql, tree, about, scale)
    return content if name == "onnx" else content.decode()
