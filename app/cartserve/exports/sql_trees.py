"""Trees as SQL, on cells that a stage before them has read once."""

import re
from collections.abc import Callable, Iterator
from functools import cache, reduce
from itertools import zip_longest
from operator import or_

import numpy as np

from cartserve.basics.arrays import Ints, run_of_each_item
from cartserve.exports.spellings import codes_up_to, missing_spellings, spellings_by_code
from cartserve.exports.sql_cells import PREFIX, CellReader, Stage, drops_zeros, without_zeros
from cartserve.exports.sql_dialects import Syntax
from cartserve.exports.sql_times import TimeReader, date_part
from cartserve.exports.sql_words import WordReader
from cartserve.model.leaves import LinearLeaves
from cartserve.model.model import Model
from cartserve.model.tree import BY_PRESENCE, LEAF, Tree

_DEEPEST = 7
"""SQLite's parser overflows on more CASEs inside each other."""
_LONGEST_NAME = 16
_MOST_LISTED_LEVELS = 5_000
"""Engines take minutes to plan many more. A column's levels are then numbered once, and each of
its splits looks a row's number up in a text of noughts and ones."""


class TreeWriter:
    def __init__(self, model: Model, syntax: Syntax) -> None:
        self._schema, self._syntax = model.schema, syntax
        self._cells = CellReader(model.schema, syntax)
        self._spellings = cache(lambda index: spellings_by_code(model.schema.features[index]))
        self._listed = cache(self._list_of)
        features, used = model.schema.split_features, model.used_split_features
        self._names = {each: self._name_of(each) for each in used if features[each].word is None}
        columns = {model.schema.column_of_feature[each] for each in used if features[each].word}
        self._words = {
            each: WordReader(features[each], self._name_of(each), model.schema, syntax)
            for each in sorted(columns)
        }
        self._numbered = _levels_to_number(model)

    def cell_stages(self) -> list[Stage]:
        """The last one names each cell that the trees ask about. Times and words take several."""
        schema = self._schema
        columns = sorted({schema.column_of_feature[index] for index in self._names})
        chains = [
            [*TimeReader(feature, self._name_of(column), schema, self._syntax).stages(), {}]
            for column in columns
            if (feature := schema.features[column]).type == "datetime"
        ]
        chains += [reader.stages() for reader in self._words.values()]
        chains += map(self._numbering, self._numbered)
        names = (each for each in self._names.items() if each[0] not in self._numbered)
        chains.append([{name: self._read(index) for index, name in names}])
        # A stage knows only the one before it, so all chains must end together.
        from_last = zip_longest(*map(reversed, chains), fillvalue=Stage())
        return [reduce(or_, stages) for stages in from_last][::-1]

    def case_of(self, tree: Tree, value_of: Callable[[int], str]) -> str:
        """Give the value of a row's leaf."""
        ends = np.arange(1, len(tree) + 1)
        for node in reversed(tree.splits.tolist()):
            ends[node] = ends[tree.right[node]]

        def case(node: int, depth: int) -> str:
            if tree.right[node] == LEAF:
                return value_of(node)
            indent = "\n" + "  " * (depth + 2)
            return indent.join(["CASE", *branches(node, [], depth)]) + " END"

        def branches(node: int, guards: list[str], depth: int) -> Iterator[str]:
            """Only the smaller child is nested, so even a deep tree nests little."""
            while (right := int(tree.right[node])) != LEAF:
                is_left = right - (node + 1) <= ends[node] - right
                smaller, larger = (node + 1, right) if is_left else (right, node + 1)
                tests = [*guards, self._condition(tree, node, bool(is_left))]
                if depth < _DEEPEST:
                    yield f"WHEN {tests[0]} THEN {case(smaller, depth + 1)}"
                else:
                    yield from branches(smaller, tests, depth)
                node = larger
            yield f"{f'WHEN {_all(guards)} THEN' if guards else 'ELSE'} {value_of(node)}"

        return case(0, 0)

    def formula(self, formulas: LinearLeaves, leaf: int) -> str:
        """Give a linear leaf's prediction."""
        double, (least, greatest) = self._syntax.double, self._syntax.extremes

        def held(value: str, low: float, high: float) -> str:
            return f"{least}({greatest}({value}, {double(low)}), {double(high)})"

        parts = [double(float(formulas.intercepts[leaf]))]
        for term in formulas.terms_of(leaf):
            slope, low, high, fill = (
                float(each[leaf, term])
                for each in (formulas.slopes, formulas.lows, formulas.highs, formulas.fills)
            )
            value = f"coalesce({self._names[formulas.features[leaf, term]]}, {double(fill)})"
            parts.append(f"{double(slope)} * {held(value, low, high)}")
        return held(" + ".join(parts), float(formulas.least[leaf]), float(formulas.most[leaf]))

    def _name_of(self, index: int) -> str:
        feature = self._schema.split_features[index]
        word = re.sub("[^a-z]+", "_", feature.name.lower())[:_LONGEST_NAME].strip("_") or "column"
        return PREFIX + "_".join([word, *filter(None, [feature.part]), str(index)])

    def _read(self, index: int) -> str:
        column = self._schema.column_of_feature[index]
        feature, part = self._schema.features[column], self._schema.split_features[index].part
        if feature.type != "datetime":
            return (self._cells.number if feature.type == "number" else self._cells.category)(
                feature
            )
        seconds = self._name_of(column)
        return seconds if part is None else date_part(part, seconds)

    def _numbering(self, index: int) -> list[Stage]:
        """A gap is 1, and a level that no split lists is 2. The others follow."""
        name, text = self._names[index], f"{self._names[index]}_level"
        lists = {1: self._listed(index, (), True)}
        for number, code in enumerate(self._numbered[index].tolist(), 3):
            lists[number] = self._listed(index, (code,), False)
        whens = (f"WHEN {text} IN ({items}) THEN {each}" for each, items in lists.items() if items)
        return [{text: self._read(index)}, {name: f"CASE {' '.join(whens)} ELSE 2 END"}]

    def _numbered_condition(self, tree: Tree, node: int, is_left: bool) -> str:
        index, by_presence = int(tree.feature[node]), tree.split_kind[node] == BY_PRESENCE
        listed = np.isin(self._numbered[index], tree.left_categories(node))
        goes_left = [tree.missing_left[node], by_presence, *(listed | by_presence)]
        flags = "".join("1" if each else "0" for each in goes_left)
        return f"substr('{flags}', {self._names[index]}, 1) = '{int(is_left)}'"

    def _condition(self, tree: Tree, node: int, is_left: bool) -> str:
        """It is true for the rows that go this way, and false or NULL for the others."""
        index, missing_left = int(tree.feature[node]), bool(tree.missing_left[node])
        if (feature := self._schema.split_features[index]).word is not None:
            contains = self._words[self._schema.column_of_feature[index]].contains(feature.word)
            return f"NOT {contains}" if is_left else contains
        if index in self._numbered:
            return self._numbered_condition(tree, node, is_left)
        name = self._names[index]
        by_presence, member = tree.split_kind[node] == BY_PRESENCE, "IN" if is_left else "NOT IN"
        if feature.ordered:
            return self._rank_condition(tree, node, is_left)
        if feature.is_read_as_text and feature.part is None:
            if by_presence:
                return f"{name} {'NOT IN' if is_left else 'IN'} ({self._listed(index, (), True)})"
            items = self._listed(index, tuple(tree.left_categories(node)), missing_left)
            return f"{name} {member} ({items})" if items else "FALSE" if is_left else "TRUE"
        if by_presence:
            return f"{name} IS {'NOT NULL' if is_left else 'NULL'}"
        if feature.type == "category":
            test = f"{name} {member} ({', '.join(map(str, tree.left_categories(node)))})"
        else:
            bound = self._syntax.double(float(tree.threshold[node]))
            test = f"{name} {'<=' if is_left else '>'} {bound}"
        return f"({test} OR {name} IS NULL)" if missing_left == is_left else test

    def _rank_condition(self, tree: Tree, node: int, is_left: bool) -> str:
        """List the side that gaps avoid, since a value outside the order goes with them."""
        index, missing_left = int(tree.feature[node]), bool(tree.missing_left[node])
        feature = self._schema.features[index]
        lower = codes_up_to(feature, tree.threshold[node])
        codes = range(len(lower), len(feature.categories)) if missing_left else lower
        is_listed = is_left != missing_left
        if not (items := self._listed(index, tuple(codes), False)):
            return "FALSE" if is_listed else "TRUE"
        return f"{self._names[index]} {'IN' if is_listed else 'NOT IN'} ({items})"

    def _list_of(self, index: int, codes: tuple[int, ...], with_missing: bool) -> str:
        feature = self._schema.features[index]
        texts = missing_spellings(self._schema, feature) if with_missing else set()
        texts = texts.union(*(self._spellings(index)[code] for code in codes))
        if drops_zeros(feature):
            texts = set(map(without_zeros, texts))
        return self._cells.spellings(texts, folded=not feature.case_sensitive)


def _levels_to_number(model: Model) -> dict[int, Ints]:
    """By column whose splits list very many levels, the codes of all that they list."""
    nodes = model.trees.nodes
    owners = nodes.feature[run_of_each_item(nodes.category_starts)]
    counts = np.bincount(owners, minlength=1)[: len(model.schema.features)]
    chosen = np.flatnonzero(counts > _MOST_LISTED_LEVELS).tolist()
    return {index: np.unique(nodes.categories[owners == index]) for index in chosen}


def _all(conditions: list[str]) -> str:
    return " AND ".join(conditions)
