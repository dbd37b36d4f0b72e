"""Refuse settings that cannot apply to a table, before anything is stored or grown."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import name_key
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Feature, Schema
from cartserve.params.hyperparameters import Hyperparameters

_MONOTONIC = "hyperparameters.monotonic"


def fitted_to(asked: Hyperparameters, schema: Schema) -> Hyperparameters:
    """The same hyperparameters, with each column named as the table names it."""
    asked.check_task(schema.task)
    asked.listed_class_weights(schema.classes or [])
    rule = DecisionRule.of(schema, commonest=0)
    if rule and not rule.is_plain and asked.class_weight == "balanced":
        raise BadInput(
            "`costs` and `threshold` need true probabilities, which `class_weight: balanced` "
            "would distort. Leave it out.",
            field="hyperparameters.class_weight",
        )
    if not asked.monotonic:
        return asked
    limits: dict[str, int] = {}
    for name, direction in asked.monotonic.items():
        feature = find_feature(schema, name, _MONOTONIC)
        if direction:
            check_ordered(feature, _MONOTONIC)
        if limits.setdefault(feature.name, direction) != direction:
            raise BadInput(f"`monotonic` names {quoted(feature.name)} twice.", field=_MONOTONIC)
    if schema.classes is not None and any(limits.values()):
        _check_two_classes(schema)
    return asked.changed(monotonic=limits)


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
            "probability is limited.",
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
    if feature.type == "category":
        raise BadInput(
            f"`{field.rpartition('.')[2]}` names {quoted(feature.name)}, but that is a category, "
            "which has no order to rise or fall in.",
            field=field,
            column=feature.name,
        )


def check_targets(asked: Hyperparameters, targets: Floats, name: str) -> None:
    if asked.criterion != "poisson":
        return
    if (lowest := float(np.min(targets))) < 0:
        raise BadInput(
            f"`poisson` is for counts, but {quoted(name)} has the negative value {lowest:g}.",
            field="hyperparameters.criterion",
            column=name,
        )
    if not targets.any():
        raise BadInput(
            f"`poisson` needs a count above 0, but {quoted(name)} has none.",
            field="hyperparameters.criterion",
            column=name,
        )
