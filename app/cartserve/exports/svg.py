"""The tree as a picture. It runs from left to right, so that long conditions have room."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape

import numpy as np

from cartserve.basics.labels import label_text
from cartserve.explain.regions import branch_into
from cartserve.explain.wording import missing_clause, present_condition
from cartserve.exports.labels import (
    branch_text,
    check_leaves,
    one_line,
    prediction_text,
    support_text,
)
from cartserve.model.tree import LEAF
from cartserve.model.tree_view import TreeView

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#333333")
"""Okabe and Ito's colours, which people with colour blindness can tell apart."""
_OTHERS = "#b3b3b3"
_MOST_LEAVES = 5_000
_ROW, _BOX_HEIGHT, _GAP, _MARGIN = 62, 52, 36, 16
_CHARACTER, _PADDING, _LONGEST_LINE = 7.3, 10, 46
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_END_OF_RIGHT_TO_LEFT = re.compile(f"{_RIGHT_TO_LEFT}(?![ _-]*{_RIGHT_TO_LEFT})")
_STYLE = (
    "text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1a1a1a;"
    "white-space:pre}.soft{fill:#5c6370}.answer{font-weight:bold}"
    ".box{fill:#fff;stroke:#aab1bb}.leaf .box{fill:#f3f6fa;stroke:#5c6370}"
    ".edge{fill:none;stroke:#aab1bb;stroke-width:1.5}"
)


@dataclass(frozen=True)
class _Card:
    """A node's box: the branch that leads to it, then its prediction and support."""

    branch: str
    aside: str
    prediction: str
    support: str

    @property
    def width(self) -> float:
        lines = (self.branch + self.aside, f"{self.prediction} ({self.support})")
        return round(max(map(_columns, lines)) * _CHARACTER + 2 * _PADDING)


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _markup(text: str) -> str:
    """A mark after right-to-left letters keeps the figures and signs beside them in their place."""
    return escape(_END_OF_RIGHT_TO_LEFT.sub("\\g<0>\u200e", text))


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _card(view: TreeView, node: int) -> _Card:
    branch, aside = _clipped(one_line(view.schema.target.name), _LONGEST_LINE), ""
    if node:
        index, region = branch_into(view, node)
        feature = view.schema.split_features[index]
        name = _clipped(feature.name, _LONGEST_LINE * 2 // 3)
        wordings = (f"{name} {present_condition(feature, region, most)}" for most in (5, 3, 2, 1))
        texts = list(map(one_line, wordings))
        branch = next((text for text in texts if len(text) <= _LONGEST_LINE), texts[-1])
        branch = _clipped(branch, _LONGEST_LINE + 14)
        aside = missing_clause(region)
    prediction = _clipped(prediction_text(view, node), _LONGEST_LINE)
    return _Card(branch, aside, prediction, support_text(view, node, brief=True))


def class_colours(view: TreeView) -> list[str]:
    """By class. If there are too many, the commonest get the colours."""
    shares = np.array(view.tree.values.row(0))
    coloured = sorted((-shares).argsort(kind="stable")[: len(PALETTE)].tolist())
    return [PALETTE[coloured.index(i)] if i in coloured else _OTHERS for i in range(len(shares))]


def as_svg(view: TreeView) -> str:
    check_leaves(view.tree.leaf_count, _MOST_LEAVES, "SVG")
    tree, colours = view.tree, class_colours(view)
    cards = [_card(view, node) for node in range(len(tree))]
    widths = np.zeros(tree.depths.max() + 1)
    np.maximum.at(widths, tree.depths, [card.width for card in cards])
    lefts = _MARGIN + np.append(0, (widths + _GAP).cumsum())
    keys, keys_width = _legend(view)
    top = _MARGIN + 20 * len(keys)
    tops = top + ((tree.right == LEAF).cumsum() - 1.0) * _ROW
    for node in tree.splits[::-1]:
        tops[node] = (tops[node + 1] + tops[tree.right[node]]) / 2

    edges, boxes = [], []
    for node, card in enumerate(cards):
        depth, parent = tree.depths[node], tree.parent[node]
        x, y, width = lefts[depth], tops[node], widths[depth]
        if node:
            start, end = tops[parent] + _BOX_HEIGHT / 2, y + _BOX_HEIGHT / 2
            way = f"M{x - _GAP:g} {start:.1f}h{_GAP / 2:g}V{end:.1f}h{_GAP / 2:g}"
            edges.append(f'<path class="edge" d="{way}"/>')
        kind = "leaf" if tree.right[node] == LEAF else "split"
        title = f"{branch_text(view, node) if node else card.branch}: {prediction_text(view, node)}"
        title += f" ({support_text(view, node)})"
        boxes.append(
            f'<g class="node {kind}" data-node="{node}" '
            f'transform="translate({x:g} {y:.1f})"><title>{_markup(title)}</title>'
            f'<rect class="box" width="{width:g}" height="{_BOX_HEIGHT}" rx="6"/>'
            f'<text x="{_PADDING}" y="17">{_markup(card.branch)}'
            f'<tspan class="soft">{card.aside}</tspan></text>'
            f'<text x="{_PADDING}" y="33"><tspan class="answer">{_markup(card.prediction)}</tspan>'
            f'<tspan class="soft"> ({card.support})</tspan></text>'
            f"{_bar(view, node, width - 2 * _PADDING, colours)}</g>"
        )
    width = max(lefts[-1] - _GAP, keys_width) + _MARGIN
    height = top + tree.leaf_count * _ROW + _MARGIN - (_ROW - _BOX_HEIGHT)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
            f'viewBox="0 0 {width:.0f} {height}">',
            f'<style>{_STYLE}</style><rect class="paper" width="100%" height="100%" fill="#fff"/>',
            *keys,
            '<g class="drawing">',
            *edges,
            *boxes,
            "</g></svg>\n",
        ]
    )


