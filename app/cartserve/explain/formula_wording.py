"""A linear leaf's formula in words. Its numbers are the model's own, and are not rounded here."""

import numpy as np
from typing_extensions import TypedDict

from cartserve.explain.wording import bound_text
from cartserve.model.leaves import LinearLeaves
from cartserve.model.tree import LEAF
from cartserve.model.tree_view import TreeView


class Term(TypedDict):
    """A missing value counts as `if_missing`. The value is then held between `low` and `high`."""

    feature: str
    slope: float
    low: float
    high: float
    if_missing: float


class Formula(TypedDict):
    """The `intercept` plus each slope times its value, held between `low` and `high`."""

    text: str
    limits: str
    intercept: float
    terms: list[Term]
    low: float
    high: float


def formula_of(view: TreeView, node: int) -> Formula | None:
    """Only a leaf of a tree with linear leaves has one."""
    formulas = view.model.ensemble.leaves
    if not isinstance(formulas, LinearLeaves) or view.tree.right[node] != LEAF:
        return None
    terms: list[Term] = [
        {
            "feature": view.schema.features[formulas.features[node, term]].name,
            "slope": float(formulas.slopes[node, term]),
            "low": float(formulas.lows[node, term]),
            "high": float(formulas.highs[node, term]),
            "if_missing": float(formulas.fills[node, term]),
        }
        for term in formulas.terms_of(node)
    ]
    intercept = float(formulas.intercepts[node])
    return {
        "text": _sum_text(intercept, terms) if terms else _number(view.tree.values.numbers[node]),
        "limits": _limits_text(view, formulas, node) if terms else "",
        "intercept": intercept,
        "terms": terms,
        "low": float(formulas.least[node]),
        "high": float(formulas.most[node]),
    }


def _sum_text(intercept: float, terms: list[Term]) -> str:
    text = _number(intercept) if intercept else ""
    for term in terms:
        if text:
            text += " - " if term["slope"] < 0 else " + "
        text += f"{_number(abs(term['slope']) if text else term['slope'])} × {term['feature']}"
    return text


def _limits_text(view: TreeView, formulas: LinearLeaves, node: int) -> str:
    """What the formula alone does not say. A limit that cannot be reached is left out."""
    ranges, fills = [], []
    for term in formulas.terms_of(node):
        feature = view.schema.features[formulas.features[node, term]]
        low, high, fill = (
            bound_text(feature, each[node, term])
            for each in (formulas.lows, formulas.highs, formulas.fills)
        )
        ranges.append(f"{feature.name} {low} to {high}")
        fills += [] if feature.had_missing is False else [f"{feature.name} {fill}"]
    ends = formulas.slopes[node] * np.array([formulas.lows[node], formulas.highs[node]])
    lowest, highest = formulas.intercepts[node] + np.sort(ends, axis=0).sum(axis=1)
    if lowest < formulas.least[node] or highest > formulas.most[node]:
        least, most = _number(formulas.least[node]), _number(formulas.most[node])
        ranges.append(f"{view.schema.target.name} {least} to {most}")
    return f"held within: {', '.join(ranges)}" + f"; if missing: {', '.join(fills)}" * bool(fills)


def _number(value: float) -> str:
    return f"{float(value) + 0.0:,}".removesuffix(".0")
