"""One SELECT that adds a column `prediction` to a table and, if asked, probabilities and the leaf.

It works in stages, each of which names some values of one row for the next: the cells, the sums of
the trees, and the decision.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cartserve.basics.labels import Label, label_text
from cartserve.errors import BadInput, quoted
from cartserve.exports.labels import check_leaves
from cartserve.exports.sql_cells import PREFIX, Stage
from cartserve.exports.sql_decisions import (
    PREDICTION,
    decision_stages,
    number_sql,
    probability_name,
)
from cartserve.exports.sql_dialects import SYNTAX_OF, Dialect, Syntax
from cartserve.exports.sql_trees import TreeWriter
from cartserve.model.leaves import LinearLeaves
from cartserve.model.model import Model
from cartserve.model.tree import Tree

_MOST_LEAVES = 200_000
_MOST_TREES = 20_000
_MOST_COLUMNS = 1_600
"""PostgreSQL allows few more in one SELECT."""
_FEWEST_IN_AN_ARRAY = 3
"""DuckDB takes minutes to plan thousands of CASEs that look alike."""
_LEAF = f"{PREFIX}leaf"


@dataclass(frozen=True)
class SqlOptions:
    dialect: Dialect = "sqlite"
    table: str = "data"
    probabilities: bool = False
    leaf: bool = False


def as_sql(model: Model, options: SqlOptions) -> str:
    check_leaves(model.size.leaves, _MOST_LEAVES, "SQL")
    syntax, outputs = SYNTAX_OF[options.dialect], _outputs_of(model, options)
    _check_names([*outputs.values(), *(feature.name for feature in model.used_features)], syntax)
    writer = TreeWriter(model, syntax)
    stages = _stages(model, writer, syntax, options.probabilities)
    if options.leaf:
        stages[0][_LEAF] = writer.case_of(model.tree, str)
        stages[1:] = [stage | {_LEAF: _LEAF} for stage in stages[1:]]
    stages = list(filter(None, writer.cell_stages() + stages))
    if len(model.trees) > _MOST_TREES or max(map(len, stages)) > _MOST_COLUMNS:
        raise BadInput(
            f"The SQL export holds up to {_MOST_TREES:,} trees, and {_MOST_COLUMNS:,} columns, "
            "classes, or trees of a forest of classes. Export `onnx`, or set `n_estimators`.",
            field="format",
        )
    source = ".".join(map(syntax.identifier, options.table.split(".")))
    outputs = {own: (syntax.output_name or syntax.name)(name) for own, name in outputs.items()}
    sql = (_beside if syntax.all_but is None else _through)(source, stages, outputs, syntax)
    if "\0" in sql:
        raise BadInput("SQL cannot hold the NUL character in one of these names.", field="format")
    return sql if syntax.longest_query is None else _within(sql, syntax.longest_query, syntax)


def _within(sql: str, longest: int, syntax: Syntax) -> str:
    if len(sql) > longest:  # Such an engine has no line ends in its literals.
        sql = re.sub("\n +", "\n", sql)
    if len(sql) > longest:
        raise BadInput(
            f"The query has {len(sql):,} characters, and {syntax.dialect} takes up to "
            f"{longest:,}. Export `onnx`, or train fewer or smaller trees.",
            field="format",
        )
    return sql


def _outputs_of(model: Model, options: SqlOptions) -> dict[str, str]:
    """The columns that the query adds, by the names that they have in its last stage."""
    classes, outputs = model.schema.classes, {PREDICTION: "prediction"}
    if options.probabilities and classes is None:
        raise BadInput(
            "`probabilities` are for classes. This model predicts a number.", field="probabilities"
        )
    if options.leaf and not model.is_single_tree:
        raise BadInput("`leaf` is for a single tree. This model has many.", field="leaf")
    for index, label in enumerate((classes or []) if options.probabilities else []):
        outputs[probability_name(index)] = f"probability_{label_text(label)}"
    return outputs | ({_LEAF: "leaf"} if options.leaf else {})


def _stages(model: Model, writer: TreeWriter, syntax: Syntax, probabilities: bool) -> list[Stage]:
    """The last one names the prediction and, with `probabilities`, those."""
    ensemble = model.ensemble
    labels = [_label(label, model, syntax) for label in model.schema.classes or []]
    stages: list[Stage] = []
    if labels and ensemble.average and (probabilities or not model.is_single_tree):
        places, sums = _class_shares(model, writer, syntax)
        stages.append(places)
    elif isinstance(ensemble.leaves, LinearLeaves):
        return [{PREDICTION: writer.case_of(model.tree, partial(writer.formula, ensemble.leaves))}]
    elif model.is_single_tree:
        by_node = model.labels_of(model.single_tree.node_predictions)
        case = writer.case_of(model.tree, lambda leaf: _label(by_node[leaf], model, syntax))
        return [{PREDICTION: case}]
    else:
        steps, sums = _scores(model, writer, syntax)
        stages.append(steps)
    if model.rule is None:
        return [*stages, {PREDICTION: number_sql(sums[0], ensemble.link, syntax)}]
    return stages + decision_stages(model.rule, sums, ensemble.link, labels, syntax, probabilities)


def _scores(model: Model, writer: TreeWriter, syntax: Syntax) -> tuple[Stage, list[str]]:
    """Of trees whose leaves hold one number each. Some engines need a stage for the trees."""
    ensemble, double = model.ensemble, syntax.double
    terms: list[list[str]] = [[] for _ in ensemble.base_scores]

    def case_of(tree: Tree) -> str:
        return writer.case_of(tree, lambda leaf: double(float(tree.values.numbers[leaf])))

    for index, tree in enumerate(model.trees):
        terms[0 if ensemble.average else ensemble.output_of(index)].append(case_of(tree))
    steps: Stage = {}
    if syntax.kept_apart is not None:
        per_column = 1 + 2 * len(model.trees) // _MOST_COLUMNS
        for own in terms:
            starts = range(0, len(own), per_column)
            names = [f"{PREFIX}step{len(steps) + number}" for number in range(len(starts))]
            steps |= zip(
                names, (_sum(own[i : i + per_column], syntax) for i in starts), strict=True
            )
            own[:] = map(syntax.kept_apart.format, names)
    if ensemble.average:
        return steps, [f"{_sum(terms[0], syntax)} / {len(model.trees)}"]
    bases = map(double, ensemble.base_scores.tolist())
    sums = (_sum(own, syntax) for own in terms)
    return steps, list(map("{} + {}".format, sums, bases))


def _class_shares(model: Model, writer: TreeWriter, syntax: Syntax) -> tuple[Stage, list[str]]:
    """Each tree is written once, and numbers its different answers. Each class looks those up."""
    places: Stage = {}
    terms: list[list[str]] = [[] for _ in range(model.schema.n_outputs)]
    for number, tree in enumerate(model.trees):
        place_of_answer: dict[tuple[tuple[int, float], ...], int] = {}
        place_of_leaf = {
            leaf: str(
                place_of_answer.setdefault(
                    tuple(tree.values.items(leaf).items()), len(place_of_answer)
                )
            )
            for leaf in tree.leaves.tolist()
        }
        places[name := f"{PREFIX}tree{number}"] = writer.case_of(tree, place_of_leaf.__getitem__)
        shares: dict[int, dict[int, float]] = {}
        for answer, place in place_of_answer.items():
            for output, share in answer:
                shares.setdefault(output, {})[place] = share
        for output, own in shares.items():
            terms[output].append(_look_up(name, own, len(place_of_answer), syntax))
    return places, [f"{_sum(own, syntax)} / {len(model.trees)}" for own in terms]


def _look_up(place: str, numbers: dict[int, float], n_places: int, syntax: Syntax) -> str:
    """Give the number at this place, or 0 if it has none."""
    double = syntax.double
    if syntax.item is None or len(numbers) < _FEWEST_IN_AN_ARRAY:
        whens = " ".join(f"WHEN {key} THEN {double(each)}" for key, each in numbers.items())
        return f"CASE {place} {whens} ELSE {double(0.0)} END"
    items = [numbers.get(key, 0) for key in range(n_places)]
    return syntax.item.format(
        place=place,
        digits=",".join(map(repr, items)),
        numbers=", ".join(double(float(each)) for each in items),
    )


def _sum(terms: list[str], syntax: Syntax) -> str:
    """In the trees' order, as the server adds. A long sum is grouped, or it would nest too deep."""
    while len(terms) > (most := syntax.terms_per_sum):
        terms = [_sum(terms[start : start + most], syntax) for start in range(0, len(terms), most)]
    return "(" + ("\n  + ".join(terms) or syntax.double(0.0)) + ")"


