"""Cells to categories."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from math import nan

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label, category_key, label_text
from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column
from cartserve.errors import listed, quoted
from cartserve.model.schema import UNSEEN, Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

_MOST_OTHER_SPELLINGS = 10_000


@dataclass(frozen=True, eq=False)
class Categories:
    feature: Feature
    codes: Floats
    labels: list[Label]
    """Each category's commonest spelling, in the type that it came in."""
    findings: list[Finding]


def is_missing(cell: Label | None, missing: Missing) -> bool:
    return cell is None or cell != cell or category_key(cell) in missing.among_categories


def learn_categories(column: Column, missing: Missing, case_sensitive: bool | None) -> Categories:
    """Codes follow the sorted labels, so they do not depend on the order of rows."""
    cells, cell_of_row = column.distinct
    counts = column.counts.tolist()
    present = [index for index, cell in enumerate(cells) if not is_missing(cell, missing)]
    findings = []
    if case_sensitive is None:
        case_sensitive = _case_has_meaning([cells[index] for index in present])
        if case_sensitive:
            findings.append(
                column.finding(
                    Topic.CASE_SENSITIVE,
                    True,
                    f"{quoted(column.name)} holds one-letter codes in both cases, which stay "
                    "apart. Set `case_sensitive` to false for the column to merge them.",
                    WarningCode.CASE_KEPT,
                )
            )
    groups: dict[str, list[int]] = defaultdict(list)
    for index in present:
        groups[category_key(cells[index], case_sensitive)].append(index)
    levels = sorted(
        ((_commonest(group, cells, counts), group) for group in groups.values()),
        key=lambda level: (isinstance(level[0], str), level[0]),
    )

    code_of_cell = np.full(len(cells), nan)
    others: dict[str, int] = {}
    merged: dict[str, int] = {}
    for code, (label, group) in enumerate(levels):
        code_of_cell[group] = code
        spellings = sorted({label_text(cells[index]) for index in group})
        strays = {text: code for text in spellings if text != label_text(label)}
        if len(others) < _MOST_OTHER_SPELLINGS:
            others |= strays
            merged |= strays if len(spellings) > 1 else {}
    texts = [label_text(label) for label, _ in levels]
    if merged:
        text, code = next(iter(merged.items()))
        findings.append(
            column.finding(
                Topic.CASE_SENSITIVE,
                case_sensitive,
                f"In {quoted(column.name)}, spellings that differ only in case, spacing or form "
                f"are one category: {listed(merged)}. So {quoted(text)} is {quoted(texts[code])}.",
                WarningCode.MERGED_SPELLINGS,
            )
        )
    feature = Feature(
        name=column.name,
        type="category",
        categories=texts,
        other_spellings=others,
        case_sensitive=case_sensitive,
    )
    return Categories(feature, code_of_cell[cell_of_row], [label for label, _ in levels], findings)


def _case_has_meaning(cells: list[Label]) -> bool:
    keys = set()
    for cell in cells:
        keys.add(key := category_key(cell, case_sensitive=True))
        if len(key) > 1 and key.casefold() not in ("na", "none", "null", "n/a"):
            return False
    letters = {key for key in keys if len(key) == 1}
    return len({letter.casefold() for letter in letters}) < len(letters)


def _commonest(group: list[int], cells: list[Label], counts: list[int]) -> Label:
    if len(group) == 1:
        return _tidy(cells[group[0]])
    # By `repr`, since 1, 1.0 and True are one key to a dict.
    labels = {repr(label): label for label in (_tidy(cells[index]) for index in group)}
    uses: Counter[str] = Counter()
    for index in group:
        uses[repr(_tidy(cells[index]))] += counts[index]
    return labels[min(uses, key=lambda key: (-uses[key], isinstance(labels[key], str), key))]


def _tidy(cell: Label) -> Label:
    if not isinstance(cell, str):
        return cell
    return unicodedata.normalize("NFC", cell).replace("\0", " ").strip()


def read_categories(column: Column, feature: Feature, missing: Missing) -> Floats:
    """Codes, with NaN for missing and `UNSEEN` for a category that training never met."""
    cells, cell_of_row = column.distinct

    def code_of(cell: Label | None) -> float:
        if cell is None or cell != cell or category_key(cell) in missing.listed:
            return nan
        # What training met as a category stays one, even if it is a default marker here.
        unknown = nan if is_missing(cell, missing) else UNSEEN
        return feature.code_by_key.get(category_key(cell, feature.case_sensitive), unknown)

    return np.array(list(map(code_of, cells)), dtype=np.float64)[cell_of_row]
