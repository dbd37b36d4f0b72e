"""The card that people sign: each line with its rows and its points, factor or amount."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from cartserve.basics.labels import label_text
from cartserve.errors import BadInput, quoted
from cartserve.explain.scorecard import Line, Scorecard, scorecard_of
from cartserve.exports.labels import check_leaves, one_line
from cartserve.exports.rule_table import csv_line
from cartserve.model.links import LARGEST_LOG
from cartserve.model.model import Model

_MOST_LINES = 100_000
_USUAL_POINTS, _USUAL_ODDS, _USUAL_POINTS_TO_DOUBLE = 600, 50, 20
_DIGITS = 5
"""Of a factor, and of the largest amount that a step adds."""
_OBSERVED_DIGITS = 8

Points = Annotated[float | None, Field(ge=-1e9, le=1e9)]
Positive = Annotated[float | None, Field(ge=1e-9, le=1e9)]


class PointScale(BaseModel):
    """A total of `points` is odds of `odds` to 1 against the positive class."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    points: Points = None
    odds: Positive = None
    points_to_double: Positive = None

    @property
    def given(self) -> list[str]:
        return [name for name, value in self if value is not None]


class _Rounding(NamedTuple):
    """How far a row's total lies from the exact one."""

    usual: float
    most: float


@dataclass(frozen=True)
class PrintedCard:
    """Its lists go by the card's lines. Of two classes, `observed` is the share of `counts`."""

    card: Scorecard
    unit: str
    """`points` add up, and each `factor` multiplies."""
    numbers: list[float]
    observed: list[float | None]
    counts: str | None
    note: str

    @classmethod
    def of(cls, model: Model, scale: PointScale) -> "PrintedCard":
        check_leaves(model.size.leaves, _MOST_LINES, "scorecard")
        card, classes = scorecard_of(model), model.schema.classes
        if classes is None and scale.given:
            raise BadInput(
                f"`{scale.given[0]}` is for classes. This card is in the target's own unit.",
                field=scale.given[0],
            )
        observed = np.array([line.observed for line in card.lines])
        unit, counts, rule = "points", None, model.rule
        if classes is None and model.ensemble.link == "log":
            unit, (numbers, note) = "factor", _factors(model, card)
        elif classes is None:
            numbers, note = _amounts(model, card)
        elif rule is None or rule.positive is None:
            numbers, note = _points_by_class(card, scale)
        else:
            labels, positive = list(map(label_text, classes)), rule.positive
            numbers, note = _points(card, scale, labels, positive, rule.own_threshold)
            counts, observed = labels[positive], observed if positive else 1 - observed
        shown = [None if math.isnan(each) else each for each in observed.tolist()]
        return cls(card, unit, numbers, shown, counts, note)


def as_scorecard(model: Model, scale: PointScale) -> str:
    """As CSV. The note on the first line says how to read it."""
    printed, classes = PrintedCard.of(model, scale), model.schema.classes
    lines = printed.card.lines
    observed = "mean" if classes is None else "_".join(filter(None, ["share", printed.counts]))
    columns: dict[str, list[Any]] = {"line": list(range(len(lines)))}
    if classes is not None and printed.counts is None:
        columns["class"] = [label_text(classes[line.output]) for line in lines]
    columns["term"] = [one_line(line.term) for line in lines]
    columns["condition"] = [_as_cell(printed.card.condition(line)) for line in lines]
    columns["rows"] = [line.rows for line in lines]
    if classes is None and lines[0].weight != lines[0].rows:
        columns["weight"] = [_short(line.weight, _OBSERVED_DIGITS) for line in lines]
    columns[observed] = [each and _short(each, _OBSERVED_DIGITS) for each in printed.observed]
    columns[printed.unit] = printed.numbers
    columns["note"] = [one_line(printed.note)] + [""] * (len(lines) - 1)
    return "".join(map(csv_line, [list(columns), *map(list, zip(*columns.values(), strict=True))]))


def as_drawing(model: Model) -> dict[str, Any]:
    """What the model's page draws."""
    printed, classes = PrintedCard.of(model, PointScale()), model.schema.classes
    card, has_several = printed.card, classes is not None and printed.counts is None
    lines = [
        {
            "term": line.term,
            "condition": card.condition(line),
            "class": classes[line.output] if classes and has_several else None,
            "rows": line.rows,
            "observed": observed,
            "number": number,
        }
        for line, observed, number in zip(
            card.lines, printed.observed, printed.numbers, strict=True
        )
    ]
    terms = [[term.start, term.stop] for term in card.terms]
    about = {"unit": printed.unit, "counts": printed.counts, "note": printed.note}
    return about | {"bases": model.ensemble.n_scores, "terms": terms, "lines": lines}


def _as_cell(condition: str) -> str:
    """A spreadsheet would take `-5 < x <= 3` for a formula."""
    return one_line(f"({condition})" if condition.startswith("-") else condition)


