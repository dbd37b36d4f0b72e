"""One SELECT that adds a column `prediction` to a table, and each class's probability if asked.

It works in stages, each of which names some values of one row for the next: the cells, the sums of
the trees, and the decision.
"""

from collections.abc import Callable, Sequence
from functools import partial

from cartserve.basics.labels import Label, label_text
from cartserve.errors import BadInput, quoted
from cartserve.exports.labels import check_leaves
from cartserve.exports.sql_cells import CellReader, Dialect, identifier
from cartserve.exports.sql_decisions import Stage, decision_stages, number_sql
from cartserve.exports.sql_trees import TreeWriter
from cartserve.model.leaves import LinearLeaves
from cartserve.model.model import Model
from cartserve.model.tree import Tree

_MOST_LEAVES = 200_000
_MOST_TREES, _TERMS_PER_SUM = 20_000, 300
_MOST_COLUMNS = 1_600
"""PostgreSQL allows few more in one SELECT."""
_LONGEST_POSTGRES_NAME = 63
_FENCES = {"sqlite": " LIMIT 1 OFFSET 0", "postgresql": " OFFSET 0", "duckdb": ""}
"""Without one, an engine would copy a stage's work into each place that names its value."""


def as_sql(model: Model, dialect: Dialect, table: str, probabilities: bool = False) -> str:
    check_leaves(model.size.leaves, _MOST_LEAVES, "SQL")
    if probabilities and model.schema.classes is None:
        raise BadInput(
            "`probabilities` are for classes. This model predicts a number.", field="probabilities"
        )
    outputs = {"prediction": "prediction"}
    for index, label in enumerate((model.schema.classes or []) if probabilities else []):
        outputs[f"p{index}"] = f"probability_{label_text(label)}"
    _check_names([*outputs.values(), *(feature.name for feature in model.used_features)], dialect)

    cells = CellReader(model.schema, dialect)
    writer = TreeWriter(model, cells)
    stages = [writer.cell_columns(), *_stages(model, writer, cells, dialect, probabilities)]
    if len(model.trees) > _MOST_TREES or max(map(len, stages)) > _MOST_COLUMNS:
        raise BadInput(
            f"The SQL export holds up to {_MOST_TREES:,} trees, and {_MOST_COLUMNS:,} columns, "
            "classes, or trees of a forest of classes. Export `onnx`, or set `n_estimators`.",
            field="format",
        )
    source = ".".join(map(identifier, table.split(".")))
    sql = cells.zone_tables() + _beside(source, _nested(stages, dialect), outputs, dialect)
    if "\0" in sql:
        raise BadInput("SQL cannot hold the NUL character in one of these names.", field="format")
    return sql


def _stages(
    model: Model, writer: TreeWriter, cells: CellReader, dialect: Dialect, probabilities: bool
) -> list[Stage]:
    """The last one names `prediction` and, with `probabilities`, p0, p1 and so on."""
    ensemble, double = model.ensemble, cells.double
    labels = [_label(label, model, cells) for label in model.schema.classes or []]
    stages: list[Stage] = []
    if labels and ensemble.average and (probabilities or not model.is_single_tree):
        places, sums = _class_shares(model, writer, cells)
        stages.append(places)
    elif isinstance(ensemble.leaves, LinearLeaves):
        return [
            {"prediction": writer.case_of(model.tree, partial(writer.formula, ensemble.leaves))}
        ]
    elif model.is_single_tree:
        by_node = model.labels_of(model.single_tree.node_predictions)
        return [
            {
                "prediction": writer.case_of(
                    model.tree, lambda leaf: _label(by_node[leaf], model, cells)
                )
            }
        ]
    else:
        sums = _scores(model, writer, double)
    if model.rule is None:
        return [{"prediction": number_sql(sums[0], ensemble.link, dialect, double)}]
    return stages + decision_stages(
        model.rule, sums, ensemble.link, labels, dialect, double, probabilities
    )


