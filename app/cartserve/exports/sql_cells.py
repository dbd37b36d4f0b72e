"""SQL that reads a column of any fitting type as the server reads its cells.

A cell that cannot be read ends the query, with a message that names it.
"""

from cartserve.basics.labels import numbers_among
from cartserve.data.cells.missing import WORDS_FOR_MISSING
from cartserve.exports.spellings import missing_spellings
from cartserve.exports.sql_dialects import Syntax
from cartserve.model.schema import Feature, Schema

Stage = dict[str, str]
"""Some values of one row, by the names that the next stage knows them by."""
PREFIX = "cs_"
"""Those names have it, since some engines hand the table's own columns on beside them."""


class CellReader:
    """Each method gives an expression. NULL or, for a category, '' is missing."""

    def __init__(self, schema: Schema, syntax: Syntax) -> None:
        self._schema, self._syntax = schema, syntax

    def column(self, feature: Feature) -> str:
        # The table's alias keeps SQLite from reading an unknown column as a string.
        return f"t.{self._syntax.identifier(feature.name)}"

    def category(self, feature: Feature) -> str:
        syntax, column, keys = self._syntax, self.column(feature), feature.code_by_key
        value = syntax.with_plain_spaces(syntax.to_text.format(column))
        if drops_zeros(feature):  # The type numeric(5, 2) shows 3 as 3.00.
            short = syntax.without_trailing.format(syntax.without_trailing.format(value, "0"), ".")
            value = f"CASE WHEN {value} LIKE '%.%0' THEN {short} ELSE {value} END"
        if syntax.is_boolean and keys.keys() & {"true", "false"} and not keys.keys() & {"0", "1"}:
            word = f"CASE {column} WHEN 1 THEN 'true' ELSE 'false' END"
            value = f"CASE WHEN {syntax.is_boolean.format(column)} THEN {word} ELSE {value} END"
        return f"coalesce({value if feature.case_sensitive else f'lower({value})'}, '')"

    def spellings(self, texts: set[str], folded: bool) -> str:
        """List these texts as `category` would give them."""

        def literal(text: str) -> str:
            if folded and not text.isascii():  # Engines differ in how they lower such text.
                return f"lower({self._syntax.text(text)})"
            return self._syntax.text(text.lower() if folded else text)

        plain = {" ".join(text.split()) for text in texts if "\0" not in text}
        return ", ".join(sorted(set(map(literal, plain))))

    def number(self, feature: Feature) -> str:
        syntax, column = self._syntax, self.column(feature)
        text = f"trim({syntax.to_text.format(column)})"
        as_it_is, fail = syntax.to_double.format(column), self.failure(feature, text, "number")
        cases = [f"WHEN {column} IS NULL OR {self.is_missing(feature, text)} THEN NULL"]
        if syntax.is_exact is not None:
            exact = syntax.without_nan.format(as_it_is)
            cases.insert(0, f"WHEN {syntax.is_exact.format(column)} THEN {exact}")
        if feature.decimal == ",":  # To the server, the text 1.200 is then a thousand and more.
            cases.append(f"WHEN {syntax.is_text.format(column)} AND {text} LIKE '%.%' THEN {fail}")
        if syntax.is_number is not None:
            cases.append(f"WHEN NOT ({syntax.is_number.format(text)}) THEN {fail}")
        read = as_it_is if syntax.is_exact is None else syntax.to_double.format(text)
        value = f"CASE {' '.join(cases)} ELSE {read} END"
        for sentinel in self._schema.sentinels_of(feature):
            value = f"nullif({value}, {syntax.double(sentinel)})"
        return value

    def is_missing(self, feature: Feature, text: str) -> str:
        """Test whether a text stands for a missing number or time."""
        listed = missing_spellings(self._schema, feature)
        words = {each for each in listed if not numbers_among([each])}.union(WORDS_FOR_MISSING)
        return f"lower({text}) IN ({self.spellings(words, folded=True)})"

    def failure(self, feature: Feature, text: str, kind: str) -> str:
        message = self._syntax.text(f"This cell of {feature.name} is no plain {kind}: ")
        return self._syntax.fail.format(f"{message} || {text}")


def without_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text and text.endswith("0") else text


def drops_zeros(feature: Feature) -> bool:
    """Whether some categories are numbers, and none differ only in their last zeros."""
    shortened = set(map(without_zeros, feature.categories))
    return bool(numbers_among(feature.categories)) and len(shortened) == len(feature.categories)
