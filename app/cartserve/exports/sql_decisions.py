"""A decision rule in SQL, for a model whose probabilities are only known when the query runs."""

from cartserve.exports.sql_cells import PREFIX, Stage
from cartserve.exports.sql_dialects import Syntax
from cartserve.model.decisions import SAME_COST, DecisionRule
from cartserve.model.links import LARGEST_LOG, Link

PREDICTION = f"{PREFIX}prediction"
_HIGHEST, _TOTAL, _BAR = (PREFIX + name for name in ("highest", "total", "bar"))
_MOST_ARGUMENTS = 100
"""SQLite takes only 127 for a function."""
_LEAST_LOG = -500.0
"""PostgreSQL fails where a result would be too small for a double."""


def probability_name(index: int) -> str:
    return f"{PREFIX}p{index}"


def number_sql(score: str, link: Link, syntax: Syntax) -> str:
    """A regression model's prediction, from its score."""
    if link == "non_negative":
        return f"{syntax.extremes[1]}({score}, {syntax.double(0.0)})"
    return _exp(score, syntax) if link == "log" else score


def _exp(score: str, syntax: Syntax) -> str:
    (least, greatest), double = syntax.extremes, syntax.double
    return f"exp({greatest}({least}({score}, {double(LARGEST_LOG)}), {double(_LEAST_LOG)}))"


def decision_stages(
    rule: DecisionRule,
    values: list[str],
    link: Link,
    labels: list[str],
    syntax: Syntax,
    with_probabilities: bool,
) -> list[Stage]:
    """`values` are the classes' probabilities or, with a softmax, their scores. All is SQL."""
    names, double = list(map(probability_name, range(len(labels)))), syntax.double
    same, (least, greatest) = {name: name for name in names}, syntax.extremes
    stages = [dict(zip(names, values, strict=True))]
    if len(labels) == 1:
        return [{PREDICTION: labels[0], names[0]: double(1.0)}]
    # The likeliest class has the highest score, so a plain decision needs no softmax.
    if link == "softmax" and (with_probabilities or not rule.is_plain):
        stages.append(same | {_HIGHEST: _extreme_of(greatest, names)})
        stages.append({name: _exp(f"{name} - {_HIGHEST}", syntax) for name in names})
        stages.append(same | {_TOTAL: " + ".join(names)})
        stages.append({name: f"{name} / {_TOTAL}" for name in names})

    if rule.threshold is not None and rule.positive is not None:
        flagged, other = labels[rule.positive], labels[1 - rule.positive]
        case = f"WHEN {names[rule.positive]} >= {double(rule.threshold)} THEN {flagged}"
        return [*stages, same | {PREDICTION: f"CASE {case} ELSE {other} END"}]
    contenders = names
    if rule.costs is not None:
        costs = {
            f"{PREFIX}cost{index}": " + ".join(
                f"{name} * {double(cost)}" for name, cost in zip(names, column, strict=True)
            )
            for index, column in enumerate(rule.costs.T.tolist())
        }
        bar = f"{_extreme_of(least, list(costs))} * {double(1 + SAME_COST)}"
        stages += [same | costs, same | {cost: cost for cost in costs} | {_BAR: bar}]
        # Only the cheapest classes keep their probability.
        contenders = [
            f"CASE WHEN {cost} <= {_BAR} THEN {name} ELSE -1 END"
            for name, cost in zip(names, costs, strict=True)
        ]
    whens = " ".join(map("WHEN {} THEN {}".format, contenders, labels))
    return [*stages, same | {PREDICTION: f"CASE {_extreme_of(greatest, contenders)} {whens} END"}]


def _extreme_of(function: str, terms: list[str]) -> str:
    if len(terms) > _MOST_ARGUMENTS:
        half = len(terms) // 2
        terms = [_extreme_of(function, terms[:half]), _extreme_of(function, terms[half:])]
    return f"{function}({', '.join(terms)})"
