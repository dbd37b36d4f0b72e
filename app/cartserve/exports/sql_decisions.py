"""A decision rule in SQL, for a model whose probabilities are only known when the query runs."""

from collections.abc import Callable

from cartserve.exports.sql_cells import Dialect
from cartserve.model.decisions import SAME_COST, DecisionRule
from cartserve.model.links import LARGEST_LOG, Link

_MOST_ARGUMENTS = 100
"""SQLite takes only 127 for a function."""
_LEAST_LOG = -500.0
"""PostgreSQL fails where a result would be too small for a double."""


def number_sql(score: str, link: Link, dialect: Dialect, double: Callable[[float], str]) -> str:
    """A regression model's prediction, from its score."""
    if link == "non_negative":
        return f"{_extremes(dialect)[1]}({score}, {double(0.0)})"
    return exp_sql(score, dialect, double) if link == "log" else score


def exp_sql(score: str, dialect: Dialect, double: Callable[[float], str]) -> str:
    least, greatest = _extremes(dialect)
    return f"exp({greatest}({least}({score}, {double(LARGEST_LOG)}), {double(_LEAST_LOG)}))"


def decision_sql(
    rule: DecisionRule,
    values: list[str],
    link: Link,
    labels: list[str],
    dialect: Dialect,
    double: Callable[[float], str],
) -> str:
    """`values` are the classes' probabilities or, with a softmax, their scores. All is SQL."""
    if len(labels) == 1:
        return labels[0]
    names, (least, greatest) = [f"p{index}" for index in range(len(labels))], _extremes(dialect)

    def select(expressions: list[str], source: str = "") -> str:
        columns = ",\n  ".join(map("{} AS {}".format, expressions, names))
        # Without this, an engine would copy the trees into each place that names a column.
        fence = {"sqlite": " LIMIT 1 OFFSET 0", "postgresql": " OFFSET 0", "duckdb": ""}[dialect]
        return f"SELECT {columns}{source and f' FROM ({source}) AS earlier'}{fence}"

    shares = select(values)
    if link == "softmax" and not rule.is_plain:  # The likeliest class has the highest score.
        highest, total = _extreme_of(greatest, names), " + ".join(names)
        shares = select([exp_sql(f"{name} - {highest}", dialect, double) for name in names], shares)
        shares = select([f"{name} / ({total})" for name in names], shares)
    if rule.threshold is not None and rule.positive is not None:
        flagged, other = labels[rule.positive], labels[1 - rule.positive]
        case = f"WHEN p{rule.positive} >= {double(rule.threshold)} THEN {flagged} ELSE {other}"
        return f"(SELECT CASE {case} END FROM ({shares}) AS shares)"
    if rule.costs is not None:
        costs = [
            " + ".join(f"{name} * {double(cost)}" for name, cost in zip(names, column, strict=True))
            for column in rule.costs.T.tolist()
        ]
        bar = f"{_extreme_of(least, costs)} * {double(1 + SAME_COST)}"
        # Only the cheapest classes keep their probability.
        kept = (
            f"CASE WHEN {cost} <= {bar} THEN {name} ELSE -1 END AS {name}"
            for name, cost in zip(names, costs, strict=True)
        )
        shares = f"SELECT {', '.join(kept)} FROM ({shares}) AS costed"
    whens = " ".join(f"WHEN {name} THEN {label}" for name, label in zip(names, labels, strict=True))
    return f"(SELECT CASE {_extreme_of(greatest, names)} {whens} END FROM ({shares}) AS shares)"


def _extremes(dialect: Dialect) -> tuple[str, str]:
    return ("min", "max") if dialect == "sqlite" else ("least", "greatest")


def _extreme_of(function: str, terms: list[str]) -> str:
    if len(terms) > _MOST_ARGUMENTS:
        half = len(terms) // 2
        terms = [_extreme_of(function, terms[:half]), _extreme_of(function, terms[half:])]
    return f"{function}({', '.join(terms)})"
