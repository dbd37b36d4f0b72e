"""The tree as a picture that fits a page: a row for each node, set in below its parent."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape

import numpy as np

from cartserve.basics.labels import label_text
from cartserve.exports.labels import (
    branch_text,
    check_leaves,
    one_line,
    prediction_text,
    rows_text,
    support_text,
)
from cartserve.model.tree import LEAF
from cartserve.model.tree_view import TreeView

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#333333")
"""Okabe and Ito's colours, which people with colour blindness can tell apart."""
_OTHERS = "#b3b3b3"
_MOST_LEAVES = 5_000

_PAGE_WIDTH, _MARGIN, _INDENT = 680, 8, 16
"""In pixels. Printed 17 cm wide, the text is then of 8.5 points."""
_CHARACTER, _LINE, _PADDING, _GAP = 7.25, 15, 6, 4
_BAR_WIDTH, _OUTCOME_WIDTH, _LEAST_CONDITION_WIDTH = 48, 262, 200
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_END_OF_RIGHT_TO_LEFT = re.compile(f"{_RIGHT_TO_LEFT}(?![ _-]*{_RIGHT_TO_LEFT})")
_WORD = re.compile(r" *(?:[-+] \S+ × )?\S* *")
"""With the spaces after it. A formula's term counts as one."""
_ABOUT_FORMULAS = (
    "A formula's columns and its result are held within the range of its leaf's training rows. A "
    "missing value counts as a median."
)
_STYLE = (
    "text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1a1a1a;"
    "white-space:pre}.soft{fill:#5c6370}.answer{font-weight:bold}"
    ".box{fill:#fff;stroke:#aab1bb}.leaf .box{fill:#f3f6fa;stroke:#5c6370}"
    ".edge{fill:none;stroke:#5c6370;stroke-width:1.2}"
)


@dataclass(frozen=True)
class _Text:
    """Some lines, at their place in a node's box."""

    lines: list[str]
    x: float
    first_line: int = 0
    style: str = ""

    @property
    def end(self) -> int:
        return self.first_line + len(self.lines)

    def markup(self) -> str:
        spans = (
            f'<tspan x="{self.x:g}" y="{_LINE * number}">{_markup(line)}</tspan>'
            for number, line in enumerate(self.lines, self.first_line + 1)
        )
        return f'<text class="{self.style}">{"".join(spans)}</text>'


def _width_of(text: str) -> float:
    if text.isascii():
        return _CHARACTER * len(text)
    return _CHARACTER * sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _wrapped(text: str, width: float) -> list[str]:
    """Joined, the lines are the whole text. Only a word that fills a line is broken."""
    lines = [""]
    for word in filter(None, _WORD.findall(text)):
        for piece in [word] if _width_of(word.rstrip()) <= width else word:
            if lines[-1] and _width_of((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return lines


def _markup(text: str) -> str:
    """A mark after right-to-left letters keeps the figures and signs beside them in their place."""
    return escape(_END_OF_RIGHT_TO_LEFT.sub("\\g<0>\u200e", text))


def class_colours(view: TreeView) -> list[str]:
    """By class. If there are too many, the commonest get the colours."""
    shares = np.array(view.tree.values.row(0))
    coloured = sorted((-shares).argsort(kind="stable")[: len(PALETTE)].tolist())
    return [PALETTE[coloured.index(i)] if i in coloured else _OTHERS for i in range(len(shares))]


def as_svg(view: TreeView) -> str:
    check_leaves(view.tree.leaf_count, _MOST_LEAVES, "SVG")
    tree, colours = view.tree, class_colours(view)
    beside_indent = (
        2 * _MARGIN + _LEAST_CONDITION_WIDTH + _BAR_WIDTH + _OUTCOME_WIDTH + 4 * _PADDING
    )
    width = max(_PAGE_WIDTH, beside_indent + _INDENT * int(tree.depths.max()))
    keys, y = _legend(view, colours, width)
    edges, boxes = [], []
    bottoms: list[int] = []
    for node, depth in enumerate(tree.depths.tolist()):
        x = _MARGIN + _INDENT * depth
        box, height = _box(view, node, width - _MARGIN - x, colours)
        kind = "leaf" if tree.right[node] == LEAF else "split"
        boxes.append(
            f'<g class="node {kind}" data-node="{node}" transform="translate({x} {y})">{box}</g>'
        )
        if node:
            way = f"M{x - _INDENT + 6} {bottoms[tree.parent[node]]}V{y + 11}H{x}"
            edges.append(f'<path class="edge" d="{way}"/>')
        bottoms.append(y + height)
        y += height + _GAP
    if not view.model.ensemble.leaves.are_constant:
        note = _Text(_wrapped(_ABOUT_FORMULAS, width - 2 * _MARGIN), _MARGIN, style="soft")
        keys.append(f'<g transform="translate(0 {y})">{note.markup()}</g>')
        y += _LINE * note.end + _GAP
    height = y - _GAP + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" xml:space="preserve">',
            f'<style>{_STYLE}</style><rect class="paper" width="100%" height="100%" fill="#fff"/>',
            *keys,
            '<g class="drawing">',
            *edges,
            *boxes,
            "</g></svg>\n",
        ]
    )


