"""Give a trained model the schema that it is stored with: each text, and only the words in use."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from cartserve.model.model import Model
from cartserve.model.schema import Feature, Schema
from cartserve.reports.profile import Bins
from cartserve.reports.training import HeldOutImportance, TrainingReport

Item = TypeVar("Item")


def as_stored(model: Model, offered: list[Feature]) -> Model:
    """`offered` are the table's features, with any text that training has set aside."""
    if not any(each.words or each.type == "text" for each in offered):
        return model
    trained, used = model.schema, set(model.ensemble.used_features())
    schema = trained.keeping(
        [each.word is None or i in used for i, each in enumerate(trained.split_features)]
    )
    own = {each.name: each for each in schema.features}
    features = [
        own.get(each.name) or each.with_words([]).model_copy(update={"had_missing": False})
        for each in offered
        if each.name in own or each.type == "text"
    ]
    schema = schema.changed(features=features)
    places = {_key(each): place for place, each in enumerate(schema.split_features)}
    numbers = np.array([places.get(_key(each), -1) for each in trained.split_features])
    return replace(
        model,
        schema=schema,
        report=_report_for(schema, model),
        ensemble=model.ensemble.renumbered(numbers),
    )


def _key(feature: Feature) -> tuple[str, str | None, str | None]:
    return feature.name, feature.part, feature.word


def _report_for(schema: Schema, model: Model) -> TrainingReport:
    """Put in the figures of each text that was set aside."""
    report, names = model.report, [each.name for each in model.schema.features]

    def with_texts(items: list[Item], of_a_text: Item) -> list[Item]:
        by_name = dict(zip(names, items, strict=True))
        return [by_name.get(each.name, of_a_text) for each in schema.features]

    assert report.profile is not None
    n_rows = sum(report.profile.features[0].counts)
    bins = with_texts(report.profile.features, Bins(counts=[n_rows, 0]))
    importances = report.held_out_importances and with_texts(
        report.held_out_importances, HeldOutImportance(share=0, interval=[0, 0])
    )
    profile = report.profile.model_copy(update={"features": bins})
    return report.model_copy(update={"profile": profile, "held_out_importances": importances})