def _scores(model: Model, writer: TreeWriter, double: Callable[[float], str]) -> list[str]:
    """Of trees whose leaves hold one number each."""
    ensemble = model.ensemble
    terms: list[list[str]] = [[] for _ in ensemble.base_scores]

    def case_of(tree: Tree) -> str:
        return writer.case_of(tree, lambda leaf: double(float(tree.values.numbers[leaf])))

    for index, tree in enumerate(model.trees):
        terms[0 if ensemble.average else ensemble.output_of(index)].append(case_of(tree))
    if ensemble.average:
        return [f"{_sum(terms[0])} / {len(model.trees)}"]
    bases = map(double, ensemble.base_scores.tolist())
    return [f"{_sum(own)} + {base}" for own, base in zip(terms, bases, strict=True)]


def _class_shares(model: Model, writer: TreeWriter, cells: CellReader) -> tuple[Stage, list[str]]:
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
        places[name := f"tree{number}"] = writer.case_of(tree, place_of_leaf.__getitem__)
        shares: dict[int, dict[int, float]] = {}
        for answer, place in place_of_answer.items():
            for output, share in answer:
                shares.setdefault(output, {})[place] = share
        for output, own in shares.items():
            terms[output].append(cells.look_up(name, own))
    return places, [f"{_sum(own or [cells.double(0.0)])} / {len(model.trees)}" for own in terms]


def _sum(terms: list[str]) -> str:
    """In the trees' order, as the server adds. A long sum is grouped, or it would nest too deep."""
    if len(terms) > _TERMS_PER_SUM:
        starts = range(0, len(terms), _TERMS_PER_SUM)
        terms = [_sum(terms[start : start + _TERMS_PER_SUM]) for start in starts]
    return "(" + ("\n  + ".join(terms) or "0") + ")"


def _label(label: Label, model: Model, cells: CellReader) -> str:
    kind = model.schema.label_type
    if kind is float:
        return cells.double(float(label))
    return cells.text(label_text(label)) if kind is str else str(label).upper()


def _nested(stages: list[Stage], dialect: Dialect) -> str:
    """SQLite's parser takes a chain of WITH queries, where it would overflow on subqueries."""
    queries: list[str] = []
    for stage in filter(None, stages):
        columns = ",\n  ".join(f"{value} AS {name}" for name, value in stage.items())
        earlier = f"\nFROM stage{len(queries)}" if queries else ""
        queries.append(
            f"stage{len(queries) + 1} AS (SELECT\n  {columns}{earlier}{_FENCES[dialect]})"
        )
    return "WITH " + ",\n".join(queries) + f",\nanswer AS (SELECT * FROM stage{len(queries)})\n"


def _beside(source: str, stages: str, outputs: dict[str, str], dialect: Dialect) -> str:
    """Put the `outputs` of the stages, under their public names, beside the table's columns."""
    if dialect == "sqlite" and len(outputs) == 1:
        value = f"({stages}SELECT prediction FROM answer)"
        return f"SELECT t.*, {value} AS prediction\nFROM {source} AS t\n"
    values = [f"answer.{name}" for name in outputs]
    joined = f"LATERAL ({stages}SELECT * FROM answer)"
    if dialect == "postgresql":
        # It would compile a query that looks costly, which takes far longer than running it.
        joined = f"LATERAL ({stages}SELECT *, generate_series(1, 1000000) FROM answer LIMIT 1)"
    elif dialect == "sqlite":  # It has no LATERAL, and its JSON would keep only 15 digits.
        items = "".join(
            f"\n  || ',\"' || printf('%!.17g', {name}) || '\"'" for name in list(outputs)[1:]
        )
        packed = f"'[[' || json_quote(prediction){items} || ']]'"
        joined = f"json_each(({stages}SELECT {packed} FROM answer))"
        values = [f"json_extract(answer.value, '$[{place}]')" for place in range(len(outputs))]
        values[1:] = [f"CAST({value} AS REAL)" for value in values[1:]]
    columns = ", ".join(map("{} AS {}".format, values, map(identifier, outputs.values())))
    return f"SELECT t.*, {columns}\nFROM {source} AS t CROSS JOIN {joined} AS answer\n"


def _check_names(names: Sequence[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names:
        key = name.lower()
        if dialect == "postgresql":
            key = name.encode()[:_LONGEST_POSTGRES_NAME].decode(errors="ignore")
        if key in seen:
            raise BadInput(
                f"{dialect} cannot tell the column {quoted(name)} from {quoted(seen[key])}. "
                "Rename it, and train again.",
                column=name,
            )
        seen[key] = name
