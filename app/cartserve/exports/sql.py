"""One SELECT that adds a column `prediction` to a table."""

from decimal import Decimal
from functools import cache
from math import inf
from typing import Literal

from cartserve.errors import BadInput, quoted
from cartserve.explain.regions import Region, leaf_regions
from cartserve.explain.wording import moment
from cartserve.exports.labels import check_leaves
from cartserve.exports.spellings import missing_spellings, spellings_by_code
from cartserve.model.model import Model
from cartserve.model.schema import Feature, label_text

Dialect = Literal["sqlite", "postgresql", "duckdb"]

_MOST_LEAVES = 10_000
_MOST_SQLITE_TERMS = 900
_LONGEST_POSTGRES_NAME = 63


def as_sql(model: Model, dialect: Dialect, table: str) -> str:
    """A flat CASE with a line for each leaf: nested ones overflow SQLite's parser."""
    check_leaves(model, _MOST_LEAVES, "SQL")
    writer = _Writer(model, dialect)
    writer.check_names()
    *earlier, (last, _) = leaf_regions(model, left_only=True)
    lines = [
        f"    WHEN {writer.conditions(regions)} THEN {writer.answer(leaf)}"
        for leaf, regions in earlier
    ]
    value = writer.answer(last)
    if lines:
        value = "\n".join(["CASE", *lines, f"    ELSE {value}", "  END"])
    source = ".".join(map(_identifier, table.split(".")))
    sql = f"SELECT t.*,\n  {value} AS prediction\nFROM {source} AS t\n"
    if "\0" in sql:
        raise BadInput("SQL cannot hold the NUL character in one of these names.", field="format")
    return sql


def _identifier(name: str) -> str:
    if not name:
        raise BadInput("SQL cannot hold an empty name.", field="table")
    return '"' + name.replace('"', '""') + '"'


class _Writer:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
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

    def answer(self, leaf: int) -> str:
        label, kind = self._model.node_prediction(leaf), self._model.schema.label_type
        if kind is float:
            return self._double(float(label))
        return self._text(label_text(label)) if kind is str else str(label).upper()

    def _condition(self, index: int, region: Region) -> str:
        """Only left branches occur: an upper bound, a set of categories, or presence."""
        feature = self._model.schema.features[index]
        # The table's alias keeps SQLite from reading an unknown column as a string.
        column = f"t.{_identifier(feature.name)}"
        if feature.type == "category":
            return self._category_condition(index, column, region)
        value = (
            self._number(feature, column)
            if feature.type == "number"
            else self._time(feature, column)
        )
        if region.high == inf:
            return f"{value} IS NOT NULL"
        bound = self._double(region.high)
        if feature.type == "datetime":
            bound = self._time_bound(feature, region.high)
        return f"coalesce({value} <= {bound}, {'TRUE' if region.missing else 'FALSE'})"

    def _category_condition(self, index: int, column: str, region: Region) -> str:
        folded = not self._model.schema.features[index].case_sensitive
        value = f"trim(CAST({column} AS TEXT))"
        value = f"coalesce({f'lower({value})' if folded else value}, '')"
        gaps = missing_spellings(self._model.schema, self._model.schema.features[index])
        texts = gaps if region.only is None or region.missing else set()
        texts = texts.union(*(self._spellings(index)[code] for code in region.only or ()))

        def literal(text: str) -> str:
            if folded and not text.isascii():  # Engines differ in how they lower such text.
                return f"lower({self._text(text)})"
            return self._text(text.lower() if folded else text)

        items = sorted({literal(text.strip(" ")) for text in texts if "\0" not in text})
        operator = "NOT IN" if region.only is None else "IN"
        return f"{value} {operator} ({', '.join(items)})" if items else "FALSE"

    def _number(self, feature: Feature, column: str) -> str:
        if self._dialect == "sqlite":
            value = f"CAST(nullif({column}, '') AS REAL)"
        else:
            value = f"nullif(CAST({column} AS FLOAT8), 'NaN')"
        for sentinel in self._model.schema.sentinels_of(feature):
            value = f"nullif({value}, {self._double(sentinel)})"
        return value

    def _time(self, feature: Feature, column: str) -> str:
        if self._dialect != "sqlite":
            return f"CAST({column} AS {'TIME' if feature.time_only else 'TIMESTAMP'})"
        return f"strftime('{'' if feature.time_only else '%Y-%m-%d '}%H:%M:%f', {column})"

    def _time_bound(self, feature: Feature, seconds: float) -> str:
        exact = "milliseconds" if self._dialect == "sqlite" else "auto"
        when = moment(seconds)
        text = when.time().isoformat(exact) if feature.time_only else when.isoformat(" ", exact)
        kind = "" if self._dialect == "sqlite" else "TIME " if feature.time_only else "TIMESTAMP "
        return f"{kind}'{text}'"

    def _text(self, text: str) -> str:
        doubled = text.replace("'", "''")
        if self._dialect == "postgresql" and "\\" in text:
            # Means the same whatever `standard_conforming_strings` is.
            return "E'" + doubled.replace("\\", "\\\\") + "'"
        return f"'{doubled}'"

    def _double(self, value: float) -> str:
        if self._dialect != "sqlite":
            return f"CAST('{value!r}' AS FLOAT8)"
        # SQLite can read a decimal one bit off. Division of exact integers is always right.
        for top, bottom in (Decimal(repr(value)).as_integer_ratio(), value.as_integer_ratio()):
            if max(abs(top), bottom) <= 2**53:
                return f"{top}.0" if bottom == 1 else f"({top}.0 / {bottom})"
        shift = max(0, abs(top).bit_length() - 53)
        sign, bits = ("*", shift) if bottom == 1 else ("/", bottom.bit_length() - 1)
        powers = [min(62, bits - done) for done in range(0, bits, 62)]
        return f"({top >> shift} * 1.0" + "".join(f" {sign} {1 << p}" for p in powers) + ")"
