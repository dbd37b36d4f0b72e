"""What the way to one leaf asks of a column with words, and a value that would meet it."""

import math
from functools import cached_property

from cartserve.basics.words import is_ending, words_of
from cartserve.explain.regions import Region
from cartserve.model.schema import Feature

_WITHOUT_WORDS, _ANY_STEM = "-", "xx"


class WantedWords:
    """`region` is asked of the column's own cell. `words` says of each whether it must be there."""

    def __init__(self, column: Feature, region: Region, words: dict[str, bool]) -> None:
        self._column, self._region = column, region
        self._needed = [word for word, is_needed in words.items() if is_needed]
        self._barred = words.keys() - self._needed

    @cached_property
    def value(self) -> float:
        """The own cell of a value that does it: NaN if only a gap does, and infinite if none."""
        levels = self._column.categories
        if self._column.type == "text" and self._region.present:
            return 0.0
        for code, level in enumerate(levels):
            if code in self._region and self._are_met_by(words_of(level)):
                return code
        return math.nan if self._region.missing and not self._needed else math.inf

    def reworded(self, text: str) -> str:
        """Take the barred words out of a text, and put the needed ones at its end."""
        kept = [piece for piece in text.split() if self._barred.isdisjoint(words_of(piece))]
        known = words_of(" ".join(kept))
        added = [self._written(word) for word in self._needed if word not in known]
        return " ".join(kept + added) or _WITHOUT_WORDS

    def _written(self, word: str) -> str:
        """On its own, an ending such as `'t` would also be the word `t`."""
        return _ANY_STEM + word if is_ending(word) else word

    def _are_met_by(self, words: set[str]) -> bool:
        return words.issuperset(self._needed) and words.isdisjoint(self._barred)
