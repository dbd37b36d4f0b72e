"""Match texts in an ONNX graph as nearly as its string operators can to the server's way.

They can part a text at its spaces, lower the letters from A to Z, and match a regular expression.
"""

from collections.abc import Mapping
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from cartserve.basics.words import is_ending, is_unspaced
from cartserve.exports.onnx_parts import ML, Graph
from cartserve.exports.word_spellings import BETWEEN_WORDS, other_spellings
from cartserve.model.schema import Feature

_NO_WORD = "\x01"
"""It fills each text up to the same number of words."""
_VOICING_MARKS = "\u3099\u309a"
"""Each makes another letter of the kana before it."""
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def look_up_texts(graph: Graph, feature: Feature, codes: Mapping[str, int], unknown: int) -> str:
    """Give the code of each cell of the feature's input. Shape (N,)."""
    by_words = {
        words: code
        for text, code in sorted(codes.items())
        for folded in [text if feature.case_sensitive else text.translate(_LOWER)]
        for words in (tuple(filter(None, folded.split(" "))), tuple(folded.split()))
    }
    n_words = 1 + max(map(len, by_words))  # So that a longer text matches none.
    cells = graph.add("Reshape", feature.name, graph.constant([-1]))
    # The string operators fail on a batch of no rows, so one is put first, and later taken off.
    cells = graph.add("Concat", graph.constant(np.array([""], dtype=object)), cells, axis=0)
    cells = graph.add("StringConcat", cells, _text(graph, f" {_NO_WORD}" * n_words))
    if not feature.case_sensitive:
        # Any other locale may be missing where the graph runs.
        cells = graph.add("StringNormalizer", cells, case_change_action="LOWER", locale="C")
    found = graph.add(
        "LabelEncoder",
        _first_words(graph, cells, n_words),
        domain=ML,
        keys_strings=[" ".join([*words, *_NO_WORD * n_words][:n_words]) for words in by_words],
        values_int64s=list(by_words.values()),
        default_int64=unknown,
    )
    return graph.add("Slice", found, graph.constant([1]), graph.constant([np.iinfo(np.int64).max]))


def _first_words(graph: Graph, cells: str, count: int) -> str:
    """With one space between them. Each cell has at least so many."""
    words = graph.add("StringSplit", cells, n_outputs=2, maxsplit=count)
    first, *others = (graph.add("Gather", words, graph.constant(n), axis=1) for n in range(count))
    for word in others:
        first = graph.add("StringConcat", graph.add("StringConcat", first, _text(graph, " ")), word)
    return first


def _text(graph: Graph, text: str) -> str:
    return graph.constant(np.array(text, dtype=object))


def spellings_of(words: list[str]) -> dict[str, list[str]]:
    """By letter of these words, or by several, the other ways to write it."""
    spellings: dict[str, list[str]] = {}
    for text, meant in other_spellings(words).items():
        spellings.setdefault(meant, []).append(text)
    return spellings


def pattern_for(word: str, spellings: dict[str, list[str]]) -> str:
    """Give a regular expression that matches all of just those texts that contain the word."""
    own = f"(?i:{_any_spelling(word, spellings)})"
    if is_unspaced(word):
        return f"(?s).*{own}(?:[^{_VOICING_MARKS}].*)?"
    mark = "['\u2019]"
    if is_ending(word):
        return f"(?s).*{own}(?:(?:{BETWEEN_WORDS}|{mark}).*)?"
    between = f"(?:{BETWEEN_WORDS}|{mark}{mark})"
    return f"(?s)(?:.*{between})?{mark}?{own}{mark}?(?:{between}.*)?"


def _any_spelling(letters: str, spellings: dict[str, list[str]]) -> str:
    """One character can stand for several letters, as the German sharp s does."""

    def one_of(part: str) -> str:
        options = [part] * (len(part) == 1) + spellings.get(part, [])
        return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"

    if len(letters) <= 1:
        return letters and one_of(letters)
    middle = len(letters) // 2
    ways = [_any_spelling(letters[:middle], spellings) + _any_spelling(letters[middle:], spellings)]
    for start, stop in (
        (middle - 1, middle + 1),
        (middle - 2, middle + 1),
        (middle - 1, middle + 2),
    ):
        if start >= 0 and stop <= len(letters) and letters[start:stop] in spellings:
            before, after = (
                _any_spelling(each, spellings) for each in (letters[:start], letters[stop:])
            )
            ways.append(before + one_of(letters[start:stop]) + after)
    return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"