def _box(view: TreeView, node: int, width: int, colours: list[str]) -> tuple[str, int]:
    """The branch into a node, its bar and its outcome. The last two line up in all boxes."""
    outcome_x = width - _PADDING - _OUTCOME_WIDTH
    bar_x = outcome_x - _PADDING - _BAR_WIDTH
    branch = branch_text(view, node) if node else one_line(view.schema.target.name)
    texts = [_Text(_wrapped(branch, bar_x - 2 * _PADDING), _PADDING)]
    prediction, support = prediction_text(view, node), support_text(view, node, brief=True)
    if node and view.tree.right[node] != LEAF:  # No row ends here, so it gives no answer.
        texts.append(_Text([rows_text(view, node)], outcome_x, style="soft"))
    elif _width_of(f"{prediction} {support}") <= _OUTCOME_WIDTH:
        texts.append(_Text([prediction], outcome_x, style="answer"))
        texts.append(_Text([support], outcome_x + _width_of(f"{prediction} "), style="soft"))
    else:
        texts.append(_Text(_wrapped(prediction, _OUTCOME_WIDTH), outcome_x, style="answer"))
        texts.append(_Text(_wrapped(support, _OUTCOME_WIDTH), outcome_x, texts[-1].end, "soft"))
    height = _LINE * max(text.end for text in texts) + 7
    parts = [
        f"<title>{_markup(f'{branch}: {prediction} ({support_text(view, node)})')}</title>",
        f'<rect class="box" width="{width}" height="{height}" rx="4"/>',
        *(text.markup() for text in texts),
        _bar(view, node, bar_x, colours),
    ]
    return "".join(parts), height


def _bar(view: TreeView, node: int, x: float, colours: list[str]) -> str:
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
    parts = []
    for colour, share in shares.items():
        if (width := share * _BAR_WIDTH) >= 0.1:
            parts.append(
                f'<rect x="{x:.1f}" y="7" width="{width:.1f}" height="8" fill="{colour}"/>'
            )
        x += width
    return "".join(parts)


def _legend(view: TreeView, colours: list[str], width: int) -> tuple[list[str], int]:
    """The classes' colours, side by side as far as they fit. Also give where the tree starts."""
    names = dict(zip(colours, map(label_text, view.schema.classes or []), strict=False))
    if _OTHERS in names:
        names[_OTHERS] = "other classes"
    keys, x, y, bottom = [], float(_MARGIN), 0, 0
    for colour, name in names.items():
        text = _Text(_wrapped(one_line(name), width - 2 * _MARGIN - _INDENT), _INDENT)
        own_width = _INDENT + max(map(_width_of, text.lines))
        if x + own_width > width - _MARGIN:
            x, y = _MARGIN, bottom
        keys.append(
            f'<g transform="translate({x:g} {y})"><rect y="5" width="11" height="11" '
            f'fill="{colour}"/>{text.markup()}</g>'
        )
        x, bottom = x + own_width + _INDENT, max(bottom, y + _LINE * text.end)
    return keys, bottom + _MARGIN
