"""What the words of a text are.

A word is a run of letters, digits and marks, by their general categories in the Unicode standard.
As in that standard's word boundaries, an apostrophe inside a run does not end it. What follows one
is also a word, together with it, since `don't` and `won't` say the same thing by their `'t`.
Scripts without spaces have no such runs, so there each character is a word, and so is each pair.
"""

import re
import unicodedata
from collections.abc import Iterable

UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # Han
    (0x3040, 0x30FF),  # Hiragana and Katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),  # Narrow Katakana
    (0x20000, 0x3FFFF),  # Han
)
VARIATION_SELECTORS = ((0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
"""They are marks, but say only how to draw what is before them, which is mostly an emoji."""
CATEGORIES_IN_WORDS = ("L", "N", "Mn", "Mc")
LOOSE_APOSTROPHES = ("''", " '", "' ")
"""Once all else between words is spaces, these are replaced in turn by more."""


def as_class(ranges: Iterable[tuple[int, int]]) -> str:
    """Give ranges of code points as they stand between a regular expression's square brackets."""
    return "".join(chr(low) + f"-{chr(high)}" * (high > low) for low, high in ranges)


_UNSPACED_RUN = re.compile(f"[{as_class(UNSPACED_SCRIPTS)}]+")
_ENDING = re.compile("'[^' ]+")
_SELECTOR = re.compile(f"[{as_class(VARIATION_SELECTORS)}]")


def folded(text: str) -> str:
    """The same for spellings that differ only in case, apostrophes or how accents are stored."""
    # By way of capitals, and without its dot, the Turkish letter meets its other case too.
    caseless = text.upper().casefold().replace("i\u0307", "i").replace("\u2019", "'")
    return unicodedata.normalize("NFC", caseless)


def is_in_words(character: str) -> bool:
    category = unicodedata.category(character)
    return category.startswith(CATEGORIES_IN_WORDS) and not _SELECTOR.match(character)


def is_unspaced(word: str) -> bool:
    """Whether it is of a script without spaces, and so is found anywhere in a text."""
    return bool(_UNSPACED_RUN.match(word))


def is_ending(word: str) -> bool:
    """Whether it starts with an apostrophe, and so is found whatever stands before it."""
    return word.startswith("'")


class _Spaces(dict[int, int]):
    """A table for `str.translate`, which makes a space of all that is in no word."""

    def __missing__(self, code: int) -> int:
        result = code if chr(code) == "'" or is_in_words(chr(code)) else ord(" ")
        if code <= 0xFFFF:  # So that no request can make it large.
            self[code] = result
        return result


_SPACES = _Spaces()


def words_of(text: str) -> set[str]:
    """Give the different words of a text, each of them `folded`."""
    spaced, words = f" {folded(text).translate(_SPACES)} ", set[str]()
    if not spaced.isascii():
        for run in _UNSPACED_RUN.findall(spaced):
            words.update(run, map(str.__add__, run, run[1:]))
        spaced = _UNSPACED_RUN.sub(" ", spaced)
    if "'" in spaced:
        words.update(_ENDING.findall(spaced))
        for loose in LOOSE_APOSTROPHES:
            spaced = spaced.replace(loose, "  ")
    words.update(spaced.split())
    return words