def _label(label: Label, model: Model, syntax: Syntax) -> str:
    kind = model.schema.label_type
    if kind is float:
        return syntax.double(float(label))
    return syntax.text(label_text(label)) if kind is str else str(label).upper()


def _columns(stage: Stage) -> str:
    return ",\n  ".join(f"{value} AS {name}" for name, value in stage.items())


def _through(source: str, stages: list[Stage], outputs: dict[str, str], syntax: Syntax) -> str:
    """Hand the table's columns on from stage to stage, and end with the `outputs` beside them.

    An engine that spreads its work over machines takes this, but no query for each row.
    """
    assert syntax.all_but is not None
    queries, kept = [], "*"
    for number, stage in enumerate(stages, 1):
        queries.append(
            f"{PREFIX}{number} AS (SELECT {kept},\n  {_columns(stage)}\nFROM {source} AS t)"
        )
        source, kept = f"{PREFIX}{number}", syntax.all_but.format(", ".join(stage))
    columns = ", ".join(f"{own} AS {name}" for own, name in outputs.items())
    return "WITH " + ",\n".join(queries) + f"\nSELECT {kept}, {columns}\nFROM {source}\n"


def _beside(source: str, stages: list[Stage], outputs: dict[str, str], syntax: Syntax) -> str:
    """Work the stages out for each row, and put the `outputs` beside the table's columns."""
    # SQLite's parser takes a chain of WITH queries, where it would overflow on subqueries.
    queries = []
    for number, stage in enumerate(stages, 1):
        earlier = f"\nFROM stage{number - 1}" if number > 1 else ""
        queries.append(f"stage{number} AS (SELECT\n  {_columns(stage)}{earlier}{syntax.fence})")
    chain, last = "WITH " + ",\n".join(queries) + "\nSELECT", f"stage{len(stages)}"
    if syntax.dialect == "sqlite" and len(outputs) == 1:
        return f"SELECT t.*, ({chain} {PREDICTION} FROM {last}) AS prediction\nFROM {source} AS t\n"
    values = [f"answer.{own}" for own in outputs]
    joined = f"LATERAL ({chain} * FROM {last})"
    if syntax.dialect == "postgresql":
        # It would compile a query that looks costly, which takes far longer than running it.
        joined = f"LATERAL ({chain} *, generate_series(1, 1000000) FROM {last} LIMIT 1)"
    elif syntax.dialect == "sqlite":  # It has no LATERAL, and its JSON would keep only 15 digits.
        items = "".join(
            f"\n  || ',\"' || printf('%!.17g', {own}) || '\"'" for own in list(outputs)[1:]
        )
        # A number that is the prediction needs all its digits too.
        first = f"printf('%!.17g', {PREDICTION})"
        first = (
            f"CASE typeof({PREDICTION}) WHEN 'real' THEN {first} ELSE json_quote({PREDICTION}) END"
        )
        joined = f"json_each(({chain} '[[' || {first}{items} || ']]' FROM {last}))"
        values = [f"json_extract(answer.value, '$[{place}]')" for place in range(len(outputs))]
        kinds = ["INTEGER" if own == _LEAF else "REAL" for own in outputs]
        values[1:] = map("CAST({} AS {})".format, values[1:], kinds[1:])
    columns = ", ".join(map("{} AS {}".format, values, outputs.values()))
    return f"SELECT t.*, {columns}\nFROM {source} AS t CROSS JOIN {joined} AS answer\n"


def _check_names(names: Sequence[str], syntax: Syntax) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (key := syntax.name_key(name)) in seen:
            raise BadInput(
                f"{syntax.dialect} cannot tell the column {quoted(name)} from "
                f"{quoted(seen[key])}. Rename it, and train again.",
                column=name,
            )
        seen[key] = name
