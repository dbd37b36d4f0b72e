"""The rules as a table, with each leaf's real rows and a 95% interval, in Markdown or CSV."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from cartserve.basics.labels import label_text
from cartserve.basics.spreadsheets import inert
from cartserve.errors import BadInput
from cartserve.explain.formula_wording import formula_of
from cartserve.explain.regions import leaf_regions
from cartserve.exports.labels import (
    check_leaves,
    number_text,
    one_line,
    prediction_text,
    rule_text,
    share_text,
)
from cartserve.metrics.intervals import student_quantile, wilson_interval
from cartserve.model.tree_view import TreeView

_MOST_LEAVES, _MOST_COUNTS = 100_000, 5_000_000
_MARKUP = re.compile(r"[\\`*\[\]|&~$]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])")
"""What Markdown would read as more than text. An underscore within a word is not."""


class _Column(NamedTuple):
    name: str
    """In CSV."""
    title: str
    """For people."""
    number_text: Callable[[Any], str] | None = None
    """How people are shown its cells, unless they are text."""


_LEAF, _RULE = _Column("leaf", "Leaf", str), _Column("rule", "Rule")
_ROWS = _Column("rows", "Rows", "{:,}".format)


def as_texts(
    view: TreeView, text_of: Callable[[str], str] = str
) -> tuple[list[tuple[str, bool]], list[list[str]]]:
    """Give each column's title with whether it holds numbers, and the rows as people read them."""
    columns, rows = _table_of(view)
    lines = [
        [
            "" if cell is None else (column.number_text or text_of)(cell)
            for column, cell in zip(columns, cells, strict=True)
        ]
        for cells in rows
    ]
    return [(text_of(each.title), each.number_text is not None) for each in columns], lines


def as_markdown(view: TreeView) -> str:
    columns, rows = as_texts(view, _escaped)
    titles = [title for title, _ in columns]
    rulers = ["---:" if has_numbers else "---" for _, has_numbers in columns]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [titles, rulers, *rows])


def as_csv(view: TreeView) -> str:
    columns, rows = _table_of(view)
    return "".join(map(csv_line, [[column.name for column in columns], *rows]))


def csv_line(cells: list[Any]) -> str:
    # The writer quotes a cell for a carriage return only if its own line end has one.
    csv.writer(out := io.StringIO(), lineterminator="\r\n").writerow(
        inert(cell) if isinstance(cell, str) else cell for cell in cells
    )
    return out.getvalue().removesuffix("\r\n") + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _table_of(view: TreeView) -> tuple[list[_Column], Iterator[list[Any]]]:
    if view.observed is None:
        raise BadInput(
            "A table of rules needs the real rows in each leaf, which only a single tree keeps, "
            "from version 0.2.0 on. Export `rules`.",
            field="format",
        )
    most_leaves = min(_MOST_LEAVES, _MOST_COUNTS // view.schema.n_outputs)
    check_leaves(view.tree.leaf_count, most_leaves, "table")
    has_classes = view.schema.classes is not None
    columns = _class_columns(view) if has_classes else _number_columns(view)
    cells_of = _class_cells if has_classes else _number_cells
    rows = (
        [leaf, rule_text(view, regions) or "all rows", *cells_of(view, leaf)]
        for leaf, regions in leaf_regions(view)
    )
    return [_LEAF, _RULE, *columns], rows


def _interval_columns(as_text: Callable[[float], str]) -> list[_Column]:
    return [_Column("low", "95% from", as_text), _Column("high", "to", as_text)]


def _class_columns(view: TreeView) -> list[_Column]:
    labels, shown = list(map(label_text, view.schema.classes or [])), _class_of_shares(view)
    return [
        _Column("prediction", view.schema.target.name),
        _ROWS,
        *(_Column(f"rows_{label}", label, "{:,}".format) for label in labels),
        _Column("share", "Share", share_text)
        if shown is None
        else _Column(f"share_{labels[shown]}", f"Share of {labels[shown]}", share_text),
        *_interval_columns(share_text),
        *([] if shown is None else [_Column("lift", "Lift", "{:.2f}".format)]),
    ]


def _class_of_shares(view: TreeView) -> int | None:
    """Of two classes, all leaves give the positive one's share. Otherwise each gives its own."""
    return None if view.model.rule is None else view.model.rule.positive


def _class_cells(view: TreeView, leaf: int) -> list[Any]:
    assert view.observed is not None
    counts, shown = list(map(int, view.observed.row(leaf))), _class_of_shares(view)
    figures: list[Any] = [None] * 3
    if n_rows := sum(counts):
        share = counts[view.node_classes[leaf] if shown is None else shown] / n_rows
        figures = [share, *wilson_interval(share, n_rows)]
    if shown is not None:
        overall = view.share_of(0, shown)
        figures.append(figures[0] / overall if n_rows and overall else None)
    return [label_text(view.node_prediction(leaf)), n_rows, *counts, *figures]


def _number_columns(view: TreeView) -> list[_Column]:
    as_text, target = partial(number_text, view), view.schema.target.name
    answers = [_Column("prediction", target, as_text)]
    if not view.model.ensemble.leaves.are_constant:
        answers = [_Column("prediction", target), _Column("limits", "Limits")]
    return [*answers, _ROWS, _Column("mean", "Mean", as_text), *_interval_columns(as_text)]


def _number_cells(view: TreeView, leaf: int) -> list[Any]:
    assert view.observed is not None
    answers = [view.node_prediction(leaf)]
    if formula := formula_of(view, leaf):
        answers = [f"{view.schema.target.name} = {prediction_text(view, leaf)}", formula["limits"]]
    n_rows, mean = int(view.tree.samples[leaf]), float(view.observed.numbers[leaf])
    if n_rows < 2 or (error := _error_of_mean(view, leaf)) is None:
        return [*answers, n_rows, mean, None, None]
    reach = student_quantile(n_rows - 1) * error
    return [*answers, n_rows, mean, mean - reach, mean + reach]


def _error_of_mean(view: TreeView, leaf: int) -> float | None:
    """A model of an earlier format can tell it only where its impurity is a plain variance."""
    tree, details = view.tree, view.model.node_details
    if details is not None and details.mean_errors is not None:
        return float(details.mean_errors[leaf])
    criterion = view.model.report.hyperparameters.get("criterion")
    if criterion != "squared_error" or tree.weight[leaf] != tree.samples[leaf]:
        return None
    return math.sqrt(tree.impurity[leaf] / (tree.samples[leaf] - 1))
