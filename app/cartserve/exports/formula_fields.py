"""A linear leaf's formula in the JSON export, with the checks that a stranger's formula needs."""

from typing import Annotated

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from cartserve.errors import BadInput
from cartserve.model.leaves import MOST_TERMS, LinearLeaves
from cartserve.model.schema import Schema
from cartserve.model.tree import LEAF, Tree

_Input = Annotated[float, Field(ge=-1e100, le=1e100)]
_Factor = Annotated[float, Field(ge=-1e205, le=1e205)]
"""So that a slope times an input stays finite."""
_BY_TERM = {
    "feature": "features",
    "slope": "slopes",
    "low": "lows",
    "high": "highs",
    "if_missing": "fills",
    "mean": "centres",
    "gain": "gains",
}


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class DocumentTerm(TypedDict):
    feature: Annotated[int, Field(ge=0, lt=2**31, strict=True)]
    slope: _Factor
    low: _Input
    high: _Input
    if_missing: _Input
    mean: _Input
    gain: Annotated[float, Field(ge=0, le=1e250)]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class DocumentFormula(TypedDict):
    """Each value is held between its term's `low` and `high`, and the result between these."""

    intercept: _Factor
    terms: Annotated[list[DocumentTerm], Field(max_length=MOST_TERMS)]
    low: _Input
    high: _Input


def formula_fields(formulas: LinearLeaves, leaf: int) -> dict[str, object]:
    return {
        "intercept": formulas.intercepts[leaf],
        "terms": [
            {key: getattr(formulas, name)[leaf, term] for key, name in _BY_TERM.items()}
            for term in formulas.terms_of(leaf)
        ],
        "low": formulas.least[leaf],
        "high": formulas.most[leaf],
    }


def formulas_from(by_node: dict[int, DocumentFormula], tree: Tree, schema: Schema) -> LinearLeaves:
    formulas = LinearLeaves.without_terms(tree.values.numbers)
    for node, formula in by_node.items():
        if problem := _problem_of(formula, tree.right[node] == LEAF, schema):
            raise BadInput(f"Node {node} {problem}.", field=f"nodes.{node}")
        formulas.intercepts[node] = formula["intercept"]
        formulas.least[node], formulas.most[node] = formula["low"], formula["high"]
        for place, term in enumerate(formula["terms"]):
            for key, value in term.items():
                getattr(formulas, _BY_TERM[key])[node, place] = value
    return formulas


def _problem_of(formula: DocumentFormula, is_leaf: bool, schema: Schema) -> str | None:
    features = [term["feature"] for term in formula["terms"]]
    if schema.classes is not None or not is_leaf:
        return "has a formula, which only a leaf of a regression tree can have"
    if not all(i < len(schema.features) and schema.features[i].type == "number" for i in features):
        return "has a term whose feature is no number"
    if len(set(features)) < len(features):
        return "has two terms for one feature"
    has_ranges = all(term["low"] <= term["mean"] <= term["high"] for term in formula["terms"])
    return None if has_ranges and formula["low"] <= formula["high"] else "has an empty range"
