"""One SELECT that adds a column `prediction` to a table."""

from collections.abc import Callable
from functools import cache
from math import inf

from cartserve.basics.labels import Label, label_text
from cartserve.errors import BadInput, quoted
from cartserve.explain.regions import Region, leaf_regions
from cartserve.exports.labels import check_leaves
from cartserve.exports.spellings import missing_spellings, spellings_by_code
from cartserve.exports.sql_cells import CellReader, Dialect, drops_zeros, without_zeros
from cartserve.exports.sql_decisions import decision_sql, number_sql
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView

_MOST_LEAVES = 10_000
_MOST_TREES, _TERMS_PER_SUM = 3_000, 300
_MOST_SQLITE_TERMS = 900
_LONGEST_POSTGRES_NAME = 63


def as_sql(model: Model, dialect: Dialect, table: str) -> str:
    check_leaves(model.size.leaves, _MOST_LEAVES, "SQL")
    writer = _Writer(model, dialect)
    writer.check_names()
    if model.is_single_tree:
        view = TreeView.of(model)
        value = writer.case_of(view, lambda leaf: writer.label(view.node_prediction(leaf)))
    else:
        value = _ensemble_prediction(model, writer, dialect)
    source = ".".join(map(_identifier, table.split(".")))
    sql = f"{writer.zone_tables()}SELECT t.*,\n  {value} AS prediction\nFROM {source} AS t\n"
    if "\0" in sql:
        raise BadInput("SQL cannot hold the NUL character in one of these names.", field="format")
    return sql


def _ensemble_prediction(model: Model, writer: "_Writer", dialect: Dialect) -> str:
    ensemble, n_outputs, classes = model.ensemble, model.schema.n_outputs, model.schema.classes
    n_cases = model.size.leaves * (n_outputs if ensemble.average else 1)
    if len(model.trees) > _MOST_TREES or n_cases > 2 * _MOST_LEAVES:
        raise BadInput(
            f"The SQL export holds up to {_MOST_TREES:,} trees and, of a forest, "
            f"{2 * _MOST_LEAVES:,} leaves times classes. Export `onnx`, or set `n_estimators` and "
            "`max_leaf_nodes`.",
            field="format",
        )
    trees = [TreeView.of(model, index) for index in range(len(model.trees))]
    double = CellReader(model.schema, dialect).double

    def case(one: TreeView, output: int) -> str:
        return writer.case_of(one, lambda leaf: double(one.tree.values.row(leaf)[output]))

    if not ensemble.average:
        terms: list[list[str]] = [[] for _ in range(n_outputs)]
        for index, one in enumerate(trees):
            terms[ensemble.output_of(index)].append(case(one, 0))
        bases = map(double, ensemble.base_scores.tolist())
        values = [f"{_sum(own)} + {base}" for own, base in zip(terms, bases, strict=True)]
    else:
        sums = (_sum([case(one, output) for one in trees]) for output in range(n_outputs))
        values = [f"{total} / {len(trees)}" for total in sums]
    if classes is None or model.rule is None:
        return number_sql(values[0], ensemble.link, dialect, double)
    labels = list(map(writer.label, classes))
    return decision_sql(model.rule, values, ensemble.link, labels, dialect, double)


def _sum(terms: list[str]) -> str:
    """In the trees' order, as the server adds. A long sum is grouped, or it would nest too deep."""
    if len(terms) > _TERMS_PER_SUM:
        starts = range(0, len(terms), _TERMS_PER_SUM)
        terms = [_sum(terms[start : start + _TERMS_PER_SUM]) for start in starts]
    return "(" + ("\n  + ".join(terms) or "0") + ")"


def _identifier(name: str) -> str:
    if not name:
        raise BadInput("SQL cannot hold an empty name.", field="table")
    return '"' + name.replace('"', '""') + '"'


class _Writer:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self._cells = CellReader(model.schema, dialect)
        self._spellings = cache(lambda index: spellings_by_code(model.schema.features[index]))

    def check_names(self) -> None:
        seen = {"prediction": "prediction"}
        for name in (feature.name for feature in self._model.used_features):
            key = name.lower()
            if self._dialect == "postgresql":
                key = name.encode()[:_LONGEST_POSTGRES_NAME].decode(errors="ignore")
            if key in seen:
                raise BadInput(
                    f"{self._dialect} cannot tell the column {quoted(name)} from "
                    f"{quoted(seen[key])}. Rename it, and train again.",
                    column=name,
                )
            seen[key] = name

    def conditions(self, regions: dict[int, Region]) -> str:
        if self._dialect == "sqlite" and len(regions) > _MOST_SQLITE_TERMS:
            raise BadInput(f"SQLite cannot test over {_MOST_SQLITE_TERMS} columns on one path.")
        return " AND ".join(self._condition(*item) for item in regions.items())

    def case_of(self, view: TreeView, prediction: Callable[[int], str]) -> str:
        """A flat CASE with a line for each leaf: nested ones overflow SQLite's parser."""
        *earlier, (last, _) = leaf_regions(view, left_only=True)
        lines = [
            f"    WHEN {self.conditions(regions)} THEN {prediction(leaf)}"
            for leaf, regions in earlier
        ]
        return (
            "\n".join(["CASE", *lines, f"    ELSE {prediction(last)}", "  END"])
            if lines
            else prediction(last)
        )

    def zone_tables(self) -> str:
        return self._cells.zone_tables()

    def label(self, label: Label) -> str:
        kind = self._model.schema.label_type
        if kind is float:
            return self._cells.double(float(label))
        return self._cells.text(label_text(label)) if kind is str else str(label).upper()

    def _condition(self, index: int, region: Region) -> str:
        """Only left branches occur: an upper bound, a set of categories, or presence."""
        feature = self._model.schema.split_features[index]
        # The table's alias keeps SQLite from reading an unknown column as a string.
        column = f"t.{_identifier(feature.name)}"
        if feature.part is not None:
            return self._part_condition(index, column, region)
        if feature.type == "category":
            return self._category_condition(index, column, region)
        value = (
            self._cells.number(feature, column)
            if feature.type == "number"
            else self._cells.time(feature, column)
        )
        if region.high == inf:
            return f"{value} IS NOT NULL"
        bound = self._cells.double(region.high)
        if feature.type == "datetime":
            bound = self._cells.moment(feature, region.high)
        return f"coalesce({value} <= {bound}, {'TRUE' if region.missing else 'FALSE'})"

    def _part_condition(self, index: int, column: str, region: Region) -> str:
        schema = self._model.schema
        feature, date = (
            schema.split_features[index],
            schema.features[schema.column_of_feature[index]],
        )
        assert feature.part is not None
        value = self._cells.date_part(feature.part, self._cells.time(date, column))
        levels = ", ".join(
            str(code) for code in range(len(feature.categories) or 24) if code in region
        )
        return f"coalesce({value} IN ({levels or -1}), {'TRUE' if region.missing else 'FALSE'})"

    def _category_condition(self, index: int, column: str, region: Region) -> str:
        feature = self._model.schema.features[index]
        gaps = missing_spellings(self._model.schema, feature)
        texts = gaps if region.only is None or region.missing else set()
        texts = texts.union(*(self._spellings(index)[code] for code in region.only or ()))
        if drops_zeros(feature):
            texts = set(map(without_zeros, texts))
        items = self._cells.spellings(texts, folded=not feature.case_sensitive)
        operator = "NOT IN" if region.only is None else "IN"
        value = self._cells.category(feature, column)
        return f"{value} {operator} ({', '.join(items)})" if items else "FALSE"
