"""The words that describe a node, shared by the formats that people read."""

import re
from math import floor, log10

from cartserve.basics.labels import label_text
from cartserve.errors import BadInput
from cartserve.explain.formula_wording import formula_of
from cartserve.explain.regions import Region, branch_into
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition
from cartserve.model.tree_view import TreeView

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_TELLING_DIGITS, _MOST_DIGITS = 3, 17
_MOST_COUNTED_CLASSES = 4
_ROUNDING = 1e-12


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def branch_text(view: TreeView, child: int) -> str:
    index, region = branch_into(view, child)
    return one_line(condition(view.schema, index, region))


def rule_text(view: TreeView, regions: dict[int, Region]) -> str:
    """The conditions on the way to a leaf, one for each column."""
    terms = (
        condition(view.schema, *item, among_others=len(regions) > 1) for item in regions.items()
    )
    return one_line(" and ".join(terms))


def prediction_text(view: TreeView, node: int) -> str:
    if formula := formula_of(view, node):
        return one_line(formula["text"])
    prediction = view.node_prediction(node)
    if view.schema.classes is None:
        return number_text(view, float(prediction))
    return one_line(label_text(prediction))


def rows_text(view: TreeView, node: int) -> str:
    count = int(view.tree.samples[node])
    return f"{count:,} row" + "s" * (count != 1)


def support_text(view: TreeView, node: int, brief: bool = False) -> str:
    """The real training rows. A prediction other than their share or mean is called an estimate.

    The `brief` form counts only a rare class or the one that is predicted, and
    leaves out a formula's limits.
    """
    support, classes = support_of(view, node, with_counts=False), view.schema.classes
    rows = rows_text(view, node)
    if formula := formula_of(view, node):
        return rows if brief or not formula["limits"] else one_line(f"{rows}; {formula['limits']}")
    if classes is None:
        if not support["estimated"]:
            return rows
        mean = f" with mean {number_text(view, support['mean'])}" if "mean" in support else ""
        return f"estimated, {rows}{mean}"

    if brief and (rare := view.rare_class) is not None:
        share = share_text(view.share_of(node, rare))
        return f"({one_line(label_text(classes[rare]))}: {share} of {rows})"
    prediction = int(view.node_classes[node])
    share = share_text(view.tree.values.items(node).get(prediction, 0.0))
    share = f"estimated {share}" if support["estimated"] else share
    held = {} if view.observed is None else view.observed.items(node)
    counts = {label: int(count) for label, count in held.items() if count}
    if not counts or (list(counts) == [prediction] and not support["estimated"]):
        return f"{share}, {rows}"
    if brief:
        return f"{share}, {counts.get(prediction, 0):,} of {rows}"
    commonest = sorted(counts, key=lambda label: -counts[label])[:_MOST_COUNTED_CLASSES]
    named = (
        commonest
        if prediction in commonest or prediction not in counts
        else [*commonest, prediction]
    )
    parts = [f"{counts.pop(label):,} {one_line(label_text(classes[label]))}" for label in named]
    others = [f"{sum(counts.values()):,} of other classes"] if counts else []
    return f"{share}, {rows}: {', '.join(parts + others)}"


def share_text(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    margin = min(share, 1 - share)
    if margin < _ROUNDING or margin >= 0.01:
        return f"{share:.0%}"
    return f"{share:.{-floor(log10(100 * margin))}%}"


def number_text(view: TreeView, number: float) -> str:
    """With enough digits to tell the leaves apart, however large their common offset."""
    is_squared = view.model.report.hyperparameters.get("criterion") != "absolute_error"
    size, spread = abs(number), float(view.tree.impurity[0]) ** (0.5 if is_squared else 1) or 1.0
    common_digits = len(str(int(min(size / spread, 10.0**_MOST_DIGITS))))
    digits = min(_MOST_DIGITS, common_digits + _TELLING_DIGITS)
    needs_no_decimals = 10 ** (digits - 1) <= size < 10**_MOST_DIGITS
    return f"{number:,.0f}" if needs_no_decimals else f"{number + 0.0:.{digits}g}"


def check_leaves(n_leaves: int, most: int, name: str) -> None:
    if n_leaves > most:
        raise BadInput(
            f"The {name} export holds up to {most:,} leaves, and this model has "
            f"{n_leaves:,}. Export `json` or `onnx`, or set `max_leaf_nodes`.",
            field="format",
        )
