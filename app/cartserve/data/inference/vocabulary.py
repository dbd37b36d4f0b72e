"""Settle which columns give words, and which words those are."""

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix, dense
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.texts import Phrases, common_words, read_words, texts_of
from cartserve.data.inference.identifiers import names_an_identifier
from cartserve.data.table import Column
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.model.schema import Feature


def learn_words(
    feature: Feature, column: Column, missing: Missing, matrix: Matrix
) -> tuple[Feature, Floats] | None:
    """Give a text or a category its words, with each row's cells for them, if it has any.

    `matrix` has the rows' other features.
    """
    phrases = Phrases.of(column, missing)
    if feature.type == "category" and not (phrases and _may_give_words(column, phrases)):
        return None
    do_repeat = feature.type == "category" or phrases is None or phrases.do_repeat()
    counts = column.counts if do_repeat else _count_different_rows(column, matrix)
    if not (words := common_words(texts_of(column, missing), counts)):
        return None
    feature = feature.with_words(words)
    return feature, read_words(column, feature, missing)


def _may_give_words(levels: Column, phrases: Phrases) -> bool:
    """A tiny table cannot show whether they tell anything."""
    is_large = len(levels) >= FEWEST_ROWS_TO_TUNE
    return is_large and phrases.may_share_words() and not names_an_identifier(levels.name)


def _count_different_rows(column: Column, matrix: Matrix) -> Ints:
    """For each of the column's different cells. A row that was entered twice counts once."""
    counts, cell_of_row = column.counts, column.distinct[1]
    if not len(rows := np.flatnonzero(counts[cell_of_row] > 1)):
        return counts
    repeated = pl.DataFrame(np.column_stack([cell_of_row[rows], dense(matrix[rows])]), orient="row")
    cells = repeated.unique().to_series(0).to_numpy().astype(np.int64)
    return np.bincount(cells, minlength=len(counts)).clip(min=1)
