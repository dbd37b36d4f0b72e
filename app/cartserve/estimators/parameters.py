"""An estimator's parameters, checked and put in the service's terms."""

from typing import Any

from cartserve.data.fields import as_plain_value, validated
from cartserve.data.options import ColumnOptions
from cartserve.data.table import Table
from cartserve.errors import BadInput, quoted
from cartserve.model.hyperparameters import Hyperparameters

_TABLE_OPTIONS = (
    *("column_types", "case_sensitive", "missing_values", "decimal", "date_order"),
    *("group", "time", "independent_rows"),
)


def hyperparameters_of(estimator: object) -> Hyperparameters:
    asked = {
        name: as_plain_value(getattr(estimator, name)) for name in Hyperparameters.model_fields
    }
    return validated(Hyperparameters, asked)


def threads_of(estimator: Any) -> int | None:
    threads = as_plain_value(estimator.threads)
    if threads is not None and (type(threads) is not int or threads < 1):
        raise BadInput("`threads` must be a whole number from 1, or None.", field="threads")
    return threads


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

    def name_of(column: object) -> str:
        if isinstance(column, str):
            return table.find(column, "named in `categorical`", "categorical")
        if type(column) is int and -len(names) <= column < len(names):
            return names[column]
        raise BadInput(
            f"`categorical` lists {quoted(column)}, but `X` has {len(names)} columns.",
            field="categorical",
        )

    return list(map(name_of, columns))
