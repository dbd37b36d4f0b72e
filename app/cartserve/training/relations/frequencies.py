"""Tables whose weights count rows. A fold must be able to hold out some of a row's count."""

from dataclasses import replace
from itertools import islice

import numpy as np

from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE, Examples
from cartserve.model.schema import Schema
from cartserve.params.base import Params

_MOST_COUNTED_ROWS = 2**31 - 1
_MANY_REPEATS = 100
"""So many rows of measurements do not repeat by nature, so their weights are no counts."""
_MOST_EXPANDED_ROWS, _MOST_EXPANDED_CELLS = 1_000_000, 10_000_000
"""They bound the memory that a small table of large counts can take."""


def may_hold_counts(examples: Examples, schema: Schema, params: Params) -> bool:
    """A textbook tree's limits are in rows, whatever their weight, so then the rows stay whole."""
    weights = examples.weights
    if weights is None or (params.is_textbook and params.limits_rows):
        return False
    is_in_range = max(FEWEST_ROWS_TO_TUNE, len(weights) + 1) <= weights.sum() <= _MOST_COUNTED_ROWS
    if not (is_in_range and (weights == weights.round()).all()):
        return False
    return not (np.count_nonzero(weights > 1) >= _MANY_REPEATS and _are_measured(examples, schema))


def _are_measured(examples: Examples, schema: Schema) -> bool:
    """Whether two columns of fractions have no value twice, so that no rows are equal by nature."""
    fractions = (
        np.sort(examples.features[:, index])
        for index, feature in enumerate(schema.features)
        if feature.type == "number" and not feature.whole
    )
    unrepeated = (values for values in fractions if (values[1:] > values[:-1]).all())
    return len(list(islice(unrepeated, 2))) == 2


def expanded(examples: Examples) -> Examples:
    """Each row as often as it counts. Past a limit, as fewer pieces that share its count."""
    counts = examples.weights
    assert counts is not None
    most_rows = min(_MOST_EXPANDED_ROWS, _MOST_EXPANDED_CELLS // examples.features.shape[1])
    n_pieces = np.ceil(counts / np.ceil(counts.sum() / most_rows)).astype(np.int64)
    pieces = examples.take(np.arange(len(examples)).repeat(n_pieces))
    if (n_pieces == counts).all():
        return replace(pieces, weights=None)
    shares = (counts / n_pieces).repeat(n_pieces)
    return replace(pieces, weights=shares, repeats=shares)
