"""Make a dataset ready to be learned from: its sort, weights, decision rule and folds."""

from dataclasses import replace
from typing import NamedTuple

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.basics.rounding import rounded
from cartserve.datasets.class_weights import training_weights
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.errors import BadInput
from cartserve.metrics.evaluation import baseline_prediction
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Schema
from cartserve.params.base import Params
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.relations.copies import Repeats, joined_groups
from cartserve.training.relations.frequencies import expanded, may_hold_counts
from cartserve.training.relations.relations import Relations
from cartserve.training.relations.times import as_times
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from cartserve.training.sorting.training_rows import TrainingRows


class Prepared(NamedTuple):
    dataset: Dataset
    """Counts are written out as rows, and the weights are those that count in a score."""
    params: Params
    """With the class weights that undo any oversampling."""
    fold_maker: FoldMaker
    """The model is chosen on its folds, which keep to the copies, the `group` and the `time`."""
    random: FoldMaker
    """For rows like the training rows."""
    relations: Relations


def prepare(
    dataset: Dataset, params: Params, holds_rows_out: bool, threads: int | None
) -> Prepared:
    """Where no rows are held out, copies are looked for only if they can change the model."""
    schema, examples, relations = dataset.schema, dataset.training, Relations()
    rule = _decision_rule(dataset)
    columns, targets = _sorted(examples, schema, params, rule, threads)
    if may_hold_counts(examples, schema, params) and (
        Repeats(columns, targets, examples.weights).is_frequency_table()
    ):
        examples, relations.is_frequency_table = expanded(examples), True
        columns, targets = _sorted(examples, schema, params, rule, threads)

    groups, scored, copies = examples.groups, examples, None
    may_matter = not schema.independent_rows and (holds_rows_out or not params.is_textbook)
    if may_matter and not relations.is_frequency_table:
        copies = Repeats(columns, targets).find_copies()
    if copies is not None:
        relations.oversampling, stated = copies.class_weights, groups
        groups = copies.groups if groups is None else joined_groups(groups, copies.groups)
        if stated is None or groups.max() < stated.max():
            relations.n_copies = copies.n_copies
            relations.serial_columns = [schema.features[i].name for i in copies.serial_columns]
        if copies.class_weights is not None:
            scored = _reweighted(examples, copies.class_weights[targets.classes])
            if params.undoes_oversampling and dataset.validation is None:
                params = params.changed(class_weight=_by_label(copies.class_weights, schema))
                relations.undid_oversampling = True

    weights = training_weights(params, schema, examples.targets, examples.weights)
    if weights is not None and not weights.any():
        raise BadInput("No row has both a weight and a class weight above zero.")
    times = None if examples.times is None else as_times(examples.times)
    fold_maker = FoldMaker(TrainingRows(columns, targets, weights, rule), groups, times)
    random = fold_maker
    if examples.groups is not None or times is not None:
        random = FoldMaker(fold_maker.data, None if copies is None else copies.groups)
    return Prepared(replace(dataset, training=scored), params, fold_maker, random, relations)


def _decision_rule(dataset: Dataset) -> DecisionRule | None:
    if dataset.schema.classes is None:
        return None
    examples = dataset.training
    commonest = baseline_prediction(examples.targets, examples.weights, regression=False)
    return DecisionRule.of(dataset.schema, int(commonest))


def _sorted(
    examples: Examples,
    schema: Schema,
    params: Params,
    rule: DecisionRule | None,
    threads: int | None,
) -> tuple[SortedColumns, Targets]:
    features = schema.split_features
    columns = SortedColumns.of(examples.features, features, threads)
    if directions := params.monotonic:
        # Kernels constrain the second class's probability, which falls as the first one's rises.
        sign = -1 if rule and rule.positive == 0 else 1
        columns.info["direction"] = [sign * directions.get(each.name, 0) for each in features]
    return columns, Targets(examples.targets, len(schema.classes or []))


def _reweighted(examples: Examples, factors: Floats) -> Examples:
    weights = factors if examples.weights is None else factors * examples.weights
    return replace(examples, weights=weights)


def _by_label(class_weights: Floats, schema: Schema) -> dict[str, float]:
    pairs = zip(schema.classes or [], class_weights.tolist(), strict=True)
    return {label_text(label): rounded(weight) for label, weight in pairs if weight != 1}
