"""Each row's path, and what each feature on it added to the prediction."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Floats
from cartserve.errors import OverLimit
from cartserve.explain.formula_wording import Formula, formula_of
from cartserve.explain.questions import Question, Shares, label_of
from cartserve.explain.regions import branch_into
from cartserve.explain.support import Support, support_of
from cartserve.explain.wording import condition_met_by
from cartserve.model.tree_view import TreeView

_MOST_STEPS = 2_000_000


class Step(TypedDict):
    feature: str
    condition: str


class Explanation(Support, Shares):
    """`base_value` plus the contributions is the prediction, or its class's probability."""

    leaf: int
    path: list[Step]
    formula: NotRequired[Formula]


def contributions_to(
    view: TreeView, leaf: int, output: int
) -> tuple[list[int], float, dict[str, float]]:
    """The nodes below the root on its path, the root's value, and what each column added."""
    tree, path = view.tree, view.tree.path_to(leaf)
    values = tree.values.at(np.array(path), output).tolist()
    added: dict[str, float] = {}
    for index, (before, after) in zip(
        tree.feature[path[:-1]].tolist(), pairwise(values), strict=True
    ):
        name = view.schema.split_features[index].name
        added[name] = added.get(name, 0.0) + (after - before)
    return path[1:], values[0], dict(sorted(added.items(), key=lambda item: -abs(item[1])))


def output_at(view: TreeView, leaf: int, question: Question) -> int:
    return int(view.node_classes[leaf]) if question.output is None else question.output


def explain_rows(view: TreeView, matrix: Floats, question: Question) -> Iterator[Explanation]:
    """`matrix` has the shape (n_rows, model.width)."""
    tree, features, leaves = view.tree, view.schema.split_features, view.model.leaves_of(matrix)
    if (tree.depths[leaves] + 1).sum() > _MOST_STEPS:
        raise OverLimit(
            f"The explanations would have over {_MOST_STEPS:,} steps, the limit. "
            "Send fewer rows at a time."
        )
    branch = cache(lambda child: branch_into(view, child))
    support = cache(lambda leaf: support_of(view, leaf))
    formula = cache(lambda leaf: formula_of(view, leaf))

    @cache
    def along_path(leaf: int) -> tuple[list[int], Shares]:
        output = output_at(view, leaf, question)
        path, base, contributions = contributions_to(view, leaf, output)
        return path, {
            "class": label_of(view.model, output),
            "method": "path",
            "scale": question.scale,
            "base_value": base,
            "contributions": contributions,
        }

    def step(child: int, row: dict[int, float]) -> Step:
        index, region = branch(child)
        text = condition_met_by(features[index], region, row[index])
        return {"feature": features[index].name, "condition": text}

    for cells, leaf in zip(view.model.split_array(matrix), leaves.tolist(), strict=True):
        row = dict(zip(view.model.used_split_features, cells.tolist(), strict=True))
        path, shares = along_path(leaf)
        explanation: Explanation = {
            "leaf": leaf,
            **support(leaf),
            "path": [step(child, row) for child in path],
            **shares,  # type: ignore[typeddict-item]
        }
        if own_formula := formula(leaf):
            explanation["formula"] = own_formula
        yield explanation
