"""Each row's leading reasons in words, for a table that people will read."""

from dataclasses import replace
from functools import cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats
from cartserve.explain.paths import contributions_to, output_at
from cartserve.explain.questions import Question, direction_for
from cartserve.explain.regions import Region, branch_into
from cartserve.explain.wording import condition_met_by, words_text
from cartserve.model.schema import Feature
from cartserve.model.tree_view import TreeView

N_REASONS = 3
NO_REASON = "no column speaks for this answer more than for another"

_MOST_LACKED = 5

Texts = NDArray[np.object_]


def leading_reasons(view: TreeView, matrix: Floats, question: Question) -> Texts:
    """Shape (n_rows, N_REASONS), with empty text where a row has fewer.

    For a class, they are the columns that raised its probability most. For a number, they are
    those that moved it most, either way.
    """
    reasons = np.full((len(matrix), N_REASONS), "", dtype=object)
    leaves, cells = view.model.leaves_of(matrix), view.model.split_array(matrix)
    branch = cache(lambda child: branch_into(view, child))
    order = leaves.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(leaves[order])) + 1) if len(order) else []:
        leaf = int(leaves[rows[0]])
        output = output_at(view, leaf, question)
        path, _, contributions = contributions_to(view, leaf, output)
        regions: dict[int, Region] = {}
        for index, region in map(branch, path):
            regions[index] = regions.get(index, Region()) & region
        is_number = view.schema.classes is None
        leading = [item for item in contributions.items() if item[1] > 0 or (is_number and item[1])]
        reasons[rows, 0] = NO_REASON
        for place, (name, amount) in enumerate(leading[:N_REASONS]):
            side = direction_for(view.model, name, output) * amount
            parts = [
                _conditions(
                    feature,
                    side_of(region, side),
                    cells[rows, view.tree.used_features.index(index)],
                )
                for index, region in regions.items()
                if (feature := view.schema.split_features[index]).name == name and not feature.word
            ]
            if words := _words_on_path(view, regions, name):
                parts.append(np.full(len(rows), words, dtype=object))
            texts = parts[0]
            for more in parts[1:]:  # A column and its parts, which may say the same of a gap.
                texts = np.where(more == texts, texts, texts + " and " + more)
            reasons[rows, place] = texts + effect_text(amount) * is_number
    return reasons


def _words_on_path(view: TreeView, regions: dict[int, Region], column: str) -> str:
    """A path can rule out many words before it meets the one that matters, so that is enough."""
    features = view.schema.split_features
    is_contained = {
        word: 1 in region
        for index, region in regions.items()
        if (word := features[index].word) and features[index].name == column
    }
    contained = [word for word, flag in is_contained.items() if flag]
    text = words_text(contained, [] if contained else list(is_contained)[:_MOST_LACKED])
    return text and f"{column} {text}"


def side_of(region: Region, side: float) -> Region:
    """Only its lower limit, or only its upper one. Under a constraint, the other is no reason."""
    if side > 0:
        return replace(region, high=inf, shown_high=inf)
    return replace(region, low=-inf, shown_low=-inf) if side < 0 else region


def effect_text(amount: float) -> str:
    return f" ({'raises' if amount > 0 else 'lowers'} it)"


def _conditions(feature: Feature, region: Region, values: Floats) -> Texts:
    """Numbers within the shown bounds all have the same words, so one stands for them."""
    is_usual = (region.shown_low < values) & (values <= region.shown_high)
    if feature.type != "category" and is_usual.any():
        values = np.where(is_usual, values[is_usual.argmax()], values)
    distinct, index_of_row = np.unique(values, return_inverse=True)
    texts = [condition_met_by(feature, region, value) for value in distinct.tolist()]
    return np.array(texts, dtype=object)[index_of_row]
