"""The whole model as one JSON document."""

import zlib
from itertools import pairwise
from typing import Annotated, Any, Literal, NotRequired, get_args

import numpy as np
import orjson
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from cartserve.basics.bounds import LARGEST_NUMBER
from cartserve.basics.frozen import Frozen
from cartserve.errors import BadInput, listed, quoted
from cartserve.exports.formula_fields import DocumentFormula, formula_fields
from cartserve.model.leaves import LinearLeaves
from cartserve.model.links import Link
from cartserve.model.model import Model
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.model.tree import BY_NODE, BY_THRESHOLD, LEAF, Tree
from cartserve.model.values import ValueTable
from cartserve.params.base import Algorithm
from cartserve.reports.training import TrainingReport

DOCUMENT_VERSION = 6
Version = Literal[1, 4, 5, 6]
"""Those that can be read. `docs/architecture.md` says what the earlier ones lack."""

Index = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Size = Annotated[float, Field(ge=0, le=1e250)]
Scale = Annotated[float, Field(gt=0, le=1e200)]
Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class DocumentNode(TypedDict):
    """A split has a `threshold`, or `categories`, or neither if it parts present from missing."""

    left: Index | None
    right: Index | None
    feature: NotRequired[Index | None]
    threshold: NotRequired[float | None]
    shown_threshold: NotRequired[float | None]
    categories: NotRequired[list[Index]]
    missing_left: NotRequired[bool]
    samples: Index
    weight: Size
    row_weight: NotRequired[
        Annotated[Size, Field(description="Of its weighted rows, where `weight` sums hessians.")]
    ]
    impurity: Size
    gain: NotRequired[Size]
    classes: NotRequired[
        Annotated[list[Index], Field(description="The classes that `values` are for.")]
    ]
    values: list[Number]
    counted_classes: NotRequired[
        Annotated[list[Index], Field(description="The classes that `counts` are for.")]
    ]
    counts: NotRequired[Annotated[list[Index], Field(description="The real training rows.")]]
    mean: NotRequired[
        Annotated[Number | None, Field(description="Of the real training rows, in regression.")]
    ]
    spread: NotRequired[Annotated[Scale | None, Field(description="The usual size of its errors.")]]
    mean_error: NotRequired[
        Annotated[Size | None, Field(description="The standard error of a leaf's `mean`.")]
    ]
    formula: NotRequired[DocumentFormula]


Nodes = Annotated[list[DocumentNode], Field(min_length=1)]


class ModelDocument(Frozen):
    """Nodes are in preorder. Features, categories and classes go by their index in `table`."""

    format: Literal["cartserve-model"]
    version: Version
    algorithm: Algorithm | None = Field(None, description="Earlier versions do not name it.")
    table: Schema
    outcome: TrainingReport
    nodes: Nodes | None = Field(None, description="Of a single tree.")
    trees: list[Nodes] | None = Field(
        None, min_length=1, description="Of a forest, of boosting, or of an additive model."
    )
    rows: Index | None = Field(None, description="The training rows of many `trees`.")
    base_scores: list[Number] | None = Field(None, description="What boosted `trees` add to.")
    link: Link | None = Field(None, description="From those sums to the answer.")
    checksum: Index | None = Field(
        None, description="Of all that decides a prediction, so that an edit is noticed."
    )

    @staticmethod
    def check_version(document: Any) -> None:
        known = get_args(Version)
        if isinstance(document, dict) and document.get("version", 1) not in known:
            raise BadInput(
                f"The model's format version, {quoted(document['version'])}, is unknown. This "
                f"cartserve reads the versions {listed(known)}.",
                field="version",
            )


def as_document(model: Model) -> dict[str, Any]:
    document = {
        "format": "cartserve-model",
        "version": DOCUMENT_VERSION,
        "algorithm": model.algorithm,
        "table": model.schema.model_dump(),
        "outcome": model.report.model_dump(),
        "checksum": checksum_of(model),
    }
    ensemble, has_classes = model.ensemble, model.schema.classes is not None
    if model.node_details is not None and model.is_single_tree:
        nodes = _nodes_of(model.tree, model.node_details, has_classes)
        if isinstance(ensemble.leaves, LinearLeaves):
            for leaf in model.tree.leaves.tolist():
                nodes[leaf]["formula"] = formula_fields(ensemble.leaves, leaf)
        return document | {"nodes": nodes}
    if not ensemble.average:
        document |= {"link": ensemble.link, "base_scores": ensemble.base_scores.tolist()}
    # Tree by tree, since a node takes ten times the room as an object that it does as text.
    texts, observed = [], None if model.node_details is None else model.node_details.observed
    for tree, root in zip(model.trees, model.trees.roots.tolist(), strict=False):
        own = None if observed is None else observed.take(root + np.arange(len(tree)))
        nodes = _nodes_of(tree, NodeDetails(tree.threshold, own), has_classes)
        if ensemble.row_weights is not None:
            for node, weight in zip(nodes, ensemble.row_weights[root:], strict=False):
                node["row_weight"] = weight
        texts.append(orjson.dumps(nodes, option=orjson.OPT_SERIALIZE_NUMPY))
    return document | {"rows": model.n_training_rows, "trees": list(map(orjson.Fragment, texts))}


def checksum_of(model: Model) -> int:
    """It goes by the numbers and not by their text, which other programs may rewrite."""
    nodes, ensemble = model.trees.nodes, model.ensemble
    shown = [] if model.node_details is None else [model.node_details.shown_threshold]
    splits = nodes.right, nodes.feature, nodes.threshold, nodes.missing_left, nodes.categories
    formulas = ensemble.leaves.as_arrays().values()
    checksum = 0
    for array in (*splits, *shown, nodes.values.numbers, ensemble.base_scores, *formulas):
        checksum = zlib.crc32((np.nan_to_num(array) + 0.0).astype("<f8").data, checksum)
    return checksum >> 1


def _nodes_of(tree: Tree, details: NodeDetails, has_classes: bool) -> list[dict[str, Any]]:
    # Lists are much quicker to index than arrays.
    of = {name: getattr(tree, name).tolist() for name in BY_NODE}
    numbers, classes, nodes = tree.values.numbers.tolist(), tree.values.columns.tolist(), []
    for index, (start, stop) in enumerate(pairwise(tree.values.starts.tolist())):
        node: dict[str, Any] = {"left": None, "right": None}
        if of["right"][index] != LEAF:
            node = {"left": index + 1, "right": of["right"][index], "feature": of["feature"][index]}
            node["missing_left"], node["gain"] = of["missing_left"][index], of["gain"][index]
            if of["split_kind"][index] == BY_THRESHOLD:
                node["threshold"] = of["threshold"][index]
                node["shown_threshold"] = details.shown_threshold[index]
            elif codes := tree.left_categories(index):
                node["categories"] = codes
        for name in ("samples", "weight", "impurity"):
            node[name] = of[name][index]
        node["values"] = numbers[start:stop]
        if has_classes:
            node["classes"] = classes[start:stop]
        if details.residual_scales is not None:
            node["spread"] = details.residual_scales[index]
        if details.observed is not None:
            node |= _observed_fields(details.observed, index, has_classes)
        if details.mean_errors is not None:
            node["mean_error"] = details.mean_errors[index]
        nodes.append(node)
    return nodes


def _observed_fields(observed: ValueTable, node: int, has_classes: bool) -> dict[str, Any]:
    if not has_classes:
        return {"mean": observed.numbers[node]}
    counts = observed.items(node)
    return {"counted_classes": list(counts), "counts": list(map(int, counts.values()))}
