"""Cells to words: whether a column holds text, and which of its words a model may learn from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import label_text
from cartserve.basics.words import UNSPACED_SCRIPTS, as_class, words_of
from cartserve.data.cells.categories import is_missing
from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column
from cartserve.model.parts import encoded_words
from cartserve.model.schema import Feature

FEWEST_ROWS_OF_A_WORD = 5
"""A word of fewer rows could tell whose row it was."""
_MOST_WORDS = 5_000
_SAMPLED_TEXTS = 1_000
_BETWEEN_WORDS = r"[\s,;|]"
_UNSPACED = f"[{as_class(UNSPACED_SCRIPTS)}]"
_PLAIN_WORD = r" [(\p{Pi}\x22']?\p{L}[\p{L}\p{M}'-]{2,}\p{P}* "
_WORDS_IN_A_SENTENCE, _WORDS_IN_PROSE, _CHARACTERS_PER_UNSPACED_WORD = 4, 12, 2
_NEARLY_ALL, _MOST, _SOME = 0.9, 0.5, 0.25


class Phrases:
    """The different cells of a column, with how many rows have each."""

    def __init__(self, texts: pl.Series, counts: Ints) -> None:
        self._counts = counts
        # By their hashes, so that the order of the rows has no say.
        sample = texts.gather(texts.hash().arg_sort().head(_SAMPLED_TEXTS))
        spaced = " " + sample.str.replace_all(f"{_BETWEEN_WORDS}+", "  ") + " "
        self._n_pieces, self._n_words, self._n_plain_words, self._n_unspaced = (
            spaced.str.count_matches(pattern).to_numpy()
            for pattern in (r" \S*[\p{L}\p{N}]", r" \p{P}?\p{L}", _PLAIN_WORD, _UNSPACED)
        )
        self.sample = sample

    @classmethod
    def of(cls, column: Column, missing: Missing) -> "Phrases | None":
        """It is None if too few cells differ for any word to be in enough of them."""
        if str not in column.kinds or len(column.counts) < FEWEST_ROWS_OF_A_WORD:
            return None
        texts = column.distinct_texts.str.strip_chars()
        is_filled = ~texts.str.to_lowercase().is_in(list(missing.among_categories))
        is_filled = is_filled.fill_null(False)
        if is_filled.sum() < FEWEST_ROWS_OF_A_WORD:
            return None
        return cls(texts.filter(is_filled), column.counts[is_filled.to_numpy()])

    def are_sentences(self) -> bool:
        """Whether most have several words, in any script."""
        longest = np.maximum(self._n_words, self._n_unspaced)
        return bool(np.mean(longest >= _WORDS_IN_A_SENTENCE) > _MOST)

    def are_names_or_sentences(self) -> bool:
        """Two words will do if they are of letters alone, which the parts of a code are not."""
        return self.are_sentences() or bool(np.mean(self._n_plain_words >= 2) > _MOST)

    def may_share_words(self) -> bool:
        """Whether some have a word beside something else, as `Golf 1.6` has, but not `G-16`."""
        has_several = (self._n_plain_words > 0) & (self._n_pieces > 1)
        has_several |= (self._n_words >= _WORDS_IN_A_SENTENCE) | (self._n_unspaced > 2)
        return bool(has_several.mean() >= _SOME)

    def do_repeat(self) -> bool:
        """Whether they are short and come again, as the levels of a category do."""
        lengths = self._n_words + self._n_unspaced / _CHARACTERS_PER_UNSPACED_WORD
        return bool(
            len(self._counts) <= _MOST * self._counts.sum()
            and np.mean(self._counts == 1) <= _NEARLY_ALL
            and lengths.mean() <= _WORDS_IN_PROSE
        )


def texts_of(column: Column, missing: Missing) -> list[str | None]:
    """Give the column's different cells as text, with None for those that are missing."""
    return [None if is_missing(cell, missing) else label_text(cell) for cell in column.distinct[0]]


def read_presence(column: Column, missing: Missing) -> Floats:
    """A text's own cell is 0, or NaN if it is missing. All else is in its words."""
    is_absent = np.array([text is None for text in texts_of(column, missing)], dtype=np.bool_)
    return np.where(is_absent, np.nan, 0.0)[column.distinct[1]]


def read_words(column: Column, feature: Feature, missing: Missing) -> Floats:
    """Give each row's cells for the feature's words. A missing text contains none."""
    texts = [text or "" for text in texts_of(column, missing)]
    return encoded_words(texts, feature)[column.distinct[1]]


def common_words(texts: Sequence[str | None], counts: Ints) -> list[str]:
    """The words that enough rows have, with the commonest first. `counts` has each text's rows."""
    rows: Counter[str] = Counter()
    for text, count in zip(texts, counts.tolist(), strict=True):
        words = words_of(text or "")
        rows.update(words if count == 1 else dict.fromkeys(words, count))
    common = [word for word, count in rows.items() if count >= FEWEST_ROWS_OF_A_WORD]
    return sorted(common, key=lambda word: (-rows[word], word))[:_MOST_WORDS]
