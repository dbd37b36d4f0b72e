"""A decision rule in SQL, for a model whose probabilities are only known when the query runs."""

from collections.abc import Callable

from cartserve.exports.sql_cells import Dialect
from cartserve.model.decisions import SAME_COST, DecisionRule


def decision_sql(
    rule: DecisionRule,
    shares: str,
    labels: list[str],
    dialect: Dialect,
    double: Callable[[float], str],
) -> str:
    """`shares` selects the probabilities as `p0`, `p1` and so on. `labels` are SQL already."""
    if len(labels) == 1:
        return labels[0]
    names = [f"p{index}" for index in range(len(labels))]
    least, greatest = ("min", "max") if dialect == "sqlite" else ("least", "greatest")
    # Without this, an engine would copy the trees into each place that names a probability.
    shares += {"sqlite": " LIMIT 1 OFFSET 0", "postgresql": " OFFSET 0", "duckdb": ""}[dialect]
    if rule.threshold is not None and rule.positive is not None:
        flagged, other = labels[rule.positive], labels[1 - rule.positive]
        case = f"WHEN p{rule.positive} >= {double(rule.threshold)} THEN {flagged} ELSE {other}"
        return f"(SELECT CASE {case} END FROM ({shares}) AS shares)"
    if rule.costs is not None:
        costs = [
            " + ".join(f"{name} * {double(cost)}" for name, cost in zip(names, column, strict=True))
            for column in rule.costs.T.tolist()
        ]
        bar = f"{least}({', '.join(costs)}) * {double(1 + SAME_COST)}"
        # Only the cheapest classes keep their probability.
        kept = (
            f"CASE WHEN {cost} <= {bar} THEN {name} ELSE -1 END AS {name}"
            for name, cost in zip(names, costs, strict=True)
        )
        shares = f"SELECT {', '.join(kept)} FROM ({shares}) AS costed"
    whens = " ".join(f"WHEN {name} THEN {label}" for name, label in zip(names, labels, strict=True))
    return f"(SELECT CASE {greatest}({', '.join(names)}) {whens} END FROM ({shares}) AS shares)"