def _bar(view: TreeView, node: int, width: float, colours: list[str]) -> str:
    """The real mix of classes or, in regression, how high the value lies among all nodes'."""
    values = view.tree.values
    shares: dict[str, float] = {}
    if view.schema.classes is None:
        low, high = values.extent
        share = (values.numbers[node] - low) / (high - low) if high > low else 1.0
        shares = {PALETTE[0]: share, "#dde2e8": 1 - share}
    else:
        amounts = (view.observed or values).items(node)
        total = sum(amounts.values()) or 1.0
        for label, amount in amounts.items():
            shares[colours[label]] = shares.get(colours[label], 0.0) + amount / total
    parts, x = [], float(_PADDING)
    for colour, share in shares.items():
        if share * width >= 0.1:
            parts.append(
                f'<rect x="{x:.1f}" y="40" width="{share * width:.1f}" height="6" fill="{colour}"/>'
            )
        x += share * width
    return "".join(parts)


def _legend_entries(view: TreeView) -> list[tuple[str, str]]:
    """Colours and what they stand for."""
    pairs = zip(class_colours(view), view.schema.classes or [], strict=False)
    names = {colour: label_text(label) for colour, label in pairs}
    if _OTHERS in names:
        names[_OTHERS] = "other classes"
    return [(colour, _clipped(one_line(name), _LONGEST_LINE)) for colour, name in names.items()]


def _legend(view: TreeView) -> tuple[list[str], float]:
    entries = _legend_entries(view)
    keys = [
        f'<rect x="{_MARGIN}" y="{10 + 20 * row}" width="12" height="12" fill="{colour}"/>'
        f'<text x="{_MARGIN + 18}" y="{20 + 20 * row}">{_markup(name)}</text>'
        for row, (colour, name) in enumerate(entries)
    ]
    longest = max((_columns(name) for _, name in entries), default=0)
    return keys, _MARGIN + 18 + longest * _CHARACTER
