"""SQL that finds a column's words as the server does, whatever the engine's own idea of case."""

from cartserve.basics.words import LOOSE_APOSTROPHES, is_ending, is_unspaced
from cartserve.exports.spellings import missing_spellings
from cartserve.exports.sql_cells import CellReader, Stage
from cartserve.exports.sql_dialects import Syntax
from cartserve.exports.word_spellings import BETWEEN_WORDS, between_words_by_ranges, other_spellings
from cartserve.model.schema import Feature, Schema

_REPLACEMENTS_PER_STAGE = 20
"""SQLite's parser overflows on many more calls inside each other."""


class WordReader:
    """The names of its values start with `name`."""

    def __init__(self, feature: Feature, name: str, schema: Schema, syntax: Syntax) -> None:
        self._feature, self._name, self._schema, self._syntax = feature, name, schema, syntax
        self._folded, self._spaced, self._endings, self._between = (
            f"{name}_{each}" for each in ("text", "words", "endings", "between")
        )

    def stages(self) -> list[Stage]:
        """They bring the text into lower case. The last has the values that `contains` needs."""
        quote, text = self._syntax.text, f"' ' || lower({self._cell()}) || ' '"
        replacements = list(other_spellings(self._feature.words or []).items())
        stages = [{self._step(0): text}]
        for start in range(0, len(replacements), _REPLACEMENTS_PER_STAGE):
            (text,) = stages[-1]
            for spelling, meant in replacements[start : start + _REPLACEMENTS_PER_STAGE]:
                text = f"replace({text}, {quote(spelling)}, {quote(meant)})"
            stages.append({self._step(len(stages)): text})
        return [*stages, self._last_stage(*stages[-1])]

    def _last_stage(self, text: str) -> Stage:
        syntax = self._syntax
        between = BETWEEN_WORDS if syntax.knows_categories else between_words_by_ranges()
        if syntax.matches is not None:
            spaced = syntax.replace_all.format(text, syntax.text(between))
            endings = self._with_endings_apart(spaced)
            for loose in LOOSE_APOSTROPHES:
                spaced = f"replace({spaced}, {syntax.text(loose)}, '  ')"
            return {self._folded: text, self._spaced: spaced} | endings
        # A long class makes GLOB slow, and most texts need only a short one.
        short = syntax.text("[^'0-9a-z]")
        own = f"CASE WHEN {text} GLOB '*[^ -~]*' THEN {syntax.text(between)} ELSE {short} END"
        # Two apostrophes part words as a space does.
        return {
            self._folded: f"replace({text}, {syntax.text(LOOSE_APOSTROPHES[0])}, '  ')",
            self._between: own,
        } | self._with_endings_apart(text)

    def _with_endings_apart(self, text: str) -> Stage:
        """Give the text with a space before each apostrophe, if any word needs that."""
        if not any(map(is_ending, self._feature.words or [])):
            return {}
        mark, apart = map(self._syntax.text, ("'", " '"))
        return {self._endings: f"replace({text}, {mark}, {apart})"}

    def contains(self, word: str) -> str:
        """No character of a word means anything in a pattern."""
        quote = self._syntax.text
        anywhere = f"{self._folded} LIKE {quote(f'%{word}%')}"
        if is_unspaced(word):
            return anywhere
        if self._syntax.matches is not None:
            spaced = self._endings if is_ending(word) else self._spaced
            return f"{spaced} LIKE {quote(f'% {word} %')}"
        if is_ending(word):
            return f"{self._endings} GLOB {quote(f'*{word}')} || {self._between} || '*'"
        forms = (word, f"'{word}", f"{word}'", f"'{word}'")
        patterns = (
            f"'*' || {self._between} || {quote(each)} || {self._between} || '*'" for each in forms
        )
        return (
            f"({anywhere} AND ({' OR '.join(f'{self._folded} GLOB {each}' for each in patterns)}))"
        )

    def _cell(self) -> str:
        feature, cells = self._feature, CellReader(self._schema, self._syntax)
        text = f"coalesce({self._syntax.to_text.format(cells.column(feature))}, '')"
        if not self._schema.markers_of(feature):
            return text
        markers = missing_spellings(self._schema, feature)
        listed = cells.spellings(markers, folded=not feature.case_sensitive)
        return f"CASE WHEN {cells.category(feature)} IN ({listed}) THEN '' ELSE {text} END"

    def _step(self, number: int) -> str:
        return f"{self._name}_step{number}"
