"""The words that describe a node, shared by the formats that people read."""

import re

from cartserve.errors import BadInput
from cartserve.explain.regions import branch_into
from cartserve.explain.wording import condition
from cartserve.model.model import Model
from cartserve.model.schema import label_text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_TELLING_DIGITS, _MOST_DIGITS = 3, 17


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def branch_text(model: Model, child: int) -> str:
    index, region = branch_into(model, child)
    return one_line(condition(model.schema.features[index], region))


def answer_text(model: Model, node: int) -> str:
    answer = model.node_prediction(node)
    if model.schema.classes is not None:
        return one_line(label_text(answer))
    # Enough digits to tell the leaves apart, however large their common offset.
    size, spread = abs(float(answer)), float(model.tree.impurity[0]) ** 0.5 or 1.0
    common_digits = len(str(int(min(size / spread, 10.0**_MOST_DIGITS))))
    digits = min(_MOST_DIGITS, common_digits + _TELLING_DIGITS)
    needs_no_decimals = 10 ** (digits - 1) <= size < 10**_MOST_DIGITS
    return f"{answer:,.0f}" if needs_no_decimals else f"{answer:.{digits}g}"


def support_text(model: Model, node: int) -> str:
    rows = int(model.tree.samples[node])
    count = f"{rows:,} row" + "s" * (rows != 1)
    if model.schema.classes is None:
        return count
    return f"{max(model.tree.values.row(node)):.0%}, {count}"


def check_leaves(model: Model, most: int, name: str) -> None:
    if model.tree.leaf_count > most:
        raise BadInput(
            f"The {name} export holds up to {most:,} leaves, and this tree has "
            f"{model.tree.leaf_count:,}. Export `json` or `onnx`, or set `max_leaf_nodes`.",
            field="format",
        )
