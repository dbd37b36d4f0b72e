"""Refuse settings that cannot apply to a table, before anything is stored or grown."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import name_key
from cartserve.datasets.class_weights import listed_class_weights
from cartserve.datasets.dataset import Dataset
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Feature, Schema
from cartserve.params.additive import AdditiveParams
from cartserve.params.base import Objective, Params
from cartserve.params.tree import TreeParams

_MONOTONIC, _INTERACTIONS = "hyperparameters.monotonic", "hyperparameters.interactions"


def checked_params(params: Params, dataset: Dataset) -> Params:
    """Refuse parameters that cannot apply. The result names each column as the table does."""
    schema = dataset.schema
    params.check_task(schema.task)
    check_validation(params, dataset.validation is not None)
    listed_class_weights(params, schema)
    rule = DecisionRule.of(schema, commonest=0)
    if rule and not rule.is_plain and params.class_weight == "balanced":
        raise BadInput(
            "`costs` and `threshold` need true probabilities, which `class_weight: balanced` "
            "would distort. Leave it out.",
            field="hyperparameters.class_weight",
        )
    if params.objective.power is not None:
        # A validation table is pruned on by the criterion's own loss.
        for examples in filter(None, (dataset.training, dataset.validation)):
            _check_amounts(examples.targets, schema.target.name, params.objective)
    if params.monotonic:
        params = params.changed(monotonic=_checked_constraints(params.monotonic, schema))
    if isinstance(params, AdditiveParams) and params.named_pairs:
        params = params.changed(interactions=_checked_pairs(params, schema))
    return params


def check_validation(params: Params, has_validation: bool) -> None:
    """Refuse a `validation` table that would not be used."""
    if not has_validation:
        return
    if not isinstance(params, TreeParams):
        raise BadInput("A `validation` table is for pruning a single tree.", field="validation")
    if params.small_tree_field:
        raise BadInput(
            f"A `validation` table is for `reduced_error` pruning, but `{params.small_tree_field}` "
            "chooses by cross-validation.",
            field="validation",
        )
    if params.pruning not in ("auto", "reduced_error"):
        raise BadInput(
            f"A `validation` table is for `reduced_error` pruning, not `{params.pruning}`.",
            field="validation",
        )


def _checked_constraints(monotonic: dict[str, int], schema: Schema) -> dict[str, int]:
    directions: dict[str, int] = {}
    for name, direction in monotonic.items():
        feature = find_feature(schema, name, _MONOTONIC)
        if direction:
            check_ordered(feature, _MONOTONIC)
        if directions.setdefault(feature.name, direction) != direction:
            raise BadInput(f"`monotonic` names {quoted(feature.name)} twice.", field=_MONOTONIC)
    if schema.classes is not None and any(directions.values()):
        _check_two_classes(schema)
    return directions


def _checked_pairs(params: AdditiveParams, schema: Schema) -> list[list[str]]:
    """A pair that is listed twice is taken once."""
    pairs: dict[frozenset[str], list[str]] = {}
    for names in params.named_pairs:
        features = [find_feature(schema, name, _INTERACTIONS) for name in names]
        for feature in features:
            if problem := _against_pair(feature, features, params):
                raise BadInput(
                    f"`interactions` names {quoted(feature.name)}{problem}.",
                    field=_INTERACTIONS,
                    column=feature.name,
                )
        own = [feature.name for feature in features]
        pairs.setdefault(frozenset(own), own)
    return list(pairs.values())


def _against_pair(feature: Feature, pair: list[Feature], params: Params) -> str | None:
    if pair[0] is pair[1]:
        return " twice in one pair"
    if feature.type == "text":
        return ", but that is text, whose words are terms of their own"
    if (params.monotonic or {}).get(feature.name):
        return ", but a pair could undo its `monotonic` constraint"
    return None


def _check_two_classes(schema: Schema) -> None:
    classes = schema.classes or []
    if len(classes) != 2:
        raise BadInput(
            f"`monotonic` is for regression or two classes, but this table has {len(classes):,}.",
            field=_MONOTONIC,
        )
    if schema.positive_class is None:
        raise BadInput(
            f"`monotonic` needs `positive_class`, one of {listed(classes)}, to say whose "
            "probability is constrained.",
            field="positive_class",
        )


def find_feature(schema: Schema, name: str, field: str) -> Feature:
    alike = [each for each in schema.features if name_key(each.name) == name_key(name)]
    exact = [each for each in alike if each.name == name]
    if exact or len(alike) == 1:
        return (exact or alike)[0]
    was_sent = name_key(name) in map(name_key, schema.input_columns)
    problem = "is left out of the model" if was_sent and not alike else "is no feature"
    raise BadInput(
        f"`{field.rpartition('.')[2]}` names {quoted(name)}, which {problem}. The features are "
        f"{listed(each.name for each in schema.features)}.",
        field=field,
        column=name[:80],
    )


def check_ordered(feature: Feature, field: str) -> None:
    if feature.type == "text":
        raise BadInput(
            f"`{field.rpartition('.')[2]}` names {quoted(feature.name)}, but that is text, which "
            "has no order to rise or fall in.",
            field=field,
            column=feature.name,
        )
    if feature.is_nominal:
        raise BadInput(
            f"`{field.rpartition('.')[2]}` names {quoted(feature.name)}, but that is a category, "
            "which has no order to rise or fall in. If it has one, give it in `ordered`.",
            field=field,
            column=feature.name,
        )


def _check_amounts(targets: Floats, name: str, objective: Objective) -> None:
    """Refuse targets that a Tweedie distribution of this power never gives."""
    lowest, is_count = float(np.min(targets)), objective.criterion == "poisson"
    many, one = ("counts", "a count") if is_count else ("amounts", "an amount")
    if lowest < 0:
        problem = f"is for {many}, but {quoted(name)} has the negative value {lowest:g}"
    elif not targets.any():
        problem = f"needs {one} above 0, but {quoted(name)} has none"
    elif lowest == 0 and objective.power == 2:
        problem = (
            f"has the power 2 and so needs every amount above 0, but {quoted(name)} holds a 0. "
            "Take `tweedie` with a `tweedie_power` below 2"
        )
    else:
        return
    raise BadInput(
        f"`{objective.criterion}` {problem}.", field="hyperparameters.criterion", column=name
    )
