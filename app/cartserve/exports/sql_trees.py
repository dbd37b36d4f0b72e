"""Trees as SQL, on cells that a stage before them has read once."""

import re
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from cartserve.exports.spellings import codes_up_to, missing_spellings, spellings_by_code
from cartserve.exports.sql_cells import PREFIX, CellReader, Stage, drops_zeros, without_zeros
from cartserve.exports.sql_dialects import Syntax
from cartserve.exports.sql_times import TimeReader, date_part
from cartserve.model.leaves import LinearLeaves
from cartserve.model.model import Model
from cartserve.model.tree import BY_PRESENCE, LEAF, Tree

_DEEPEST = 7
"""SQLite's parser overflows on more CASEs inside each other."""
_LONGEST_NAME = 16


class TreeWriter:
    def __init__(self, model: Model, syntax: Syntax) -> None:
        self._schema, self._syntax = model.schema, syntax
        self._cells = CellReader(model.schema, syntax)
        self._spellings = cache(lambda index: spellings_by_code(model.schema.features[index]))
        self._listed = cache(self._list_of)
        self._names = {index: self._name_of(index) for index in model.used_split_features}

    def cell_stages(self) -> list[Stage]:
        """The last one names each cell that the trees ask about. Times take some before it."""
        schema = self._schema
        columns = sorted({schema.column_of_feature[index] for index in self._names})
        readers = [
            TimeReader(schema.features[column], self._name_of(column), schema, self._syntax)
            for column in columns
            if schema.features[column].type == "datetime"
        ]
        of_times = [
            {name: value for stage in stages for name, value in stage.items()}
            for stages in zip(*(reader.stages() for reader in readers), strict=True)
        ]
        return [*of_times, {name: self._read(index) for index, name in self._names.items()}]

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

    def _condition(self, tree: Tree, node: int, is_left: bool) -> str:
        """It is true for the rows that go this way, and false or NULL for the others."""
        index, missing_left = int(tree.feature[node]), bool(tree.missing_left[node])
        feature, name = self._schema.split_features[index], self._names[index]
        by_presence, member = tree.split_kind[node] == BY_PRESENCE, "IN" if is_left else "NOT IN"
        if feature.ordered:
            return self._rank_condition(tree, node, is_left)
        if feature.type == "category" and feature.part is None:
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


def _all(conditions: list[str]) -> str:
    return " AND ".join(conditions)
