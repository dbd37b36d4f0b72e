"""An estimator's parameters, checked and put in the service's terms."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from cartserve.data.fields import as_plain_value, validated
from cartserve.data.options import ColumnOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, quoted
from cartserve.model.schema import Costs, Threshold
from cartserve.params.hyperparameters import Hyperparameters

_TABLE_OPTIONS = (
    *("column_types", "case_sensitive", "missing_values", "decimal", "date_order"),
    *("group", "time", "independent_rows"),
)


class OwnSettings(BaseModel):
    """The parameters that are neither hyperparameters nor options for reading a table."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    threads: PositiveInt | None
    costs: Costs | None
    threshold: Threshold | None
    intervals: bool | None


def hyperparameters_of(estimator: Any, table: Table) -> Hyperparameters:
    asked = _values_of(estimator, Hyperparameters)
    return validated(Hyperparameters, asked | {"monotonic": _limits(estimator.monotonic, table)})


def own_settings_of(estimator: Any) -> OwnSettings:
    settings = validated(OwnSettings, _values_of(estimator, OwnSettings))
    if settings.intervals and estimator._task != "regression":
        raise BadInput("`intervals` is for regression. Use `predict_proba`.", field="intervals")
    return settings


def _values_of(estimator: object, kind: type[BaseModel]) -> dict[str, Any]:
    return {name: as_plain_value(getattr(estimator, name, None)) for name in kind.model_fields}


def _limits(monotonic: Any, table: Table) -> Any:
    """By name. They may come by position, or as a list with one for each column."""
    if isinstance(monotonic, Mapping):
        by_column = monotonic.items()
        return {_name_of(key, table, "monotonic"): as_plain_value(each) for key, each in by_column}
    limits = as_plain_value(monotonic)
    if isinstance(limits, list) and len(limits) != len(table.names):
        raise BadInput(
            f"`monotonic` lists {len(limits)} limits, but `X` has {len(table.names)} columns.",
            field="monotonic",
        )
    if isinstance(limits, list):
        return {name: limit for name, limit in zip(table.names, limits, strict=True) if limit != 0}
    return limits


def options_of(estimator: Any, table: Table) -> ColumnOptions:
    options = {name: as_plain_value(getattr(estimator, name)) for name in _TABLE_OPTIONS}
    if categorical := _categorical_names(estimator.categorical, table):
        # These columns are taken as they are, so `a` and `A` stay apart.
        for option, value in (("column_types", "category"), ("case_sensitive", True)):
            options[option] = dict.fromkeys(categorical, value) | (options[option] or {})
    return validated(ColumnOptions, options)


def _categorical_names(categorical: Any, table: Table) -> list[str]:
    if categorical is None or isinstance(categorical, str | int):
        categorical = [] if categorical is None else [categorical]
    columns, names = list(map(as_plain_value, categorical)), table.names
    if len(columns) == len(names) and all(type(column) is bool for column in columns):
        return [name for name, is_category in zip(names, columns, strict=True) if is_category]
    return [_name_of(column, table, "categorical") for column in columns]


def _name_of(column: object, table: Table, field: str) -> str:
    column, names = as_plain_value(column), table.names
    if isinstance(column, str):
        return table.find(column, f"named in `{field}`", field)
    if type(column) is int and -len(names) <= column < len(names):
        return names[column]
    raise BadInput(
        f"`{field}` lists {quoted(column)}, but `X` has {len(names)} columns.", field=field
    )
