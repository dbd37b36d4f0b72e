"""The training rows behind a node's prediction."""

from math import isclose
from typing import NotRequired

from typing_extensions import TypedDict

from cartserve.model.tree_view import TreeView

_SAME = 1e-12


class Support(TypedDict):
    """`counts` are the real training rows, in the order of `classes`, and `mean` is their mean.

    A model of format 1 has neither. `estimated` says that the prediction is not simply their
    share or mean, but is shrunk or weighted.
    """

    samples: int
    counts: NotRequired[list[int]]
    mean: NotRequired[float]
    estimated: bool


def support_of(view: TreeView, node: int, with_counts: bool = True) -> Support:
    tree, observed = view.tree, view.observed
    samples = int(tree.samples[node])
    if observed is None:
        is_shrunk = view.is_boosted or bool(
            node and view.model.report.hyperparameters.get("shrinkage")
        )
        is_weighted = bool((tree.weight[[0, node]] != tree.samples[[0, node]]).any())
        return {"samples": samples, "estimated": is_shrunk or is_weighted}
    if view.schema.classes is None:
        mean = float(observed.numbers[node])
        is_mean = isclose(mean, tree.values.numbers[node], rel_tol=_SAME)
        return {"samples": samples, "mean": mean, "estimated": not is_mean}
    shares, counts = tree.values.items(node), observed.items(node)
    are_shares = all(
        isclose(share, counts.get(label, 0) / (samples or 1), abs_tol=_SAME)
        for label, share in shares.items()
    )
    support: Support = {"samples": samples, "estimated": not are_shares}
    if with_counts:
        support["counts"] = list(map(int, observed.row(node)))
    return support
