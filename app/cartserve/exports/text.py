"""Indented text, if/then rules, and Graphviz DOT."""

from cartserve.errors import BadInput
from cartserve.explain.regions import Region, leaf_regions
from cartserve.explain.wording import condition, missing_clause
from cartserve.exports.labels import (
    branch_text,
    check_leaves,
    one_line,
    prediction_text,
    support_text,
)
from cartserve.model.tree import LEAF
from cartserve.model.tree_model import TreeModel

_MOST_LEAVES = 100_000
_MOST_INDENTS = 20_000_000


def as_text(model: TreeModel) -> str:
    check_leaves(model, _MOST_LEAVES, "text")
    tree = model.tree
    if tree.depths.sum() > _MOST_INDENTS:
        raise BadInput("This tree is too deep to indent. Export `rules`.", field="format")
    lines = [f"{one_line(model.schema.target.name)}: {_outcome(model, 0)}"]
    for node, depth in enumerate(tree.depths.tolist()[1:], 1):
        ending = f": {_outcome(model, node)}" if tree.right[node] == LEAF else ""
        lines.append("|   " * (depth - 1) + f"|-- {branch_text(model, node)}{ending}")
    return "\n".join(lines) + "\n"


def as_rules(model: TreeModel) -> str:
    """One rule for each leaf. Exactly one applies to any row."""
    check_leaves(model, _MOST_LEAVES, "rules")
    schema = model.schema

    def term(index: int, region: Region) -> str:
        text = condition(schema.split_features[index], region)
        return f"({text})" if missing_clause(region) else text

    lines = []
    for leaf, regions in leaf_regions(model):
        terms = " and ".join(term(*item) for item in regions.items()) or "true"
        lines.append(one_line(f"if {terms} then {schema.target.name} = {_outcome(model, leaf)}"))
    return "\n".join(lines) + "\n"


def as_dot(model: TreeModel) -> str:
    check_leaves(model, _MOST_LEAVES, "DOT")
    lines = ["digraph tree {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for node, parent in enumerate(model.tree.parent.tolist()):
        label = (
            f"{_dot_text(prediction_text(model, node))}\\n{_dot_text(support_text(model, node))}"
        )
        lines.append(f'  {node} [label="{label}"];')
        if node:
            lines.append(f'  {parent} -> {node} [label="{_dot_text(branch_text(model, node))}"];')
    return "\n".join([*lines, "}", ""])


def _outcome(model: TreeModel, node: int) -> str:
    return f"{prediction_text(model, node)} ({support_text(model, node)})"


def _dot_text(text: str) -> str:
    """Graphviz reads escapes and entities in a label, and refuses a very long one."""
    text = text if len(text) <= 2000 else text[:2000] + "…"
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
