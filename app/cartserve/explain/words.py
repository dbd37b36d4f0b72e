"""The words of a row that its prediction rests on most."""

from collections.abc import Iterator

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.model import Model

_MOST_NAMED = 3
_LEAST_SHARE = 0.2
"""A word is named only if it adds this share of what the row's strongest word does."""


class LeadingWords(TypedDict):
    """The words that push the same way as their column: those that it has, and those it lacks."""

    contains: list[str]
    lacks: list[str]


def leading_words(
    model: Model, matrix: Floats, outputs: Ints, amounts: Floats
) -> Iterator[dict[str, LeadingWords]]:
    """For each row, by column. `amounts` are what each of `used_features` adds to its output."""
    if not any(feature.words for feature in model.used_features):
        yield from ({} for _ in matrix)
        return
    cells = model.split_array(matrix)
    by_feature = model.walker.attribution_by_feature.contributions(cells, outputs, "path")[1]
    owners = model.column_of_used_feature
    pushes = by_feature * np.sign(amounts)[:, owners]
    words = [model.schema.split_features[index].word or "" for index in model.used_split_features]
    is_word = np.array(list(map(bool, words)))
    places = {
        feature.name: np.flatnonzero(is_word & (owners == column))
        for column, feature in enumerate(model.used_features)
    }
    strongest = {
        name: own[np.argsort(-pushes[:, own], axis=1, kind="stable")[:, :_MOST_NAMED]].tolist()
        for name, own in places.items()
        if len(own)
    }
    for row, (own_cells, own_pushes) in enumerate(zip(cells, pushes, strict=True)):
        found: dict[str, LeadingWords] = {}
        for name, by_row in strongest.items():
            least = _LEAST_SHARE * own_pushes[by_row[row][0]]
            if least > 0:
                named = [place for place in by_row[row] if own_pushes[place] >= least]
                found[name] = {
                    "contains": [words[place] for place in named if own_cells[place]],
                    "lacks": [words[place] for place in named if not own_cells[place]],
                }
        yield found