def _points(
    card: Scorecard, scale: PointScale, labels: list[str], positive: int, threshold: float
) -> tuple[list[float], str]:
    """As lenders have it, more points make the positive class less likely."""
    points = _USUAL_POINTS if scale.points is None else scale.points
    odds, to_double = scale.odds or _USUAL_ODDS, scale.points_to_double or _USUAL_POINTS_TO_DOUBLE
    factor = to_double / math.log(2)
    at_even_odds = points - factor * math.log(odds)
    exact = [line.value * factor * (-1 if positive else 1) for line in card.lines]
    exact[0] += at_even_odds
    whole, rounding = _rounded(card, exact, round)
    bad, good = quoted(labels[positive]), quoted(labels[1 - positive])
    note = (
        f"Add up the base and one line of each term. A total of {points:g} is odds of {odds:g} to "
        f"1 for {good} against {bad}, and each {to_double:g} more double those. "
    )
    if 0 < threshold < 1:
        turn = at_even_odds + factor * math.log((1 - threshold) / threshold)
        note += f"The answer is {good} above {turn:.1f}, and {bad} below. "
    return whole, note + _rounding_text(rounding, " points")


def _points_by_class(card: Scorecard, scale: PointScale) -> tuple[list[float], str]:
    if scale.odds is not None:
        raise BadInput("`odds` is for two classes.", field="odds")
    points = _USUAL_POINTS if scale.points is None else scale.points
    to_double = scale.points_to_double or _USUAL_POINTS_TO_DOUBLE
    exact = [
        line.value * to_double / math.log(2) + points * (not line.regions) for line in card.lines
    ]
    whole, rounding = _rounded(card, exact, round)
    note = (
        "For each class, add up its base and one line of each of its terms. The highest total is "
        f"the likeliest class, and each {to_double:g} points of a lead double its odds. "
    )
    return whole, note + _rounding_text(rounding, " points")


def _amounts(model: Model, card: Scorecard) -> tuple[list[float], str]:
    exact = [line.value for line in card.lines]
    largest = max(map(abs, exact[1:]), default=0) or abs(exact[0]) or 1
    decimals = _DIGITS - 1 - math.floor(math.log10(largest))
    amounts, rounding = _rounded(card, exact, lambda each: round(each, decimals) + 0.0)
    note = f"Add up the base and one line of each term. The total is {model.schema.target.name}"
    note += ", or 0 if it is below that. " if model.ensemble.link == "non_negative" else ". "
    return amounts, note + _rounding_text(rounding, "")


def _factors(model: Model, card: Scorecard) -> tuple[list[float], str]:
    def factor_of(value: float) -> float:
        return _short(math.exp(min(max(value, -LARGEST_LOG), LARGEST_LOG)))

    exact = [line.value for line in card.lines]
    _, rounding = _rounded(card, exact, lambda each: math.log(factor_of(each)))
    note = f"Multiply the base by one factor of each term. That gives {model.schema.target.name}. "
    in_percent = _Rounding(*(100 * math.expm1(min(each, LARGEST_LOG)) for each in rounding))
    return list(map(factor_of, exact)), note + _rounding_text(in_percent, "%")


def _rounded(
    card: Scorecard, exact: list[float], shorten: Callable[[float], float]
) -> tuple[list[float], _Rounding]:
    """The usual error is the root mean square, as if the terms were independent."""
    shown = list(map(shorten, exact))
    errors, n_bases = np.subtract(shown, exact), card.terms[0].start if card.terms else len(exact)
    by_output: dict[int, list[tuple[float, ...]]] = {}
    for term in [*(range(base, base + 1) for base in range(n_bases)), *card.terms]:
        lines: list[Line] = card.lines[term.start : term.stop]
        own, rows = errors[term], np.array([line.rows for line in lines]) + 1e-9
        mean = np.average(own, weights=rows)
        figures = own.min(), own.max(), mean, np.average((own - mean) ** 2, weights=rows)
        by_output.setdefault(lines[0].output, []).append(figures)
    lowest, highest, mean, variance = np.array([np.sum(own, 0) for own in by_output.values()]).T
    usual = math.sqrt((mean**2 + variance).max())
    return shown, _Rounding(usual, float(np.abs([lowest, highest]).max()))


def _rounding_text(rounding: _Rounding, unit: str) -> str:
    step = 10.0 ** (math.floor(math.log10(rounding.most or 1)) - 1)
    usual, most = (
        np.format_float_positional(each, 2, fractional=False, trim="-")
        for each in (rounding.usual, math.ceil(rounding.most / step) * step)
    )
    return f"Rounding moves the result by about {usual}{unit}, and by at most {most}{unit}."


def _short(number: float, digits: int = _DIGITS) -> float:
    return float(f"{number:.{digits}g}")
