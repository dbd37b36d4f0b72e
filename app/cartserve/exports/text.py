"""Indented text, if/then rules, and Graphviz DOT."""

from cartserve.errors import BadInput
from cartserve.explain.regions import leaf_regions
from cartserve.exports.labels import (
    branch_text,
    check_leaves,
    one_line,
    prediction_text,
    rule_text,
    support_text,
)
from cartserve.model.tree import LEAF
from cartserve.model.tree_view import TreeView

_MOST_LEAVES = 100_000
_MOST_INDENTS = 20_000_000


def as_text(view: TreeView) -> str:
    check_leaves(view.tree.leaf_count, _MOST_LEAVES, "text")
    tree = view.tree
    if tree.depths.sum() > _MOST_INDENTS:
        raise BadInput("This tree is too deep to indent. Export `rules`.", field="format")
    lines = [f"{one_line(view.schema.target.name)}: {_outcome(view, 0)}"]
    for node, depth in enumerate(tree.depths.tolist()[1:], 1):
        ending = f": {_outcome(view, node)}" if tree.right[node] == LEAF else ""
        lines.append("|   " * (depth - 1) + f"|-- {branch_text(view, node)}{ending}")
    return "\n".join(lines) + "\n"


def as_rules(view: TreeView) -> str:
    """One rule for each leaf. No two apply to the same row."""
    check_leaves(view.tree.leaf_count, _MOST_LEAVES, "rules")
    target = one_line(view.schema.target.name)
    return "".join(
        f"if {rule_text(view, regions) or 'true'} then {target} = {_outcome(view, leaf)}\n"
        for leaf, regions in leaf_regions(view)
    )


def as_dot(view: TreeView) -> str:
    check_leaves(view.tree.leaf_count, _MOST_LEAVES, "DOT")
    lines = ["digraph tree {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for node, parent in enumerate(view.tree.parent.tolist()):
        label = f"{_dot_text(prediction_text(view, node))}\\n{_dot_text(support_text(view, node))}"
        lines.append(f'  {node} [label="{label}"];')
        if node:
            lines.append(f'  {parent} -> {node} [label="{_dot_text(branch_text(view, node))}"];')
    return "\n".join([*lines, "}", ""])


def _outcome(view: TreeView, node: int) -> str:
    return f"{prediction_text(view, node)} ({support_text(view, node)})"


def _dot_text(text: str) -> str:
    """Graphviz reads escapes and entities in a label, and refuses a very long one."""
    text = text if len(text) <= 2000 else text[:2000] + "…"
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
