"""Read printed conditions and formulas as a person would, with no help from the product."""

import calendar
import re

import numpy as np
import pandas as pd

from tests.laws.made_up_tables import GRADES

_NEXT_TERM = re.compile(r" and (?!\d\d:59)")
_PARTS = {"a": ("day_of_week", list(calendar.day_name)), "in": ("month", list(calendar.month_name))}


def rows_meeting(text, X):
    terms = [] if text in ("true", "all rows") else _NEXT_TERM.split(text)
    return np.all([np.ones(len(X), bool), *(_meets(term.strip("()"), X) for term in terms)], 0)


def _meets(term, X):
    term, takes_gaps = re.subn(r"(, or is missing| or missing)$", "", term)
    low, name, test = re.fullmatch(r"(?:(.+) < )?(\w+) (.+)", term).groups()
    cells = X[name]
    if found := re.fullmatch(r'(contains|does not contain) "(\w+)"', test):
        edge = "" if found[2] > "\u3000" else r"\b"
        pattern = re.compile(edge + found[2] + edge, re.IGNORECASE)
        has_it = np.array([bool(pattern.search(cell)) for cell in cells.fillna("")], bool)
        return has_it == (found[1] == "contains")
    if test == "is missing":
        return cells.isna().to_numpy()
    present = cells.dropna()
    holds = _test(test, present) & (True if low is None else _test(f"> {low}", present))
    return holds.reindex(X.index, fill_value=bool(takes_gaps)).to_numpy(bool)


def _test(test, cells):
    sign, _, rest = test.partition(" ")
    if sign != "is":
        is_number = pd.api.types.is_numeric_dtype(cells)
        bound = float(rest.replace(",", "")) if is_number else rest
        return cells <= bound if sign == "<=" else cells > bound
    if rest == "present":
        return cells.notna()
    if found := re.fullmatch(r"between (\d\d):00 and (\d\d):59", rest):
        return cells.dt.hour.between(*map(int, found.groups()))
    if found := re.fullmatch(r"in week (\d+)(?: to (\d+))?", rest):
        return cells.dt.isocalendar().week.between(int(found[1]), int(found[2] or found[1]))
    if found := re.fullmatch(r"(?:at least (\w+)|at most (\w+)|from (\w+) to (\w+))", rest):
        least, most = found[1] or found[3] or GRADES[0], found[2] or found[4] or GRADES[-1]
        return cells.isin(_run(GRADES, least, most))
    opening, _, listed = rest.partition(" ")
    if opening in _PARTS:
        part, names = _PARTS[opening]
        named = [each for run in _items(listed) for each in _run(names, *run.split(" to "))]
        return getattr(cells.dt, part).map(names.__getitem__).isin(named)
    texts = cells.map(lambda cell: str(cell).lower() if isinstance(cell, bool) else cell)
    return (
        ~texts.isin(_items(listed)) if opening in ("not", "neither") else texts.isin(_items(rest))
    )


def _items(text):
    return re.split(r", | n?or ", text)


def _run(names, first, last=None):
    return names[names.index(first) : names.index(last or first) + 1]


def read_rules(text):
    """Each rule's conditions, its answer, and the words in brackets."""
    return [re.fullmatch(r"if (.+) then \w+ = (.+?) \((.+)\)", line).groups() for line in text]


def worked_out(formula, notes, X):
    """What a printed number or formula gives, within its printed limits."""
    formula, notes = (re.sub(r"(?<=\d),(?=\d)", "", text) for text in (formula, notes))
    limits, _, fills = notes.partition("held within: ")[2].partition("; if missing: ")
    ranges = {name: ends for name, *ends in re.findall(r"(\w+) (\S+) to ([^,]+)", limits)}
    fills = dict(re.findall(r"(\w+) ([^,]+)", fills))

    def held(values, name):
        return np.clip(values, *map(float, ranges.get(name, ("-inf", "inf"))))

    total = np.zeros(len(X))
    for term in formula.replace(" - ", " + -").split(" + "):
        factor, _, name = term.partition(" × ")
        cells = held(X[name].fillna(float(fills.get(name, "nan"))).to_numpy(), name) if name else 1
        total += float(factor) * cells
    return held(total, "y")
