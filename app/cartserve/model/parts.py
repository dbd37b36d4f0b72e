"""From the matrix that a table is encoded as, to the one that trees take.

An encoded matrix has a cell for each column. After those come the cells that hold the columns'
words, with a bit for each. Trees take a cell for each word, and for each part of a date.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.basics.sparse import Matrix, SparseMatrix, dense, true_cells
from cartserve.basics.words import words_of
from cartserve.model.date_parts import part_values
from cartserve.model.schema import Feature

_WORDS_PER_CELL, _BITS_PER_CELL = 52, 64
"""A double holds every whole number of the fewer bits. It is read as an integer of the more."""
_BLOCK_BITS = 1 << 22
_MOST_DENSE_CELLS, _WORDS_PER_DENSE_COLUMN = 1 << 16, 3


def count_word_cells(column: Feature) -> int:
    return -(-len(column.words or []) // _WORDS_PER_CELL)


def starts_of_words(columns: Sequence[Feature]) -> Ints:
    """Where each column's words start in an encoded matrix, and then the matrix's width."""
    return len(columns) + offsets(np.array(list(map(count_word_cells, columns)), dtype=np.int64))


def column_of_cell(columns: Sequence[Feature]) -> Ints:
    """For each cell of an encoded row, the place of the column that it tells of."""
    places = np.arange(len(columns))
    return np.concatenate([places, places.repeat(np.diff(starts_of_words(columns)))])


def word_cells(text: str, column: Feature) -> list[int]:
    """Encode which of the column's words this text contains."""
    cells, places = [0] * count_word_cells(column), column.place_of_word
    for word in words_of(text) & places.keys():
        cell, bit = divmod(places[word], _WORDS_PER_CELL)
        cells[cell] |= 1 << bit
    return cells


def encoded_words(texts: Sequence[str], column: Feature) -> Floats:
    """Give the `word_cells` of each text, as a row."""
    rows = np.empty((len(texts), count_word_cells(column)))
    for row, text in zip(rows, texts, strict=True):
        row[:] = word_cells(text, column)
    return rows


def encoded_column(column: Feature, values: Floats, texts: Sequence[str] | None = None) -> Floats:
    """Give an encoded matrix of this one column, from its own cells.

    The words are those of the `texts`, or else of a category's levels.
    """
    if not column.words:
        return values[:, None]
    if texts is None:
        texts = [column.categories[int(code)] if code >= 0 else "" for code in values.tolist()]
    words = encoded_words(texts, column) * ~np.isnan(values)[:, None]
    return np.column_stack([values, words])


class Splitter:
    """It takes an encoded matrix of the `columns`, and gives a cell for each of the `features`.

    Those are in a schema's order, in which words come last.
    """

    def __init__(self, columns: Sequence[Feature], features: Sequence[Feature]) -> None:
        places = {column.name: place for place, column in enumerate(columns)}
        self._others = [(places[each.name], each.part) for each in features if each.word is None]
        self._n_columns, self._width = len(columns), len(features)
        starts = (starts_of_words(columns) - len(columns)).tolist()
        self._feature_of_bit = np.full(starts[-1] * _BITS_PER_CELL, -1, dtype=np.int32)
        for index, feature in enumerate(features):
            if feature.word is not None:
                place = places[feature.name]
                cell, bit = divmod(columns[place].place_of_word[feature.word], _WORDS_PER_CELL)
                self._feature_of_bit[(starts[place] + cell) * _BITS_PER_CELL + bit] = index

    def split(self, encoded: Matrix) -> Matrix:
        """The result is sparse if it is large, and mostly words."""
        n_others = len(self._others)
        is_small = len(encoded) * self._width <= _MOST_DENSE_CELLS
        if is_small or self._width - n_others <= _WORDS_PER_DENSE_COLUMN * n_others:
            return self.split_densely(encoded)
        matrix = dense(encoded)
        others = self._filled(matrix, np.empty((len(matrix), n_others)))
        rows, features = true_cells(others != 0)
        cells = [(rows, features, others[rows, features])]
        cells += [(*found, np.ones(len(found[0]))) for found in self._words_in(matrix)]
        rows, features, values = map(np.concatenate, zip(*cells, strict=True))
        return SparseMatrix.of_cells(rows, features, values, (len(matrix), self._width))

    def split_densely(self, encoded: Matrix) -> Floats:
        matrix = dense(encoded)
        result = self._filled(matrix, np.zeros((len(matrix), self._width), order="F"))
        for rows, features in self._words_in(matrix):
            result[rows, features] = 1
        return result

    def _filled(self, matrix: Floats, result: Floats) -> Floats:
        """Write all features but the words."""
        for index, (place, part) in enumerate(self._others):
            values = matrix[:, place]
            result[:, index] = values if part is None else part_values(part, values)
        return result

    def _words_in(self, matrix: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Block by block, the row and the feature of each word that is there."""
        if self._width == len(self._others):
            return
        step = max(1, _BLOCK_BITS // len(self._feature_of_bit))
        for start in range(0, len(matrix), step):
            cells = matrix[start : start + step, self._n_columns :].astype("<u8", order="C")
            bits = np.unpackbits(cells.view(np.uint8), axis=1, bitorder="little")
            rows, places = true_cells(bits.view(np.bool_))
            features = self._feature_of_bit[places]
            is_wanted = features >= 0
            yield start + rows[is_wanted], features[is_wanted]
