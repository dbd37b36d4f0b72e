"""A line chart as SVG, for a document that runs no script."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from cartserve.exports.labels import one_line

_WIDTH, _HEIGHT = 330, 210
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, _WIDTH - 34, 10, _HEIGHT - 40
_MOST_STEPS, _LONGEST_TITLE = 4, 30


class Axis(NamedTuple):
    title: str
    values: Sequence[float]
    text_of: Callable[[float], str]
    """How a tick is written."""
    ticks: Sequence[float] | None = None
    """From its low to its high end. By default they are round numbers."""


def round_ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers that span these."""
    low, high = min(values), max(values)
    rough = max(high - low, 1e-9 * abs(high), 1e-300) / _MOST_STEPS
    if low == high:
        rough = abs(high) / _MOST_STEPS or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= 0.999 * rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [index * step for index in range(first, max(last, first + 1) + 1)]


def line_chart(across: Axis, up: Axis, has_diagonal: bool = False) -> str:
    """Give markup, in which all text is escaped."""
    x_ticks = across.ticks or round_ticks(across.values)
    y_ticks = up.ticks or round_ticks([*up.values, *(across.values if has_diagonal else [])])

    def x_of(value: float) -> float:
        return _placed(value, x_ticks, _LEFT, _RIGHT)

    def y_of(value: float) -> float:
        return _placed(value, y_ticks, _BOTTOM, _TOP)

    parts = []
    for tick in y_ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {y_of(tick)}H{_RIGHT}"/>')
        parts.append(
            _text(up.text_of(tick), f'x="{_LEFT - 5}" y="{y_of(tick) + 4:.1f}" class="end"')
        )
    parts += [
        _text(across.text_of(each), f'x="{x_of(each)}" y="{_BOTTOM + 16}"') for each in x_ticks
    ]
    parts.append(_text(across.title, f'x="{(_LEFT + _RIGHT) // 2}" y="{_HEIGHT - 5}"'))
    parts.append(_text(up.title, f'transform="translate(10 {_BOTTOM // 2}) rotate(-90)"'))
    if has_diagonal:
        ends = (f"{x_of(end)} {y_of(end)}" for end in (min(across.values), max(across.values)))
        parts.append(f'<path class="guide" d="M{"L".join(ends)}"/>')
    points = [(x_of(x), y_of(y)) for x, y in zip(across.values, up.values, strict=True)]
    parts.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>')
    parts += [f'<circle cx="{x}" cy="{y}" r="2.5"/>' for x, y in points]
    label = escape(one_line(f"{up.title} against {across.title}"))
    frame = f'class="chart" role="img" aria-label="{label}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    return f"<svg {frame}>{''.join(parts)}</svg>"


def _placed(value: float, ticks: Sequence[float], start: int, end: int) -> float:
    return round(start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0] or 1), 1)


def _text(text: str, place: str) -> str:
    short = text if len(text) <= _LONGEST_TITLE else text[: _LONGEST_TITLE - 1] + "…"
    return f"<text {place}>{escape(one_line(short))}</text>"
