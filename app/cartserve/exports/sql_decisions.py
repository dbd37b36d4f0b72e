"""A decision rule in SQL, for a model whose probabilities are only known when the query runs."""

from collections.abc import Callable

from cartserve.exports.sql_cells import Dialect, extremes
from cartserve.model.decisions import SAME_COST, DecisionRule
from cartserve.model.links import LARGEST_LOG, Link

Stage = dict[str, str]
"""Some values of one row, by the names that the next stage knows them by."""

_MOST_ARGUMENTS = 100
"""SQLite takes only 127 for a function."""
_LEAST_LOG = -500.0
"""PostgreSQL fails where a result would be too small for a double."""


def number_sql(score: str, link: Link, dialect: Dialect, double: Callable[[float], str]) -> str:
    """A regression model's prediction, from its score."""
    if link == "non_negative":
        return f"{extremes(dialect)[1]}({score}, {double(0.0)})"
    return exp_sql(score, dialect, double) if link == "log" else score


def exp_sql(score: str, dialect: Dialect, double: Callable[[float], str]) -> str:
    least, greatest = extremes(dialect)
    return f"exp({greatest}({least}({score}, {double(LARGEST_LOG)}), {double(_LEAST_LOG)}))"


def decision_stages(
    rule: DecisionRule,
    values: list[str],
    link: Link,
    labels: list[str],
    dialect: Dialect,
    double: Callable[[float], str],
    with_probabilities: bool,
) -> list[Stage]:
    """`values` are the classes' probabilities or, with a softmax, their scores. All is SQL."""
    names, (least, greatest) = [f"p{index}" for index in range(len(labels))], extremes(dialect)
    same = {name: name for name in names}
    stages = [dict(zip(names, values, strict=True))]
    if len(labels) == 1:
        return [{"prediction": labels[0], "p0": double(1.0)}]
    # The likeliest class has the highest score, so a plain decision needs no softmax.
    if link == "softmax" and (with_probabilities or not rule.is_plain):
        stages.append(same | {"highest": _extreme_of(greatest, names)})
        stages.append({name: exp_sql(f"{name} - highest", dialect, double) for name in names})
        stages.append(same | {"total": " + ".join(names)})
        stages.append({name: f"{name} / total" for name in names})

    if rule.threshold is not None and rule.positive is not None:
        flagged, other = labels[rule.positive], labels[1 - rule.positive]
        case = f"WHEN p{rule.positive} >= {double(rule.threshold)} THEN {flagged} ELSE {other}"
        return [*stages, same | {"prediction": f"CASE {case} END"}]
    contenders = names
    if rule.costs is not None:
        costs = {
            f"cost{index}": " + ".join(
                f"{name} * {double(cost)}" for name, cost in zip(names, column, strict=True)
            )
            for index, column in enumerate(rule.costs.T.tolist())
        }
        bar = f"{_extreme_of(least, list(costs))} * {double(1 + SAME_COST)}"
        stages += [same | costs, same | {cost: cost for cost in costs} | {"bar": bar}]
        # Only the cheapest classes keep their probability.
        contenders = [
            f"CASE WHEN {cost} <= bar THEN {name} ELSE -1 END"
            for name, cost in zip(names, costs, strict=True)
        ]
    whens = " ".join(map("WHEN {} THEN {}".format, contenders, labels))
    return [*stages, same | {"prediction": f"CASE {_extreme_of(greatest, contenders)} {whens} END"}]


def _extreme_of(function: str, terms: list[str]) -> str:
    if len(terms) > _MOST_ARGUMENTS:
        half = len(terms) // 2
        terms = [_extreme_of(function, terms[:half]), _extreme_of(function, terms[half:])]
    return f"{function}({', '.join(terms)})"
