"""What an export must know to find a word just where the server does, with no Unicode library."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import cache
from itertools import combinations, groupby

from cartserve.basics.words import (
    CATEGORIES_IN_WORDS,
    UNSPACED_SCRIPTS,
    VARIATION_SELECTORS,
    as_class,
    folded,
    is_in_words,
    is_unspaced,
)

_END_OF_SPACED_SCRIPTS, _END_OF_CHANGEABLE = 0x20000, 0x30000

BETWEEN_WORDS = "(?:[^'\u2019{}]|[{}])".format(
    "".join(f"\\p{{{category}}}" for category in CATEGORIES_IN_WORDS),
    as_class([*UNSPACED_SCRIPTS, *VARIATION_SELECTORS]),
)
"""A regular expression for a character that is in no word with spaces, nor an apostrophe."""


@cache
def between_words_by_ranges() -> str:
    """The same as `BETWEEN_WORDS`, for an engine that knows no Unicode categories."""
    characters = map(chr, range(_END_OF_SPACED_SCRIPTS))
    codes = [ord(each) for each in characters if is_in_words(each) and not is_unspaced(each)]
    runs = (list(run) for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]))
    return f"[^'{as_class((run[0][1], run[-1][1]) for run in runs)}]"


def other_spellings(words: Collection[str]) -> dict[str, str]:
    """Map each way to write these words' letters to what `folded` makes of it, the longest first.

    The capitals from A to Z are left out, since every engine can lower those.
    """
    letters = set("".join(words) + "'")
    found: dict[str, str] = {}
    for character, meant, decomposed in _changeable_characters():
        # Its base letter would be found in it, where no space need follow a word.
        hides_a_letter = decomposed[0] in letters and is_unspaced(character)
        if hides_a_letter or not letters.isdisjoint(meant):
            found |= dict.fromkeys([character, *_partly_composed(decomposed)], meant)
    lowered = {
        text[0].lower() + text[1:] if text[0].isascii() else text: found[text] for text in found
    }
    in_order = sorted(lowered, key=lambda text: (-len(text), text))
    return {text: lowered[text] for text in in_order if text != lowered[text]}


@cache
def _changeable_characters() -> list[tuple[str, str, str]]:
    """Each that has another case or is composed of several, with its folded and its NFD form."""
    characters = filter(str.isprintable, map(chr, range(0x80, _END_OF_CHANGEABLE)))
    forms = ((each, folded(each), unicodedata.normalize("NFD", each)) for each in characters)
    return [(each, meant, parts) for each, meant, parts in forms if not each == meant == parts]


def _partly_composed(decomposed: str) -> Iterator[str]:
    """Some keyboards join only one of a letter's two accents to it."""
    base, marks = decomposed[0], decomposed[1:]
    for count in range(len(marks)):
        for joined in combinations(range(len(marks)), count):
            first = unicodedata.normalize("NFC", base + "".join(marks[i] for i in joined))
            text = first + "".join(mark for i, mark in enumerate(marks) if i not in joined)
            if unicodedata.normalize("NFD", text) == decomposed:
                yield text
