"""How a table's reading differs from that of the model which it is learned like."""

from collections.abc import Iterator

from cartserve.basics.labels import name_key
from cartserve.data.targets import Target
from cartserve.data.training_table import TrainingTable
from cartserve.errors import quoted
from cartserve.model.schema import Feature
from cartserve.reports.findings import Topic
from cartserve.reports.warnings import ReportedWarning, WarningCode


def changes_from(
    source: TrainingTable, features: list[Feature], target: Target | None
) -> list[ReportedWarning]:
    """Warn of each difference that the request did not ask for."""
    if not source.table.precedent.features:
        return []
    changes = [*_of_features(source, features), *(_of_target(source, target) if target else [])]
    return [
        ReportedWarning(
            code=WarningCode.CHANGED_COLUMN, column=name, message=f"{quoted(name)} {how}"
        )
        for name, how in changes
    ]


def _of_features(source: TrainingTable, features: list[Feature]) -> Iterator[tuple[str, str]]:
    table, options, precedent = source.table, source.options, source.table.precedent
    declared = {
        name_key(name) for name in [*(options.column_types or {}), *(options.ordered or {})]
    }
    for feature in features:
        if name_key(feature.name) in declared:
            continue
        earlier = precedent.feature(feature.name)
        if earlier is None and not precedent.was_withheld(feature.name):
            yield (
                feature.name,
                (
                    "was no feature of the earlier model, and requests to this one may need it. "
                    "List it in `ignore` to do without it."
                ),
            )
        elif earlier is not None and earlier.type != feature.type:
            yield (
                feature.name,
                (
                    f"is read as `{feature.type}`, but was `{earlier.type}` in the earlier model. "
                    "Set its type in `column_types`."
                ),
            )
        elif feature.unit and (unit := precedent.value(Topic.UNIT, feature.name)) not in (
            None,
            feature.unit,
        ):
            yield (
                feature.name,
                f"is in {quoted(feature.unit)}, but was in {quoted(unit)} in the earlier model.",
            )
    withheld = [*(options.ignore or []), options.weight, options.group, options.target]
    known = {name_key(name) for name in [*withheld, *(each.name for each in features)] if name}
    for earlier in precedent.features:
        if name_key(earlier.name) not in known:
            fate = (
                "it is left out now"
                if table.has_column_like(earlier.name)
                else "this table lacks it"
            )
            yield earlier.name, f"was a feature of the earlier model, but {fate}."


def _of_target(source: TrainingTable, target: Target) -> Iterator[tuple[str, str]]:
    name = target.feature.name
    task = source.table.precedent.value(Topic.TASK, name)
    if source.options.task is None and task not in (None, target.task):
        yield name, f"is learned by {target.task}, but was by {task} in the earlier model."
